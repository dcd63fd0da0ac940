"""Filling outlines: a voxel is inside if its centre is."""

import numpy as np

from ..model.grid import Grid
from ..model.mask import Mask

# Outlines often run exactly through voxel centres. Rounding in a file must not decide on which side those fall.
NUDGE = 1e-3


def filled(grid: Grid, slices: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Mask:
    """The inside of closed outlines by the even-odd rule. It may reach beyond ``grid``.

    The outlines' edges come in any order: each has a slice, and the (row, column) of its start and of its end.
    """
    if not len(slices):
        return Mask.empty(grid)
    starts, ends = starts - NUDGE, ends - NUDGE
    low = np.floor([slices.min(), *np.minimum(starts, ends).min(axis=0)])
    high = np.ceil([slices.max(), *np.maximum(starts, ends).max(axis=0)])
    shape = grid.region(low, high - low + 1).shape
    edge, rows = whole_numbers_between(starts[:, 0], ends[:, 0])
    start, along = starts[edge], (ends - starts)[edge]
    columns = np.ceil(start[:, 1] + (rows - start[:, 0]) * along[:, 1] / along[:, 0]).clip(low[2], high[2])
    crossings = np.zeros(shape, np.uint8)
    np.bitwise_xor.at(crossings, tuple((np.c_[slices[edge], rows, columns] - low).astype(int).T), np.uint8(1))
    np.bitwise_xor.accumulate(crossings, axis=2, out=crossings)
    return Mask.of(grid, crossings.view(bool), low.astype(int).tolist())


def whole_numbers_between(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each whole number from the lesser of a pair up to, but without, the greater: the pair's index and the number."""
    first = np.ceil(np.minimum(a, b)).astype(int)
    counts = np.ceil(np.maximum(a, b)).astype(int) - first
    pair = np.repeat(np.arange(len(first)), counts)
    return pair, first[pair] + np.arange(len(pair)) - np.repeat(np.cumsum(counts) - counts, counts)


def holding(grid: Grid, masks: list[Mask], *, margin: int = 0) -> tuple[Grid, list[Mask]]:
    """``grid`` grown until no mask is cut off, and the masks on it."""
    drawn = [mask for mask in masks if mask.data.size]
    low = np.array([(0, 0, 0), *(np.subtract(mask.start, margin) for mask in drawn)]).min(axis=0)
    high = np.array([grid.shape, *(np.add(mask.stop, margin) for mask in drawn)]).max(axis=0)
    grown = grid if not low.any() and tuple(high) == grid.shape else grid.region(low, high - low)
    moved = [Mask(grown, tuple((mask.start - low).tolist()), mask.data) for mask in masks]
    return grown, [mask if mask.data.size else Mask.empty(grown) for mask in moved]


def lattice_near(point: np.ndarray, axes: np.ndarray, spacing: tuple[float, ...]) -> Grid:
    """One voxel near a point, of the lattice through the origin. Files that are rasterised apart then share it."""
    affine = np.eye(4)
    affine[:3, :3] = axes.T * spacing
    affine[:3, 3] = affine[:3, :3] @ np.rint(axes @ point / spacing)
    return Grid.of_affine((1, 1, 1), affine)
