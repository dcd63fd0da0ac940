"""A report as files."""

import importlib
import re
from pathlib import Path
from typing import Any

from ..model.atomic import PathLike, atomic_folder, check_target
from ..model.errors import InputError

REPORT = "report.html"
FIGURES = "figures"

_LIBRARIES = {"matplotlib": "matplotlib", "jinja2": "Jinja2"}
_OWN_FIGURES = re.compile(rb'<meta name="generator" content="SegConsensus">\s*<meta name="figures" content="([\w ]*)">')


def write_report(result: Any, folder: PathLike, *, force: bool = False) -> Path:
    """Write report.html and figures/*.svg of an evaluation, a cohort or a heart, and return the report's path.

    ``force`` replaces an earlier report, with all its figures.
    """
    if not hasattr(result, "tables"):
        raise InputError(f"A report needs the result of evaluate, cohort or cardiac, not a {type(result).__name__}.")
    check_report_libraries()
    from .drawing import style
    from .pages import page_of

    folder = Path(folder)
    check_target(folder / REPORT, force=force)
    earlier = report_files(folder)
    with style():
        page = page_of(result)
    files = {f"{FIGURES}/{picture.name}.svg": picture.svg for picture in page.pictures} | {REPORT: page.html().encode()}
    with atomic_folder(folder, force=force, last=REPORT) as stage:
        for name, content in files.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_bytes(content)
    for path in set(earlier) - {folder / name for name in files}:
        path.unlink(missing_ok=True)
    return folder / REPORT


def report_files(folder: PathLike) -> list[Path]:
    """The report in ``folder`` and the figures that it lists. A user's own files there are not among them."""
    report = Path(folder) / REPORT
    if not report.is_file():
        return []
    with report.open("rb") as file:
        listed = _OWN_FIGURES.search(file.read(1 << 14))
    if not listed:
        return []
    figures = [report.parent / FIGURES / f"{name}.svg" for name in listed[1].decode().split()]
    return [*filter(Path.is_file, figures), report]


def check_report_libraries() -> None:
    """Refuse, before any work is done, if a report could not be made."""
    missing = []
    for module, package in _LIBRARIES.items():
        try:
            importlib.import_module(module)
        except ImportError:
            missing.append(package)
    if missing:
        names = " ".join(missing)
        raise InputError(
            f"A report needs {' and '.join(missing)}. Install with: pip install {names} "
            f'(in Slicer\'s Python console: slicer.util.pip_install("{names}")).'
        )
