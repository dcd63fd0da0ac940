"""SegConsensus: fuse segmentations, score raters and algorithms, and see where they disagree.

>>> import SegConsensusLib as sc
>>> demo = sc.demo()
>>> print(sc.evaluate(demo.raters, demo.algorithms))

The public names are listed in ``api``. They load on first use, so that importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from .api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name.startswith("__") and name != "__all__":
            raise AttributeError(name)
        api = importlib.import_module(".api", __name__)
        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*globals(), *__getattr__("__all__")]
