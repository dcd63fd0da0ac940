"""The line that Moltz's study used in place of a click: the largest axial diameter of the raters' union."""

import numpy as np
from scipy import ndimage

from ...files.options import ReadOptions
from ...files.read import Inputs, named_inputs, read_all
from ...model.case import Case
from ...model.errors import InputError
from ...model.mask import Mask
from ...model.matching import MatchOptions


def largest_diameter(raters: Inputs | Case, structure: str | None = None, *, spacing: object = ()) -> np.ndarray:
    """The two voxel centres (rows of LPS mm) that lie farthest apart in one connected piece of one axial slice.

    ``structure`` is needed where the raters drew several. Of a ``Case``, the algorithms are left out.
    """
    case = raters if isinstance(raters, Case) else _case(raters, structure, ReadOptions.of(spacing=spacing))
    if structure is None or structure not in case.masks:
        if len(case.structures) > 1 or (structure and case is raters):
            raise InputError(f"Choose the structure to draw the line across: {', '.join(case.structures[:20])}.")
        structure = case.structures[0]
    union = Mask.union([case.masks[structure][name] for name in case.raters])
    if not union.count:
        raise InputError("The raters drew nothing, so there is no line to derive.")
    grid = union.grid
    axis = grid.shape.index(1) if 1 in grid.shape else int(np.abs(grid.axes)[:, 2].argmax())
    in_plane = np.ones((3, 3, 3), bool)
    np.moveaxis(in_plane, axis, 0)[::2] = False
    pieces, _ = ndimage.label(union.data, in_plane)
    # The farthest voxels are among the ends of the rows.
    along = 1 if axis == 2 else 2
    ends = pieces * ~ndimage.minimum_filter1d(union.data, 3, along, mode="constant")
    longest, line = -1.0, np.zeros((2, 3))
    for indices in ndimage.value_indices(ends, ignore_value=0).values():
        points = grid.points(np.transpose(indices) + union.start)
        for i in range(0, len(points), 256):
            lengths = np.linalg.norm(points[i : i + 256, None] - points, axis=-1)
            first, second = np.unravel_index(lengths.argmax(), lengths.shape)
            if lengths[first, second] > longest:
                longest, line = lengths[first, second], points[[i + first, second]]
    return line


def _case(raters: Inputs, structure: str | None, options: ReadOptions) -> Case:
    sources = read_all(named_inputs({"rater": raters})[0], options)
    if not sources:
        raise InputError("At least one rater is needed to derive the line.")
    # A case has two sources or more, and a second copy leaves the union as it is.
    twin = [sources[0].renamed(f"{sources[0].name} again")] if len(sources) == 1 else []
    return Case.of(sources + twin, options=MatchOptions(structures=(structure,) if structure else ()))
