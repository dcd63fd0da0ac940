"""Finding the files of an earlier report, so that whoever replaces its results can clear it away."""

import re
from pathlib import Path

from ..model.atomic import PathLike

REPORT = "report.html"
FIGURES = "figures"
