"""Measuring cutouts. Each band in which something stands at the centre is a detection."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lensfind_core.cutouts.collection import Cutout, CutoutInfo, Cutouts
from lensfind_core.imaging.sky import sky_and_noise
from lensfind_core.imaging.unstretching import NOISE_RANGE, unstretched
from lensfind_core.runtime.arrays import AnyArray, Indices, Pixels
from lensfind_core.runtime.batches import Work, in_batches
from lensfind_core.screening import morphology
from lensfind_core.screening.morphology import Morphology
from lensfind_core.screening.questions import ARTIFACTS, Question
from lensfind_core.tables.table import Table, text_column

DIFFERENCE = "difference"
CORE_PIX = 5  # the side of the square whose sum gives the sign of a source


class Detections(NamedTuple):
    """A row for each detection of some cutouts."""

    infos: list[CutoutInfo]  # of each cutout
    cutouts: Indices  # each row's
    bands: AnyArray
    parameters: Table
    how: Morphology

    def rows_for(self, question: Question) -> Indices:
        """Return the bands with a detection; for a cutout with none, its best band.

        In an alert, only the difference image says what is real, and only the others what is a star.
        """
        preferred = (self.bands == DIFFERENCE) == (question == ARTIFACTS)
        if not len(self.cutouts):
            return self.cutouts
        usable = preferred | (np.bincount(self.cutouts, preferred)[self.cutouts] == 0)
        snr = np.where(usable, morphology.significance(self.parameters.columns, self.how), -1)
        best = np.zeros(len(self.infos))
        np.maximum.at(best, self.cutouts, snr)
        return np.flatnonzero(snr >= np.minimum(best[self.cutouts], morphology.DETECTED))


def detect(cutouts: Cutouts, ids: Sequence[str], how: Morphology) -> Detections:
    """Measure every band that some objects have."""
    infos: list[CutoutInfo] = []
    patches, rows = [], []
    for object_id in ids:
        info, cutout = cutouts.read(object_id)
        found = _patches(cutout, how.side_pix) if cutout else {}
        if cutout and not found:
            info = info._replace(problem="has no pixels at its centre")
        for band, patch in found.items():
            assert cutout is not None
            patches.append(patch)
            rows.append((len(infos), band, cutout.pixel_scale_arcsec, cutout.is_picture))
        infos.append(info)
    places, bands, scales, stretched = zip(*rows, strict=True) if rows else [()] * 4
    side = how.side_pix
    columns = morphology.measure(np.array(patches, np.float32).reshape(-1, side, side), how)
    columns |= {"pixel_scale": np.array(scales, float), "stretched": np.array(stretched, float)}
    return Detections(
        infos, np.array(places, np.intp), text_column(bands), Table(columns, "the cutouts"), how
    )


def detect_all(cutouts: Cutouts, ids: Sequence[str], how: Morphology) -> Work[Detections]:
    """Return what `detect` does, in batches."""
    parts, starts = [detect(cutouts, [], how)], [0]
    for progress, part in in_batches("Measuring", partial(detect, cutouts, how=how), ids, size=64):
        starts.append(progress.done - len(part.infos))
        parts.append(part)
        yield progress
    columns = {
        name: np.concatenate([part.parameters.columns[name] for part in parts])
        for name in parts[0].parameters.columns
    }
    return Detections(
        [info for part in parts for info in part.infos],
        np.concatenate([part.cutouts + start for part, start in zip(parts, starts, strict=True)]),
        np.concatenate([part.bands for part in parts]),
        Table(columns, "the cutouts"),
        how,
    )


def parameter_table(cutouts: Cutouts) -> Work[Table]:
    """Return ``id, band`` and the parameters of every band that can be measured."""
    found = yield from detect_all(cutouts, cutouts.ids, Morphology())
    return Table(
        {
            "id": text_column(cutouts.ids)[found.cutouts],
            "band": found.bands,
            **found.parameters.columns,
        }
    )


def _patches(cutout: Cutout, side_pix: int) -> dict[str, Pixels]:
    pixels = unstretched(cutout.pixels, cutout.full_scale) if cutout.is_picture else cutout.pixels
    found = {}
    for band, plane in zip(cutout.bands, pixels, strict=True):
        middle = morphology.central(plane, side_pix)
        if np.fmax.reduce(middle, axis=None) > np.fmin.reduce(middle, axis=None):
            sky, noise = sky_and_noise(plane)
            patch = (middle - sky) / (np.clip(noise, *NOISE_RANGE) if cutout.is_picture else noise)
            found[band] = -patch if band == DIFFERENCE and _has_faded(patch) else patch
    return found


def _has_faded(difference: Pixels) -> bool:
    """Tell whether the source is negative. ZTF inverts such a difference image; Rubin does not."""
    return bool(np.nansum(morphology.central(difference, CORE_PIX)) < 0)
