"""Reading images and labels between their voxels."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...model.grid import Grid, corners
from ...model.mask import Field
from .filters import resized

_SLAB_VOXELS = 1 << 17


class Sampler:
    """Linear interpolation at continuous indices into arrays of one shape. Beyond the edge, the edge continues."""

    def __init__(self, shape: Sequence[int], indices: Sequence[np.ndarray]) -> None:
        self._steps: list[tuple[int, np.ndarray]] = []
        first = np.zeros(np.broadcast_shapes(*(index.shape for index in indices)), np.intp)
        for axis, (length, index) in enumerate(zip(shape, indices)):
            if length > 1:
                stride = math.prod(shape[axis + 1 :])
                inside = np.clip(index, 0, length - 1)
                low = np.minimum(np.floor(inside), length - 2)
                first += low.astype(np.intp) * stride
                self._steps.append((stride, inside - low))
        self._first = first

    @classmethod
    def displaced(cls, displacement: np.ndarray) -> "Sampler":
        """Each voxel reads where its displacement (in voxels, an array for each axis) points."""
        shape = displacement.shape[1:]
        own: Sequence[np.ndarray] = np.indices(shape, np.float32, sparse=True)
        return cls(shape, [index + step for index, step in zip(own, displacement)])

    def values(self, array: np.ndarray) -> np.ndarray:
        return self._blend(array.ravel(), self._steps)

    def labels(self, array: np.ndarray) -> np.ndarray:
        """The label with the greatest interpolated share, which keeps borders smoother than the nearest voxel's."""
        flat, offsets = array.ravel(), [0]
        for stride, _ in self._steps:
            offsets += [offset + stride for offset in offsets]
        around = np.array([flat[offset:].take(self._first) for offset in offsets])
        mixed = (around != around[0]).any(axis=0)
        rivals = around[:, mixed]
        weights = np.ones((1, rivals.shape[1]), np.float32)
        for _, fraction in self._steps:
            share = np.broadcast_to(fraction, mixed.shape)[mixed]
            weights = np.concatenate([weights * (1 - share), weights * share])
        shares = np.array([((rivals == rival) * weights).sum(axis=0) for rival in rivals])
        around[0][mixed] = rivals[shares.argmax(axis=0), np.arange(rivals.shape[1])]
        return around[0]

    def _blend(self, flat: np.ndarray, steps: list[tuple[int, np.ndarray]]) -> np.ndarray:
        if not steps:
            return flat.take(self._first, mode="wrap")  # Nothing wraps; this mode is the fastest.
        stride, fraction = steps[0]
        low, high = self._blend(flat, steps[1:]), self._blend(flat[stride:], steps[1:])
        high -= low
        high *= fraction
        high += low
        return high


@dataclasses.dataclass(frozen=True, eq=False)
class Warp:
    """Where each voxel of ``grid`` lies in another image: first ``displacement``, then ``matrix`` (LPS to LPS).

    The displacement covers the grid's extent, possibly in fewer voxels, and is measured in its own voxels.
    """

    grid: Grid
    matrix: np.ndarray
    displacement: np.ndarray | None = None

    def image(self, source: Field) -> tuple[np.ndarray, np.ndarray]:
        """``source`` on the grid, and which voxels it sees."""
        values, seen = np.empty(self.grid.shape, np.float32), np.ones(self.grid.shape, bool)
        for slab, indices in self._indices(source):
            values[slab] = Sampler(source.data.shape, indices).values(source.data)
            for index, length in zip(indices, source.data.shape):
                seen[slab] &= np.abs(index - (length - 1) / 2) <= length / 2
        return values, seen

    def labels(self, source: Field) -> np.ndarray:
        """``source`` on the grid. Its stored box must have a rim of background, or reach the edge of its grid."""
        labels = np.empty(self.grid.shape, source.data.dtype)
        for slab, indices in self._indices(source):
            labels[slab] = Sampler(source.data.shape, indices).labels(source.data)
        return labels

    def _indices(self, source: Field) -> Iterator[tuple[slice, list[np.ndarray]]]:
        """In slabs, so that the temporary arrays stay in the processor's cache."""
        to_source = np.linalg.solve(source.grid.affine, self.matrix @ self.grid.affine)[:3]
        to_source[:, 3] -= source.start
        shape = self.grid.shape
        thickness = max(1, _SLAB_VOXELS // (shape[1] * shape[2]))
        for first in range(0, shape[0], thickness):
            slab = slice(first, first + thickness)
            own = list(np.indices(shape, np.float32, sparse=True))
            own[0] = own[0][slab]
            if self.displacement is not None:
                steps = rescaled(self.displacement, shape, slab)
                own = [index + step for index, step in zip(own, steps)]
            yield slab, [a * own[0] + d + b * own[1] + c * own[2] for a, b, c, d in to_source.tolist()]


def rescaled(displacement: np.ndarray, shape: Sequence[int], slab: slice = slice(None)) -> np.ndarray:
    """A displacement on a finer or coarser lattice of the same extent, in that lattice's voxels."""
    factors = np.divide(shape, displacement.shape[1:]).astype(np.float32)
    return resized(displacement, shape, slab) * factors[:, None, None, None]


def composed(first: np.ndarray, then: np.ndarray) -> np.ndarray:
    """The displacement that follows ``first``, and from there ``then``."""
    sampler = Sampler.displaced(first)
    return first + np.array([sampler.values(step) for step in then])


def covered(grid: Grid, box: Grid, matrix: np.ndarray) -> np.ndarray:
    """The least and greatest continuous index of ``grid`` that ``box`` reaches, once moved by ``matrix``."""
    points = box.points(corners((0, 0, 0), box.shape) - 0.5)
    indices = grid.indices(points @ matrix[:3, :3].T + matrix[:3, 3])
    return np.array([indices.min(axis=0), indices.max(axis=0)])


def clipped(grid: Grid, bounds: np.ndarray, margin: float | np.ndarray = 0) -> tuple[np.ndarray, np.ndarray]:
    """Start and stop of the voxels of ``grid`` within a margin of the bounds; at least one voxel."""
    start = np.clip(np.ceil(bounds[0] - margin), 0, np.subtract(grid.shape, 1)).astype(int)
    return start, np.clip(np.floor(bounds[1] + margin) + 1, start + 1, grid.shape).astype(int)


def cropped(image: Field, start: np.ndarray, stop: np.ndarray) -> Field:
    """A part of an image, on a grid of its own."""
    data = np.ascontiguousarray(image.data[tuple(map(slice, start, stop))])
    return Field(image.grid.region(start, data.shape), (0, 0, 0), data)
