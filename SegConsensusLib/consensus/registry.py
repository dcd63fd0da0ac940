"""The estimators that the library, the command line and the panel offer."""

from . import voting
from .bayesian import bayesian
from .estimate import Estimator
from .local_staple import local_staple
from .map_staple import map_staple
from .shape_average import shape_average, shape_average_labels
from .staple import staple
from .staple_labels import staple_labels
from .weighted import simple, weighted, weighted_labels

ESTIMATORS = {
    "staple": Estimator("STAPLE", staple, staple_labels),
    "majority": Estimator("Majority vote", voting.majority, voting.plurality),
    "at_least": Estimator("k-out-of-n vote", voting.at_least, voting.at_least_labels),
    "sba": Estimator("Shape-based average", shape_average, shape_average_labels),
    "bayesian": Estimator("Bayesian consensus", bayesian),
    "map_staple": Estimator("MAP STAPLE", map_staple),
    "local_staple": Estimator("Local MAP STAPLE", local_staple),
    "simple": Estimator("SIMPLE", simple),
    "weighted": Estimator("Weighted vote", weighted, weighted_labels),
}
