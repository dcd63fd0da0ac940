"""The options of all estimators."""

import dataclasses
import math

from ..model.errors import MAX_SOURCES
from ..model.options import OptionSet, option


@dataclasses.dataclass(frozen=True, kw_only=True)
class ConsensusOptions(OptionSet):
    at_least: int | None = option(
        None, "the k of k-out-of-n voting (the method at_least)", kind=int, between=(1, MAX_SOURCES)
    )
    domain: str = option(
        "grid",
        "the voxels that STAPLE counts: the whole grid, the box round all masks, or the disputed ones",
        choices=("grid", "box", "disputed"),
    )
    max_iterations: int = option(10_000, "the most rounds of an iterative method", between=(1, math.inf))
    exclusive: bool | None = option(
        None, "give each voxel at most one structure (default: if that is so in every rater)", kind=bool
    )
    abstain: bool = option(False, "a rater who lacks a structure abstains, instead of counting as empty")
