"""What is assumed where the data does not say, and whether its pixels agree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from itertools import combinations

import numpy as np

from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.families import SPACE_PIXEL_ARCSEC, family_of
from lensfind_core.cutouts.formats.containers import DAMAGE
from lensfind_core.cutouts.formats.fitsbands import sky_images
from lensfind_core.cutouts.formats.fitsfile import FitsFile
from lensfind_core.cutouts.sample import FEWEST, Sample
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.runtime.arrays import Floats

BEST_SEEING_ARCSEC = 0.45  # no survey from the ground is sharper
GROUND_WIDTHS_ARCSEC = (0.6, 1.5)  # of the smallest sources, as they usually are
SPACE_WIDTHS_ARCSEC = (0.0, 0.35)
BRIGHTER = 1.2  # the ratio of fluxes that counts
NEARLY_ALL = 0.8
SIGMAS = 2.5
WIDE_PIX, WIDE_ARCSEC = 256, 45  # an image that exceeds both is unlike a cutout
FEW_IMAGES = 10  # and among more than these, only one of twice as many pixels is
LIKE_SHARPNESS = 1.4  # a greater ratio of two bands' widths would pass for a colour


class Remedy(StrEnum):
    """What settles an assumption. Reviews store these words."""

    NAME_BANDS = "name bands"
    CHOOSE_BANDS = "choose bands"
    PIXEL_SCALE = "pixel scale"
    TRAIN = "train"
    DETECT = "detect"


ADVICE = {
    Remedy.NAME_BANDS: "Name the bands, in the file's order, with `bands`.",
    Remedy.CHOOSE_BANDS: "List the bands to use, from blue to red, with `bands`.",
    Remedy.PIXEL_SCALE: "State the scale with `pixel_scale_arcsec`.",
    Remedy.TRAIN: "Train a model on this data.",
    Remedy.DETECT: "If it is a field, find its galaxies with `detect`.",
}


class Doubt(IntEnum):
    """What the pixels say against an assumption."""

    NONE = 0
    DOUBTFUL = 1
    CONTRADICTED = 2


@dataclass(frozen=True)
class Assumption:
    """Something that a result rests on, and that neither the data nor the user has said."""

    sentence: str
    remedy: Remedy
    against: Doubt = Doubt.NONE

    def __str__(self) -> str:
        return f"{self.sentence} {ADVICE[self.remedy]}"


class ContradictedError(LensfindError):
    """The pixels plainly contradict one of some assumptions."""

    def __init__(self, assumptions: Sequence[Assumption]) -> None:
        super().__init__(assumptions)
        self.assumptions = assumptions

    def __str__(self) -> str:
        contradicted = (a for a in self.assumptions if a.against == Doubt.CONTRADICTED)
        return " ".join(str(assumption) for assumption in contradicted)


def unless_contradicted(assumptions: list[Assumption]) -> list[Assumption]:
    """Return ``assumptions``, or raise `ContradictedError`."""
    if any(assumption.against == Doubt.CONTRADICTED for assumption in assumptions):
        raise ContradictedError(assumptions)
    return assumptions


def assumed_scale(sample: Sample, scale_arcsec: float | None) -> list[Assumption]:
    """Return the assumption that pixels are ``scale_arcsec`` wide, if the data does not say.

    Sources can be wide for many reasons, so only those that are too sharp contradict it.
    """
    if sample.example.pixel_scale_arcsec or not scale_arcsec:
        return []
    said = f'No pixel scale is stated, so {scale_arcsec:.3g}" is assumed'
    measured = [band for band in sample.sharpness if band]
    if not measured:
        return [Assumption(f"{said}.", Remedy.PIXEL_SCALE)]
    smallest, typical = np.median(measured, axis=0) * scale_arcsec
    from_ground = family_of(sample.example) == "ground" and scale_arcsec >= SPACE_PIXEL_ARCSEC
    low, high = GROUND_WIDTHS_ARCSEC if scale_arcsec >= SPACE_PIXEL_ARCSEC else SPACE_WIDTHS_ARCSEC
    width = f'the smallest sources would then be {smallest:.2f}" wide'
    if from_ground and smallest < BEST_SEEING_ARCSEC and typical < 2 * BEST_SEEING_ARCSEC:
        sentence = f"{said}, but {width}, sharper than any survey from the ground."
        return [Assumption(sentence, Remedy.PIXEL_SCALE, Doubt.CONTRADICTED)]
    if not low <= smallest <= high:
        sentence = f"{said}, which is doubtful: {width}."
        return [Assumption(sentence, Remedy.PIXEL_SCALE, Doubt.DOUBTFUL)]
    return [Assumption(f"{said}.", Remedy.PIXEL_SCALE)]


def assumed_for_radii(example: Cutout) -> tuple[Assumption, ...]:
    """Return what to say of radii that are measured on data with no pixel scale."""
    sentence = "No pixel scale is stated, so radii are only in pixels."
    return () if example.pixel_scale_arcsec else (Assumption(sentence, Remedy.PIXEL_SCALE),)


def assumed_cutouts(cutouts: Cutouts) -> list[Assumption]:
    """Return the assumption that each image shows one object, if the first is wide enough to doubt it."""
    name = cutouts.ids[0]
    try:  # only the header, since a window waits for this
        with FitsFile(cutouts.files(name)[0].path) as file:
            image = sky_images(file)[0]
            side, scale = max(image.shape[-2:]), image.pixel_scale_arcsec(image.wcs)
    except (UnreadableError, *DAMAGE):
        return []
    few = len(cutouts) <= FEW_IMAGES
    wide = side * (scale or 0) > WIDE_ARCSEC and side >= WIDE_PIX * (1 if few else 2)
    if not (wide or (few and side >= 2 * WIDE_PIX)):
        return []
    width = f'{side * scale:.0f}"' if scale else f"{side:,} pixels"
    sentence = f"{name} is {width} wide, but it is taken for the cutout of one object."
    return [Assumption(sentence, Remedy.DETECT, Doubt.DOUBTFUL)]


def assumed_order(sample: Sample, said: str) -> Assumption:
    """Return the assumption that unnamed planes run from blue to red, which ``said`` words.

    Galaxies are brighter in redder bands, but planes may differ in their units, so that alone
    only casts doubt. It takes a second sign, free of units: cores are redder than what is round them.
    """
    pairs = combinations(range(len(sample.example.bands)), 2)
    evidence = {pair: _against_order(sample, *pair) for pair in pairs}
    if not any(evidence.values()):
        return Assumption(f"{said}.", Remedy.NAME_BANDS)
    earlier, later = max(evidence, key=lambda pair: (evidence[pair], pair[1] - pair[0]))
    against = evidence[earlier, later]
    sentence = (
        f"{said}, but the galaxies' colours show that plane {earlier + 1} is redder than plane {later + 1}."
        if against == Doubt.CONTRADICTED
        else f"{said}, which is doubtful: the galaxies are brighter in plane {earlier + 1} than in plane {later + 1}."
    )
    return Assumption(sentence, Remedy.NAME_BANDS, against)


def _against_order(sample: Sample, earlier: int, later: int) -> Doubt:
    core, surroundings = sample.light
    ratios = _finite(core[:, earlier] / core[:, later])
    if len(ratios) < FEWEST or np.mean(ratios > BRIGHTER) < NEARLY_ALL:
        return Doubt.NONE
    one, other = sample.sharpness[earlier], sample.sharpness[later]
    if one and other and other.smallest_pix > LIKE_SHARPNESS * one.smallest_pix:
        return Doubt.DOUBTFUL
    votes = np.sign(_finite(surroundings[:, later] - surroundings[:, earlier]))
    plain = len(votes) >= FEWEST and votes.sum() > SIGMAS * math.sqrt(len(votes))
    return Doubt.CONTRADICTED if plain else Doubt.DOUBTFUL


def _finite(values: Floats) -> Floats:
    return values[np.isfinite(values)]
