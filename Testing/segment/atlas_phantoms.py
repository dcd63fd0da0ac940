"""Simulated subjects for the atlas tests and benchmark. They are deformed by SciPy, not by the code under test."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage


def as_image(array, spacing=1.0, origin=0.0):
    """``spacing`` and ``origin`` are in the array's axis order."""
    image = sitk.GetImageFromArray(array)
    image.SetSpacing(np.broadcast_to(spacing, array.ndim)[::-1].astype(float).tolist())
    image.SetOrigin(np.broadcast_to(origin, array.ndim)[::-1].astype(float).tolist())
    return image


def dice(a, b):
    a, b = np.asarray(a, bool), np.asarray(b, bool)
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


def mean_dice(found, truth):
    found = np.asarray(found).reshape(truth.shape)
    return np.mean([dice(found == value, truth == value) for value in np.unique(truth)[1:]])


def moved_indices(shape, rng, bend, knots=5, shift=2.0, tilt=0.04):
    """Each voxel's index after a random affine map and a smooth field whose components have the SD ``bend``."""
    n = len(shape)
    centred = [index - (length - 1) / 2 for index, length in zip(np.indices(shape, np.float32, sparse=True), shape)]
    indices = []
    for row, length in zip(np.eye(n) + tilt * rng.standard_normal((n, n)), shape):
        field = rng.standard_normal([knots] * n).astype(np.float32)
        for axis, size in enumerate(shape):
            weights = np.array([ndimage.zoom(knot, size / knots, order=3) for knot in np.eye(knots)], np.float32)
            field = np.moveaxis(np.tensordot(field, weights, (axis, 0)), -1, axis)
        field *= bend / field.std()
        field += sum(float(a) * index for a, index in zip(row, centred)) + (length - 1) / 2 + shift * rng.normal()
        indices.append(field)
    return indices


def deformed(image, labels, seed, bend, noise, **motion):
    """A deformed, noisy copy of a real image with its labels."""
    rng = np.random.default_rng(seed)
    indices = moved_indices(image.shape, rng, bend, **motion)
    moved = ndimage.map_coordinates(image, indices, np.float32, order=1, mode="nearest")
    moved += noise * rng.standard_normal(image.shape, np.float32)
    return moved, ndimage.map_coordinates(labels, indices, order=0, mode="nearest")


def subject(seed, shape=(28, 32, 36), bend=1.0, **motion):
    """A textured body with a bright structure (1) and a dark one (2), as an image and a label map."""
    rng = np.random.default_rng(seed)
    place = [2 * index / length - 1 for index, length in zip(moved_indices(shape, rng, bend, **motion), shape)]

    def inside(centre, radii):
        return sum(((p - c) / r) ** 2 for p, c, r in zip(place[::-1], centre, radii)) < 1

    image = inside((0, 0, 0), (0.9, 0.8, 0.85)) * (100 + 15 * np.sin(7 * place[-1]) * np.cos(6 * place[-2]))
    labels = np.zeros(shape, np.uint8)
    labels[inside((-0.3, -0.1, 0), (0.3, 0.42, 0.4))] = 1
    labels[inside((0.38, 0.2, 0.1), (0.24, 0.26, 0.32))] = 2
    image = np.choose(labels, [image, np.float32(180), np.float32(50)]).astype(np.float32)
    image = ndimage.gaussian_filter(image, 0.5) + 4 * rng.standard_normal(shape, np.float32)
    return image * np.float32(rng.uniform(0.5, 3)), labels


def library(count, shape=(28, 32, 36), spacing=1.0, **motion):
    """Subjects 1 to ``count`` as pairs of SimpleITK images, by name."""
    pairs = {f"s{seed}": subject(seed, shape, **motion) for seed in range(1, count + 1)}
    return {name: tuple(as_image(array, spacing) for array in pair) for name, pair in pairs.items()}


def write_library(folder, pairs, suffix=".nii.gz"):
    for name, pair in pairs.items():
        for kind, image in zip(("images", "labels"), pair):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            sitk.WriteImage(image, folder / kind / f"{name}{suffix}")
    return folder
