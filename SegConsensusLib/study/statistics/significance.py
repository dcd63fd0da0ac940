"""The paired test, and the correction for making many."""

import math
from collections.abc import Sequence

import numpy as np

EXACT_UP_TO = 50


def signed_rank_test(differences: np.ndarray) -> tuple[float, int]:
    """The two-sided p of Wilcoxon's test (1945), and the sign of the differences that outweigh the others.

    Zeros are left out, ties share a rank, and infinity ranks last. Up to 50 differences, p is exact, also with ties;
    beyond, it is the normal approximation with the tie correction.
    """
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0, 0
    _, places, ties = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
    ranks = (2 * np.cumsum(ties) - ties + 1)[places]  # Doubled, so that shared ranks are whole numbers.
    total, positive = int(ranks.sum()), int(ranks[differences > 0].sum())
    sign = int(np.sign(2 * positive - total))
    if len(ranks) > EXACT_UP_TO:
        z = (2 * positive - total) / math.sqrt((ranks.astype(float) ** 2).sum())
        return math.erfc(abs(z) / math.sqrt(2)), sign
    ways = np.zeros(total + 1)
    ways[0] = 1
    for rank in ranks.tolist():
        ways[rank:] = ways[rank:] + ways[:-rank]
    return min(1.0, 2 * float(ways[: min(positive, total - positive) + 1].sum()) / 2 ** len(ranks)), sign


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p values that hold the chance of any false finding in the family (Holm 1979)."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values, float)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()
