"""Painted lenses against mocks whose completeness is known, and the time for 10,000 of them."""

from itertools import pairwise

import numpy as np
from astropy.table import Table

import lensfind_core as lf
from lensfind_core.evaluation.shares import Share
from lensfind_core.screening.questions import MIN_STELLARITY
from tests.benchmarks.timing import command, report

EDGES = (10, 30, 50, 80, 130, 250, 1000)
CUT = 0.9


def run(folder, mocks=2000, painted=10_000):
    survey = lf.simulate("kids", count=mocks, seed=31, out=folder / "mocks")
    truth, scores = survey.truth, np.array(lf.score(survey)["score"])
    kept = ~np.array(lf.score_artifacts(survey)["rejected"], bool)
    passed = (scores >= CUT) & kept & (np.array(lf.screen(survey)["stellarity"]) <= MIN_STELLARITY)
    lenses = np.array(truth["is_lens"] == 1)
    radii = np.array(truth["einstein_radius_arcsec"])
    low, high = np.percentile(radii[lenses], [10, 90])
    lenses &= (radii >= low) & (radii <= high)
    options = ["--count", painted, "--min-score", CUT, "--radii", low, high, "--out", folder / "c"]
    wall, cpu = command("completeness", folder / "mocks", *options)
    report(f"lensfind completeness, {painted:,} lenses", wall, note=f"{cpu:.0f} s of CPU")
    injections = Table.read(folder / "c/injections.csv")
    hosts = np.unique(injections["host"], return_inverse=True)[1]
    print(f"  radii {low:.2f} to {high:.2f}; S/N, the mocks' own lenses, painted lenses")
    for least, most in pairwise(EDGES):
        own, ours = ((t["arc_snr"] >= least) & (t["arc_snr"] < most) for t in (truth, injections))
        known = Share.of(passed[lenses & own])
        found = Share.of(np.array(injections["passed"][ours] == 1), hosts[ours])
        print(
            f"  {least:4} to {most:4}  {known!s:18} of {known.trials:4}  {found!s:18} of {found.trials}"
        )
