"""The public one-call functions that fuse.

Each takes a list of inputs, or a dict by name, and any of the ``FuseOptions`` as keywords.
"""

from collections.abc import Sequence
from typing import Any

from ..consensus.jury import Jury
from ..consensus.result import Consensus
from ..files.read import Input, Inputs
from ..model.mask import Field
from ..model.progress import Progress, part
from .load import load_case
from .options import FuseOptions


def fuse(
    masks: Inputs,
    method: str = "staple",
    *,
    reference: Input | None = None,
    options: FuseOptions | None = None,
    progress: Progress | None = None,
    **changes: Any,
) -> Consensus:
    """The consensus by any method of the registry."""
    jury = jury_of(masks, FuseOptions.of(options, **changes), reference, part(progress, 0, 0.6))
    return jury.consensus(method, part(progress, 0.6, 1))


def vote(masks: Inputs, at_least: int | None = None, **changes: Any) -> Consensus:
    """The voxels that more than half of the raters drew, or ``at_least`` of them."""
    return fuse(masks, "majority" if at_least is None else "at_least", at_least=at_least, **changes)


def staple(masks: Inputs, **changes: Any) -> Consensus:
    """STAPLE: the likeliest truth, with each rater's sensitivity and specificity."""
    return fuse(masks, "staple", **changes)


def shape_based_average(masks: Inputs, spacing: Sequence[float] | None = None, **changes: Any) -> Consensus:
    """The voxels whose mean signed distance to the raters' surfaces is below zero."""
    return fuse(masks, "sba", spacing=spacing, **changes)


def fuzzy_truth(masks: Inputs, *, reference: Input | None = None, **changes: Any) -> Field | dict[str, Field]:
    """The share of the raters who drew each voxel; ``.cut(alpha)`` gives a mask. A dict for several structures."""
    jury = jury_of(masks, FuseOptions.of(**changes), reference)
    fields = {structure: jury.fuzzy(structure) for structure in jury.votes}
    return fields if len(fields) > 1 else fields.popitem()[1]


def jury_of(
    masks: Inputs, options: FuseOptions, reference: Input | None = None, progress: Progress | None = None
) -> Jury:
    case = load_case(masks, None, options, reference, progress)
    return Jury(case, case.raters, options)
