"""Progress and messages in a terminal."""

import argparse
import contextlib
import importlib.util
import sys
from collections.abc import Iterator

from ..model.progress import Progress


@contextlib.contextmanager
def progress_bar(args: argparse.Namespace) -> Iterator[Progress | None]:
    """A bar with the time left, on a terminal. Logs and pipes get none, and neither does a Slicer without tqdm."""
    if args.quiet or not sys.stderr.isatty() or not importlib.util.find_spec("tqdm"):
        yield None
        return
    from tqdm import tqdm

    with tqdm(total=1000, leave=False, bar_format="{percentage:3.0f}% |{bar:30}| {remaining} left  {desc}") as bar:

        def show(done: float, doing: str) -> None:
            bar.set_description_str(doing, refresh=False)
            bar.update(int(1000 * done) - bar.n)

        yield show


def say(args: argparse.Namespace, *paragraphs: object) -> None:
    if not args.quiet:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        print("\n\n".join(map(str, paragraphs)).encode(encoding, "backslashreplace").decode(encoding))
