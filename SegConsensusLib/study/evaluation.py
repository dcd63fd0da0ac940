"""The result of evaluating one case."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..consensus.jury import Jury
from ..consensus.result import Consensus
from ..model.atomic import PathLike
from ..model.case import Case
from ..model.mask import Field
from ..model.progress import Progress
from ..model.table import Table
from .options import Options


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """``consensus`` is by method. Every entry of ``tables`` is an attribute too: ``pairwise``, ``raters``, ..."""

    case: Case
    options: Options
    jury: Jury
    consensus: Mapping[str, Consensus]
    tables: Mapping[str, Table]
    image: Any = None

    def __getattr__(self, name: str) -> Table:
        tables = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"This evaluation has no table {name!r}; it has {', '.join(tables)}.")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def fuzzy(self, structure: str | None = None) -> Field:
        """The fuzzy truth of a structure (the first, unless named)."""
        return self.jury.fuzzy(structure or self.case.structures[0])

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the numbers has to know: resampling, missing structures, methods that did not converge."""
        case, notes = self.case, list(self.case.notes)
        for name in case.sources:
            if lacking := [structure for structure in case.structures if case.lacks(name, structure)]:
                effect = "abstains there" if self.options.abstain and name in case.raters else "counts as empty there"
                notes.append(f"{name} lacks {', '.join(lacking)} and {effect}.")
        for method, consensus in self.consensus.items():
            if stuck := [name for name, estimate in consensus.estimates.items() if estimate.converged is False]:
                notes.append(f"{method} did not converge for {', '.join(stuck)}.")
        if len(self.jury.members) < 2:
            notes.append("One rater makes no consensus, so the sources are only scored in pairs.")
        return tuple(notes)

    def save(
        self, folder: PathLike, *, force: bool = False, nifti: bool = False, progress: Progress | None = None
    ) -> Path:
        """Write the tables, each consensus, the fuzzy truths and run.json. ``force`` replaces earlier results."""
        from .saving import save

        return save(self, Path(folder), force=force, nifti=nifti, progress=progress)

    def __repr__(self) -> str:
        from .wording import summary_text

        return summary_text(self)
