"""Dataclasses from stored JSON."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

T = TypeVar("T")


def frozen(value: Any) -> Any:
    """Return JSON with tuples in place of its lists."""
    if isinstance(value, dict):
        return {name: frozen(part) for name, part in value.items()}
    return tuple(map(frozen, value)) if isinstance(value, list) else value


def from_record(kind: type[T], record: Mapping[str, Any]) -> T:
    """Return the dataclass with those values of ``record`` that it has a field for."""
    names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: frozen(value) for name, value in record.items() if name in names})
