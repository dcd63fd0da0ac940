"""The tables that are derived from an evaluation's scores and estimates."""

import math
import statistics
from collections.abc import Callable, Iterable

from ..model.table import Table
from .evaluation import Evaluation

_HEADLINE = ("dice", "assd_mm", "hd95_mm", "hausdorff_mm", "miccai_score")


def raters_table(evaluation: Evaluation) -> Table:
    """Each source's volume, its performance as the first method that estimates it sees it, and its mean agreement."""
    case = evaluation.case
    versus = evaluation.pairwise.groups("structure", "test")
    reverse = evaluation.pairwise.groups("structure", "reference")
    rows = []
    for structure, masks in case.masks.items():
        performance: dict[str, tuple[float, float]] = {}
        for consensus in reversed(list(evaluation.consensus.values())):
            estimate = consensus[structure]
            if estimate.sensitivity is not None and estimate.specificity is not None:
                rates = zip(estimate.sensitivity.tolist(), estimate.specificity.tolist())
                performance = dict(zip(estimate.raters, rates))
        for name, mask in masks.items():
            pairs = [row for row in versus.get((structure, name), ()) if row["pair"].endswith("rater")]
            if name in case.raters:
                pairs += [row for row in reverse.get((structure, name), ()) if row["pair"] == "rater-rater"]
            sensitivity, specificity = performance.get(name, (math.nan, math.nan))
            rows.append(
                {
                    "structure": structure,
                    "source": name,
                    "role": case.role(name),
                    "status": "absent" if case.lacks(name, structure) else "ok" if mask.count else "empty",
                    "voxels": mask.count,
                    "volume_ml": mask.volume_ml,
                    "sensitivity": sensitivity,
                    "specificity": specificity,
                    "mean_dice": mean(row["dice"] for row in pairs),
                    "mean_miccai_score": mean(row["miccai_score"] for row in pairs),
                }
            )
    return Table(rows)


def consensus_table(evaluation: Evaluation) -> Table:
    """The size of each estimate, and how it came about."""
    details = ("tied_voxels", "converged", "iterations", "domain", "domain_voxels")
    rows = []
    for structure in evaluation.case.structures:
        for method, consensus in evaluation.consensus.items():
            estimate = consensus[structure]
            row = {"structure": structure, "method": method, "raters": len(estimate.raters)}
            row |= {"voxels": estimate.mask.count, "volume_ml": estimate.mask.volume_ml}
            rows.append(row | {key: value for key in details if (value := getattr(estimate, key)) is not None})
    return Table(rows, ("structure", "method", "raters", "voxels", "volume_ml", *details))


def summary_table(evaluation: Evaluation) -> Table:
    """The raters' mean agreement among themselves, beside each algorithm's with them. Misses are included."""
    groups: dict[tuple[str, str, str], list] = {}
    for structure in evaluation.case.structures:
        for pair, name in [("rater-rater", "raters"), *(("algorithm-rater", a) for a in evaluation.case.algorithms)]:
            groups[structure, pair, name] = []
    for row in evaluation.pairwise:
        key = (row["structure"], row["pair"], "raters" if row["pair"] == "rater-rater" else row["test"])
        groups.get(key, []).append(row)
    rows = []
    for (structure, pair, name), members in groups.items():
        directions = 2 if pair == "rater-rater" else 1
        statuses = [row["status"] for row in members]
        both_empty = statuses.count("both_empty")
        counts = {
            "pairs": len(members),
            "misses": len(members) - statuses.count("ok") - both_empty,
            "both_empty": both_empty,
        }
        row = {"structure": structure, "pair": pair, "test": name}
        row |= {key: count // directions for key, count in counts.items()}
        if members:
            rows.append(row | {column: mean(member[column] for member in members) for column in _HEADLINE})
    return Table(rows, ("structure", "pair", "test", "pairs", "misses", "both_empty", *_HEADLINE))


def mean(values: Iterable[float]) -> float:
    """The mean of the values that are not NaN, exactly rounded, so the same in any order."""
    known = [value for value in values if not math.isnan(value)]
    return statistics.fmean(known) if known else math.nan


TABLES: dict[str, Callable[[Evaluation], Table | None]] = {
    "raters": raters_table,
    "estimates": consensus_table,
    "summary": summary_table,
}
"""Each is built in this order (None leaves it out), and is then an attribute, a CSV file and a table in Slicer."""
