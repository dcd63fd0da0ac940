"""Segmentation by registration: from a library of atlases, or from one frame of a cine series to the others."""

from .cine import Propagation, propagate
from .library import Atlas, add_to_library, read_library
from .options import AtlasOptions, CineOptions
from .pipeline import segment_with_atlases
from .result import AtlasSegmentation

__all__ = [
    "Atlas",
    "AtlasOptions",
    "AtlasSegmentation",
    "CineOptions",
    "Propagation",
    "add_to_library",
    "propagate",
    "read_library",
    "segment_with_atlases",
]
