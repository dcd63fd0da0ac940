"""From inputs to a case."""

import dataclasses

from ..files.label_names import with_aliases
from ..files.read import Input, Inputs, named_inputs, read_all, read_grid
from ..model.case import Case, check_source_count
from ..model.errors import InputError
from ..model.progress import Progress
from ..model.readings import raters_by_source
from .options import CaseOptions


def load_case(
    raters: Inputs | Case,
    algorithms: Inputs | None,
    options: CaseOptions,
    reference: Input | None = None,
    progress: Progress | None = None,
    image: Input | None = None,
) -> Case:
    """Read, match and bring onto one grid. ``reference`` is any image whose grid the results shall have.

    Contours and surfaces are rasterised on ``reference``, or else on ``image``.
    """
    if isinstance(raters, Case):
        if algorithms is not None or reference is not None:
            raise InputError("A Case already has its algorithms and its grid; give them to Case.of instead.")
        return _with_repeats(raters, options)
    options = with_aliases(options)
    people, programs = named_inputs({"rater": raters, "algorithm": algorithms})
    check_source_count(len(people) + len(programs))
    grid = None if reference is None else read_grid(reference)
    sources = read_all(people | programs, options, progress, reference=grid or image)
    return _with_repeats(Case.of(sources[: len(people)], sources[len(people) :], options, grid), options)


def _with_repeats(case: Case, options: CaseOptions) -> Case:
    if not options.rater_of:
        return case
    rater_of = raters_by_source(case.raters, case.algorithms, options.rater_of)
    return dataclasses.replace(case, rater_of=rater_of, repeats_vote=options.repeats_vote)
