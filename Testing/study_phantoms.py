"""A beating left ventricle, and a small study on disk."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

RADII = (11.0, 9.5, 8.0, 9.0, 10.5)


def heart(radius, wall=4.0):
    """A cavity (1) in a wall (2)."""
    z, y, x = np.indices((6, 44, 44))
    away = np.hypot(y - 22, x - 21) * (1 + 0.05 * z)
    return np.select([away < radius, away < radius + wall], [1, 2]).astype(np.uint8)


def scan(labels, seed=0):
    grey = ndimage.gaussian_filter(np.choose(labels, [30.0, 220.0, 100.0]), (0, 0.7, 0.7))
    return (grey + np.random.default_rng(seed).normal(0, 3, labels.shape)).astype(np.int16)


def heart_image(array):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing((2.0, 2.0, 8.0))
    return image


def write_study(folder, margins=(1, 4, 2)):
    """Balls by two simulated raters and a model that adds each case's margin; the last case has a broken file."""
    away = np.linalg.norm(np.indices((32, 32, 32)) - 16, axis=0)
    for i, margin in enumerate([*margins, 0]):
        (case := folder / f"case{i}").mkdir(parents=True)
        arrays = {name: np.uint8(away <= r) for name, r in (("ann", 7), ("bob", 7.6), ("model", 7.3 + margin))}
        for name, array in (arrays | {"image": np.int16(120 / (1 + np.exp(away - 7.3)) - away)}).items():
            sitk.WriteImage(sitk.GetImageFromArray(array), case / f"{name}.nrrd", True)
    (case / "bob.nrrd").write_text("not an image")
    return folder
