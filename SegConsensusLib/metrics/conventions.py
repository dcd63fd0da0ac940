"""The ways in which tools define a surface and combine its two directions."""

import dataclasses
from collections.abc import Callable, Iterable

from ..model.votes import Votes
from .distances import Distances, PairIndex, border_distances


def pooled_mean(there: Distances, back: Distances) -> float:
    return (there.total + back.total) / (there.weight + back.weight)


def larger_percentile(there: Distances, back: Distances, q: float) -> float:
    return max(there.percentile(q), back.percentile(q))


def pooled_percentile(there: Distances, back: Distances, q: float) -> float:
    return (there + back).percentile(q)


@dataclasses.dataclass(frozen=True)
class Convention:
    """``edges``: a voxel that touches the background only along an edge is a border voxel too."""

    edges: bool
    average: Callable[[Distances, Distances], float] = pooled_mean
    percentile: Callable[[Distances, Distances, float], float] = larger_percentile

    def measure(self, votes: Votes, pairs: Iterable[PairIndex]) -> dict[PairIndex, Distances]:
        return border_distances(votes, pairs, edges=self.edges)


CONVENTIONS = {
    "miccai": Convention(edges=True),
    "medpy": Convention(edges=False, percentile=pooled_percentile),
    "monai": Convention(edges=False),
}
