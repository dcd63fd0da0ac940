"""An evaluation in a few lines of text."""

from ..consensus.registry import ESTIMATORS
from ..model.table import Table
from .evaluation import Evaluation


def summary_text(evaluation: Evaluation) -> str:
    case, options = evaluation.case, evaluation.options
    counts = [(len(case.raters), "rater"), (len(case.algorithms), "algorithm"), (len(case.structures), "structure")]
    lines = [f"{', '.join(counted(*count) for count in counts if count[0])}; {case.grid.describe()}"]
    columns = ["structure", "test", "pairs", "dice", "assd_mm", "hd95_mm", "miccai_score"]
    columns += ["misses"] * any(evaluation.summary["misses"])
    lines += ["", f"Mean agreement with the raters ({options.convention} convention)"]
    lines.append(repr(evaluation.summary.select(*columns)))
    if evaluation.consensus:
        method = next(iter(evaluation.consensus))
        against = evaluation.against_consensus.where(reference=method)
        scores = {
            structure: {row["test"] + "*" * row["in_truth"]: row["miccai_score"] for row in rows}
            for (structure,), rows in against.groups("structure").items()
        }
        if len(case.sources) > len(scores) + 4:
            sources = dict.fromkeys(name for row in scores.values() for name in row)
            table = Table(
                {"source": name} | {s: row[name] for s, row in scores.items() if name in row} for name in sources
            )
        else:
            table = Table({"structure": structure} | row for structure, row in scores.items())
        lines += ["", f"MICCAI score against the consensus ({ESTIMATORS[method].title})", repr(table)]
        lines += ["* helped to build the consensus, which flatters it"] * any(against["in_truth"])
    if evaluation.notes:
        lines += ["", *(f"Note: {note}" for note in evaluation.notes)]
    return "\n".join(lines)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
