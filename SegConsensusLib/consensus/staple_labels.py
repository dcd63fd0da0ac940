"""Multi-label STAPLE (Rohlfing, Russakoff and Maurer 2004): a confusion matrix a rater, on patterns of labels."""

from functools import partial

import numpy as np

from ..model.mask import Field
from .estimate import TIE, Estimate
from .label_votes import LabelVotes
from .options import ConsensusOptions
from .staple import SETTLED, domain_counts, log


def staple_labels(votes: LabelVotes, options: ConsensusOptions) -> list[Estimate]:
    """The priors are the labels' mean votes, and EM starts from each voxel's shares of votes.

    A voxel's truth is taken to be one of the labels that some rater gave it. That keeps the work proportional to the
    disputed voxels however many labels there are.
    """
    labels = votes.labels
    counts = domain_counts(votes.unanimous, votes.counts, votes.frame.box_shape, options.domain)
    disputed, candidate, count = votes.candidates()
    # The unanimous patterns come first, one a label, each with that label as its only candidate.
    own = np.arange(labels)
    pattern, label = np.r_[own, disputed + labels], np.r_[own, candidate]
    firsts = np.flatnonzero(np.diff(pattern, prepend=-1))
    weight = counts[pattern]
    posterior = np.r_[np.ones(labels), count / votes.n]
    prior = log(np.bincount(label, weight * posterior, labels))[label]
    # A cell is a (given, true) pair that occurs for a rater; all other entries of the confusion matrices stay 0.
    cells, places = [], []
    for given in votes.patterns:
        seen, place = np.unique(np.r_[own, given[disputed]] * labels + label, return_inverse=True)
        cells.append(np.divmod(seen, labels))
        places.append(place.astype(np.min_scalar_type(len(seen))))
    rates = [np.full(len(true), np.inf) for _, true in cells]
    iterations, converged = 0, False
    while not converged and iterations < options.max_iterations:
        mass = weight * posterior
        totals = np.bincount(label, mass, labels)
        evidence, moved = prior.copy(), 0.0
        for rater, ((_, true), place) in enumerate(zip(cells, places)):
            rate = np.bincount(place, mass) / np.maximum(totals, 1e-300)[true]
            moved, rates[rater] = max(moved, np.abs(rate - rates[rater]).max()), rate
            evidence += log(rate).take(place)
        posterior = np.exp(evidence - np.maximum.reduceat(evidence, firsts)[pattern])
        posterior /= np.add.reduceat(posterior, firsts)[pattern]
        iterations, converged = iterations + 1, bool(moved <= SETTLED)
    sensitivity = np.array([rate[given == true] for rate, (given, true) in zip(rates, cells)])
    false = [
        np.bincount(given, rate * totals[true] * (given != true), labels) for rate, (given, true) in zip(rates, cells)
    ]
    others = totals.sum() - totals
    specificity = 1 - np.array(false) / np.where(others > 1e-100, others, np.nan)
    sensitivity[:, totals <= 1e-100] = np.nan
    posterior = posterior[labels:]

    def paint(structure: int) -> Field:
        mine = candidate == structure + 1
        by_pattern = np.zeros(len(votes.counts), np.float32)
        by_pattern[disputed[mine]] = posterior[mine]
        return votes.structures[structure].painted(0, 1, by_pattern[votes.codes[votes.places[structure]]])

    return [
        Estimate(
            mask=mask,
            raters=votes.names,
            tied_voxels=tied,
            sensitivity=sensitivity[:, structure + 1],
            specificity=specificity[:, structure + 1],
            converged=converged,
            iterations=iterations,
            domain=options.domain,
            domain_voxels=int(counts.sum()),
            paint=partial(paint, structure),
        )
        for structure, (mask, tied) in enumerate(votes.decide(disputed, candidate, posterior, TIE))
    ]
