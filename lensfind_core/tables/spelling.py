"""What spreadsheets and floats make of IDs: the spellings that can be undone, and the losses.

A list of IDs is searched as one text with an ID on each line, which is many times faster than
going through them.
"""

import re
from collections.abc import Sequence
from decimal import Decimal

from lensfind_core.errors import LensfindError

SPREADSHEET_DIGITS = 15
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
DATE = re.compile(
    rf"\n(\d\d?-{_MONTH}(?:-\d+)?|{_MONTH}-\d\d|\d\d?/\d\d?/(?:19|20)\d\d|[\d-]{{10}} 00:00:00)\n"
)
FLOAT = re.compile(r"\n(-?\d+(?:[.,]\d+)?[eE]\+\d\d\d?|-?\d+(?:\.0+|,00?))(?=\n)")
THOUSANDS = re.compile(r"\n\d{1,3}(?:,\d{3})+(?=\n)")
FRACTION = re.compile(r"\n\d+\.\d*[1-9]\d*\n")
LONG = re.compile(rf"\n-?(\d{{{SPREADSHEET_DIGITS + 1},40}})(?=\n)")
PADDING = re.compile(r"\n0+(?=\d+\n)")
SUFFIX = re.compile(r"\.(?i:(?:fits?|fts)(?:\.gz|\.bz2|\.fz)?|fz|npy|png|jpe?g|tiff?)(?=\n)")
CUTANA_ENDING = re.compile(r"_\d{1,3}\.\d{4,}_[+-]?\d\d?\.\d{4,}_cutout$", re.MULTILINE)
FOLDER = re.compile(r"\n[^\n]*[/\\]")


class DoubtfulIdsError(LensfindError):
    """A table's IDs cannot say which objects are meant."""


def refuse_damaged(ids: Sequence[str], source: str) -> None:
    """Refuse IDs that have lost digits or have become dates."""
    text = _as_lines(ids)
    if _may_hold_floats(text):
        for found in FLOAT.finditer(text):
            if _whole_number(found[1]) is None:
                raise digits_lost(found[1], source)
    if rounded := _ending_in_zeros(text):
        raise digits_lost(rounded, source)
    if any(mark in text for mark in "-/") and (date := DATE.search(text)):
        raise DoubtfulIdsError(
            f"{source} has the ID {date[1]!r}, which a spreadsheet has turned into a date; "
            "save it again from the original, with the IDs as text."
        )


def refuse_rounded(ids: Sequence[str], originals: Sequence[str], source: str) -> None:
    """Refuse long IDs that are all floats written in full, if one is that of another original."""
    text = _as_lines(ids)
    if not LONG.search(text) or not all(_fits_a_float(found[1]) for found in LONG.finditer(text)):
        return
    rounded = set(LONG.findall(text))
    for original in LONG.findall(_as_lines(originals)):
        if not _fits_a_float(original) and (near := f"{float(original):.0f}") in rounded:
            raise digits_lost(near, source)


def digits_lost(example: str, source: str) -> DoubtfulIdsError:
    """Return the refusal of an ID that has been rounded."""
    return DoubtfulIdsError(
        f"{source} has the ID {example!r}, whose last digits a spreadsheet or a float has lost; "
        "save it again from the original, with the IDs as text."
    )


def without_floats(ids: list[str]) -> list[str]:
    """Return ``101`` for ``101.0`` and ``1.01e+02``, unless they stand beside IDs such as ``1.1``."""
    text = _as_lines(ids)
    whole = _with_whole_numbers(text)
    return ids if whole == text or FRACTION.search(text) else _as_list(whole)


def bare(ids: list[str]) -> list[str]:
    """Return IDs without a file's folder and suffix, and with whole numbers in plain digits."""
    text = _as_lines(ids)
    changed = SUFFIX.sub("", text)
    if "_cutout" in text:
        changed = CUTANA_ENDING.sub("", changed)
    if "/" in text or "\\" in text:
        changed = FOLDER.sub("\n", changed)
    changed = _with_whole_numbers(changed)
    return ids if changed == text else _as_list(changed)


def unpadded(ids: list[str]) -> list[str]:
    """Return ``7`` for ``007``."""
    text = _as_lines(ids)
    return _as_list(PADDING.sub("\n", text)) if is_padded(ids) else ids


def is_padded(ids: Sequence[str]) -> bool:
    """Tell whether some ID is a number with leading zeros."""
    return bool(PADDING.search(_as_lines(ids)))


def _as_lines(ids: Sequence[str]) -> str:
    text = "\n".join(ids)
    if text.count("\n") >= len(ids):
        text = "\n".join(name.replace("\n", " ") for name in ids)
    return f"\n{text}\n"


def _as_list(text: str) -> list[str]:
    return text[1:-1].split("\n")


def _may_hold_floats(text: str) -> bool:
    return any(mark in text for mark in ".,+")


def _with_whole_numbers(text: str) -> str:
    if "," in text:
        text = THOUSANDS.sub(lambda found: found[0].replace(",", ""), text)
    if _may_hold_floats(text):
        text = FLOAT.sub(lambda found: f"\n{_whole_number(found[1]) or found[1]}", text)
    return text


def _whole_number(written: str) -> str | None:
    """Return the digits of an integer that was written as a float, if they are all still there."""
    digits = written.removesuffix(".0")
    if digits.isdigit() and len(digits) <= SPREADSHEET_DIGITS:
        return digits
    number = Decimal(written.replace(",", "."))
    _, given, zeros = number.as_tuple()
    round_number = len(given) == 1 and number < 10**11  # R writes 100000 as 1e+05
    if abs(number) >= 2**53 or number != int(number) or (int(zeros) > 0 and not round_number):
        return None
    return str(int(number))


def _ending_in_zeros(text: str) -> str:
    """Return a long ID if all have only zeros past a spreadsheet's digits, too many for chance."""
    zeros, example = 0, ""
    for found in LONG.finditer(text) if "0\n" in text else ():
        example, tail = found[1], found[1].lstrip("0")[SPREADSHEET_DIGITS:]
        if tail.strip("0"):
            return ""
        zeros += len(tail)
    return example if zeros >= 3 else ""


def _fits_a_float(digits: str) -> bool:
    return int(digits) == float(digits)
