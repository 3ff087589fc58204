"""What a file's name says: its object, its band, and whether it is only a sidecar."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from lensfind_core.cutouts.bands import BAND_PATTERN, spelt
from lensfind_resources import presets

LAYOUTS = presets("layouts")
_GAP = r"[-_. ]"
_BAND = rf"(?P<band>{BAND_PATTERN})"
_SCIENCE = rf"(?:{_GAP}(?:{'|'.join(LAYOUTS['science'])}))?"

_GAPS = bytes.maketrans(b"-_.", b"   ")
_MAPS = [*LAYOUTS["sidecars"], *LAYOUTS["final_sidecars"], *LAYOUTS["maps"]]


@dataclass(frozen=True, kw_only=True)
class SurveyConventions:
    """A survey's way with names and pixels, from ``layouts.toml``."""

    name: str
    pattern: str
    sidecar_pattern: str | None = None
    masked_value: float | None = None
    on_sky: bool = True
    group_by_position: bool = False


SURVEYS = [SurveyConventions(**fields) for fields in LAYOUTS["survey"]]
BAND_LAST = rf"(?:(?P<id>.+?){_GAP}+)??{_BAND}{_SCIENCE}"
# These would find a band in many a plain name, so they count only where they join files.
BAND_ELSEWHERE = (
    rf"{_BAND}{_GAP}(?P<id>.+)",
    rf"(?P<id>.+?){_GAP}{_BAND}(?P<rest>{_GAP}.+)",
    r"(?P<id>.*\d)(?P<band>[ugrizy])",
)


class ImageFile(NamedTuple):
    """A file of an object, with the band and the survey that its name tells."""

    path: str
    band: str | None = None
    survey: SurveyConventions | None = None


@cache
def names_a_sidecar(name: str) -> bool:
    """Tell whether a folder or an extension is named for weights, masks or the like."""
    words = "|".join([*LAYOUTS["sidecars"], *LAYOUTS["final_sidecars"]])
    return bool(re.search(rf"(?:^|{_GAP})(?:{words})s?\d*$", name, re.IGNORECASE))


@lru_cache(maxsize=1024)
def names_a_map(name: str) -> bool:
    """Tell whether an extension or an array has any word for errors, exposure or the like."""
    return bool(_marker(tuple(_MAPS)).search(name))


@lru_cache(maxsize=1024)
def names_an_image(name: str) -> bool:
    """Tell whether an extension or an array has a word such as ``SCI`` in its name."""
    return bool(_marker(tuple(LAYOUTS["science"])).search(name))


def subject_of(stem: str) -> str:
    """Return what an image's name shares with those of its maps: ``j1 g`` for ``J1_err_g``."""
    kinds = _marker((*_MAPS, *LAYOUTS["map_words"], *LAYOUTS["science"]))
    return " ".join(re.sub(_GAP, " ", kinds.sub("", stem.lower())).split())


def sidecars(stems: list[str]) -> set[str]:
    """Return the names of weights, masks and the like. A word in every name marks none."""
    letters = "\n".join(stems).lower().encode(errors="replace").translate(_GAPS, b"0123456789")
    words = b" ".join(set(letters.split())).decode(errors="replace")  # few, even in a large folder
    ends = {
        **dict.fromkeys(LAYOUTS["final_sidecars"], rf"s?(?:{_GAP}{BAND_PATTERN})?$"),
        **dict.fromkeys(LAYOUTS["sidecars"], rf"s?(?:{_GAP}|\d|$)"),
    }
    present = [word for word in _MAPS if word.partition("_")[0] in words]
    found: set[str] = set()
    for word in (word for word in ends if word in present):
        search = re.compile(rf"(?:^|{_GAP}){word}{ends[word]}", re.IGNORECASE).search
        marked = list(filter(search, stems))
        found.update(marked if len(marked) < len(stems) else ())
    for survey in SURVEYS:
        if survey.sidecar_pattern and _occurs(survey.pattern, stems):
            found.update(filter(re.compile(survey.sidecar_pattern, re.IGNORECASE).fullmatch, stems))
    return found | _beside_their_images(set(stems) - found, present) if present else found


def read_names(stems: list[str]) -> dict[str, tuple[str, str, SurveyConventions | None]]:
    """Return the object, band and survey of each name that tells a band.

    A rule is judged by the whole folder: ``cand_H`` among ``cand_A`` to ``cand_Z`` has no band.
    """
    read: dict[str, tuple[str, str, SurveyConventions | None]] = {}
    for pattern, survey in _rules():
        if not _occurs(pattern, stems):
            continue
        compiled = re.compile(pattern, re.IGNORECASE)
        rest = "rest" in compiled.groupindex
        found = {
            match.string: (
                (match["id"] or "") + (match["rest"] if rest else ""),
                spelt(match["band"]),
                survey,
            )
            for match in map(compiled.fullmatch, stems)
            if match
        }
        others = [stem for stem in stems if stem not in found]
        if survey or _convincing(found, others, must_join=pattern != BAND_LAST):
            read |= found
            stems = others
    return read


def split_last_word(stem: str) -> tuple[str, str]:
    """Return ``J01`` and ``b2`` for ``J01_b2``."""
    at = max(stem.rfind("_"), stem.rfind("-"), stem.rfind("."))
    return (stem[:at], stem[at + 1 :]) if at > 0 else (stem, "")


@lru_cache(maxsize=16)
def _marker(words: tuple[str, ...]) -> re.Pattern[str]:
    """Return what finds any of some words in a name, as ``err``, ``errors``, ``err1`` or ``errmap``."""
    return re.compile(
        rf"(?<![^-_. /])(?:{'|'.join(words)})(?:s|map)?\d?(?![^-_. /])", re.IGNORECASE
    )


def _beside_their_images(stems: set[str], words: list[str]) -> set[str]:
    """Return the names that are another's but for one of ``words``, such as ``sig`` or ``model``."""
    words = [word for word in words if not all(map(_marker((word,)).search, stems))]
    if not words:
        return set()
    marked = set(filter(_marker(tuple(words)).search, stems))
    images = {subject_of(stem) for stem in stems if stem not in marked} if marked else ()
    return {stem for stem in marked if subject_of(stem) in images}


def _rules() -> Iterator[tuple[str, SurveyConventions | None]]:
    yield from ((survey.pattern, survey) for survey in SURVEYS)
    yield from ((pattern, None) for pattern in (BAND_LAST, *BAND_ELSEWHERE))


def _occurs(pattern: str, stems: list[str]) -> bool:
    sample = stems[:: 1 + 2 * (len(stems) // 2000)]
    return any(map(re.compile(pattern, re.IGNORECASE).fullmatch, sample))


def _convincing(
    found: dict[str, tuple[str, str, SurveyConventions | None]],
    others: list[str],
    *,
    must_join: bool,
) -> bool:
    objects = {name for name, _, _ in found.values()}
    joins = len(objects) < len(found)
    if must_join or "" in objects:  # a name that is only a band may be a folder's one file
        return (joins or not must_join) and len(found) > len(others)
    strangers = sum(split_last_word(stem)[0] in objects for stem in others)
    return (joins or len(found) > len(others)) and len(found) > 1.5 * strangers
