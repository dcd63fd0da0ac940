"""The flat public API."""

from .consensus.estimate import Estimate
from .consensus.result import Consensus
from .files.read import read
from .files.series import Series, read_frames, read_series, write_series
from .files.write import write
from .model.case import Case
from .model.errors import Cancelled, InputError
from .model.grid import Grid
from .model.mask import Field, Mask
from .model.source import Label, Source
from .model.table import Table
from .report import write_report
from .segment.atlas import AtlasOptions, CineOptions, add_to_library, propagate, read_library, segment_with_atlases
from .segment.lesion import StrokeOptions, TumourOptions, largest_diameter, segment_stroke, segment_tumour
from .study.analyses import ANALYSES
from .study.cardiac.function import Cardiac, cardiac
from .study.cardiac.options import CardiacOptions
from .study.cohort.options import CohortOptions
from .study.cohort.plan import Plan, plan_cohort
from .study.cohort.running import Cohort, cohort, open_cohort
from .study.compare import compare, pairwise, surface_distances
from .study.demo import demo
from .study.evaluate import evaluate
from .study.evaluation import Evaluation
from .study.fuse import (
    bayesian,
    fuse,
    fuzzy_truth,
    local_staple,
    map_staple,
    shape_based_average,
    simple,
    staple,
    vote,
    weighted_vote,
)
from .study.leave_one_out import leave_one_out
from .study.options import Options
from .study.statistics import cohort_tables, measurement_agreement
from .study.topology import topology

__all__ = [
    "ANALYSES",
    "AtlasOptions",
    "Cancelled",
    "Cardiac",
    "CardiacOptions",
    "Case",
    "CineOptions",
    "Cohort",
    "CohortOptions",
    "Consensus",
    "Estimate",
    "Evaluation",
    "Field",
    "Grid",
    "InputError",
    "Label",
    "Mask",
    "Options",
    "Plan",
    "Series",
    "Source",
    "StrokeOptions",
    "Table",
    "TumourOptions",
    "add_to_library",
    "bayesian",
    "cardiac",
    "cohort",
    "cohort_tables",
    "compare",
    "demo",
    "evaluate",
    "fuse",
    "fuzzy_truth",
    "largest_diameter",
    "leave_one_out",
    "local_staple",
    "map_staple",
    "measurement_agreement",
    "open_cohort",
    "pairwise",
    "plan_cohort",
    "propagate",
    "read",
    "read_frames",
    "read_library",
    "read_series",
    "segment_stroke",
    "segment_tumour",
    "segment_with_atlases",
    "shape_based_average",
    "simple",
    "staple",
    "surface_distances",
    "topology",
    "vote",
    "weighted_vote",
    "write",
    "write_report",
    "write_series",
]
