"""Two lesion segmenters whose results can be evaluated as algorithms: a tumour from a line, a stroke by asymmetry."""

from .diameter import largest_diameter
from .options import StrokeOptions, TumourOptions
from .result import Lesion, Stroke, Tumour
from .stroke import segment_stroke
from .symmetry import Plane
from .tumour import segment_tumour

__all__ = [
    "Lesion",
    "Plane",
    "Stroke",
    "StrokeOptions",
    "Tumour",
    "TumourOptions",
    "largest_diameter",
    "segment_stroke",
    "segment_tumour",
]
