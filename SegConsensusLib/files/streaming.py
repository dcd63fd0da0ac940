"""Writing NRRD and NIfTI a few slices at a time, so that the whole grid is never in memory.

ITK writes the header, for a tiny image with the same geometry; we put the true size in and append the voxels.
"""

import re
import struct
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..model.errors import InputError
from ..model.grid import Grid
from ..model.mask import Field
from .blocks import zlib
from .guard import calling_itk

STREAMED_SUFFIXES = (".nrrd", ".nii", ".nii.gz")

_SLAB_VOXELS = 1 << 18
_GZIP, _LEVEL = 31, 2  # zlib-ng's level 1 is no faster on label maps, and its files are several times the size.
_NIFTI_BYTES, _NIFTI_LONGEST = 352, 32767


def write_fields(layers: Sequence[Field], path: Path, header: Mapping[str, str] | None = None) -> None:
    """Write fields of one grid and type. Only NRRD takes more than one layer, and the entries of ``header``."""
    grid, name = layers[0].grid, path.name.lower()
    dtype = np.dtype(np.uint8) if layers[0].data.dtype == bool else layers[0].data.dtype
    tiny = grid.region((0, 0, 0), np.minimum(grid.shape, 2))
    image = tiny.image(np.zeros((*tiny.shape, len(layers)), dtype), layers=len(layers) > 1)
    for key, value in (header or {}).items():
        image.SetMetaData(key, value.encode(errors="replace").decode())
    with tempfile.TemporaryDirectory() as folder, calling_itk(f"Cannot write {path.name}"):
        model = Path(folder, "header.nrrd" if name.endswith(".nrrd") else "header.nii")
        sitk.WriteImage(image, str(model), imageIO="NrrdImageIO" if name.endswith(".nrrd") else "NiftiImageIO")
        start = model.read_bytes()
    packer = zlib.compressobj(_LEVEL, wbits=_GZIP)
    pack = bytes if name.endswith(".nii") else packer.compress
    with path.open("wb") as file:
        file.write(_nrrd(start, grid, len(layers)) if name.endswith(".nrrd") else pack(_nifti(start, grid)))
        file.writelines(pack(slab.data) for slab in _slabs(layers))
        if not name.endswith(".nii"):
            file.write(packer.flush())


def _slabs(layers: Sequence[Field]) -> Iterator[np.ndarray]:
    depth, rows, columns = layers[0].grid.shape
    step = max(1, _SLAB_VOXELS // (rows * columns))
    for z in range(0, depth, step):
        parts = [layer.window((z, 0, 0), (min(step, depth - z), rows, columns)) for layer in layers]
        yield parts[0] if len(parts) == 1 else np.stack(parts, axis=-1)


def _nrrd(model: bytes, grid: Grid, layers: int) -> bytes:
    sizes = " ".join(map(str, (layers,) * (layers > 1) + grid.array_shape[::-1]))
    header = re.sub(rb"(?m)^sizes: .*", b"sizes: " + sizes.encode(), model[: model.index(b"\n\n") + 2], count=1)
    header = header.replace(b"\nkinds: vector ", b"\nkinds: list ", 1)
    return header.replace(b"\nencoding: raw\n", b"\nencoding: gzip\n", 1)


def _nifti(model: bytes, grid: Grid) -> bytes:
    if max(grid.shape) > _NIFTI_LONGEST:
        raise InputError(f"NIfTI holds {_NIFTI_LONGEST} voxels along an axis, not {grid.describe()}. Write NRRD.")
    header = bytearray(model[:_NIFTI_BYTES])
    struct.pack_into("=3h", header, 42, *grid.shape[::-1])
    if grid.sheared:  # ITK straightens the axes, which would move the voxels.
        struct.pack_into("=12f", header, 280, *(grid.affine[:3, [2, 1, 0, 3]] * [[-1], [-1], [1]]).ravel())
    return bytes(header)
