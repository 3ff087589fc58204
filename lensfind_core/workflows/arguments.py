"""The arguments of the public functions, converted to what their annotations declare, or refused.

The command line has Typer for this. A parameter's name gives its unit and its range, so a new
parameter needs no check of its own.
"""

import difflib
import functools
import inspect
import io
import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from numbers import Real
from types import NoneType, UnionType
from typing import Any, ParamSpec, TextIO, TypeVar, Union, get_args, get_origin

import numpy as np

from lensfind_core.errors import PARAMETERS, LensfindError
from lensfind_core.runtime.files import PathLike
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import Table

P = ParamSpec("P")
T = TypeVar("T")

# The unit of each parameter whose name ends so. The others have none.
UNITS = {"_arcsec": "arcsec", "_deg": "deg", "_pix": "pix", "width": "mm", "zero_point": "mag"}
# Where nothing is listed, a whole number is 0 or more, and any other number is finite.
RANGES = {
    "base_rate": (1e-9, 0.999),
    "burnout": (1e-6, 1e6),
    "columns": (1, 20),
    "count": (1, math.inf),
    "keep": (0.01, 1),
    "top": (1, math.inf),
}
# The parameters of `open_cutouts` that every command which reads data has as options.
DATA_OPTIONS = (
    "bands",
    "pixel_scale_arcsec",
    "table",
    "size_pix",
    "columns",
    "detect",
    "fwhm_arcsec",
    "zero_point",
)
# What annotations name in quotes, so that astropy need not be imported.
QUOTED = {
    "None": NoneType,
    "PathLike": PathLike,
    "Table": Table,
    "astropy.table.Table": Table,
    "TableLike": PathLike | Table,
    "Catalogues": PathLike | Table | Sequence[PathLike | Table],
}
DESCRIPTIONS = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    os.PathLike: "a path",
    TextIO: "a text stream",
    np.ndarray: "an array",
    Callable: "a function",
    Mapping: "a dict",
    Sequence: "a list",
    Collection: "a list",
    tuple: "a pair of numbers",
}


class _Mismatch(Exception):
    """A value is not of some type, and cannot be made so."""


def checked_arguments(function: Callable[P, T]) -> Callable[P, T]:
    """Return a function that converts its arguments first, and raises `LensfindError` for bad ones."""
    signature, namespace = inspect.signature(function), inspect.unwrap(function).__globals__

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> T:
        if unknown := [name for name in kwargs if name not in signature.parameters]:
            raise _unknown_parameter(function.__name__, unknown[0], signature.parameters)
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise LensfindError(
                f"{function.__name__}(): {error}; see help({function.__name__})."
            ) from None
        for name, value in bound.arguments.items():
            parameter = signature.parameters[name]
            convert = functools.partial(_argument, name, _types(parameter.annotation, namespace))
            many = parameter.kind is parameter.VAR_POSITIONAL
            bound.arguments[name] = tuple(map(convert, value)) if many else convert(value)
        return function(*bound.args, **bound.kwargs)

    # Annotations would fill the screen in help(), and the docstring has the types in words.
    plain = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
    vars(checked)["__signature__"] = inspect.Signature(plain)
    return checked


def _unknown_parameter(function: str, name: str, known: Collection[str]) -> LensfindError:
    option = "--" + name.replace("_", "-")
    meant = {name, *(parameter for parameter, spelt in PARAMETERS.items() if spelt == option)}
    similar = [*meant.intersection(known), *difflib.get_close_matches(name, known, 1, 0.5)]
    of_data = [one for one in DATA_OPTIONS if one in meant and one not in known]
    if of_data and "data" in known and meant.isdisjoint(known):
        remedy = f"give `{of_data[0]}` to open_cutouts, and pass what that returns as `data`"
    else:
        guess = f"did you mean `{similar[0]}`? It" if similar else "it"
        remedy = f"{guess} has {', '.join(known)}"
    return LensfindError(f"{function}() has no parameter `{name}`; {remedy}.")


def _types(annotation: Any, namespace: Mapping[str, Any]) -> list[Any]:
    """Return the members of a union, with any names in quotes looked up in ``namespace``."""
    if isinstance(annotation, str):
        members = [QUOTED.get(name, namespace.get(name, Any)) for name in annotation.split(" | ")]
    elif get_origin(annotation) in (Union, UnionType):
        members = list(get_args(annotation))
    else:
        return [annotation]
    return [kind for member in members for kind in _types(member, namespace)]


