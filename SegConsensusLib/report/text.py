"""Names, numbers and sentences as the report shows them."""

import math
import re
from collections.abc import Iterable
from typing import Any

from ..model.table import cell_text

# The folders of an absolute path. They may hold spaces; ": ", or a file name and then another path, ends them.
_FOLDERS = re.compile(
    r"""(?<![^\s'"(\[=,])(?:[A-Za-z]:[\\/]|~?/|\\\\)[\\/]*(?=\S)"""
    r"""(?:(?:(?:(?!: )[^\\/])*[^\\/\s'"(:]|[^\\/.:]+)[\\/]+)*"""
)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

_UNITS = {"_mm": " (mm)", "_ml": " (ml)", "_percent": " (%)", "_g": " (g)"}
_WORDS = {
    **{word.lower(): word for word in ("Dice", "Jaccard", "Hausdorff", "Holm", "Pearson", "Williams", "Fleiss")},
    **{word.lower(): word for word in ("ASSD", "MASD", "HD95", "RMS", "MICCAI", "ICC", "CCC", "SD", "EDV", "ESV")},
    **{word.lower(): word for word in ("TPVF", "FPVF", "FNVF", "ROC", "AUC", "Q1", "Q3")},
    "abs": "absolute",
}


def plain(text: object) -> str:
    """Text without the folders of absolute paths, which may name a person, and without what XML cannot hold."""
    return _FOLDERS.sub("", _UNPRINTABLE.sub(" ", str(text)))


def heading(column: str) -> str:
    """ "hd95_mm" as "HD95 (mm)"."""
    suffix = next((suffix for suffix in _UNITS if column.endswith(suffix)), "")
    words = " ".join(_WORDS.get(word, word) for word in column.removesuffix(suffix).split("_"))
    return (words if column in ("p", "p_holm") else words[:1].upper() + words[1:]) + _UNITS.get(suffix, "")


def number(value: Any) -> str:
    text = cell_text(value)
    return "–" if text == "-" else text.replace("inf", "∞").replace("-", "−")


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p)


def interval(low: float, high: float) -> str:
    """A clause to follow an estimate; none if there is no interval."""
    return "" if math.isnan(low) or math.isnan(high) else f" (95 % interval {number(low)} to {number(high)})"


def listed(names: Iterable[object], most: int = 6) -> str:
    """ "a, b and c"; past ``most`` names, "a, b and 7 more"."""
    words = [str(name) for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def structure_name(name: str) -> str:
    """A structure that is known only by its value is "label 3"."""
    return f"label {name}" if name.isdecimal() else name
