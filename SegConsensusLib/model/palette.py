"""Colours for raters and for structures that bring none."""

import colorsys

from .source import Colour

# Okabe and Ito's set, which readers with the common colour-vision deficiencies can tell apart.
_SAFE = ("E69F00", "56B4E9", "009E73", "CC79A7", "F0E442", "0072B2", "D55E00")


def colour(index: int) -> Colour:
    """The RGB colour (0 to 1) of the item at ``index``; past the seventh, hues step by the golden angle."""
    if index < len(_SAFE):
        return tuple(round(channel / 255, 6) for channel in bytes.fromhex(_SAFE[index]))
    return tuple(round(channel, 6) for channel in colorsys.hsv_to_rgb(index * 0.381966 % 1, 0.65, 0.9))
