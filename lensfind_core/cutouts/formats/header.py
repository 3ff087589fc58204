"""The cards of a FITS header, looked up on demand.

fitsio parses every card when asked for one, which takes two to twenty times as long as reading a
cutout's pixels. lensfind needs a dozen.
"""

import re
from functools import lru_cache

CARD, BLOCK = 80, 2880
_STRING = re.compile(r"\s*'((?:[^']|'')*)'")


class Header:
    """The text of a header."""

    def __init__(self, text: str) -> None:
        self.text = text
        starts = range(len(text) - CARD, -1, -CARD)  # backwards, so that a key's first card counts
        self._starts = {text[at : at + 9]: at for at in starts}

    def string(self, *keys: str) -> str:
        """Return the first of the ``keys`` that has a text, or the empty string."""
        for key in keys:
            if (value := self._value(key)) and (found := _STRING.match(value)) and found[1].strip():
                return found[1].replace("''", "'").strip()
        return ""

    def number(self, key: str) -> float | None:
        """Return a number, if the card is there and holds one."""
        value = self._value(key)
        try:
            return float(value.partition("/")[0].replace("D", "E").strip(" '")) if value else None
        except ValueError:
            return None

    def as_text(self, key: str) -> str:
        """Return a text, or a number with all the digits that it was written with."""
        return self.string(key) or self._value(key).partition("/")[0].strip(" '")

    def comment(self, key: str) -> str:
        """Return the comment of a card that holds a number."""
        return self._value(key).partition("/")[2].strip()

    def entries(self) -> list[tuple[str, str]]:
        """Return each key that has a value, with its card and any that continue it."""
        found: list[tuple[str, str]] = []
        for card in (self.text[at : at + CARD] for at in range(0, len(self.text), CARD)):
            if card.startswith("CONTINUE") and found:
                found[-1] = found[-1][0], found[-1][1] + card
            elif card[8:9] == "=" or card.startswith("HIERARCH "):
                found.append((card.partition("=")[0].strip(), card))
        return found

    def cards(self, pattern: re.Pattern[str]) -> str:
        """Return the cards whose first nine characters match."""
        keys = _matching(pattern, tuple(self._starts))
        return "".join([self.text[(at := self._starts[key]) : at + CARD] for key in keys])

    def _value(self, key: str) -> str:
        if len(key) <= 8:
            at = self._starts.get(key.ljust(8) + "=")
            return "" if at is None else self.text[at + 9 : at + CARD]
        if "HIERARCH " not in self._starts:
            return ""
        found = re.search(f"HIERARCH {re.escape(key)} *=", self.text)
        return self.text[found.end() : found.start() + CARD] if found else ""


@lru_cache(maxsize=64)  # the files of a folder have the same keys
def _matching(pattern: re.Pattern[str], keys: tuple[str, ...]) -> list[str]:
    return list(filter(pattern.match, reversed(keys)))
