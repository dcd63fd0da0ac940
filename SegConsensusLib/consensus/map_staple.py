"""MAP STAPLE (Commowick and Warfield 2010): STAPLE with a Beta prior on each sensitivity and specificity."""

import dataclasses

import numpy as np

from ..model.votes import Votes
from .estimate import Estimate
from .options import ConsensusOptions
from .performance import counted, prior_rates
from .staple import staple


def map_staple(votes: Votes, options: ConsensusOptions) -> Estimate:
    """A rate with the prior value m has the prior Beta(1 + w m, 1 + w (1 - m)).

    w is ``prior_weight`` times the voxels of the domain that anybody drew, so it means the same at any resolution.
    """
    counts = counted(votes, options)
    p, q = prior_rates(votes, options, counts)
    imagined = options.prior_weight * counts[1:].sum() * np.array([[1 - p, p], [q, 1 - q]])
    return dataclasses.replace(staple(votes, options, imagined), prior_sensitivity=p, prior_specificity=q)
