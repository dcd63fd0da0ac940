"""A number for each rater, such as a prior sensitivity or a weight.

Options hold ratings as text, which a command line, a form and JSON can all carry: ``("0.7", "ann=0.99")`` gives ann
0.99 and everyone else 0.7. Several entries without a name follow the order of the raters.
"""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..model.errors import InputError
from ..model.matching import name_key

Ratings = tuple[str, ...]

FROM_MAJORITY = "majority"
"""Stands for a sensitivity or specificity that is measured against the majority vote."""


def as_ratings(what: str, given: Any, *, rate: bool) -> Ratings:
    """One value, a list, or a dict by name, checked and as text. A ``rate`` is a probability, the rest are weights."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if isinstance(given, Mapping):
        entries: list[tuple[Any, Any]] = list(given.items())
    else:
        listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        entries = [_split(item) if isinstance(item, str) else (None, item) for item in listed]
    names = [str(name) for name, _ in entries if name is not None]
    if len(set(names)) < len(names):
        raise InputError(f"{what} is given twice for {max(names, key=names.count)}.")
    if names and len(entries) - len(names) > 1:
        raise InputError(f"{what} is either a list in the raters' order, or NAME=VALUE with one value for the rest.")
    texts = []
    for name, value in entries:
        text = _checked(what if name is None else f"{what} of {name}", value, rate)
        texts.append(text if name is None else f"{name}={text}")
    return tuple(texts)


def by_name(what: str, ratings: Ratings, raters: Sequence[str], others: Sequence[str] = ()) -> Ratings:
    """The ratings under the exact names of ``raters`` and ``others``, so that they hold for any subset of them."""
    everyone = list(dict.fromkeys([*raters, *others]))
    entries = [_split(entry) for entry in ratings]
    if len(entries) > 1 and all(name is None for name, _ in entries):
        if len(entries) not in (len(raters), len(everyone)):
            raise InputError(f"{what} has {len(entries)} values, but there are {len(raters)} raters.")
        return tuple(f"{name}={value}" for name, (_, value) in zip(everyone, entries))
    texts = []
    for name, value in entries:
        if name is not None and name not in everyone:
            alike = [other for other in everyone if name_key(other) == name_key(name)]
            if len(alike) != 1:
                raise InputError(f"{what} is given for {name!r}, but the raters are {', '.join(everyone)}.")
            name = alike[0]
        texts.append(value if name is None else f"{name}={value}")
    return tuple(texts)


def values_for(what: str, ratings: Ratings, raters: Sequence[str], default: float) -> np.ndarray:
    """Each rater's number; NaN where it is to be measured. Entries for other sources are passed over."""
    given = dict(map(_split, ratings))
    if len(ratings) > len(given) == 1 and None in given:
        given = dict(map(_split, by_name(what, ratings, raters)))
    values = [given.get(name, given.get(None, default)) for name in raters]
    return np.array([math.nan if value == FROM_MAJORITY else float(value) for value in values])


def number(value: Any) -> float | None:
    """A number, also one typed as text, or else None."""
    try:
        return float(value) if isinstance(value, str | numbers.Real) else None
    except ValueError:
        return None


def _split(entry: str) -> tuple[str | None, str]:
    name, equals, value = entry.rpartition("=")
    return name if equals else None, value.strip()


def _checked(what: str, value: Any, rate: bool) -> str:
    if rate and isinstance(value, str) and value.lower() == FROM_MAJORITY:
        return FROM_MAJORITY
    found = number(value)
    if rate and (found is None or not 0 < found < 1):
        raise InputError(f"{what} must be a number between 0 and 1 (both excluded) or 'majority', not {value!r}.")
    if found is None or not 0 <= found < math.inf:
        raise InputError(f"{what} must be a number that is 0 or more, not {value!r}.")
    return repr(found)
