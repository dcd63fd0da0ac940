"""Options are frozen dataclasses whose fields describe themselves, so every interface is built from one list."""

import dataclasses
import inspect
import math
import numbers
import reprlib
from collections.abc import Collection, Hashable, Mapping
from typing import Any, Self

from .errors import InputError, suggestion


def option(
    default: Any,
    help: str,
    *,
    kind: Any = None,
    many: bool = False,
    choices: Collection[str] | None = None,
    between: tuple[float, float] | None = None,
    flag: str | None = None,
) -> Any:
    """Declare a field of an ``OptionSet``.

    ``kind`` is the type of one value (the default's type unless given); ``dict`` holds NAME=VALUE pairs. With ``many``
    the field is a tuple. ``choices`` may be a registry. ``between`` is an inclusive range. ``flag`` renames the
    command-line flag.
    """
    kind = kind or type(default)
    about = {"help": help, "kind": kind, "many": many, "choices": choices, "between": between, "flag": flag}
    return dataclasses.field(default=default, metadata=about)


@dataclasses.dataclass(frozen=True, kw_only=True)
class OptionSet:
    """Base of all option objects. Values are checked on construction; sets combine by inheritance."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is field.default:
                continue
            if field.metadata["many"]:
                values = [value] if isinstance(value, str | numbers.Real) else () if value is None else value
                object.__setattr__(self, field.name, tuple(_checked(field, item) for item in values))
            else:
                object.__setattr__(self, field.name, _checked(field, value))

    @classmethod
    def of(cls, options: Self | None = None, **changes: Any) -> Self:
        """``options`` (or the defaults) with keyword changes; a misspelt name is a clear error."""
        for name in changes:
            if name not in cls.__dataclass_fields__:
                raise InputError(f"There is no option {name!r}.{suggestion(name, cls.__dataclass_fields__)}")
        if options is None:
            return cls(**changes)
        return dataclasses.replace(options, **changes) if changes else options

    @classmethod
    def sections(cls, without: Collection[str] = ()) -> dict[str, list[dataclasses.Field[Any]]]:
        """The fields under the ``TITLE`` of the set that declares them, the most specific set first."""
        sections: dict[str, list[dataclasses.Field[Any]]] = {}
        left = {field.name: field for field in dataclasses.fields(cls) if field.name not in without}
        for kind in cls.__mro__:
            for name in inspect.get_annotations(kind):
                if name in left:
                    sections.setdefault(vars(kind).get("TITLE", "Method"), []).append(left.pop(name))
        return sections

    def to_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    kind, choices, between = (field.metadata[key] for key in ("kind", "choices", "between"))
    if choices is not None and value not in choices:
        raise InputError(f"{field.name} must be one of {', '.join(choices)}, not {value!r}.")
    if kind in (int, float):
        if not isinstance(value, numbers.Real) or not math.isfinite(value) or (kind is int and value % 1):
            wanted = "a whole number" if kind is int else "a number"
            raise InputError(f"{field.name} must be {wanted}, not {reprlib.repr(value)}.")
        value = kind(value)
        if between and not between[0] <= value <= between[1]:
            limits = f"at least {between[0]:g}" if math.isinf(between[1]) else "from {:g} to {:g}".format(*between)
            raise InputError(f"{field.name} must be {limits}, not {value!r}.")
    elif kind is bool:
        if not isinstance(value, Hashable) or value not in (None, False, True):
            raise InputError(f"{field.name} must be True or False, not {reprlib.repr(value)}.")
        value = value if value is None else bool(value)
    elif kind is str and isinstance(value, numbers.Integral):
        value = str(value)  # A label without a name is called by its value.
    elif kind is dict:
        if not isinstance(value, Mapping):
            raise InputError(f"{field.name} must be a dict, not {value!r}.")
        value = {str(key): item for key, item in value.items()}
    return value
