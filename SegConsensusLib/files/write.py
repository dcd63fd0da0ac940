"""Writing segmentations and images."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from ..model.atomic import PathLike, atomic_file, check_target
from ..model.errors import InputError
from .images import IMAGE_SUFFIXES, write_image
from .read import Input, read
from .seg_nrrd import write_segments


def check_output(path: PathLike, *, force: bool, inputs: Collection[PathLike] = ()) -> None:
    """Refuse, before any work is done, an output that could not or must not be written."""
    if not Path(path).name.endswith(IMAGE_SUFFIXES):
        raise InputError(f"{path}: An output's name ends in .seg.nrrd, {', '.join(IMAGE_SUFFIXES)}.")
    check_target(path, force=force, inputs=inputs)


def write(item: Input, path: PathLike, *, force: bool = False, inputs: Collection[PathLike] = ()) -> None:
    """Write a consensus, a source or a mask. Only ``.seg.nrrd`` keeps names, colours and overlaps."""
    source = read(item)
    inputs = [*inputs, *source.files]
    if Path(path).name.endswith(".seg.nrrd"):
        with atomic_file(path, force=force, inputs=inputs) as target:
            write_segments(source, target)
    elif source.exclusive:
        write_intensities(source.label_map().to_image(), path, force=force, inputs=inputs)
    else:
        raise InputError(f"{path}: The structures overlap. Write a .seg.nrrd, or fuse with --exclusive.")


def write_intensities(image: Any, path: PathLike, *, force: bool = False, inputs: Collection[PathLike] = ()) -> None:
    """Write a SimpleITK image, such as a probability map."""
    check_output(path, force=force, inputs=inputs)
    with atomic_file(path, force=force, inputs=inputs) as target:
        write_image(image, target)
