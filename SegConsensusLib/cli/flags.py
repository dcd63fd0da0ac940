"""Command-line flags, generated from the option objects."""

import argparse
import dataclasses
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

from ..model.options import OptionSet

T = TypeVar("T", bound=OptionSet)


def add_output(
    parser: argparse.ArgumentParser, metavar: str, help: str, default: str | None = None, *, required: bool = True
) -> None:
    required = required and default is None
    parser.add_argument("--out", type=Path, metavar=metavar, required=required, default=default, help=help)
    parser.add_argument("--force", action="store_true", help="replace earlier results")
    parser.add_argument("--quiet", action="store_true", help="print no progress and no summary")


def add_raters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("raters", nargs="+", type=Path, metavar="RATER", help="a segmentation by a person")
    parser.add_argument("--reference", type=Path, metavar="IMAGE", help="an image whose grid the results shall have")


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", "-j", type=int, metavar="N", help="the number of cores to use (default: all)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")


def add_options(parser: argparse.ArgumentParser, options: type[OptionSet], without: Collection[str] = ()) -> None:
    """A flag for each field. Lists of words repeat the flag; lists of numbers follow it."""
    for title, fields in options.sections(without).items():
        group = parser.add_argument_group(title.lower())
        for field in fields:
            group.add_argument("--" + (field.metadata["flag"] or field.name).replace("_", "-"), **_settings(field))


def _settings(field: dataclasses.Field[Any]) -> dict[str, Any]:
    about, default = field.metadata, field.default
    shown = ", ".join(map(str, default)) if isinstance(default, tuple) else default
    text = about["help"] + (f" (default: {shown})" if shown not in (None, "") and about["kind"] is not bool else "")
    settings: dict[str, Any] = {"dest": field.name, "default": argparse.SUPPRESS, "help": text.replace("%", "%%")}
    if about["kind"] is bool:
        settings["action"] = "store_true" if default is False else argparse.BooleanOptionalAction
    elif about["kind"] is dict:
        settings |= {"action": "append", "type": _assignment, "metavar": "NAME=VALUE"}
    else:
        settings["type"] = about["kind"]
        if about["choices"] is not None:
            settings["choices"] = list(about["choices"])
        else:
            settings["metavar"] = "N" if about["kind"] in (int, float) else "TEXT"
        if about["many"]:
            settings |= {"action": "extend", "nargs": "+"} if about["kind"] in (int, float) else {"action": "append"}
    return settings


def options_from(args: argparse.Namespace, options: type[T]) -> T:
    given = {field: getattr(args, field.name) for field in dataclasses.fields(options) if hasattr(args, field.name)}
    return options(**{f.name: dict(value) if f.metadata["kind"] is dict else value for f, value in given.items()})


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name.strip(), value.strip()
