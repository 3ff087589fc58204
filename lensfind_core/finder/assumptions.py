"""What a finder assumes of the data that it scores or learns from."""

from lensfind_core.cutouts.assumptions import (
    Assumption,
    Doubt,
    Remedy,
    assumed_order,
    assumed_scale,
    unless_contradicted,
)
from lensfind_core.cutouts.bands import are_named, wavelength_nm
from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.families import SPACE_PIXEL_ARCSEC, family_of
from lensfind_core.cutouts.sample import Sample
from lensfind_core.finder.channels import ChannelFeatures, present_bands, slots_of
from lensfind_core.finder.features import Features
from lensfind_core.finder.grid import SLOTS
from lensfind_core.finder.model import Finder
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.paper import PaperFeatures
from lensfind_core.finder.shipped import shipped_for

ORIGINS = {"ground": "the ground", "space": "space"}
# In nanometres, the bands that the shipped ground model has seen as its blue one.
BLUE_NM = (400, 560)


def check_assumptions(cutouts: Cutouts, finder: Finder) -> list[Assumption]:
    """Return all that scoring ``cutouts`` with ``finder`` assumes, from a sample of them.

    Raises `ContradictedError` where the pixels plainly say otherwise, which they never do of
    bands or a scale that are stated, and `LensfindError` if the finder cannot score such data.
    """
    finder.check_fits(cutouts)
    sample = Sample(cutouts)
    return unless_contradicted(
        [*_of_features(finder.features, sample), *_of_model(finder, sample.example)]
    )


def check_training_assumptions(
    cutouts: Cutouts, options: TrainingOptions, *, labelled: bool
) -> list[Assumption]:
    """Return all that training for ``cutouts`` assumes, or raise `ContradictedError`."""
    sample = Sample(cutouts)
    features = options.features_for(sample.example)
    if not labelled and not isinstance(features, ChannelFeatures):
        features = shipped_for(sample.example).features  # simulated arcs assume what it does
    return unless_contradicted(_of_features(features, sample))


def _of_features(features: Features, sample: Sample) -> list[Assumption]:
    if (
        sample.example.is_picture
    ):  # a picture's colours are known, and its pixels are taken as they are
        return []
    if isinstance(features, PaperFeatures):
        return [
            *_paper_bands(features.bands, sample),
            *assumed_scale(sample, features.pixel_scale_arcsec),
        ]
    assert isinstance(features, ChannelFeatures)
    return [
        *_channel_bands(sample),
        *_missing_bands(sample),
        *assumed_scale(sample, features.step_arcsec),
    ]


def _channel_bands(sample: Sample) -> list[Assumption]:
    bands = sample.example.bands
    if len(bands) == 1:
        return []
    if not are_named(bands):
        said = f"The planes have no names, so they are taken from blue to red ({_slots(bands)})"
        return [assumed_order(sample, said)]
    if unknown := [band for band in bands if wavelength_nm(band) is None]:
        said = f"The wavelength of {', '.join(unknown)} is unknown"
        return [
            Assumption(f"{said}, so the bands are taken as {_slots(bands)}.", Remedy.CHOOSE_BANDS)
        ]
    return []


def _paper_bands(learnt: tuple[str, ...], sample: Sample) -> list[Assumption]:
    bands = sample.example.bands
    if are_named(bands) or not are_named(learnt):
        return []
    said = f"The planes have no names, so they are taken as the model's {', '.join(learnt)}"
    return [assumed_order(sample, said)]


def _missing_bands(sample: Sample) -> list[Assumption]:
    incomplete = [cutout for cutout in sample.cutouts if cutout.missing_bands]
    if not incomplete:
        return []
    lacking = dict.fromkeys(band for cutout in incomplete for band in cutout.missing_bands)
    sentence = (
        f"Of {len(sample.cutouts)} objects looked at, {len(incomplete)} had no pixels in "
        f"{' or '.join(lacking)}; such objects are judged by their other bands, and may rank unfairly."
    )
    return [Assumption(sentence, Remedy.CHOOSE_BANDS)]


def _of_model(finder: Finder, example: Cutout) -> list[Assumption]:
    """Return the assumption that the data is like what the model learnt from, where it may not be."""
    if example.is_picture:
        return []
    features, bands = finder.features, example.bands
    learnt = features.bands if isinstance(features, PaperFeatures) else finder.bands
    if learnt and not are_named(learnt) and are_named(bands) and len(bands) > 1:
        said = f"The model learnt from unnamed planes, which are taken to be {', '.join(bands)}."
        return [Assumption(said, Remedy.TRAIN)]
    if not isinstance(features, ChannelFeatures):
        return []
    if not learnt:
        return _of_family(features, example)
    if are_named(learnt) and are_named(bands) and bands != learnt:
        said = f"The model learnt from {', '.join(learnt)}, and is taken to hold for {', '.join(bands)}."
        return [Assumption(said, Remedy.TRAIN)]
    return []


def _of_family(features: ChannelFeatures, example: Cutout) -> list[Assumption]:
    """Return what is assumed in using a model for a whole family of surveys."""
    family, scale, bands = family_of(example), example.pixel_scale_arcsec, present_bands(example)
    suits = "space" if (features.step_arcsec or 1) < SPACE_PIXEL_ARCSEC else "ground"
    if family != suits:
        said = f"The model is for data from {ORIGINS[suits]}, and this seems to be from {ORIGINS[family]}."
        return [Assumption(said, Remedy.TRAIN, Doubt.DOUBTFUL)]
    if not are_named(example.bands):
        sign = "its pixel scale" if scale else "its number of planes"
        said = f"By {sign} the data is taken to be from {ORIGINS[family]}."
        return [Assumption(said, Remedy.NAME_BANDS if scale else Remedy.PIXEL_SCALE)]
    if family == "space":
        return []
    if scale and scale < SPACE_PIXEL_ARCSEC:
        said = f'By its bands the data is taken to be from the ground, though its pixels are {scale:.3g}".'
        return [Assumption(said, Remedy.TRAIN)]
    wavelengths = [nm for nm in map(wavelength_nm, bands) if nm]
    low, high = BLUE_NM
    if len(wavelengths) == len(bands) > 1 and not any(low <= nm < high for nm in wavelengths):
        said = f"The model expects a blue band such as g; these are taken as {_slots(bands)}."
        return [Assumption(said, Remedy.TRAIN)]
    return []


def _slots(bands: tuple[str, ...]) -> str:
    """Return which band stands for which colour, as ``g blue, r middle, i + z red``."""
    filled = zip(SLOTS, slots_of(bands), strict=True)
    return ", ".join(f"{' + '.join(names)} {slot}" for slot, names in filled if names)
