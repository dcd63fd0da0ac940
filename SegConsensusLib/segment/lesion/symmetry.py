"""The head in an image, and the plane (in 2D, the axis) about which it is most nearly symmetric."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable

import numpy as np
import SimpleITK as sitk
from scipy import optimize

from ...model.errors import InputError
from ...model.grid import Grid
from .morphology import filled, heaviest_part
from .working import WorkingCopy, blurred, directions, sampled, spread

_SEARCH_DEGREES = np.arange(-48, 49, 8)


@dataclasses.dataclass(frozen=True, eq=False)
class Plane:
    """A plane in LPS mm: a ``point`` near the middle of the head, and the unit ``normal``."""

    point: np.ndarray
    normal: np.ndarray

    def distances(self, points: np.ndarray) -> np.ndarray:
        return (points - self.point) @ self.normal

    def mirrored(self, points: np.ndarray) -> np.ndarray:
        return points - 2 * self.distances(points)[..., None] * self.normal


def head_of(work: WorkingCopy) -> np.ndarray:
    """The largest object that is brighter than the background, with all that it encloses."""
    high = np.percentile(work.values, 99.5)
    # Clipping keeps metal, and the padding below air that CT scanners write, from forming a class of their own.
    values = np.clip(work.values, -1024 if high > 0 else None, high)
    if not np.ptp(values):
        values = work.values
    bright = sitk.GetArrayFromImage(sitk.OtsuThreshold(sitk.GetImageFromArray(values))) == 0
    if bright.all() or not bright.any() or not np.ptp(values):
        raise InputError("The image is blank, so there is no head to find.")
    # Well below Otsu's threshold, which can fall between the brain and its bright fluid.
    tissue = values > 0.7 * np.median(values[~bright]) + 0.3 * np.median(values[bright])
    for axis in range(3):  # Slice by slice, since the field of view cuts the head open.
        tissue = filled(tissue, axis)
    return heaviest_part(tissue, tissue)


def radius_of(head: np.ndarray, grid: Grid) -> float:
    """The radius of the disc as large as the head's largest section, in mm. All lengths are set by it."""
    areas = [
        head.sum(axis=(a, b)).max() * grid.spacing[a] * grid.spacing[b]
        for a, b in itertools.combinations(np.flatnonzero(np.array(grid.shape) > 1), 2)
    ]
    return float(np.sqrt(max(areas) / np.pi))


def interior(head: np.ndarray, grid: Grid, radius: float) -> np.ndarray:
    """The head without scalp and skull, roughly."""
    return blurred(head, grid, radius / 6) > 0.92


def tissue_window(values: np.ndarray, head: np.ndarray, showing: np.ndarray | None = None) -> np.ndarray:
    """``values`` about the brain's usual level, clipped as a viewer would: in CT, bone and air drown all else.

    The window is wide enough for the voxels of ``showing``.
    """
    tissue = values[head]
    level, (low, high) = np.median(tissue), np.percentile(values, [1, 99.5])
    width = max(5 * spread(tissue), 0.02 * (high - low))
    if showing is not None:
        width = max(width, 1.2 * abs(np.median(values[showing]) - level))
    return np.clip(values - level, -width, width).astype(np.float32)


def symmetry_plane(work: WorkingCopy, head: np.ndarray, radius: float) -> Plane:
    """Try tilts of the left-right axis, and refine the best few by robust least squares, from coarse to fine."""
    grid, span = work.grid, directions(work.grid)
    # A sagittal slice has no left-right direction; its rows stand in.
    left = span.T @ span[:, 0] if np.linalg.norm(span[:, 0]) > 0.5 else span[-1]
    left = left / np.linalg.norm(left)
    across = np.linalg.svd((span @ left)[None])[2][1:] @ span
    points = _some_points(head, grid)
    centre = points.mean(axis=0)

    def plane(pose: np.ndarray) -> Plane:
        normal = left + pose[1:] @ across
        normal /= np.linalg.norm(normal)
        return Plane(centre + pose[0] * radius * normal, normal)

    tilts = itertools.product(np.tan(np.radians(_SEARCH_DEGREES)), repeat=len(across))
    poses = [np.array([0, *tilt]) for tilt in tilts]
    values = tissue_window(work.values, head)
    # The band pass drops the coil's shading, which would pull the plane to one side.
    shading = blurred(values, grid, radius / 6)
    for blur, count, starts in ((1 / 16, 2000, 5), (1 / 32, 8000, 1)):
        poses = _refined(poses, starts, plane, blurred(values, grid, blur * radius) - shading, grid, points[:count])

    # A round skull's staircase of voxels is most symmetric when slices mirror onto themselves, whatever the head's
    # roll. So the brain has the last word, provided that it shows a symmetric pattern of its own.
    brain = interior(head, grid, radius)
    if brain.sum() < 100:
        return plane(poses[0])
    shading = blurred(values * brain, grid, radius / 6) / (blurred(brain, grid, radius / 6) + 1e-6)
    nudges = itertools.product([0], *[np.linspace(-0.2, 0.2, 9)] * len(across))
    inner, points = [poses[0] + nudge for nudge in nudges], _some_points(brain, grid)
    for blur, count, starts in ((1 / 28, 3000, 3), (1 / 56, len(points), 1)):
        detail = blurred(values, grid, blur * radius) - shading
        inner = _refined(inner, starts, plane, detail, grid, points[:count])
    own, mirror = (np.nan_to_num(sampled(detail, grid, at)) for at in (points, plane(inner[0]).mirrored(points)))
    shared = np.minimum(np.abs(own), np.abs(mirror)) ** 2
    patterned = shared[own * mirror > 0].sum() > 4 * shared[own * mirror < 0].sum()
    near = (np.abs(inner[0] - poses[0]) < [0.05, 0.3, 0.3][: len(span)]).all()
    return plane(inner[0] if patterned and near else poses[0])


def _some_points(inside: np.ndarray, grid: Grid) -> np.ndarray:
    voxels = np.flatnonzero(inside)
    some = np.random.default_rng(0).choice(voxels, min(len(voxels), 16000), replace=False)
    return grid.points(np.transpose(np.unravel_index(some, grid.shape)))


def _refined(
    poses: list[np.ndarray],
    starts: int,
    plane: Callable[[np.ndarray], Plane],
    values: np.ndarray,
    grid: Grid,
    points: np.ndarray,
) -> list[np.ndarray]:
    """The ``starts`` best of ``poses``, each moved to where ``points`` best match their mirror images."""
    own = sampled(values, grid, points)
    unit = float(own.std()) or 1.0

    def mismatch(pose: np.ndarray) -> np.ndarray:
        difference = (own - sampled(values, grid, plane(pose).mirrored(points))).astype(float) / unit
        seen = np.isfinite(difference)
        # Scaled to the points whose mirror image is in view, so that leaving the image gains nothing.
        return np.where(seen, difference, 0) / max(seen.mean(), 0.01)

    def slopes(pose: np.ndarray) -> np.ndarray:
        return np.transpose([mismatch(pose + step) - mismatch(pose - step) for step in np.eye(len(pose)) / 200]) * 100

    poses = sorted(poses, key=lambda pose: np.abs(mismatch(pose)).sum())[:starts]
    scale = max(spread(mismatch(poses[0])), 0.1)
    fit = functools.partial(optimize.least_squares, loss="cauchy", f_scale=scale, ftol=1e-5, max_nfev=15)
    return [fit(mismatch, pose, slopes).x for pose in poses]
