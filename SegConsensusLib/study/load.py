"""From inputs to a case."""

from ..files.read import Input, Inputs, named_inputs, read_all, read_grid
from ..model.case import Case, check_source_count
from ..model.progress import Progress
from .options import CaseOptions


def load_case(
    raters: Inputs | Case,
    algorithms: Inputs | None,
    options: CaseOptions,
    reference: Input | None = None,
    progress: Progress | None = None,
) -> Case:
    """Read, match and bring onto one grid. ``reference`` is any image whose grid the results shall have."""
    if isinstance(raters, Case):
        return raters
    people, programs = named_inputs({"rater": raters, "algorithm": algorithms})
    check_source_count(len(people) + len(programs))
    grid = None if reference is None else read_grid(reference)
    sources = read_all(people | programs, options, progress)
    return Case.of(sources[: len(people)], sources[len(people) :], options, grid)
