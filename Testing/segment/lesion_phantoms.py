"""Seeded heads and livers with a known lesion. Each seed draws its own geometry, contrast and noise."""

import dataclasses

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation


@dataclasses.dataclass
class Phantom:
    image: sitk.Image
    truth: sitk.Image
    centre: np.ndarray  # of the lesion, LPS mm
    normal: np.ndarray | None = None
    plane_point: np.ndarray | None = None


def dice(a, b):
    a, b = (sitk.GetArrayFromImage(x) > 0 if isinstance(x, sitk.Image) else np.asarray(x) for x in (a, b))
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def tilt_error(plane, phantom):
    """In degrees."""
    return np.degrees(np.arccos(min(1, abs(plane.normal @ phantom.normal))))


def head(seed, *, kind="bright", radius=75.0, thickness=2, flat=False, healthy=False, noise=None, width=88):
    """A tilted head off the centre: scalp, skull, folded cortex, unequal ventricles, and in MR a shading coil.

    ``kind`` is "bright" or "dark" (MR) or "ct". ``thickness`` is that of a slice, in pixels.
    """
    rng = np.random.default_rng(seed)
    turn = Rotation.from_euler("zyx", rng.uniform(-1, 1, 3) * ([25, 0, 0] if flat else [25, 12, 12]), True).as_matrix()
    shift = rng.uniform(-0.15, 0.15, 3) * [1, 1, not flat]
    place = np.array([rng.choice([-1, 1]) * rng.uniform(0.38, 0.48), rng.uniform(-0.35, 0.35), 0])
    place[2] = 0 if flat else rng.uniform(-0.15, 0.25)
    blob, folds, quirks = _blob(rng, place, rng.uniform(0.15, 0.28, 3)), _waves(rng, 14), _waves(rng, 18)
    ventricle, gain = rng.uniform(-0.1, 0.1), rng.uniform(-0.08, 0.08, 3)
    strength = rng.uniform(0.6, 1.2)
    air, scalp, skull, fluid, grey, white, lesion, sigma = {
        "bright": (0, 130, 20, 230, 115, 95, 100 + 80 * strength, rng.uniform(3, 14)),
        "dark": (0, 190, 20, 30, 100, 120, 112 - 55 * strength, rng.uniform(3, 10)),
        "ct": (-1000, 30, 1000, 5, 38, 30, 32 - 17 * strength, rng.uniform(2, 4)),
    }[kind]

    def scene(points):
        p = (points / radius - shift) @ turn
        folded = np.concatenate([np.abs(p[..., :1]), p[..., 1:]], axis=-1)
        depth = np.linalg.norm(p / [0.92, 1.15, 0.9], axis=-1) * (1 + 0.04 * p[..., 1])
        pattern = folds(folded) + 0.4 * quirks(p)
        value = np.where(depth + 0.1 * pattern > 0.68, grey, white)
        value = np.where((depth > 0.72) & (np.abs(pattern) < 0.12) | (folded[..., 0] < 0.015), fluid, value)
        inside = blob(p) & (depth < 0.84) & (not healthy)
        value = np.where(inside, lesion, value)
        cavity = np.linalg.norm((folded - [0.12, 0.1, 0]) / [0.07, 0.3, 0.14], axis=-1) < 1 + ventricle * np.sign(
            p[..., 0]
        )
        value = np.select(
            [depth > 1, depth > 0.94, depth > 0.87, (depth > 0.85) | cavity], [air, scalp, skull, fluid], value
        )
        return value * (1 if kind == "ct" else 1 + p @ gain), inside & ~cavity

    step = 2.8 * radius / width
    size = (width, width) if flat else (width, width, round(0.75 * width / thickness))
    image, truth = _scanned(
        scene, size, (step, step, step * thickness), rng, sigma if noise is None else noise, kind != "ct"
    )
    return Phantom(image, truth, radius * (turn @ place + shift), turn[:, 0], radius * shift)


