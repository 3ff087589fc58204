"""Fits the weights of ``lens_evidence``, to be copied into ``lensfind_core/lensfit/evidence.py``.

Run ``python -m tests.benchmarks.evidence`` with ``LENSFIND_SAMPLES`` set. The lens_fits benchmark
uses none of these objects.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import lensfind_core as lf
from lensfind_core.lensfit.fitter import Fitter
from tests.benchmarks.real_sky import LEGACY_PIXEL_ARCSEC, legacy_rows
from tests.benchmarks.traced import IMPOSTORS, write


def collections(folder, samples):
    """Yield cutouts, and the Einstein radii of some: 0 for no lens, and NaN where it is unknown."""
    for name in ("ground", "space"):
        labels = write(folder / name, name, range(1000, 1075))
        for kind in IMPOSTORS:
            labels |= dict.fromkeys(write(folder / name, name, range(1000, 1028), kind), 0)
        yield lf.open_cutouts(folder / name), labels
    for preset in ("kids", "euclid"):
        mocks = lf.simulate(preset, count=120, seed=1000)
        seen = [row for row in mocks.truth if not row["is_lens"] or row["arc_snr"] > 25]
        yield (
            mocks,
            {
                str(row["id"]): row["einstein_radius_arcsec"] if row["is_lens"] else 0
                for row in seen
            },
        )
    rows = legacy_rows("train")
    chosen = [
        row
        for kind, count in (("lens", 70), ("red", 30), ("bright", 50))
        for row in [row for row in rows if row["kind"] == kind][::3][:count]
    ]
    legacy = lf.open_cutouts(
        Path(samples, "legacy/pictures"), pixel_scale_arcsec=LEGACY_PIXEL_ARCSEC
    )
    yield legacy, {row["id"]: np.nan if row["kind"] == "lens" else 0 for row in chosen}


def measured(samples):
    """Yield each object's terms, whether it is a lens, whether its fit missed that, and its collection."""
    with tempfile.TemporaryDirectory() as folder:
        for at, (cutouts, labels) in enumerate(collections(Path(folder), samples)):
            fitter = Fitter.suiting(cutouts)
            for name, radius in labels.items():
                if not isinstance(fit := fitter.fit(cutouts[name]), str):
                    found = fit.best.radius_pix * fit.observation.scale_arcsec
                    yield fit.signs.terms, radius != 0, 0 < 0.15 * radius < abs(found - radius), at


def weights(terms, labels):
    spread = terms.std(axis=0)
    model = LogisticRegression(C=0.5, class_weight="balanced", max_iter=2000).fit(
        terms / spread, labels
    )
    return np.array([*model.intercept_, *(model.coef_[0] / spread)])


if __name__ == "__main__":
    terms, labels, missed, _ = map(
        np.array, zip(*measured(os.environ["LENSFIND_SAMPLES"]), strict=True)
    )
    print("WEIGHTS =", tuple(weights(terms[~missed], labels[~missed]).round(2).tolist()))
