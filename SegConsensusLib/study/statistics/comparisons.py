"""Is an algorithm as close to the raters as they are to each other, and is it closer than another algorithm?"""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ...model.table import Table
from .resampling import MIN_CASES, NO_INTERVAL, central, median_interval, quantile, resampled_means
from .scores import RATERS, CaseMeans, Scores
from .significance import holm, signed_rank_test

ALPHA = 0.05

TESTED = {"dice": 1, "assd_mm": -1, "hd95_mm": -1, "miccai_score": 1}
"""The metrics that are tested; 1 where more is better. They are few, since each test costs the others power."""

_DIGITS = 12  # Means of equal values may differ in their last bits, which must not pass for a difference.


def comparisons_table(pairs: Mapping[str, Scores]) -> Table:
    """Paired tests over the cases that both sides have. Holm's correction spans the whole table."""
    rows = []
    for structure, scores in pairs.items():
        for ((pair, versus), theirs), ((_, test), mine) in itertools.combinations(scores.parties.items(), 2):
            kind = "algorithm-rater" if pair == "rater-rater" else "algorithm-algorithm"
            head = {"structure": structure, "pair": kind, "test": test, "versus": versus}
            rows += [head | row for row in _compared(mine, theirs)]
    for row, adjusted in zip(rows, holm([row["p"] for row in rows])):
        direction = row.pop("direction")
        row |= {"p_holm": adjusted, "finding": direction if adjusted < ALPHA else "not shown to differ"}
    return Table(rows)


def williams_table(pairs: Mapping[str, Scores]) -> Table:
    """Williams' index (1976): a source's mean Dice with the raters, over theirs with each other.

    A rater is held against the other raters, which takes cases with three or more.
    """
    rows = []
    for structure, scores in pairs.items():
        if not (among := scores.parties.get(("rater-rater", RATERS))):
            continue
        sources = list(_held_out(scores))
        for (pair, name), means in scores.parties.items():
            if pair == "algorithm-rater":
                mine, theirs = _shared(means, among)
                sources.append((name, "algorithm", means["dice"][mine], among["dice"][theirs], means.missed[mine]))
        for name, role, own, others, missed in sources:
            if len(own):
                head = {"structure": structure, "source": name, "role": role, "cases": len(own)}
                rows.append(head | {"misses": int(np.count_nonzero(missed))} | _williams(own, others))
    return Table(rows)


def _shared(first: CaseMeans, second: CaseMeans) -> tuple[np.ndarray, np.ndarray]:
    return np.intersect1d(first.cases, second.cases, assume_unique=True, return_indices=True)[1:]


def _compared(test: CaseMeans, versus: CaseMeans) -> Iterator[dict[str, Any]]:
    mine, theirs = _shared(test, versus)
    more_misses = np.round(test.missed[mine] - versus.missed[theirs], _DIGITS)
    misses = int(np.count_nonzero(test.missed[mine] + versus.missed[theirs]))
    for metric, sign in TESTED.items() if len(mine) else ():
        a, b = test[metric][mine], versus[metric][theirs]
        with np.errstate(invalid="ignore"):
            # Where both distances are infinite, the side with the larger share of misses is the worse.
            unbounded = np.where(more_misses == 0, 0, more_misses * math.inf)
            differences = np.sort(np.round(np.where(np.isinf(a) & np.isinf(b), unbounded, a - b), _DIGITS))
        gains = sign * differences
        p, leaning = signed_rank_test(gains)
        low, high = median_interval(differences)
        yield {
            "metric": metric,
            "cases": len(mine),
            "misses": misses,
            "test_median": quantile(np.sort(a), 0.5),
            "versus_median": quantile(np.sort(b), 0.5),
            "median_difference": quantile(differences, 0.5),
            "difference_low": low,
            "difference_high": high,
            "better_in": int(np.count_nonzero(gains > 0)),
            "worse_in": int(np.count_nonzero(gains < 0)),
            "p": p,
            "direction": "better" if leaning > 0 else "worse",
        }


def _held_out(scores: Scores) -> Iterator[tuple[str, str, np.ndarray, np.ndarray, np.ndarray]]:
    """For each rater, case by case: the Dice with the other raters, theirs with each other, and the misses."""
    among = scores.take(scores.has("pair", "rater-rater") & ~scores.has("status", "both_empty"))
    totals, counts = np.bincount(among.codes["case"], among["dice"]), np.bincount(among.codes["case"])
    for name, own in among.split("test").items():
        means, pairs = own.by_case(), np.unique(own.codes["case"], return_counts=True)[1]
        rest = counts[means.cases] - 2 * pairs  # Dice is symmetric, and each pair is there in both directions.
        sums, kept = np.round(totals[means.cases] - 2 * pairs * means["dice"], _DIGITS), rest > 0
        yield name, "rater", means["dice"][kept], sums[kept] / rest[kept], means.missed[kept]


def _williams(own: np.ndarray, others: np.ndarray) -> dict[str, float]:
    with np.errstate(all="ignore"):
        index, interval = own.mean() / others.mean(), NO_INTERVAL
        if len(own) >= MIN_CASES:
            interval = central(np.divide(*resampled_means(np.array([own, others]))))
    return {
        "dice_with_raters": float(own.mean()),
        "dice_among_raters": float(others.mean()),
        "williams_index": float(index),
        "index_low": interval[0],
        "index_high": interval[1],
    }
