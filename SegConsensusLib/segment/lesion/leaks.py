"""Cutting a thresholded tumour off from neighbouring tissue of the same grey, along an ellipsoid."""

import numpy as np
from scipy import ndimage

from ...model.grid import Grid
from .working import directions, sampled

_RAYS = np.random.default_rng(0).normal(size=(400, 3))
_STEPS = np.linspace(0, 1.4, 57)  # in half lengths of the line


def ellipsoid(inside: np.ndarray, grid: Grid, ends: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each voxel's distance from the middle of the ellipsoid that fits the tumour's visible edge; 1 on its surface.

    The edge is where rays from the middle of the line leave ``inside``. Where few do, the ball on the line stands in.
    ``offsets`` are the voxels' positions from the middle of the line, in half lengths.
    """
    span = directions(grid)
    rays = _RAYS[:, : len(span)] / np.linalg.norm(_RAYS[:, : len(span)], axis=1, keepdims=True)
    half = np.linalg.norm(ends[1] - ends[0]) / 2
    left = sampled(inside.view(np.uint8), grid, ends.mean(axis=0) + half * _STEPS[:, None, None] * (rays @ span)) < 0.5
    reach = _STEPS[left.argmax(axis=0)]
    edge = (rays * reach[:, None])[reach > 0.2]

    def terms(points: np.ndarray) -> np.ndarray:
        rows, columns = np.triu_indices(len(span))
        return np.hstack([points[:, rows] * points[:, columns], points])

    design = terms(np.vstack([edge, rays]))
    prior = weights = np.concatenate([np.ones(len(edge)), np.full(len(rays), 0.1)])
    for _ in range(5):
        fit = np.linalg.lstsq(design * weights[:, None], weights, rcond=None)[0]
        weights = prior / np.hypot(1, (design @ fit - 1) / 0.25)
    form = np.zeros((len(span),) * 2)
    form[np.triu_indices(len(span))] = fit[: -len(span)]
    form = (form + form.T) / 2
    if np.linalg.eigvalsh(form)[0] < 0.25:  # open, or more than twice as long as the line
        return np.linalg.norm(offsets, axis=-1)
    middle = -np.linalg.solve(form, fit[-len(span) :]) / 2
    moved = offsets @ span.T - middle
    return np.sqrt(((moved @ form) * moved).sum(axis=-1) / (1 + middle @ form @ middle))


def leaked(inside: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """The parts of ``inside`` beyond the ellipsoid that reach far from it. Lobes end soon, and are not leaks."""
    beyond = inside & (distance > 1)
    return ndimage.binary_propagation(beyond & (distance > 1.5), mask=beyond)
