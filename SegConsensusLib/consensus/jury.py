"""Fusing a case: the votes are counted once, and every estimator works from them."""

import dataclasses
import itertools
from collections.abc import Sequence
from functools import cached_property

from ..model.case import Case
from ..model.errors import InputError
from ..model.mask import Field, Mask, layers
from ..model.progress import Progress, report
from ..model.votes import Votes
from .estimate import Estimate
from .label_votes import LabelVotes
from .options import ConsensusOptions
from .registry import ESTIMATORS
from .result import Consensus
from .voting import vote_share


class Jury:
    """The sources of a case whose votes make a truth."""

    def __init__(self, case: Case, members: Sequence[str], options: ConsensusOptions) -> None:
        self.case, self.members, self.options = case, tuple(members), options
        self.votes: dict[str, Votes] = {}
        for structure, masks in case.masks.items():
            voting = [name for name in members if not (options.abstain and case.lacks(name, structure))] or members
            self.votes[structure] = Votes([masks[name] for name in voting], voting)

    def fuzzy(self, structure: str) -> Field:
        """The share of the members who drew each voxel."""
        return vote_share(self.votes[structure])

    def consensus(self, method: str, progress: Progress | None = None) -> Consensus:
        if method not in ESTIMATORS:
            raise InputError(f"method must be one of {', '.join(ESTIMATORS)}, not {method!r}.")
        estimator, options = ESTIMATORS[method], self.options
        if method == "at_least" and (options.at_least or 0) > len(self.members):
            raise InputError(f"at_least is {options.at_least}, but only {len(self.members)} sources vote.")
        exclusive = len(self.votes) > 1 and (self._exclusive if options.exclusive is None else options.exclusive)
        report(progress, 0, estimator.title)
        if exclusive and estimator.fuse_labels and self._label_votes:
            estimates = estimator.fuse_labels(self._label_votes, options)
        else:
            estimates = []
            for i, votes in enumerate(self.votes.values()):
                report(progress, i / len(self.votes), estimator.title)
                estimates.append(estimator.fuse(votes, options))
            if exclusive:
                estimates = _separated(estimates, list(self.votes.values()))
        return Consensus(method, dict(zip(self.votes, estimates)), self.case.labels, self.case.notes)

    @cached_property
    def _exclusive(self) -> bool:
        return all(
            self.case.sources[name].exclusive or not any(layers([masks[name] for masks in self.case.masks.values()]))
            for name in self.members
        )

    @cached_property
    def _label_votes(self) -> LabelVotes | None:
        """None where the members' masks are not label maps: some overlap, or somebody abstains."""
        complete = all(votes.names == self.members for votes in self.votes.values())
        return LabelVotes(list(self.votes.values())) if complete and self._exclusive else None


def _separated(estimates: list[Estimate], votes: list[Votes]) -> list[Estimate]:
    """Give each voxel that several structures claim to the likeliest; on a tie, to the first."""
    kept: dict[int, Mask] = {}
    shares: dict[int, Field] = {}

    def likelihood(i: int) -> Field:
        if i not in shares:
            shares[i] = estimates[i].probability or vote_share(votes[i])
        return shares[i]

    for first, second in itertools.combinations(range(len(estimates)), 2):
        if not estimates[first].mask.overlaps(estimates[second].mask):
            continue
        for own, rival in ((first, second), (second, first)):
            mask = kept.get(own, estimates[own].mask)
            box = mask.start, mask.data.shape
            mine, theirs = likelihood(own).window(*box), likelihood(rival).window(*box)
            lost = estimates[rival].mask.window(*box) & (theirs > mine if own == first else theirs >= mine)
            kept[own] = Mask.of(mask.grid, mask.data & ~lost, mask.start)
    return [dataclasses.replace(e, mask=kept[i]) if i in kept else e for i, e in enumerate(estimates)]
