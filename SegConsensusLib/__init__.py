"""SegConsensus: fuse segmentations, score raters and algorithms, and see where they disagree.

>>> import SegConsensusLib as sc
>>> demo = sc.demo()
>>> print(sc.evaluate(demo.raters, demo.algorithms))

The public names are those that ``api`` imports. Each is loaded when it is first used, so that a program waits only for
the libraries that it needs.
"""

import functools
import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"


@functools.cache
def _homes() -> dict[str, str]:
    """The module of each public name, from the text of ``api``."""
    import ast
    from pathlib import Path

    lines = ast.parse(Path(__file__).with_name("api.py").read_bytes()).body
    return {alias.name: f".{line.module}" for line in lines if isinstance(line, ast.ImportFrom) for alias in line.names}


if TYPE_CHECKING:
    from .api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return sorted(_homes())
        if name not in _homes():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(_homes()[name], __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*globals(), *_homes()]
