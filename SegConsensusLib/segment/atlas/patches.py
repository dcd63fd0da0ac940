"""Label fusion by the likeness of image patches: weighted voting (Coupé 2011) and joint label fusion (Wang 2013)."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from ...model.grid import Index
from .filters import box_mean

_POWER = 3
_RIDGE = 0.7
_BANDWIDTH = 0.35
_CHUNK_VALUES = 1 << 20


@dataclasses.dataclass(frozen=True, eq=False)
class Tile:
    """A block of the target with the warped atlases. ``labels`` count from 0 to below ``classes``.

    ``disputed`` are flat indices, far enough from the edge for every patch and search. ``fineness`` is that of the
    grid, and ``floor`` the variance below which a patch is flat.
    """

    target: np.ndarray
    images: np.ndarray
    labels: np.ndarray
    classes: int
    disputed: np.ndarray
    fineness: np.ndarray
    floor: float

    def flat(self, steps: np.ndarray) -> np.ndarray:
        """Steps in voxels (three to a row) as differences of flat indices."""
        _, rows, columns = self.target.shape
        return steps @ np.array([rows * columns, columns, 1])

    def offsets(self, radii: Sequence[int]) -> np.ndarray:
        """The flat steps to all voxels of a box, nearest first, so that a tie in a search stays in place."""
        steps = np.array(list(itertools.product(*(range(-radius, radius + 1) for radius in radii))))
        return self.flat(steps[np.argsort(np.square(steps).sum(axis=1), kind="stable")])


def patch_vote(tile: Tile, patch: Index, search: Index) -> np.ndarray:
    """Each class's share at the disputed voxels, when every nearby patch of every atlas votes by its likeness."""
    distances = 1 - np.array([likeness for likeness, *_ in _matches(tile, patch, search)])
    least = distances.min(axis=(0, 1))
    places = tile.disputed + tile.offsets(search)[:, None]
    votes = np.zeros((tile.classes, len(tile.disputed)))
    for labels, distance in zip(tile.labels, distances):
        weights = np.exp((least - distance) / (_BANDWIDTH * np.maximum(least, 0) + 1e-3))
        votes += _tally(labels.ravel()[places], weights, tile.classes)
    return votes / votes.sum(axis=0)


def joint_fusion(tile: Tile, patch: Index, search: Index) -> np.ndarray:
    """Each class's share at the disputed voxels, with weights that discount atlases which err in the same way."""
    here, offsets, count = tile.disputed, tile.offsets(patch), len(tile.images)
    steps = tile.offsets(search)
    found = []
    for likeness, mean, spread in _matches(tile, patch, search):
        place = here + steps[likeness.argmax(axis=0)]
        found.append((place, mean[place], spread[place]))
    places, means, spreads = (np.array(part).T for part in zip(*found))
    places += np.arange(count) * tile.target.size
    own_mean, own_spread = _moments(tile.target, patch, tile.floor)
    weights = np.empty((len(here), count), np.float32)
    chunk = max(1, _CHUNK_VALUES // (count * len(offsets)))
    for first in range(0, len(here), chunk):
        part = slice(first, first + chunk)
        at = here[part, None]
        errors = tile.images.ravel().take(places[part, :, None] + offsets, mode="wrap")
        errors -= means[part, :, None]
        errors /= spreads[part, :, None]
        errors -= ((tile.target.ravel()[at + offsets] - own_mean[at]) / own_spread[at])[:, None]
        weights[part] = joint_weights(np.abs(errors, out=errors))
    # As in Wang's method, a voxel's weights also count for its neighbours, each with the matched voxel's neighbour.
    row = np.full(tile.target.size, -1)
    row[here] = np.arange(len(here))
    votes = np.zeros((tile.classes, len(here)))
    for step in tile.offsets([min(radius, 1) for radius in patch]):
        lends = row[here + step]
        takes = lends >= 0
        lends = lends[takes]
        votes[:, takes] += _tally(tile.labels.ravel()[places[lends] - step].T, weights[lends].T, tile.classes)
    votes = np.maximum(votes, 0)
    return votes / votes.sum(axis=0)


def joint_weights(errors: np.ndarray) -> np.ndarray:
    """w = M⁻¹1 / 1ᵀM⁻¹1 for each voxel's absolute patch errors (voxel, atlas, place in the patch)."""
    count = errors.shape[1]
    products = (errors @ errors.transpose(0, 2, 1)).astype(float) / errors.shape[2]
    matrix = np.multiply.reduce([products] * _POWER)
    diagonal = np.einsum("nii->ni", matrix)
    diagonal += _RIDGE * np.median(diagonal, axis=1, keepdims=True) + 1e-18 + 1e-6 * diagonal
    weights = np.linalg.solve(matrix, np.ones((len(matrix), count, 1)))[..., 0]
    return weights / weights.sum(axis=1, keepdims=True)


def _matches(tile: Tile, patch: Index, search: Index) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each atlas, its likeness (search step, disputed voxel), and the mean and spread of all its patches.

    The likeness is 1 minus half the mean squared difference of the normalised patches: their correlation, unless flat.
    """
    here, steps, target = tile.disputed, tile.offsets(search), tile.target.ravel()
    own_mean, own_spread = (moment[here] for moment in _moments(tile.target, patch, tile.floor))
    places = here + steps[:, None]
    reach = int(steps.max())
    inner = slice(reach, target.size - reach)
    product = np.zeros_like(tile.target)
    for image in tile.images:
        mean, spread = _moments(image, patch, tile.floor)
        shared = np.empty(places.shape, np.float32)
        for i, step in enumerate(steps):
            np.multiply(target[inner], image.ravel()[inner.start + step : inner.stop + step], product.ravel()[inner])
            shared[i] = box_mean(product, patch).ravel()[here]
        theirs = spread[places]
        flatness = tile.floor / 2 * (1 / own_spread**2 + 1 / theirs**2)
        yield (shared - own_mean * mean[places]) / (own_spread * theirs) + flatness, mean, spread


def _moments(image: np.ndarray, patch: Index, floor: float) -> tuple[np.ndarray, np.ndarray]:
    mean = box_mean(image, patch).ravel()
    return mean, np.sqrt(np.maximum(box_mean(image * image, patch).ravel() - mean * mean, 0) + floor)


def _tally(labels: np.ndarray, weights: np.ndarray, classes: int) -> np.ndarray:
    """The summed weights of each class, for each column."""
    columns = labels.shape[1]
    bins = labels.astype(np.intp) * columns + np.arange(columns)
    return np.bincount(bins.ravel(), weights.ravel(), classes * columns).reshape(classes, columns)
