"""The options of a whole evaluation: those of every layer, in one flat object."""

import dataclasses

from ..consensus.options import ConsensusOptions
from ..consensus.registry import ESTIMATORS
from ..files.options import ReadOptions
from ..metrics.options import ScoreOptions
from ..model.options import option
from ..model.readings import ReadingOptions
from .analyses.options import AnalysisOptions

USUAL_METHODS = ("staple", "majority", "sba")


@dataclasses.dataclass(frozen=True, kw_only=True)
class CaseOptions(ReadingOptions, ReadOptions):
    """From inputs to a case."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class FuseOptions(ConsensusOptions, CaseOptions):
    """From inputs to a consensus."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options(AnalysisOptions, ScoreOptions, FuseOptions):
    """From inputs to an evaluation."""

    TITLE = "Truth"

    methods: tuple[str, ...] = option(
        (),
        "the consensus methods; the first is shown (default: staple, majority, sba; for two raters sba first)",
        kind=str,
        many=True,
        choices=ESTIMATORS,
        flag="method",
    )
    truth_from: str = option(
        "raters",
        "who builds the consensus that a source is scored against: the raters, all sources, or the other raters",
        choices=("raters", "all", "others"),
    )

    def methods_for(self, voters: int) -> tuple[str, ...]:
        """``methods`` or the usual ones, and those that another option asks for, as ``at_least`` does.

        Two raters cannot outvote each other. STAPLE then sides with one of them for no good reason, and the majority is
        their overlap, so the shape-based average, which lies between them, comes first.
        """
        return self.with_implied(self.methods or (USUAL_METHODS[::-1] if voters == 2 else USUAL_METHODS))