def _argument(name: str, kinds: list[Any], value: Any) -> Any:
    try:
        return _converted(name, kinds, value)
    except _Mismatch:
        kinds = [get_origin(kind) or kind for kind in kinds]
        hidden = {NoneType, Source, *[str] * (os.PathLike in kinds)}
        wanted = {DESCRIPTIONS.get(k) or f"a {k.__name__}": 0 for k in kinds if k not in hidden}
        shown = " ".join(repr(value).split())
        shown = shown if len(shown) <= 40 else f"this {type(value).__name__}"
        raise LensfindError(f"`{name}` cannot be {shown}; give {' or '.join(wanted)}.") from None


def _converted(name: str, kinds: list[Any], value: Any) -> Any:
    """Return a value as the first type of a union that it fits."""
    if hasattr(value, "unit") and hasattr(value, "to_value") and value.ndim == 0:
        value = _in_unit(name, value)
    elif isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if value is None and NoneType in kinds:
        return None
    if os.PathLike[str] in kinds and isinstance(value, str | os.PathLike):
        return os.path.expanduser(value)
    # Text stays text if it may, and a number becomes text only where nothing else will do.
    for kind in sorted(kinds, key=lambda kind: (kind is str) != isinstance(value, str)):
        if not (kind is str and os.PathLike[str] in kinds):
            try:
                return _as_type(name, kind, value)
            except _Mismatch:
                continue
    raise _Mismatch


def _as_type(name: str, kind: Any, value: Any) -> Any:
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if kind is Any or not isinstance(origin, type):  # such as a Literal, which is left unchecked
        return value
    if kind is Table and hasattr(value, "colnames"):
        return value
    if kind is bool and isinstance(value, int) and value in (0, 1):
        return bool(value)
    if kind in (int, float) and isinstance(value, Real) and not isinstance(value, bool):
        return _number(name, kind, value)
    if kind is str and type(value) in (str, int):  # an ID may be given as a number
        return str(value)
    if kind is TextIO and isinstance(value, io.TextIOBase):
        return value
    if origin is np.ndarray:
        return _pixels(value)
    if origin is Mapping and isinstance(value, Mapping):
        keys, items = (_types(one, {}) for one in inner)
        return {_converted(name, keys, k): _converted(name, items, v) for k, v in value.items()}
    if origin in (Sequence, Collection, tuple):
        kinds = _types(inner[0], {})
        items = [_converted(name, kinds, item) for item in _items(name, value)]
        if origin is tuple and len(items) != len(inner):
            raise _Mismatch
        return tuple(items) if origin is tuple else items
    if kind not in (int, float) and isinstance(value, origin):
        return value
    raise _Mismatch


def _items(name: str, value: Any) -> Iterable[Any]:
    """Return what a list is made from. One text or number is a list of one."""
    if isinstance(value, str) and name == "bands":
        return value.replace(",", " ").split()
    if isinstance(value, str | Real):
        return [value]
    if name == "noise" and hasattr(value, "shape"):  # an array stays one
        raise _Mismatch
    if isinstance(value, Mapping) or not isinstance(value, Iterable):
        raise _Mismatch
    if getattr(value, "unit", None) is not None and hasattr(value, "quantity"):  # a table's column
        return list(value.quantity)
    return value


def _number(name: str, kind: type, value: Any) -> Any:
    if not math.isfinite(value) or (kind is int and value != int(value)):
        raise _Mismatch
    low, high = RANGES.get(name, (0 if kind is int else -math.inf, math.inf))
    if not low <= value <= high:
        wanted = f"{low:g} or more" if high == math.inf else f"{low:g} to {high:g}"
        raise LensfindError(f"`{name}` cannot be {value:g}; give {wanted}.")
    return kind(value)


def _in_unit(name: str, quantity: Any) -> float:
    """Return an astropy Quantity as a number in its parameter's unit."""
    from astropy import units

    unit = next((unit for ending, unit in UNITS.items() if name.endswith(ending)), "")
    for spelt in (unit, f"{unit} / pix") if name.startswith("pixel_scale") else (unit,):
        try:
            # Without the last digits, 200 mas is the same 0.2 that a user would type.
            return float(f"{quantity.to_value(spelt):.14g}")
        except units.UnitsError:
            continue
    raise LensfindError(
        f"`{name}` cannot be in {quantity.unit}; give it in {unit or 'no unit'}, or as a number."
    )


def _pixels(value: Any) -> Any:
    """Return an array as it is, and a list of images as an array of them, which copies no pixels."""
    if len(getattr(value, "shape", ())) and not hasattr(value, "columns"):
        return value
    if not isinstance(value, list | tuple) or not value:
        raise _Mismatch
    images = np.empty(len(value), object)
    for at, image in enumerate(value):
        try:
            images[at] = np.asanyarray(image)
        except ValueError:
            raise _Mismatch from None
        if images[at].ndim < 2:
            raise _Mismatch
    return images
