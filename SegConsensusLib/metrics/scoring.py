"""Scoring pairs of masks with every metric."""

from collections.abc import Callable, Sequence
from typing import Any

from ..model.mask import Mask
from ..model.votes import Votes
from .challenge import challenge
from .conventions import CONVENTIONS
from .distances import PairIndex
from .extras import EXTRA_METRICS
from .options import ScoreOptions
from .overlap import overlap
from .pair import Pair
from .surface import surface

METRICS: list[Callable[[Pair, ScoreOptions], dict[str, float]]] = [overlap, surface, challenge]
"""Each adds its columns to every row of scores, in this order."""

_STATUS = ("ok", "test_empty", "reference_empty", "both_empty")


def score_pairs(masks: Sequence[Mask], pairs: Sequence[PairIndex], options: ScoreOptions) -> list[dict[str, Any]]:
    """A row of scores for each (test, reference) pair of indices into ``masks``, which share a grid."""
    masks[0].grid.require_spacing()
    distinct, numbers = _distinct(masks)
    votes = Votes(distinct)
    pairs = [(numbers[test], numbers[reference]) for test, reference in pairs]
    drawn = [(a, b) for a, b in pairs if distinct[a].count and distinct[b].count]
    distances = CONVENTIONS[options.convention].measure(votes, dict.fromkeys(drawn + [(b, a) for a, b in drawn]))
    shared = votes.intersections.tolist()
    extras = [EXTRA_METRICS[name](votes, pairs, options.tolerance_mm) for name in dict.fromkeys(options.extra_metrics)]
    rows = []
    for a, b in pairs:
        test, reference = distinct[a], distinct[b]
        row: dict[str, Any] = {"status": _STATUS[(not test.count) + 2 * (not reference.count)]}
        pair = Pair(test, reference, shared[a][b], distances.get((a, b)), distances.get((b, a)), row)
        for metric in METRICS:
            row |= metric(pair, options)
        for extra in extras:
            row |= extra[a, b]
        row["convention"] = options.convention
        rows.append(row)
    return rows


def _distinct(masks: Sequence[Mask]) -> tuple[list[Mask], list[int]]:
    """The masks without repeats (estimators often agree to the voxel), and each one's place among them."""
    distinct: list[Mask] = []
    numbers = []
    for mask in masks:
        numbers.append(next((i for i, seen in enumerate(distinct) if mask.same_as(seen)), len(distinct)))
        if numbers[-1] == len(distinct):
            distinct.append(mask)
    return distinct, numbers
