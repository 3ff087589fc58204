"""Putting pixels into graders' shares, in the form that `lensfind_core.review.carried` reads."""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lensfind_core.cutouts.calibration import Psf
from lensfind_core.cutouts.collection import Cutout, CutoutInfo, Cutouts
from lensfind_core.cutouts.estimation import estimated_fwhms_pix
from lensfind_core.cutouts.formats.facts import Origin
from lensfind_core.cutouts.wcs import Tangent
from lensfind_core.display.palette import palette_of
from lensfind_core.errors import LensfindError, reason
from lensfind_core.imaging.compression import compress, compress_image
from lensfind_core.review.carried import CARRIED, TABLES
from lensfind_core.review.file import ReviewFile
from lensfind_core.runtime.batches import Work, in_batches
from lensfind_core.sources.source import Source

PLAIN = ("bands", "pixel_scale_arcsec", "full_scale", "remark")  # the fields that JSON can hold
NOISE_STEP = 0.004  # of its natural logarithm, so a noise map changes by 0.2% at most
PSF_STEP = 1e-7  # of the kernel's peak


class Packed(NamedTuple):
    """An object as it was read."""

    info: CutoutInfo
    about: dict[str, Any]
    images: dict[str, bytes]  # by key


class Packer:
    """Compresses each object once, however many shares it goes into. It must be closed."""

    def __init__(self, source: Source, cutouts: Cutouts) -> None:
        self._source, self._cutouts = source, cutouts
        self._waiting = sqlite3.connect("")  # a temporary file, so that memory does not grow
        self._waiting.execute("CREATE TABLE about (id TEXT PRIMARY KEY, about TEXT)")
        self._waiting.execute("CREATE TABLE images (id TEXT, key TEXT, packed BLOB)")
        self._waiting.execute("CREATE INDEX images_by_id ON images (id)")

    def close(self) -> None:
        """Remove the temporary file."""
        self._waiting.close()

    def read(self, ids: Sequence[str]) -> Work[list[CutoutInfo]]:
        """Compress some objects, and return what was found under each ID."""
        infos = []
        for progress, batch in in_batches("Compressing", partial(_pack_all, self._cutouts), ids):
            infos += [one.info for one in batch]
            abouts = [(one.info.id, json.dumps(one.about, default=float)) for one in batch]
            images = [(one.info.id, *image) for one in batch for image in one.images.items()]
            try:
                self._waiting.executemany("REPLACE INTO about VALUES (?, ?)", abouts)
                self._waiting.executemany("INSERT INTO images VALUES (?, ?, ?)", images)
            except sqlite3.OperationalError as error:
                raise LensfindError(
                    f"Cannot keep the pixels in the temporary folder ({reason(error)}); "
                    "set TMPDIR to one with room, or deal fewer objects."
                ) from error
            yield progress
        return infos

    def fill(self, file: ReviewFile, infos: Sequence[CutoutInfo]) -> None:
        """Give a share some of the objects that were `read`, within its `writing`.

        The positions are those of ``infos``, which may be from a table that no grader has.
        """
        for name, columns in TABLES.items():
            file.db.execute(f"CREATE TABLE {name} {columns}")
        for info in infos:
            found = self._waiting.execute("SELECT about FROM about WHERE id = ?", (info.id,))
            about = json.loads(found.fetchone()[0])
            about["plain"] |= {"ra_deg": info.ra_deg, "dec_deg": info.dec_deg}
            row = info.id, info.version, json.dumps(about)
            file.db.execute("INSERT INTO carried VALUES (?, ?, ?)", row)
            images = self._waiting.execute(
                "SELECT key, packed FROM images WHERE id = ?", (info.id,)
            )
            file.db.executemany("INSERT OR IGNORE INTO images VALUES (?, ?)", images)
        cutouts = self._cutouts
        file.set(
            CARRIED,
            {
                "source": self._source.record,
                "name": self._source.name,
                "bands": cutouts.bands,
                "credit": cutouts.credit,
                "on_tiles": cutouts.on_tiles,
                "fwhms_pix": estimated_fwhms_pix(cutouts),
                "palette": _palette(cutouts[infos[0].id]),
            },
        )


def _pack_all(cutouts: Cutouts, ids: Sequence[str]) -> list[Packed]:
    reads = map(cutouts.read, ids)
    return [_pack(info, cutout) if cutout else Packed(info, {}, {}) for info, cutout in reads]


def _pack(info: CutoutInfo, cutout: Cutout) -> Packed:
    images = {}

    def keep(packed: bytes) -> str:
        images[key := hashlib.sha256(packed).hexdigest()[:24]] = packed
        return key

    def keep_psf(psf: Psf) -> tuple[float, str | None]:
        kernel = psf.kernel.astype(np.float32)
        packed = None if psf.from_width else compress(kernel, PSF_STEP * float(kernel.max()))
        return psf.fwhm_pix, keep(packed) if packed else None

    calibration = cutout.calibration
    about = {
        "plain": {name: getattr(cutout, name) for name in PLAIN},
        "fingerprint": info.fingerprint.hex(),
        "pixels": [
            keep(compress_image(plane, seed=seed, exact=cutout.is_picture))
            for seed, plane in enumerate(cutout.pixels, start=1)
        ],
        "wcs": _local_wcs(cutout),
        "noise": [
            None
            if origin is Origin.ESTIMATE
            else (keep(compress(np.log(noise), NOISE_STEP)), origin, detail)
            for noise, origin, detail in calibration.noise_maps
        ],
        "psf": [fact and (keep_psf(fact.value), *fact[1:]) for fact in calibration.stated_psfs],
        "zero_point": calibration.zero_points,
        "units": calibration.units,
    }
    return Packed(info, about | {"images": list(images)}, images)


def _local_wcs(cutout: Cutout) -> dict[str, Any] | None:
    """Return the `Tangent` that agrees with any WCS at the middle of a cutout, to first order."""
    if cutout.wcs is None:
        return None
    y, x = ((side - 1) / 2 for side in cutout.pixels.shape[1:])
    steps = cutout.wcs.east_and_north(x, y)
    if not (np.isfinite(steps).all() and np.linalg.det(steps)):
        return None
    matrix = np.linalg.inv(steps) / 3600
    return asdict(Tangent(cutout.wcs.to_sky(x, y), (x, y), tuple(matrix.ravel().tolist())))


def _palette(example: Cutout) -> dict[str, Any]:
    palette = palette_of(example)
    return {
        "example": example.id,
        "levels": np.array(palette.levels).tolist(),
        "strength": float(palette.strength),
        "sharpest": palette.sharpest,
    }
