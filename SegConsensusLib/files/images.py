"""Reading and writing the image formats that ITK knows."""

import gzip
import math
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ..model.errors import InputError
from ..model.grid import Grid

IMAGE_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")


def read_header(path: Path) -> Any:
    """An ITK reader that has read the file's header and no voxels."""
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        raise InputError(f"It is not an image that can be read, or it is damaged ({_cause(error)}).") from error
    return reader


def read_image(path: Path) -> Any:
    """The SimpleITK image in a file. A file that ends early is an error."""
    reader = read_header(path)
    Grid.of_image(reader)
    if reader.HasMetaDataKey("vox_offset") and path.name.lower().endswith((".nii", ".nii.gz")):
        _check_nifti_length(path, reader)
    try:
        return reader.Execute()
    except RuntimeError as error:
        raise InputError(f"Its voxels cannot be read; it may be truncated or damaged ({_cause(error)}).") from error


def voxels(image: Any) -> np.ndarray:
    """A read-only view of an image's voxels, valid while the image lives."""
    return sitk.GetArrayViewFromImage(image)


def write_image(image: Any, path: Path) -> None:
    try:
        sitk.WriteImage(image, str(path), useCompression=True, compressionLevel=1)
    except RuntimeError as error:
        raise InputError(f"Cannot write {path.name}: {_cause(error)}.") from error


def _check_nifti_length(path: Path, reader: Any) -> None:
    """ITK fills what a truncated NIfTI file lacks with zeros, without a word."""
    voxel_bytes = int(reader.GetMetaData("bitpix")) // 8
    count = math.prod(reader.GetSize()) * reader.GetNumberOfComponents()
    promised = int(float(reader.GetMetaData("vox_offset"))) + count * voxel_bytes
    held = path.stat().st_size
    if path.suffix.lower() == ".gz":
        with path.open("rb") as file:
            file.seek(-4, 2)
            if struct.unpack("<I", file.read()) == (promised % 2**32,):
                return
        try:
            with gzip.open(path) as stream:
                held = stream.seek(0, 2)
        except (EOFError, OSError) as error:
            raise InputError(f"It is truncated or damaged ({error}).") from error
    if held < promised:
        raise InputError(f"It is truncated: its header promises {promised} bytes, and it holds {held}.")


def _cause(error: RuntimeError) -> str:
    """The last line of an ITK message, without the C++ class and address."""
    line = str(error).strip().splitlines()[-1]
    return re.sub(r"^.*?(ERROR:( \w+\(0x\w+\):)?|\] \w+:) ", "", line).rstrip(". ")
