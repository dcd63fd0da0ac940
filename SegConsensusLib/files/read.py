"""Turning whatever the user gives (files, images, arrays, results) into sources."""

import contextlib
import dataclasses
import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from ..model.errors import InputError
from ..model.grid import Grid
from ..model.mask import Field, Mask
from ..model.progress import Progress, report
from ..model.source import Label, Source, unused_name
from .images import IMAGE_SUFFIXES, read_header, read_image, voxels
from .options import ReadOptions
from .seg_nrrd import has_segments, segments_source

Input = Any
"""A path, a SimpleITK image, a NumPy array, a ``Source``, a mask or a consensus."""

Inputs = Sequence[Input] | Mapping[str, Input]

_SUFFIXES = sorted((".seg.nrrd", *IMAGE_SUFFIXES), key=len, reverse=True)
_THREADS = min(4, os.cpu_count() or 1)
_WORTH_A_THREAD_BYTES = 20_000


def read(item: Input, *, name: str | None = None, options: ReadOptions | None = None, **changes: Any) -> Source:
    """The segmentation in a file, a SimpleITK image or an array. Its name is the file's stem unless given."""
    options = ReadOptions.of(options, **changes)
    if is_path(item):
        path = Path(item)
        with blaming(path):
            _check_file(path)
            source = _image_source(name or stem(path), read_image(path))
            with path.open("rb") as file:
                return dataclasses.replace(source, files={path: hashlib.file_digest(file, "sha256").hexdigest()})
    item = getattr(item, "source", getattr(item, "mask", item)) if not isinstance(item, np.ndarray) else item
    if isinstance(item, Source):
        return item.renamed(name or item.name)
    name = name or "segmentation"
    with blaming(name):
        if isinstance(item, Mask):
            return Source.of_masks(name, item.grid, [("1", item, Label(1))])
        if isinstance(item, Field):
            return Source.of_labels(name, item.grid, np.asarray(item))
        if hasattr(item, "GetPixelID"):
            return _image_source(name, item)
        array = np.asarray(item)
        return Source.of_labels(name, Grid.of_array(array.shape, options.spacing or None), array)


def read_all(named: Mapping[str, Input], options: ReadOptions, progress: Progress | None = None) -> list[Source]:
    """Read several inputs; large files side by side, since their cost is decompression."""
    threads = any(
        is_path(i) and os.path.isfile(i) and os.path.getsize(i) > _WORTH_A_THREAD_BYTES for i in named.values()
    )
    sources = []
    with contextlib.ExitStack() as stack:
        each: Any = map
        if threads:
            pool = ThreadPoolExecutor(_THREADS)
            stack.callback(pool.shutdown, cancel_futures=True)
            each = pool.map
        results = each(lambda name: read(named[name], name=name, options=options), named)
        for i, name in enumerate(named):
            report(progress, i / len(named), f"Reading {name}")
            sources.append(next(results))
    return sources


def read_grid(item: Input) -> Grid:
    """The grid of any image, grey values too; of a file, only the header is read."""
    if is_path(item):
        with blaming(item):
            _check_file(Path(item))
            return Grid.of_image(read_header(Path(item)))
    if isinstance(item, Grid):
        return item
    return item.grid if hasattr(item, "grid") else Grid.of_image(item)


def read_intensities(item: Input) -> Any:
    """A grey-value image, from a file or as given, as a scalar SimpleITK image."""
    with blaming(item if is_path(item) else "The image"):
        if is_path(item):
            _check_file(Path(item))
            item = read_image(Path(item))
        if not hasattr(item, "GetPixelID") or item.GetNumberOfComponentsPerPixel() != 1:
            raise InputError("A file or a SimpleITK image with one value a voxel is needed.")
        return item


def named_inputs(groups: Mapping[str, Inputs | None]) -> list[dict[str, Input]]:
    """Each group ("rater", "algorithm") as a dict by name.

    A file is called by its stem, with as many of its folders as tell it from the others. An array gets the group's
    name and a number.
    """
    items: list[tuple[str, list[str], Input]] = []
    for group, inputs in groups.items():
        if isinstance(inputs, Mapping):
            items += [(group, [str(name)], item) for name, item in inputs.items()]
        elif inputs is not None:
            stack = isinstance(inputs, np.ndarray) and inputs.ndim == 4
            listed = (
                list(inputs) if stack or (isinstance(inputs, Sequence | Iterator) and not is_path(inputs)) else [inputs]
            )
            items += [(group, _name_parts(item, f"{group}{i}"), item) for i, item in enumerate(listed, 1)]
    rivals: dict[str, list[list[str]]] = {}
    for _, parts, _ in items:
        rivals.setdefault(parts[-1], []).append(parts)
    named: dict[str, dict[str, Input]] = {group: {} for group in groups}
    taken: set[str] = set()
    for group, parts, item in items:
        others = [other for other in rivals[parts[-1]] if other != parts]
        depth = next((d for d in range(1, len(parts)) if all(o[-d:] != parts[-d:] for o in others)), len(parts))
        name = unused_name("/".join(parts[-depth:]), taken)
        taken.add(name)
        named[group][name] = item
    return list(named.values())


def stem(path: Path) -> str:
    """A file's name without its extension, which may have two parts."""
    suffix = next((suffix for suffix in _SUFFIXES if path.name.lower().endswith(suffix)), path.suffix)
    return path.name[: len(path.name) - len(suffix)] or path.name


def is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


@contextlib.contextmanager
def blaming(culprit: object) -> Iterator[None]:
    """Put a file's or an input's name in front of the errors raised in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{culprit}: {error}") from error
    except OSError as error:
        raise InputError(f"{culprit}: It cannot be read: {error.strerror or error}.") from error


def _name_parts(item: Input, fallback: str) -> list[str]:
    if is_path(item):
        path = Path(os.path.abspath(item))
        return [*path.parent.parts[1:], stem(path)]
    return [item.name if isinstance(item, Source) and item.name != "segmentation" else fallback]


def _check_file(path: Path) -> None:
    if not path.exists():
        raise InputError("There is no such file.")
    with path.open("rb") as file:
        if not file.read(1):
            raise InputError("The file is empty.")


def _image_source(name: str, image: Any) -> Source:
    if has_segments(image):
        return segments_source(name, image)
    if image.GetNumberOfComponentsPerPixel() != 1:
        raise InputError(f"It has {image.GetNumberOfComponentsPerPixel()} values a voxel; a label map has one.")
    return Source.of_labels(name, Grid.of_image(image), voxels(image))
