"""The alpha-optimal classifier of Imielinska et al.: the intensity threshold that best reproduces an alpha cut."""

import math
from typing import Any

import numpy as np

from ...model.mask import Mask, joint_box
from ...model.progress import Progress, report
from ...model.source import Label, Source
from ...model.table import Row, Table
from ..evaluation import Evaluation
from ..intensities import intensities
from . import Findings, NotApplicable

_ROC_POINTS = 200
_CHUNK = 1 << 16


def analyse(evaluation: Evaluation, progress: Progress | None) -> Findings:
    if evaluation.image is None:
        raise NotApplicable("The classifier needs the grey-value image: give it with --image (image=).")
    case, options, jury = evaluation.case, evaluation.options, evaluation.jury
    rows: list[Row] = []
    curves: list[Row] = []
    masks = []
    for i, (structure, votes) in enumerate(jury.readings.items()):
        report(progress, i / len(jury.readings), f"Best threshold for {structure}")
        start, shape = joint_box(votes.masks)
        margin = np.minimum(options.classifier_margin_mm / np.array(case.grid.spacing), case.grid.shape).astype(int)
        margin *= bool(math.prod(shape))
        low = np.maximum(start - margin, 0)
        shape = tuple((np.minimum(np.add(start, shape) + margin, case.grid.shape) - low).tolist())
        grey = intensities(evaluation.image, case.grid, low, shape)
        values, counts = _histogram(grey.ravel())
        for alpha in dict.fromkeys(options.alphas):
            head = {"structure": structure, "alpha": alpha}
            cut = votes.mask(jury.shares(structure) >= max(alpha - 1e-9, 1e-9))
            box = tuple(slice(a, b) for a, b in zip(cut.start - low, cut.stop - low))
            seen, inside = _histogram(grey[box][cut.data] if cut.count else values[:0])
            positives = np.zeros(len(values))
            positives[values.searchsorted(seen)] = inside
            row = head | {"status": "ok", "goal": options.classifier_goal, "domain_voxels": int(counts.sum())}
            if not 0 < inside.sum() < counts.sum() or len(values) < 2:
                status = "cut_empty" if not inside.sum() else "no_background" if len(values) > 1 else "one_intensity"
                rows.append(row | {"status": status})
                continue
            best, curve = _best(values, positives, counts - positives, options.classifier_goal)
            chosen = (np.greater_equal if best["side"] == "above" else np.less_equal)(grey, best["threshold"])
            mask = Mask.of(case.grid, chosen, low.tolist())
            rows.append(row | best | {"volume_ml": mask.volume_ml, "cut_volume_ml": cut.volume_ml})
            curves += [head | point for point in curve]
            name = structure if len(set(options.alphas)) == 1 else f"{structure} (alpha {alpha:g})"
            masks.append((name, mask, Label(colour=case.labels[structure].colour)))
    columns = ("structure", "alpha", "status", "goal", "side", "threshold", "sensitivity", "specificity", "dice", "auc")
    tables = {
        "classifier": Table(rows, (*columns, "volume_ml", "cut_volume_ml", "domain_voxels")),
        "roc": Table(curves, ("structure", "alpha", "threshold", "sensitivity", "specificity", "best")),
    }
    return Findings(tables, {"classifier": Source.of_masks("classifier", case.grid, masks)} if masks else {})


def _histogram(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rising values that occur, without NaN, and how often each does."""
    if grey.dtype.kind == "f" or grey.itemsize > 2:
        return np.unique(grey[~np.isnan(grey)], return_counts=True)
    bits = grey.view(f"u{grey.itemsize}")
    counts = np.zeros(256**grey.itemsize, np.intp)
    for low in range(0, len(bits), 4 * _CHUNK):
        some = np.bincount(bits[low : low + 4 * _CHUNK])
        counts[: len(some)] += some
    seen = counts.nonzero()[0]
    values = seen.astype(bits.dtype).view(grey.dtype)
    order = values.argsort()
    return values[order], counts[seen][order]


def _best(
    values: np.ndarray, positives: np.ndarray, negatives: np.ndarray, goal: str
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The best of all thresholds on either side, and that side's ROC curve. Of equal ones, the smaller mask wins."""
    inside, outside = float(positives.sum()), float(negatives.sum())
    sides = []
    for side, step in (("above", -1), ("below", 1)):
        true, false = positives[::step].cumsum(), negatives[::step].cumsum()
        if goal == "dice":
            merit = true / (true + false + inside)
        else:
            merit = true * outside - false * inside if goal == "youden" else true - false
        at = int(merit.argmax())
        sides.append((merit[at], -(true[at] + false[at]), side, step, at, true, false))
    *_, side, step, at, true, false = max(sides, key=lambda entry: entry[:2])

    def point(i: int) -> dict[str, Any]:
        rates = {"sensitivity": float(true[i] / inside), "specificity": float(1 - false[i] / outside)}
        return {"threshold": values[::step][i].item()} | rates

    shown = np.arange(len(values))
    if len(values) > _ROC_POINTS:
        along = (true / inside + false / outside).searchsorted(np.linspace(0, 2, _ROC_POINTS))
        shown = np.unique([*np.minimum(along, len(values) - 1), at])
    curve = [{"threshold": -step * math.inf, "sensitivity": 0.0, "specificity": 1.0, "best": False}]
    curve += [point(i) | {"best": i == at} for i in shown.tolist()]
    auc = float(negatives[::step] @ (true - positives[::step] / 2)) / (inside * outside)
    dice = float(2 * true[at] / (true[at] + false[at] + inside))
    return {"side": side} | point(at) | {"dice": dice, "auc": auc}, curve
