"""The report of a cohort."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..model.errors import InputError
from ..model.table import Table
from ..study.statistics.scores import RATERS, CaseMeans, read_scores
from ..study.statistics.volumes import against_raters, percent_differences, read_volumes
from ..study.wording import counted
from .boxes import AMONG_RATERS, METRICS, box_pictures
from .cohort_findings import cohort_findings
from .methods import cohort_methods, scoring_methods
from .page import Finding, Page, Picture, Section, listing
from .plots import Differences, bland_altman, heat_maps
from .slices import SLICES_CAPTION, slice_picture
from .text import heading, listed, number, structure_name

_MOST_PANELS = 6
_WORST_PICTURES = 2
_HEADLINE = (*METRICS, "surface_dice", "miccai_score", "calibrated_score")
_COUNTS = "cases misses both_empty"

Means = dict[str, dict[tuple[str, str], CaseMeans]]


def cohort_page(cohort: Any) -> Page:
    tables, failures = cohort.tables, cohort.failures
    scores = read_scores(tables.get("pairwise", Table()))
    means = {name: {key: own.by_case() for key, own in rows.parties().items()} for name, rows in scores.items()}
    ranked = _by_dice(tables)
    cases = _case_table(means, next(iter(scores.values())).names["case"] if scores else [])
    which = f" These are the {_MOST_PANELS} structures of lowest Dice, of {len(ranked)}." * (len(ranked) > _MOST_PANELS)
    samples = {
        name: {
            AMONG_RATERS if pair == "rater-rater" else test: {metric: own[metric] for metric in METRICS}
            for (pair, test), own in means[name].items()
        }
        for name in ranked
    }
    shown = {**tables, "failures": failures}
    sections = [
        Section("Failed cases", listing(shown, "failures", "Cases that could not be evaluated")),
        Section("Pictures", _pictures(cohort, cases)),
        Section(
            "Agreement",
            [
                *box_pictures(samples, "the mean over the pairs of a case"),
                *heat_maps(
                    tables.get("pair_medians", Table()),
                    ranked[:_MOST_PANELS],
                    "The median Dice of every pair of sources." + which,
                ),
                *_agreement_tables(tables),
            ],
        ),
        Section("Comparisons", _comparison_tables(tables)),
        Section("Volumes", [*_volumes(cohort, ranked), *_volume_tables(tables)]),
        Section(
            "Cases",
            [
                *listing(
                    tables,
                    "worst_cases",
                    "The worst cases",
                    "The ten of lowest Dice, among the raters and for each algorithm.",
                    "structure test rank case miss dice assd_mm hd95_mm miccai_score raters_dice",
                ),
                *listing(
                    {"pairwise": cases},
                    "pairwise",
                    "Case by case, lowest Dice first",
                    "Means over the pairs with the raters.",
                    folded=True,
                ),
            ],
        ),
    ]
    findings = cohort_findings(tables) if scores else []
    if failures:
        ids = list(dict.fromkeys(failures["case"]))
        headline = f"{counted(len(ids), 'case')} could not be evaluated, and {'is' if len(ids) == 1 else 'are'} in no figure here."
        findings.append(Finding(headline, [f"The causes are listed below: {listed(ids)}."], "warning"))
    methods = dict.fromkeys(tables.get("consensus_medians", Table())["reference"])
    return Page(
        "Cohort report",
        _subtitle(tables),
        findings,
        getattr(cohort, "notes", ()),
        sections,
        f"{scoring_methods(cohort.options, methods)} {cohort_methods(tables)}".strip(),
    )


def _subtitle(tables: Mapping[str, Table]) -> str:
    rows = tables.get("raters") or tables.get("function", Table())
    names = {
        role: {row.get("rater", row["source"]) for row in rows if row["role"] == role}
        for role in ("rater", "algorithm")
    }
    counts = [(len(set(rows["case"])), "case"), *((len(own), role) for role, own in names.items())]
    counts += [(len(set(rows["structure"])), "structure")] if "structure" in rows.columns else []
    return ", ".join(counted(*count) for count in counts if count[0])


def _by_dice(tables: Mapping[str, Table]) -> list[str]:
    lowest: dict[str, float] = {}
    for row in tables.get("summary", Table()).where(metric="dice", reference=RATERS):
        if row["pair"] != "repeat":
            lowest[row["structure"]] = min(lowest.get(row["structure"], math.inf), row["median"])
    return sorted(lowest, key=lowest.__getitem__)


def _case_table(means: Means, ids: Sequence[str]) -> Table:
    rows = [
        {"case": ids[case], "structure": structure, "test": test, "pair": pair, "miss": miss}
        | dict(zip((*METRICS, "miccai_score"), values))
        for structure, parties in means.items()
        for (pair, test), own in parties.items()
        for case, miss, *values in zip(
            own.cases.tolist(), own.missed.tolist(), *(own[metric].tolist() for metric in (*METRICS, "miccai_score"))
        )
    ]
    return Table(sorted(rows, key=lambda row: row["dice"]))


def _pictures(cohort: Any, cases: Table) -> list[str | Picture]:
    """A typical case and the worst ones: for the algorithms if there are any."""
    rows = (cases.where(pair="algorithm-rater") or cases).rows
    if not rows:
        return []
    chosen = {(row["case"], row["structure"]): ("A typical result", row) for row in [rows[len(rows) // 2]]}
    worst = {(row["case"], row["structure"]): row for row in reversed(rows[: _WORST_PICTURES * 8])}
    for words, key in zip(("The worst result", "The next worst"), sorted(worst, key=lambda key: worst[key]["dice"])):
        chosen.setdefault(key, (words, worst[key]))
    blocks: list[str | Picture] = [SLICES_CAPTION]
    evaluations = {}
    for i, ((case, structure), (words, row)) in enumerate(chosen.items(), 1):
        who = "among the raters" if row["pair"] == "rater-rater" else f"of {row['test']} with the raters"
        caption = f"{words}: {case}, {structure_name(structure)}. The mean Dice {who} is {number(row['dice'])}."
        try:
            if case not in evaluations:
                evaluations[case] = cohort.evaluate(case)
        except InputError as error:
            blocks.append(f"{caption} There is no picture, because the case cannot be read now. {error}")
            continue
        evaluation = getattr(evaluations[case], "evaluation", evaluations[case])
        blocks += slice_picture(evaluation, structure, f"slices_{i}", caption)
    return blocks


def _agreement_tables(tables: Mapping[str, Table]) -> list[Any]:
    summary = tables.get("summary", Table())
    headline = Table(
        {**row, "metric": heading(row["metric"]), "test": "repeats" if row["pair"] == "repeat" else row["test"]}
        for metric in _HEADLINE
        for row in summary.where(metric=metric, reference=RATERS)
    )
    columns = f"structure metric test {_COUNTS} not_given median median_low median_high q1 q3 mean sd"
    columns += " mean_without_misses sd_without_misses" * any(headline["misses"])
    return [
        *listing(
            {"summary": headline},
            "summary",
            "Agreement with the raters",
            "Low and high bound the 95 % interval of the median.",
            columns,
        ),
        *listing(
            tables,
            "pair_medians",
            "Each pair of sources",
            "Medians over the cases.",
            f"structure test reference {_COUNTS} dice jaccard abs_volume_difference_percent assd_mm rms_distance_mm hausdorff_mm miccai_score",
        ),
        *listing(
            tables,
            "consensus_medians",
            "Against the consensus",
            "Medians over the cases. A source that is in the truth helped to build it, which flatters its scores.",
            f"structure reference test in_truth {_COUNTS} dice assd_mm hd95_mm miccai_score",
        ),
    ]


def _comparison_tables(tables: Mapping[str, Table]) -> list[Any]:
    tests = Table({**row, "metric": heading(row["metric"])} for row in tables.get("comparisons", ()))
    return [
        *listing(
            {"comparisons": tests},
            "comparisons",
            "Paired tests",
            "Each side's agreement with the raters. The finding rests on the corrected p.",
            "structure test versus metric cases misses test_mean versus_mean difference difference_low difference_high p_holm finding",
        ),
        *listing(
            tables,
            "williams",
            "Williams' index",
            "At 1, a source agrees with the raters as well as they do with each other.",
        ),
    ]


def _volume_tables(tables: Mapping[str, Table]) -> list[Any]:
    return [
        *listing(
            tables,
            "volume_agreement",
            "Against the mean of the (other) raters",
            "",
            "structure test cases misses icc ccc slope intercept_ml bias_ml lower_limit_ml upper_limit_ml bias_percent",
        ),
        *listing(
            tables,
            "volume_reliability",
            "All sources together",
            "ICC(1,1) does not need a name to mean one person in every case; the others do.",
        ),
    ]


def _volumes(cohort: Any, ranked: Sequence[str]) -> list[Picture]:
    """The algorithms' panels, or without any the raters'. Two raters mirror each other, so one stands for both."""
    volumes = read_volumes(cohort.tables.get("raters", Table()), cohort.options.abstain)
    pairs = []
    for structure in ranked:
        found = sorted(against_raters(volumes.get(structure, [])), key=lambda item: -len(item[1]))
        for own, test, reference in [item for item in found if item[0].role != "rater"] or found[
            : 1 if len(found) == 2 else None
        ]:
            drawn = test + reference > 0
            title = own.source if len(ranked) == 1 else f"{structure_name(structure)}: {own.source}"
            pairs.append((title, test[drawn], reference[drawn]))
    more = f" The first {_MOST_PANELS} of {len(pairs)} panels, lowest Dice first." * (len(pairs) > _MOST_PANELS)
    pairs = pairs[:_MOST_PANELS]
    in_ml = [Differences(title, (a + b) / 2, a - b) for title, a, b in pairs]
    in_percent = [Differences(title, (a + b) / 2, percent_differences(a, b)) for title, a, b in pairs]
    return [
        *bland_altman(
            in_ml,
            "bland_altman",
            f"Bland-Altman plot of volume: a source minus the mean of the (other) raters.{more}",
            ("Mean volume (ml)", "Difference (ml)"),
        ),
        *bland_altman(
            in_percent,
            "bland_altman_percent",
            "The same in percent, which suits differences that grow with size.",
            ("Mean volume (ml)", "Difference (% of the mean)"),
            log=True,
        ),
    ]
