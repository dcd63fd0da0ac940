"""Exact distances from voxels to the nearest voxel of a set.

Raters mostly differ by a few voxels, so a distance transform of the whole box is wasted work. Each target voxel is
smeared along its row, which answers "how far is the nearest target in this row" in one look-up. Every query then looks
at the rows around it, nearest first, until no further row can hold anything nearer. The few queries that find nothing
within reach go to a k-d tree, or, if they are many, to a feature transform.
"""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from .frame import REACH, Frame

Job = tuple[np.ndarray, np.ndarray]
"""Rising flat positions in a frame: the targets (at least one), and the queries."""

_FAR = np.iinfo(np.uint16).max
_BATCH_VOXELS = 1 << 21  # Jobs in small frames are searched together, since per-call overhead is their whole cost.
_CHUNK = 1 << 16
_BRUTE_FORCE_PAIRS = 1 << 21
_TRANSFORM_VOXELS = 1 << 28  # The feature transform takes 14 bytes a voxel.


@dataclasses.dataclass(frozen=True)
class Nearest:
    """The distance of query ``i`` is ``values[codes[i]]``; ``values`` rise."""

    codes: np.ndarray
    values: np.ndarray

    @property
    def mm(self) -> np.ndarray:
        return self.values.take(self.codes)


@dataclasses.dataclass(frozen=True)
class _Rows:
    """The rows around a voxel, nearest first, in groups of four mirror images."""

    steps: np.ndarray  # group, mirror image, axis
    codes: np.ndarray  # group, closeness along the row (0: nothing in reach, REACH + 1: a hit)
    values: np.ndarray


