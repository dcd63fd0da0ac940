"""The Betti numbers of a mask: its components, tunnels and cavities."""

from typing import NamedTuple

import numpy as np

from ..model.mask import Mask


class Topology(NamedTuple):
    """Voxels that share a corner are connected; the background needs a shared face. A hole in 2D is a cavity."""

    components: int
    cavities: int
    tunnels: int


def topology_of(mask: Mask) -> Topology:
    from scipy import ndimage

    if not mask.count:
        return Topology(0, 0, 0)
    shape = [length for length, whole in zip(mask.data.shape, mask.grid.shape) if whole > 1] or [1]
    data = np.pad(mask.data.reshape(shape), 1)
    components = ndimage.label(data, np.ones((3,) * data.ndim))[1]
    cavities = ndimage.label(~data)[1] - 1 if data.ndim > 1 else 0
    return Topology(components, cavities, components + cavities - _euler(data) if data.ndim == 3 else 0)


def _euler(data: np.ndarray, axis: int = 0) -> int:
    """Corners - edges + faces - cubes of the closed voxels. On each axis a cell spans a voxel or parts two."""
    if axis == data.ndim:
        return int(np.count_nonzero(data))
    before = (slice(None),) * axis
    return _euler(data[*before, 1:] | data[*before, :-1], axis + 1) - _euler(data, axis + 1)
