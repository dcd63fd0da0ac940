"""Long work that touches the scene, written once for the console and the panel.

MRML may be used on the main thread only. So such work is a generator that runs there, and yields either ``None``
(a moment for the interface to redraw) or a function of ``progress`` that touches no MRML, whose result is sent back.
The panel runs those functions on a worker thread; ``run`` just calls them.
"""

import contextlib
from collections.abc import Callable, Generator
from typing import Any, TypeVar

from SegConsensusLib.model.progress import Progress

T = TypeVar("T")
Work = Callable[[Progress | None], Any]
Steps = Generator[Work | None, Any, T]


def once(work: Callable[[Progress | None], T]) -> Steps[T]:
    """Steps that are one piece of work off the main thread."""
    return (yield work)


def as_long_as(wanted: Callable[[], bool], steps: Steps[None]) -> Steps[None]:
    """``steps``, dropped at the first pause after which they are no longer wanted."""
    result = None
    with contextlib.suppress(StopIteration):
        while wanted():
            result = yield steps.send(result)


def run(steps: Steps[T], progress: Progress | None = None) -> T:
    result = None
    while True:
        try:
            work = steps.send(result)
        except StopIteration as stop:
            return stop.value
        result = work(progress) if work else None
