"""The options of a whole evaluation: those of every layer, in one flat object."""

import dataclasses

from ..consensus.options import ConsensusOptions
from ..consensus.registry import ESTIMATORS
from ..files.options import ReadOptions
from ..metrics.options import ScoreOptions
from ..model.errors import InputError
from ..model.options import option
from ..model.readings import ReadingOptions
from .analyses.options import AnalysisOptions


@dataclasses.dataclass(frozen=True, kw_only=True)
class CaseOptions(ReadingOptions, ReadOptions):
    """From inputs to a case."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class FuseOptions(ConsensusOptions, CaseOptions):
    """From inputs to a consensus."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options(AnalysisOptions, ScoreOptions, FuseOptions):
    """From inputs to an evaluation."""

    methods: tuple[str, ...] = option(
        ("staple", "majority", "sba"),
        "the consensus methods; the first is the one that is shown",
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

    @property
    def all_methods(self) -> tuple[str, ...]:
        """``methods``, and those that another option asks for, as ``at_least`` does."""
        return self.with_implied(self.methods)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.all_methods:
            raise InputError(f"methods needs at least one of {', '.join(ESTIMATORS)}.")
