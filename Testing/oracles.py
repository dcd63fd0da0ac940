"""Slow, obvious answers, and random inputs, that share no code with the library."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.distance import cdist


def blobs(rng, shape, n, noise=0.6):
    """``n`` noisy readings of one smooth random shape; none is empty."""

    def field():
        values = ndimage.gaussian_filter(rng.standard_normal(shape), 1.5)
        return (values - values.mean()) / (values.std() or 1)

    truth = field()
    readings = [truth + noise * field() for _ in range(n)]
    return [reading >= min(0.4, reading.max()) for reading in readings]


def label_maps(rng, shape, n, labels, noise=0.5):
    """``n`` noisy readings of one smooth random partition into the background and ``labels`` structures."""

    def fields():
        return ndimage.gaussian_filter(rng.standard_normal((labels + 1, *shape)), (0,) + (2,) * len(shape))

    truth = fields()
    return [(truth + noise * fields()).argmax(axis=0).astype(np.uint8) for _ in range(n)]


def image(array, spacing=None, origin=None, direction=None):
    """A SimpleITK image; ``spacing`` is in the array's order."""
    result = sitk.GetImageFromArray(array.astype(np.uint8) if array.dtype == bool else array)
    if spacing is not None:
        result.SetSpacing([float(step) for step in spacing[::-1]])
    if origin is not None:
        result.SetOrigin([float(x) for x in origin])
    if direction is not None:
        result.SetDirection(np.ravel(direction).tolist())
    return result


def border(mask, edges):
    kept = np.squeeze(mask) if mask.size > 1 else mask.ravel()
    inner = ndimage.binary_erosion(kept, ndimage.generate_binary_structure(kept.ndim, 2 if edges else 1))
    return (kept & ~inner).reshape(mask.shape)


def directed(a, b, steps, edges):
    """From each border voxel of ``a`` to the nearest of ``b``; ``steps`` is a spacing, or each axis's vector in mm."""
    steps = np.diag(steps) if np.ndim(steps) == 1 else steps
    return cdist(np.argwhere(border(a, edges)) @ steps, np.argwhere(border(b, edges)) @ steps).min(axis=1)


def signed_distance(mask, spacing):
    padded = np.pad(mask, [(int(length > 1),) * 2 for length in mask.shape])
    signed = ndimage.distance_transform_edt(~padded, spacing) - ndimage.distance_transform_edt(padded, spacing)
    return signed[tuple(slice(1, -1) if length > 1 else slice(None) for length in mask.shape)]
