"""The options of all estimators."""

import dataclasses
import math
import os
from typing import Any

from ..model.errors import MAX_SOURCES, InputError
from ..model.options import OptionSet, option
from .ratings import as_ratings, number

MEAN_VOTES = ("global_mean", "voxel_mean")
"""The truth priors that come from the votes themselves."""

DEFAULT_RATE = 0.9
"""The prior sensitivity and specificity of a rater who is given none."""

RATINGS = ("sensitivity", "specificity", "weights")

METHODS_USING = {
    "at_least": ("at_least",),
    "truth_prior": ("bayesian",),
    "sensitivity": ("bayesian", "map_staple", "local_staple"),
    "specificity": ("bayesian", "map_staple", "local_staple"),
    "prior_weight": ("map_staple", "local_staple"),
    "window_voxels": ("local_staple",),
    "weights": ("weighted",),
    "discard_sd": ("simple",),
}
"""The options that only some methods heed. Setting one asks for the first of them, unless another is chosen."""

_RATE_HELP = (
    "the raters' prior {}: one number, NAME=NUMBER for one rater, or 'majority' to measure it against the majority "
    f"vote; {DEFAULT_RATE} where none is given (methods bayesian, map_staple, local_staple)"
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ConsensusOptions(OptionSet):
    TITLE = "Consensus"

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
    truth_prior: Any = option(  # noqa: RUF009
        0.5,
        "the prior probability of the structure: a number, global_mean or voxel_mean of the votes, or a probability "
        "volume (the method bayesian)",
        kind=str,
    )
    sensitivity: tuple[str, ...] = option((), _RATE_HELP.format("sensitivity"), kind=str, many=True)
    specificity: tuple[str, ...] = option((), _RATE_HELP.format("specificity"), kind=str, many=True)
    prior_weight: float = option(
        1.0,
        "how much the raters' priors count, as a multiple of the drawn voxels (methods map_staple, local_staple)",
        between=(0, 1e12),
    )
    window_voxels: int = option(
        15, "the width of the window, in the finest voxel steps (the method local_staple)", between=(3, 1e6)
    )
    weights: tuple[str, ...] = option(
        (),
        "a rater's weight as NAME=NUMBER, with 1 for the rest; without any, each rater's mean Dice with the others "
        "(the method weighted)",
        kind=str,
        many=True,
        flag="weight",
    )
    discard_sd: float = option(
        1.0,
        "discard raters whose Dice is this many standard deviations below the mean (the method simple)",
        between=(0, math.inf),
    )

    def __post_init__(self) -> None:
        for name in RATINGS:
            given = getattr(self, name)
            if type(given) is not tuple or given:
                object.__setattr__(self, name, () if given is None else as_ratings(name, given, rate=name != "weights"))
        object.__setattr__(self, "truth_prior", _truth_prior(self.truth_prior))
        super().__post_init__()

    @property
    def prior_volume(self) -> Any:
        """The truth prior if it is a volume (a path, an image, an array or a ``Field``), else None."""
        prior = self.truth_prior
        return None if isinstance(prior, float) or (isinstance(prior, str) and prior in MEAN_VOTES) else prior

    @property
    def method_settings(self) -> list[str]:
        """The options of ``METHODS_USING`` that differ from their defaults."""
        values = {name: getattr(self, name) for name in METHODS_USING}
        fields = self.__dataclass_fields__
        return [n for n, v in values.items() if type(v) is not type(fields[n].default) or v != fields[n].default]

    def with_implied(self, methods: tuple[str, ...]) -> tuple[str, ...]:
        """``methods``, and one more for each setting that none of them would heed."""
        for name in sorted(self.method_settings, key=lambda name: len(METHODS_USING[name])):
            if not set(methods) & set(METHODS_USING[name]):
                methods += METHODS_USING[name][:1]
        return tuple(dict.fromkeys(methods))


def _truth_prior(given: Any) -> Any:
    if given is None or (isinstance(given, str) and not given.strip()):
        return 0.5
    if isinstance(given, os.PathLike):
        return os.fspath(given)
    if isinstance(given, str) and (word := given.lower().replace("-", "_").replace(" ", "_")) in MEAN_VOTES:
        return word
    if (value := number(given)) is None:
        return given
    if not 0 < value < 1:
        raise InputError(f"truth_prior must lie between 0 and 1 (both excluded), not {given!r}.")
    return value
