"""The estimators that the library, the command line and the panel offer."""

from . import voting
from .estimate import Estimator
from .shape_average import shape_average, shape_average_labels
from .staple import staple
from .staple_labels import staple_labels

ESTIMATORS = {
    "staple": Estimator("STAPLE", staple, staple_labels),
    "majority": Estimator("Majority vote", voting.majority, voting.plurality),
    "at_least": Estimator("k-out-of-n vote", voting.at_least, voting.at_least_labels),
    "sba": Estimator("Shape-based average", shape_average, shape_average_labels),
}
