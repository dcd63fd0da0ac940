"""Rows of results."""

from __future__ import annotations

import csv
import io
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from .atomic import PathLike, atomic_file
from .errors import InputError, suggestion

Row = Mapping[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_PRINTED_ROWS = 40


class Table:
    """A list of rows, each a mapping from column to value. A number without a value is NaN.

    ``table[0]`` is a row, ``table["dice"]`` a column, and ``table.where(structure="liver")`` a smaller table.
    ``notes`` are printed below it.
    """

    notes: tuple[str, ...] = ()

    def __init__(
        self, rows: Iterable[Row] = (), columns: Sequence[str] | None = None, notes: Sequence[str] = ()
    ) -> None:
        self.rows, self.notes = list(rows), tuple(notes)
        if columns is None:
            columns = [column for keys in dict.fromkeys(map(tuple, self.rows)) for column in keys]
        self.columns = tuple(dict.fromkeys(columns))
        for i, row in enumerate(self.rows):
            if tuple(row) != self.columns:
                self.rows[i] = {column: row.get(column, math.nan) for column in self.columns}

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: int | str) -> Any:
        return [row[key] for row in self.rows] if isinstance(key, str) else self.rows[key]

    def where(self, **values: Any) -> Table:
        """The rows that have all these values. A number finds the structure that is called by it."""
        self._require(values)
        if isinstance(values.get("structure"), numbers.Integral):
            values["structure"] = str(values["structure"])
        rows = (row for row in self if all(row[key] == value for key, value in values.items()))
        return Table(rows, self.columns, self.notes)

    def select(self, *columns: str) -> Table:
        self._require(columns)
        return Table(self.rows, columns, self.notes)

    def _require(self, columns: Iterable[str]) -> None:
        for column in columns if self.rows else ():
            if column not in self.columns:
                raise InputError(f"There is no column {column!r}.{suggestion(column, self.columns)}")

    def groups(self, *columns: str) -> dict[tuple[Any, ...], Table]:
        """The rows for each combination of values in ``columns``."""
        groups: dict[tuple[Any, ...], list[Row]] = {}
        for row in self:
            groups.setdefault(tuple(row[column] for column in columns), []).append(row)
        return {key: Table(rows, self.columns) for key, rows in groups.items()}

    def to_csv(self, path: PathLike | None = None) -> str:
        """The table as CSV, also written to ``path`` (UTF-8) if that is given. Numbers keep all their digits."""
        text = csv_text([self.columns, *(row.values() for row in self)])
        if path is not None:
            with atomic_file(path, force=True) as target:
                target.write_text(text, encoding="utf-8", newline="")
        return text

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.rows, columns=list(self.columns))

    def __repr__(self) -> str:
        shown = self.rows[:_PRINTED_ROWS]
        lines = [list(self.columns), *([cell_text(value) for value in row.values()] for row in shown)]
        for i, column in enumerate(self.columns):
            width = max(len(line[i]) for line in lines)
            align = str.ljust if any(isinstance(row[column], str) for row in shown) else str.rjust
            for line in lines:
                line[i] = align(line[i], width)
        more = [f"... {len(self) - len(shown)} more rows"] if len(self) > len(shown) else []
        return "\n".join(["  ".join(line).rstrip() for line in lines] + more + [f"Note: {n}" for n in self.notes])


def cell_text(value: Any) -> str:
    """A value for people to read: about four digits, and a dash where there is none."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return "-"
    return f"{value:.1f}" if abs(value) >= 100 else f"{value:.2f}" if abs(value) >= 10 else f"{value:.3f}"


def csv_text(lines: Iterable[Iterable[Any]]) -> str:
    """CSV in which NaN is an empty cell, and an apostrophe keeps a spreadsheet from running a name as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows([_csv_cell(value) for value in line] for line in lines)
    return text.getvalue()


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" + value if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return "" if value != value else value
