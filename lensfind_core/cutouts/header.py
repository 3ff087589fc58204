"""The cards of a FITS header, looked up on demand.

fitsio parses every card when asked for one, which takes two to twenty times as long as reading a
cutout's pixels. lensfind needs a dozen.
"""

import re

CARD = 80
_STRING = re.compile(r"\s*'((?:[^']|'')*)'")


class Header:
    """The text of a header."""

    def __init__(self, text: str) -> None:
        self.text = text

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

    def cards(self, key_pattern: re.Pattern[str]) -> list[str]:
        """Return the whole cards whose start matches."""
        starts = range(0, len(self.text), CARD)
        return [self.text[at : at + CARD] for at in starts if key_pattern.match(self.text, at)]

    def _value(self, key: str) -> str:
        text = self.text
        plain = len(key) <= 8 and "." not in key
        start = key.ljust(8) + "=" if plain else f"HIERARCH {key}"
        at = text.find(start)
        while at >= 0:
            if at % CARD == 0:
                rest = text[at + len(start) : at + CARD]
                if plain:
                    return rest
                if rest.lstrip().startswith("="):
                    return rest.lstrip()[1:]
            at = text.find(start, at + 1)
        return ""
