"""The hybrid method of Imielinska et al. (section 2.4): fuzzy connectedness, then Voronoi classification."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, spatial

from .difference import Sides
from .morphology import closed, filled, heaviest_part, opened
from .working import blurred


def outline(sides: Sides, core: np.ndarray) -> np.ndarray:
    """The lesion of which ``core`` is a sure part."""
    likeness = _highlighted(sides, core)
    strength = connectedness(likeness, core)
    sure, possible = strength >= 0.5, strength >= 0.25
    rim = ndimage.binary_dilation(sure, iterations=3) & ~sure
    if not rim.any():
        return sure
    level = (likeness[sure].mean() + likeness[rim].mean()) / 2
    region = ndimage.binary_dilation(possible, iterations=2)
    inside = np.zeros_like(sure)
    points = sides.grid.points(np.argwhere(region))
    # A small lesion needs denser sites, or one cell would swallow it.
    inside[region] = voronoi_classes(points, likeness[region] * possible[region], level, 24 / core.sum())
    # Gyri that the stroke encloses belong to it; sulci that lead away from it do not.
    inside = filled(closed(heaviest_part(inside, core), sides.grid, sides.radius / 14))
    return heaviest_part(opened(inside, sides.grid, core, 0.45), core)


def connectedness(affinity: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """For each voxel, the weakest ``affinity`` on its strongest path to a seed (Udupa and Samarasekera 1996)."""
    marker, limit = sitk.GetImageFromArray(affinity * seeds), sitk.GetImageFromArray(affinity)
    return sitk.GetArrayFromImage(sitk.ReconstructionByDilation(marker, limit))


def voronoi_classes(points: np.ndarray, values: np.ndarray, level: float, least: float = 0) -> np.ndarray:
    """Whether each point's Voronoi cell has a mean above ``level``. Boundary and mixed cells are split, in rounds.

    At ``least`` that share of the points are sites from the start.
    """
    order = np.lexsort(points.round(4).T)  # The sites must not depend on how the image is stored.
    points, values, draw = points[order], values[order], np.random.default_rng(0).random(len(points))
    sites, open_, inside = draw < 0, draw >= 0, draw < 0
    for share in (1 / 64, 1 / 16, 1 / 4, 2 / 3):
        sites |= open_ & (draw <= max(share, least))
        cell, neighbour = spatial.KDTree(points[sites]).query(points[open_], [1, min(2, int(sites.sum()))])[1].T
        means = np.bincount(cell, values[open_]) / np.maximum(np.bincount(cell), 1)
        inside[open_] = (means > level)[cell]
        classes = inside[sites]
        boundary = np.bincount(cell, classes[cell] != classes[neighbour]) > 0
        open_[open_] = (boundary | (np.abs(means - level) < 0.25))[cell]
    return inside[order.argsort()]


def _highlighted(sides: Sides, core: np.ndarray) -> np.ndarray:
    """From 0 to 1, how much a voxel looks like the core while its mirror image does not."""
    lesion, healthy = np.median(sides.own[core]), np.median(sides.mirror[core])
    own, mirror = (np.clip((side - healthy) / (lesion - healthy or 1), 0, 1) for side in (sides.own, sides.mirror))
    # Where both sides look like the lesion (fluid, say) there is no evidence either way, and the neighbours decide.
    favour, against = own * (1 - mirror) * sides.paired, np.where(sides.paired, 1 - own, 1)
    near = [blurred(votes, sides.grid, sides.radius / 20) for votes in (favour, favour + against)]
    return (favour + (1 - favour - against) * near[0] / (near[1] + 0.1)).astype(np.float32)
