"""Lens fits on the real sky, which ``LENSFIND_SAMPLES`` holds."""

import os
from pathlib import Path

import numpy as np
from astropy.table import Table
from sklearn.metrics import roc_auc_score

import lensfind_core as lf
from tests.benchmarks.evidence import LEGACY_PIXEL_ARCSEC, legacy_rows
from tests.benchmarks.lens_fits import numbers

NO_ARC_SNR, TOP = 5, 120
LAYOUTS = ("euclid-q1", "des-sidecars", "panstarrs-folders")


def residuals(title, table):
    given = np.isfinite(numbers(table, "einstein_radius_pix"))
    clean = numbers(table, "arc_left_snr") < NO_ARC_SNR
    print(
        f"  {title}: {given.sum()} of {len(table)} have a radius, and {clean.sum()} no arc left",
        flush=True,
    )


def ranking(title, cutouts, is_lens):
    """Compare orders of the finder's top. The sum of its logit and the evidence has no free weight."""
    scores = lf.score(cutouts[list(is_lens)])
    scores.sort("score", reverse=True)
    top = scores[:TOP]
    evidence = np.nan_to_num(numbers(lf.fit_lenses(cutouts[list(top["id"])]), "lens_evidence"))
    labels, logit = (
        np.array([is_lens[name] for name in top["id"]]),
        -np.log(1 / numbers(top, "score") - 1),
    )
    for name, values in (("score", logit), ("evidence", evidence), ("sum", logit + evidence)):
        first = labels[np.argsort(-values)][: labels.sum()].sum()
        print(
            f"  {title}, by {name}: AUC {roc_auc_score(labels, values):.3f}, {first} lenses in the first {labels.sum()}"
        )


def run(folder):
    samples = Path(os.environ["LENSFIND_SAMPLES"])
    legacy = lf.open_cutouts(samples / "legacy/pictures", pixel_scale_arcsec=LEGACY_PIXEL_ARCSEC)
    rows = legacy_rows("train", "study", "test")
    lenses = legacy[[row["id"] for row in rows if row["kind"] == "lens"]]
    lf.fit_lenses(lenses, out=folder / "legacy.ecsv")
    residuals("legacy", Table.read(folder / "legacy.ecsv"))
    for layout in LAYOUTS:
        residuals(layout, lf.fit_lenses(samples / "layouts" / layout))
    ranking(
        "legacy",
        legacy,
        {row["id"]: row["kind"] == "lens" for row in rows if row["part"] == "test"},
    )
    experts = Table.read(samples / "spacewarps/experts.csv")
    is_lens = {
        row["id"]: bool(row["is_lens"]) for row in experts if row["is_lens"] is not np.ma.masked
    }
    ranking(
        "Space Warps",
        lf.open_cutouts(samples / "spacewarps/cutouts", pixel_scale_arcsec=0.2),
        is_lens,
    )
