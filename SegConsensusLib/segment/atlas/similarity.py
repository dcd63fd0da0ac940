"""How alike two images on one grid are."""

import numpy as np

from .prepare import sample

_BINS = 32


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Pearson's; 0 if either is constant."""
    if a.size < 2:
        return 0.0
    a, b = (values - values.mean() for values in (sample(a).astype(float), sample(b).astype(float)))
    return float((a * b).sum() / (np.sqrt((a * a).sum() * (b * b).sum()) or 1))


def nmi(a: np.ndarray, b: np.ndarray) -> float:
    """Normalised mutual information (H(a) + H(b)) / H(a, b) of Studholme 1999: 1 if unrelated, 2 if the same."""
    if a.size < 2:
        return 1.0
    joint = np.bincount(_binned(sample(a)) * _BINS + _binned(sample(b)), minlength=_BINS**2).reshape(_BINS, _BINS)
    together = _entropy(joint)
    return (_entropy(joint.sum(axis=0)) + _entropy(joint.sum(axis=1))) / together if together else 1.0


def in_contrast_of(target: np.ndarray, moving: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """``moving``; but if it has another contrast, each grey value becomes the target's mean there (Roche 1998)."""
    if not seen.any():
        return moving
    wanted, given = sample(target[seen]), sample(moving[seen])
    bins = _binned(given)
    counts = np.bincount(bins)
    used = counts > 0
    old, new = (np.bincount(bins, values)[used] / counts[used] for values in (given, wanted))
    explained = correlation(wanted, np.interp(given, old, new))
    if explained < 0.3 or correlation(wanted, given) > 0.5 * explained:
        return moving
    return np.interp(moving, old, new).astype(np.float32)


def _binned(values: np.ndarray) -> np.ndarray:
    low, high = float(values.min()), float(values.max())
    return ((values - low) * ((_BINS - 0.01) / (high - low or 1))).astype(np.intp)


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())