def nearest(frame: Frame, jobs: Iterable[Job]) -> Iterator[Nearest]:
    """For each job, the distance in mm from each query to the nearest target."""
    frame.grid.require_spacing()
    if frame.grid.sheared:
        for targets, queries in jobs:
            values, codes = np.unique(_by_tree(frame, targets, queries), return_inverse=True)
            yield Nearest(codes, values)
        return
    rows = _rows(frame.grid.spacing, frame.finest, frame.reach)
    offsets = rows.steps @ frame.strides
    margin = sum(reach * stride for reach, stride in zip(frame.reach, frame.strides))
    span = frame.size + margin
    jobs = iter(jobs)
    while batch := list(itertools.islice(jobs, max(1, _BATCH_VOXELS // span))):
        targets, queries = (
            np.concatenate([job[side] + (margin + i * span) for i, job in enumerate(batch)]) for side in (0, 1)
        )
        closeness = _smeared(targets, len(batch) * span + margin, frame)
        codes = np.empty(len(queries), np.uint16)
        for low in range(0, len(queries), _CHUNK):
            codes[low : low + _CHUNK] = _probed(closeness, queries[low : low + _CHUNK], offsets, rows.codes)
        del closeness, targets, queries
        for job in batch:
            mine, codes = codes[: len(job[1])], codes[len(job[1]) :]
            yield _completed(frame, job, Nearest(mine, rows.values))


@lru_cache(maxsize=32)
def _rows(spacing: tuple[float, ...], along: int, reach: tuple[int, ...]) -> _Rows:
    first, second = (axis for axis in range(3) if axis != along)
    i, j = np.indices((reach[first] + 1, reach[second] + 1)).reshape(2, -1)
    across = (i * spacing[first]) ** 2 + (j * spacing[second]) ** 2
    limit = (REACH * spacing[along]) ** 2
    order = np.argsort(across, kind="stable")[: np.count_nonzero(across <= limit)]
    steps = np.zeros((len(order), 4, 3), np.intp)
    steps[..., first] = i[order, None] * (1, 1, -1, -1)
    steps[..., second] = j[order, None] * (1, -1, 1, -1)
    squared = across[order, None] + (np.arange(REACH + 1, -1, -1) * spacing[along]) ** 2
    within = squared <= limit
    values, ranks = np.unique(squared[within], return_inverse=True)
    codes = np.full(squared.shape, _FAR, np.uint16)
    codes[within] = ranks
    return _Rows(steps, codes, np.sqrt(values))


def _smeared(targets: np.ndarray, size: int, frame: Frame) -> np.ndarray:
    """For every voxel, REACH + 1 less the steps to the nearest target of its row, or 0."""
    stride = frame.strides[frame.finest]
    closeness = np.zeros(size, np.uint8)
    closeness[targets] = 1
    # Only the ends of a run of targets are the nearest for anything else.
    ends = [targets.take((closeness.take(targets + step) == 0).nonzero()[0]) for step in (-stride, stride)]
    for distance in range(frame.reach[frame.finest], 0, -1):
        closeness[ends[0] - distance * stride] = REACH + 1 - distance
        closeness[distance * stride :][ends[1]] = REACH + 1 - distance
    closeness[targets] = REACH + 1
    return closeness


def _probed(closeness: np.ndarray, queries: np.ndarray, offsets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The code of each query's distance, or _FAR."""
    result = best = codes[0].take(closeness.take(queries))
    open_ = np.arange(len(queries))
    row_starts = np.arange(0, codes.size, codes.shape[1])[:, None]
    group = 1
    while group < len(codes):
        undecided = (best > codes[group, -1]).nonzero()[0]
        if not undecided.size:
            break
        open_, queries, best = open_.take(undecided), queries.take(undecided), best.take(undecided)
        # Dropping decided queries has its price too, so look at more rows at a time as they get fewer and farther.
        count = max(1, 1024 // len(queries), min(1 + group // 2, 2 * _CHUNK // len(queries)))
        some = slice(group, group + count)
        found = closeness.take(offsets[some, :, None] + queries).max(axis=1)
        np.minimum(best, codes.take(found + row_starts[some]).min(axis=0), out=best)
        result[open_] = best
        group += count
    return result


def _completed(frame: Frame, job: Job, near: Nearest) -> Nearest:
    """``near`` with the distances of the queries that found nothing within reach."""
    far = (near.codes == _FAR).nonzero()[0]
    if not far.size:
        return near
    targets, queries = job[0], job[1].take(far)
    # A far query costs the tree about as much as a hundred voxels cost the transform.
    many = frame.size < min(100 * len(queries), len(queries) * len(targets) // 50, _TRANSFORM_VOXELS)
    values, ranks = np.unique((_by_transform if many else _by_tree)(frame, targets, queries), return_inverse=True)
    codes = near.codes.astype(np.int32)
    codes[far] = len(near.values) + ranks
    return Nearest(codes, np.concatenate([near.values, values]))


def _by_tree(frame: Frame, targets: np.ndarray, queries: np.ndarray) -> np.ndarray:
    grid = frame.grid
    to_mm = grid.affine[:3, :3].T if grid.sheared else np.diag(grid.spacing)
    there, here = frame.indices(targets), frame.indices(queries)
    if len(targets) * len(queries) <= _BRUTE_FORCE_PAIRS:
        points = there @ to_mm
        closest = ((points**2).sum(axis=1) - 2 * (here @ to_mm) @ points.T).argmin(axis=1)
    else:
        from scipy.spatial import KDTree

        tree = KDTree(there @ to_mm, leafsize=64, balanced_tree=False, compact_nodes=False)
        closest = tree.query(here @ to_mm)[1]
    return np.linalg.norm((there[closest] - here) @ to_mm, axis=1)


def _by_transform(frame: Frame, targets: np.ndarray, queries: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    there, here = frame.indices(targets), frame.indices(queries)
    low = np.minimum(there.min(axis=0), here.min(axis=0))
    there, here = there - low, here - low
    elsewhere = np.ones(np.maximum(there.max(axis=0), here.max(axis=0)) + 1, bool)
    elsewhere[tuple(there.T)] = False
    spacing = frame.grid.spacing
    closest = ndimage.distance_transform_edt(elsewhere, spacing, return_distances=False, return_indices=True)
    return np.linalg.norm((closest[:, *here.T].T - here) * spacing, axis=1)
