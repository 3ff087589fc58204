"""Painted lenses against mocks whose completeness is known, and the time for 10,000 of them."""

from itertools import pairwise

import numpy as np
from astropy.table import Table

import lensfind_core as lf
from lensfind_core.evaluation.shares import Share
from tests.benchmarks.timing import command, report

EDGES = (20, 40, 80, 160, 400)
CUT = 0.9


def run(folder, mocks=1500, painted=10_000, surveys=("kids", "lsst")):
    for name in surveys:
        data, out = folder / name, folder / f"{name}-painted"
        survey = lf.simulate(name, count=mocks, seed=32, out=data)
        truth, passed = survey.truth, np.array(lf.score(survey)["score"]) >= CUT
        lenses, radii = np.array(truth["is_lens"] == 1), np.array(truth["einstein_radius_arcsec"])
        low, high = np.percentile(radii[lenses], [10, 90])
        lenses &= (radii >= low) & (radii <= high)
        # The mocks' lenses are ellipticals, as are these hosts.
        options = ["--table", data / "truth.csv", "--where", "kind == elliptical", "--no-screening"]
        options += ["--count", 1500, "--min-score", CUT, "--radii", low, high, "--arc-snr", 20, 400]
        command("completeness", data, *options, "--out", out)
        injections = Table.read(out / "injections.csv")
        hosts = np.unique(injections["host"], return_inverse=True)[1]
        print(f"  {name}: S/N, the mocks' own lenses, painted lenses")
        for least, most in pairwise(EDGES):
            own, ours = (
                (t["arc_snr"] >= least) & (t["arc_snr"] < most) for t in (truth, injections)
            )
            known = Share.of(passed[lenses & own])
            found = Share.of(np.array(injections["passed"][ours] == 1), hosts[ours])
            print(
                f"  {least:4} to {most:3}  {known!s:18} of {known.trials:3}  {found!s:18} of {found.trials}"
            )
    if painted:
        wall, cpu = command(
            "completeness", folder / "kids", "--count", painted, "--out", folder / "all"
        )
        report(f"lensfind completeness, {painted:,} lenses", wall, note=f"{cpu:.0f} s of CPU")
