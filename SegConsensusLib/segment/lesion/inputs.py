"""The image and the points that the user gives, checked."""

from typing import Any

import numpy as np

from ...files.images import voxels
from ...files.options import ReadOptions
from ...files.read import Input, read_intensities
from ...model.errors import InputError
from ...model.grid import Grid
from ...model.mask import Field


class _Held(Field):
    """A view of a SimpleITK image's voxels, which keeps that image alive."""

    image: Any


def grey_values(image: Input, options: ReadOptions) -> Field:
    """A file, a SimpleITK image or an array as a field that fills its grid. The voxels are not copied."""
    if isinstance(image, np.ndarray):
        grid, array = Grid.of_array(image.shape, options.spacing or None), image
    else:
        image = read_intensities(image)
        grid, array = Grid.of_image(image), voxels(image)
    if array.dtype.kind not in "biuf":
        raise InputError(f"The image must hold real numbers, not {array.dtype}.")
    if sorted(grid.shape)[1] < 4:
        raise InputError(f"The image is too small to hold a lesion: {grid.describe()}.")
    field = _Held(grid, (0, 0, 0), array.reshape(grid.shape))
    field.__dict__["image"] = image
    return field


def points_in(grid: Grid, given: Any, count: int, what: str) -> np.ndarray:
    """``count`` LPS points, one a row, that lie in the image. On a single slice they are moved onto its plane."""
    try:
        points = np.array(given, float).reshape(count, -1)
    except (TypeError, ValueError):
        points = np.zeros((count, 0))
    if points.shape[1] not in (grid.ndim, 3) or not np.isfinite(points).all():
        raise InputError(f"The {what} needs {3 * count} numbers (x, y and z in LPS mm), not {given!r}.")
    points = np.pad(points, [(0, 0), (0, 3 - points.shape[1])])
    for point in points:
        if not _holds(grid, point):
            hint = " It would fit if it were RAS: negate x and y." if _holds(grid, point * [-1, -1, 1]) else ""
            middle = grid.points(np.subtract(grid.shape, 1) / 2)
            raise InputError(
                f"The {what} lies outside the image at {_text(point)}. Points are in LPS mm, and the image "
                f"({grid.describe()}) has its middle at {_text(middle)}.{hint}"
            )
    return grid.points(np.clip(grid.indices(points), 0, np.subtract(grid.shape, 1)))


def _holds(grid: Grid, point: np.ndarray) -> bool:
    return bool((np.abs(grid.indices(point) - np.subtract(grid.shape, 1) / 2) <= np.divide(grid.shape, 2) + 1e-6).all())


def _text(point: np.ndarray) -> str:
    return "({:g}, {:g}, {:g})".format(*point.round(2) + 0)
