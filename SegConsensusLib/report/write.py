"""A report as files."""

import importlib
from pathlib import Path
from typing import Any

from ..files.reports import FIGURES, REPORT, report_files
from ..model.atomic import PathLike, atomic_folder, check_target
from ..model.errors import InputError

_LIBRARIES = {"matplotlib": "matplotlib", "jinja2": "Jinja2"}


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
