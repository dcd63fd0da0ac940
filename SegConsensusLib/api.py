"""The flat public API."""

from .consensus.estimate import Estimate
from .consensus.result import Consensus
from .files.read import read
from .files.write import write
from .model.case import Case
from .model.errors import Cancelled, InputError
from .model.grid import Grid
from .model.mask import Field, Mask
from .model.source import Label, Source
from .model.table import Table
from .study.compare import compare, pairwise, surface_distances
from .study.demo import demo
from .study.evaluate import evaluate
from .study.evaluation import Evaluation
from .study.fuse import fuse, fuzzy_truth, shape_based_average, staple, vote
from .study.options import Options

__all__ = [
    "Cancelled",
    "Case",
    "Consensus",
    "Estimate",
    "Evaluation",
    "Field",
    "Grid",
    "InputError",
    "Label",
    "Mask",
    "Options",
    "Source",
    "Table",
    "compare",
    "demo",
    "evaluate",
    "fuse",
    "fuzzy_truth",
    "pairwise",
    "read",
    "shape_based_average",
    "staple",
    "surface_distances",
    "vote",
    "write",
]