def liver(seed, *, kind="dark", thickness=2.0, flat=False, diameter=None, noise=None):
    """A lumpy tumour in CT of a liver, touched by two vessels.

    ``kind``: "dark", "bright", "rim" (bright round a dark core), "ring" (bright round a core like the liver),
    "peripheral" (dark, against fat) or "wall" (dark, against muscle of the same density).
    """
    rng = np.random.default_rng(seed)
    radius = (diameter or rng.uniform(14, 50)) / 2
    centre = rng.uniform(-1, 1, 3) * [1, 1, not flat]
    blob = _blob(rng, centre, radius * rng.uniform(0.75, 1.15, 3))
    contrast = rng.uniform(30, 70)
    level = 110 + contrast * (1 if kind in ("bright", "rim", "ring") else -1)
    mottle = _waves(rng, 5 / radius)
    ways = rng.normal(size=(5, 3)) * [1, 1, not flat]
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)

    def scene(points):
        p = points - centre
        value = 110 + 3 * mottle(p + 50)
        for way, offset, vessel in ((ways[0], ways[1], level), (ways[2], ways[3], 190)):
            away = np.linalg.norm(np.cross(p - 0.8 * radius * offset, way), axis=-1)
            value = np.where(away < max(0.16 * radius, 1.2), vessel, value)
        if kind in ("peripheral", "wall"):
            value = np.where(p @ ways[4] > 0.7 * radius, -90 if kind == "peripheral" else level, value)
        inside = blob(points)
        value = np.where(inside, level + 0.1 * contrast * mottle(p), value)
        if kind in ("rim", "ring"):
            value = np.where(blob(centre + p / 0.72), 50 if kind == "rim" else 110, value)
        return value, inside

    step = max(0.7, radius / 16)
    width = round(5 * radius / step)
    size = (width, width) if flat else (width, width, round(4 * radius / thickness))
    sigma = rng.uniform(5, 18) if noise is None else noise
    return Phantom(*_scanned(scene, size, (step, step, thickness), rng, sigma, False), centre)


def _waves(rng, frequency):
    """A smooth random pattern with a variance of 1."""
    vectors, phases = rng.normal(size=(3, 6)) * frequency / 3**0.5, rng.uniform(0, 7, 6)
    return lambda p: np.sin((p @ vectors + phases).astype(np.float32)).sum(axis=-1) / 3**0.5


def _blob(rng, centre, radii):
    turn, lumps = Rotation.from_rotvec(rng.normal(size=3)).as_matrix(), _waves(rng, 3)

    def inside(points):
        p = (points - centre) @ turn / radii
        length = np.linalg.norm(p, axis=-1)
        return length < 1 + 0.08 * lumps(p / (length[..., None] + 1e-9))

    return inside


def _scanned(scene, size, spacing, rng, noise, magnitude):
    """The image and the truth, with each slice the mean over its thickness."""
    axes = [(np.arange(n) - (n - 1) / 2) * step for n, step in zip((*size, 1), spacing)]
    points = np.stack(np.meshgrid(*axes[::-1], indexing="ij")[::-1], axis=-1)
    depths = [0] if len(size) == 2 or spacing[2] < 1.5 * spacing[0] else [-1 / 3, 0, 1 / 3]
    value, share = np.mean([scene(points + np.array([0, 0, depth * spacing[2]])) for depth in depths], axis=0)
    value = value + rng.normal(0, 1, value.shape) * noise
    if magnitude:
        value = np.hypot(value, rng.normal(0, 1, value.shape) * noise)
    images = [sitk.GetImageFromArray(a.reshape(size[::-1])) for a in (value.astype(np.float32), np.uint8(share > 0.5))]
    for image in images:
        image.SetSpacing(spacing[: len(size)])
        image.SetOrigin([axis[0] for axis in axes[: len(size)]])
    return images
