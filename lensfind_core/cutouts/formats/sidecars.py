"""Which names mean a noise map or a PSF, and which files beside an image hold them."""

import os
import re
from collections import defaultdict
from functools import lru_cache

from lensfind_core.cutouts.formats.containers import FORMATS, split_suffix
from lensfind_core.cutouts.formats.naming import LAYOUTS

PSF, FWHM, ZERO_POINT = "psf", "fwhm", "zero point"
NOISE_POWERS: dict[str, float] = LAYOUTS["noise"]
# The kind of map that each word names. Each word for noise is a kind of its own.
_KINDS = {
    **{word: word for word in NOISE_POWERS},
    **dict.fromkeys(LAYOUTS["psf"]["words"], PSF),
    **dict.fromkeys(LAYOUTS["psf"]["fwhm_words"], FWHM),
    **dict.fromkeys(LAYOUTS["zero_point"]["words"], ZERO_POINT),
}
_WORD = re.compile(rf"(?<![^_])({'|'.join(sorted(_KINDS, key=len, reverse=True))})s?(?![^_])")
_FILLERS = {*LAYOUTS["science"], "images", "map", "maps", ""}


def named_kind(name: str) -> tuple[str, str] | None:
    """Return the kind of map that a name means, and the rest of it: ``rms, j1_g`` for ``J1-g.rms``.

    A name with two such words, as ``psf_error``, means neither.
    """
    plain = _plain(name)
    if len(words := _WORD.findall(plain)) != 1:
        return None
    return _KINDS[words[0]], _subject(_WORD.sub("", plain))


def sidecars_of(path: str, band: str | None) -> list[tuple[str, str]]:
    """Return the kind and path of the files that hold an image's maps, its own before shared ones."""
    folder, name = os.path.split(path)
    stem = split_suffix(name)[0]
    subject, tail = _subject(stem), _plain(band or "")
    beside = _maps_in(folder)
    found = [*beside.get(f"{subject}_{tail}", ()), *beside.get(subject, ())]
    for rule in LAYOUTS["noise_file"]:
        if match := re.fullmatch(rule["image"], stem, re.IGNORECASE):
            found += beside.get(match.groups(), ())
    for parent in (folder, os.path.dirname(folder)):
        for kind, of_maps in _maps_in(parent).get(None, ()):  # as psf/J1_g.fits
            inside = _maps_in(of_maps, kind)
            found += inside.get(subject, ())
    # A PSF may be that of an object, of a band, or of everything in the folder.
    owner = subject.removesuffix(f"_{tail}")
    shared = [one for key in (owner, tail, "") for one in beside.get(key, ())]
    found += [(kind, file) for kind, file in shared if kind == PSF or subject == tail]
    return [(kind, file) for kind, file in dict.fromkeys(found) if file != path]


def _plain(name: str) -> str:
    return re.sub(r"[-./ ]", "_", name.lower())


def _subject(name: str) -> str:
    return "_".join(word for word in _plain(name).split("_") if word not in _FILLERS)


def _maps_in(folder: str, kind: str = "") -> dict[object, list[tuple[str, str]]]:
    try:
        return _listed_maps(folder, kind, os.stat(folder or ".").st_mtime_ns)
    except OSError:
        return {}


@lru_cache(maxsize=16)
def _listed_maps(folder: str, kind: str, _changed: int) -> dict[object, list[tuple[str, str]]]:
    """Return the maps of a folder by their subjects, and under None the folders of maps in it.

    In a folder of one ``kind`` of map, a file needs no word for that.
    """
    found: dict[object, list[tuple[str, str]]] = defaultdict(list)
    rules = [(re.compile(r["map"], re.IGNORECASE), r["kind"]) for r in LAYOUTS["noise_file"]]
    for name in sorted(os.listdir(folder or ".")):
        stem, container = split_suffix(name)
        path = os.path.join(folder, name)
        if container is None:
            if (named := named_kind(name)) and not named[1]:
                found[None].append((named[0], path))
        elif FORMATS[container].open_array:
            if named := named_kind(stem) or ((kind, _subject(stem)) if kind else None):
                found[named[1]].append((named[0], path))
            for pattern, word in rules:
                if match := pattern.fullmatch(stem):
                    found[match.groups()].append((word, path))
    return dict(found)
