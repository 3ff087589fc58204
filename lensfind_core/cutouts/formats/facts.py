"""A value, with where it is from."""

from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Origin(StrEnum):
    """Who says so."""

    USER = "the user"
    DATA = "the data"
    ESTIMATE = "an estimate"


class Fact(NamedTuple, Generic[T]):
    """A value and its origin. ``detail`` names the card, the extension, the file or the method."""

    value: T
    origin: Origin = Origin.DATA
    detail: str = ""

    @property
    def where(self) -> str:
        """The origin in words, such as ``the data (card MAGZERO)``."""
        return f"{self.origin} ({self.detail})" if self.detail else str(self.origin)
