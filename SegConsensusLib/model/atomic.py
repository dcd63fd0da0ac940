"""Writing so that an output is either whole or absent."""

import contextlib
import os
import re
import shutil
import unicodedata
import uuid
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from .errors import InputError
from .source import unused_name

PathLike = str | os.PathLike[str]

_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)", re.IGNORECASE)


def check_target(path: PathLike, *, force: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse to write over an input at all, or over any other file without ``force``."""
    path = Path(path)
    if not path.exists():
        return
    if any(os.path.exists(given) and path.samefile(given) for given in inputs):
        raise InputError(f"{path} is one of the inputs, and inputs are never overwritten. Choose another output.")
    if path.is_dir():
        raise InputError(f"{path} is a folder, but a file name is needed.")
    if not force:
        raise InputError(f"{path} already exists. Choose another output, or replace it with --force (force=True).")


@contextlib.contextmanager
def atomic_folder(
    folder: PathLike, *, force: bool = False, inputs: Collection[PathLike] = (), last: str = ""
) -> Iterator[Path]:
    """Yield a hidden folder to write in; once the block succeeds, its files move into ``folder``.

    Other files in ``folder`` stay. The file named ``last`` moves last, so its presence shows that all have arrived.
    """
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but a folder is needed.")
    home = next(parent for parent in (folder.absolute(), *folder.absolute().parents) if parent.exists())
    stage = home / f".segconsensus-{uuid.uuid4().hex[:12]}"
    try:
        stage.mkdir()
        yield stage
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(OSError):  # Another process may just have made the folder.
                stage.rename(folder)
                return
        names = [path.relative_to(stage) for path in stage.rglob("*") if path.is_file()]
        for name in names:
            check_target(folder / name, force=force, inputs=inputs)
        for name in sorted(names, key=lambda name: name.as_posix() == last):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).replace(folder / name)
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)


@contextlib.contextmanager
def atomic_file(path: PathLike, *, force: bool = False, inputs: Collection[PathLike] = ()) -> Iterator[Path]:
    """Yield a hidden path of the same name to write to; once the block succeeds, it and its companions move."""
    path = Path(path)
    check_target(path, force=force, inputs=inputs)
    with atomic_folder(path.parent, force=force, inputs=inputs, last=path.name) as stage:
        yield stage / path.name


def file_names(names: Iterable[str]) -> dict[str, str]:
    """For each of the users' names, a distinct file stem that is safe on every system."""
    taken: set[str] = set()
    stems = {}
    for name in names:
        stem = re.sub(r"[^\w\-]+", "_", unicodedata.normalize("NFC", name)).strip("_-")[:50] or "unnamed"
        stem += "_" * bool(_RESERVED.fullmatch(stem))
        free = unused_name(stem.lower(), taken)
        taken.add(free)
        stems[name] = stem + free.removeprefix(stem.lower())
    return stems
