"""Moltz's two experiments on one case: all pairs of sources, and each source against each consensus."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from ..consensus.jury import Jury
from ..consensus.result import Consensus
from ..files.read import Input, Inputs, read_intensities
from ..metrics.scoring import score_pairs
from ..model.case import Case
from ..model.errors import InputError
from ..model.progress import Progress, part, report
from ..model.table import Row, Table
from .compare import pair_row, scored_sources
from .evaluation import Evaluation
from .load import load_case
from .options import Options
from .tables import TABLES

Truths = Mapping[str, Consensus]


def evaluate(
    raters: Inputs | Case,
    algorithms: Inputs | None = None,
    *,
    image: Input | None = None,
    reference: Input | None = None,
    options: Options | None = None,
    progress: Progress | None = None,
    **changes: Any,
) -> Evaluation:
    """Fuse and score all readings of one image. Keywords are any of the ``Options``.

    ``reference`` is an image whose grid the results shall have. A single rater makes no consensus; the sources are
    then only scored in pairs.
    """
    options = Options.of(options, **changes)
    case = load_case(raters, algorithms, options, reference, part(progress, 0, 0.3))
    case.grid.require_spacing()
    members = tuple(case.sources) if options.truth_from == "all" else case.raters
    if not members:
        raise InputError("At least one source must be a rater.")
    jury, methods = Jury(case, members, options), options.all_methods
    leave_out = options.truth_from == "others" and len(members) > 1
    truths = _fused(jury, methods, part(progress, 0.3, 0.4 if leave_out else 0.6)) if len(members) > 1 else {}
    truths_for = dict.fromkeys(case.sources, truths)
    for i, name in enumerate(members if leave_out else ()):
        others = Jury(case, [other for other in members if other != name], options)
        truths_for[name] = _fused(
            others, methods, part(part(progress, 0.4, 0.6), i / len(members), (i + 1) / len(members))
        )
    pairwise: list[Row] = []
    against: list[Row] = []
    for i, structure in enumerate(case.structures):
        report(progress, 0.6 + 0.3 * i / len(case.structures), f"Scoring {structure}")
        rows = _scored(case, structure, truths_for, options)
        pairwise += rows[0]
        against += rows[1]
    tables = {"pairwise": _table(pairwise), "against_consensus": _table(against)}
    evaluation = Evaluation(case, options, jury, truths, tables, None if image is None else read_intensities(image))
    for i, (name, build) in enumerate(TABLES.items()):
        report(progress, 0.9 + 0.1 * i / len(TABLES), "Making tables")
        if (table := build(evaluation)) is not None:
            tables[name] = table
    report(progress, 1, "Done")
    return evaluation


def _fused(jury: Jury, methods: Sequence[str], progress: Progress | None) -> Truths:
    return {
        method: jury.consensus(method, part(progress, i / len(methods), (i + 1) / len(methods)))
        for i, method in enumerate(methods)
    }


def _scored(
    case: Case, structure: str, truths_for: Mapping[str, Truths], options: Options
) -> tuple[list[Row], list[Row]]:
    """Both experiments' rows for one structure, from one pass over all its masks."""
    names = scored_sources(case, structure, options)
    masks = [case.masks[structure][name] for name in names]
    pairs = list(itertools.permutations(range(len(names)), 2))
    places: dict[int, int] = {}
    heads: list[dict[str, Any]] = []
    truth_pairs = []
    for i, name in enumerate(names):
        for method, consensus in truths_for[name].items():
            estimate = consensus[structure]
            if id(estimate) not in places:
                places[id(estimate)] = len(masks)
                masks.append(estimate.mask)
            truth_pairs.append((i, places[id(estimate)]))
            head = {"structure": structure, "test": name, "reference": method, "role": case.role(name)}
            heads.append(head | {"in_truth": name in estimate.raters})
    scores = score_pairs(masks, pairs + truth_pairs, options) if masks else []
    return (
        [pair_row(case, structure, names[a], names[b], row) for (a, b), row in zip(pairs, scores)],
        [
            head | row | {"absent": "test" * case.lacks(head["test"], structure)}
            for head, row in zip(heads, scores[len(pairs) :])
        ],
    )


def _table(rows: list[Row]) -> Table:
    return Table(rows) if rows else Table(columns=("structure", "test", "reference", "status"))
