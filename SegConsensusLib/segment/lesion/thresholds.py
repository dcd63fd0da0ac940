"""Which grey values belong to a tumour, judged from a line across it and from its surroundings."""

import numpy as np

ALONG = np.linspace(-1, 1, 81)
"""Where the line is sampled, from one end to the other."""

Band = tuple[float, float]


def bands(
    profile: np.ndarray, middle: np.ndarray, surroundings: np.ndarray, noise: float
) -> tuple[Band | None, Band | None]:
    """The ranges of the tumour's body and of its rim; None for a part that does not stand out.

    ``profile`` is sampled at ``ALONG``, ``middle`` holds the voxels round the line's centre, and ``noise``
    is a standard deviation.
    """
    surroundings = np.sort(surroundings)
    level = float(np.median(profile[np.abs(ALONG) < 0.8]))
    modes = [_mode(surroundings, start, noise) for start in np.percentile(surroundings, [10, 30, 50, 70, 90])]
    organ = max(modes, key=lambda mode: np.count_nonzero(np.abs(surroundings - mode) < 2 * noise))
    body, clear = _band(level, surroundings, noise), max(3 * noise, abs(level - organ) / 5)
    for sign in (1, -1):
        # An enhancing rim stands out from both body and organ, at both ends of the line.
        rim = sign * float(min((sign * profile[end]).max() for end in (ALONG < -0.5, ALONG > 0.5)))
        if min(sign * (rim - level), sign * (rim - organ)) > clear:
            return body if abs(level - organ) > 3 * noise else None, _band(rim, surroundings, noise)
    if body:
        # A large necrotic middle sets the level, and leaves out the living part, whose grey is nearer the organ's.
        missed = (profile < body[0]) | (profile > body[1])
        if min(missed[ALONG < 0].mean(), missed[ALONG > 0].mean()) > 0.2:
            outer = float(np.median(profile[missed]))
            if abs(outer - organ) > clear:
                return body, _band(outer, surroundings, noise)
    for _ in range(4):
        # The longest line through a lobed tumour may only graze it, so the voxels that it selects correct the level.
        chosen = middle[(middle >= body[0]) & (middle <= body[1])] if body else middle[:0]
        if len(chosen) and (np.median(chosen) - level) * (level - organ) > 0:
            level = float(np.median(chosen))
            body = _band(level, surroundings, noise) or body
    return body, None


def _band(level: float, surroundings: np.ndarray, noise: float) -> Band | None:
    """From ``level`` halfway to the nearest darker and brighter tissue; open on a side that has none."""
    limits = []
    enough = len(surroundings) // 7
    for sign in (-1, 1):
        beyond = surroundings[sign * (surroundings - level) > 2 * noise][::sign]
        tissue = _mode(surroundings, beyond[enough], noise) if len(beyond) > enough else level
        limits.append((level + tissue) / 2 if sign * (tissue - level) > 2 * noise else sign * np.inf)
    return (limits[0], limits[1]) if np.isfinite(limits).any() else None


def _mode(ordered: np.ndarray, start: float, noise: float) -> float:
    """The peak of the histogram that is reached by climbing from ``start`` (median shift)."""
    for _ in range(12):
        low, high = np.searchsorted(ordered, [start - 2 * noise, start + 2 * noise])
        start = ordered[min((low + high) // 2, len(ordered) - 1)]
    return float(start)
