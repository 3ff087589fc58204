"""Artifacts and stars, on real data (LENSFIND_SAMPLES) and on mocks; and how fast they are screened."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

import lensfind_core
from lensfind_core import open_cutouts
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.survey import survey_named
from lensfind_core.screening import reports
from lensfind_core.screening.model import load
from lensfind_core.screening.questions import ARTIFACTS
from lensfind_core.tables.reading import read_table
from tests.benchmarks.other_survey import OtherSurvey
from tests.benchmarks.timing import command, report

PLAIN_TABLE = """
import sys, joblib, numpy as np
from astropy.table import Table
table = Table.read(sys.argv[1])
rows = np.transpose([np.ma.filled(table[n].astype(float), np.nan) for n in table.colnames[2:]])
chances = joblib.load(sys.argv[2]).predict_proba(rows)[:, 1]
Table({"id": table["ID"], "p_real": chances}).write(sys.argv[3], overwrite=True)
"""
PLAIN_CUTOUTS = """
import sys, pathlib, sep
from astropy.io import fits
for path in pathlib.Path(sys.argv[1]).glob("*.fits"):
    for plane in fits.getdata(path):
        plane = (plane / plane.std()).astype("f4")
        sky = sep.Background(plane)
        sep.extract(plane - sky, 1.5, err=sky.globalrms)
"""


def script(code, *arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code, *map(str, arguments)], check=True)
    return time.perf_counter() - start


def split(path, count, folder):
    """Write the rows that guided the design, and those that were held back."""
    header, *lines = path.read_text().splitlines(keepends=True)
    order = np.random.default_rng(0).permutation(len(lines))
    for name, rows in (("seen", order[:count]), ("held", order[count:])):
        (folder / f"{name}.csv").write_text(header + "".join(lines[at] for at in rows))
    return folder / "seen.csv", folder / "held.csv"


def des(samples, folder):
    import joblib

    seen, held = split(samples / "des_detections.csv", 7000, folder)
    model, out = folder / "des.lfmodel", folder / "out.csv"
    report("train on 7,000 DES detections", command("artifacts", "train", seen, "--out", model)[0])
    command("artifacts", "score", held, "--model", model, "--out", out)
    train, test = (np.genfromtxt(path, delimiter=",", skip_header=1) for path in (seen, held))
    mlp = make_pipeline(
        SimpleImputer(),
        QuantileTransformer(output_distribution="normal"),
        MLPClassifier((128, 64), alpha=0.1, early_stopping=True, random_state=0),
    )
    real, answers = test[:, 1] == 1, read_table(out)
    for name, chances in {
        "lensfind": answers.numbers("p_real"),
        "scikit-learn's MLP": mlp.fit(train[:, 2:], train[:, 1]).predict_proba(test[:, 2:])[:, 1],
        "boosting": HistGradientBoostingClassifier(random_state=0)
        .fit(train[:, 2:], train[:, 1])
        .predict_proba(test[:, 2:])[:, 1],
    }.items():
        rejected = [reports.rejected_share(chances[real], chances[~real], r) for r in (0.99, 1)]
        print(
            f"  DES, {name}: AUC {roc_auc_score(real, chances):.4f}, "
            f"{np.mean((chances > 0.5) == real):.1%} right, rejects {rejected[0]:.1%} and {rejected[1]:.1%}"
        )
    kept = answers.numbers("rejected") == 0
    print(
        f"  the model's own threshold keeps {kept[real].mean():.1%} and rejects {1 - kept[~real].mean():.1%}"
    )

    header, *lines = held.read_text().splitlines(keepends=True)
    with (large := folder / "million.csv").open("w") as file:
        file.write(header)
        file.writelines(f"{at},{lines[at % len(lines)].partition(',')[2]}" for at in range(10**6))
    joblib.dump(mlp, folder / "mlp")
    report(
        "score 1,000,000 rows of CSV",
        command("artifacts", "score", large, "--model", model, "--out", out)[0],
        script(PLAIN_TABLE, large, folder / "mlp", folder / "plain.csv"),
    )


def ztf(samples, folder):
    seen, held = split(samples / "ztf_stars.csv", 640, folder)
    stamps, model, out = samples / "ztf_stars.npz", folder / "ztf.lfmodel", folder / "out.csv"
    report(
        "train on 640 ZTF stamps",
        command("stars", "train", stamps, "--table", seen, "--out", model)[0],
    )
    table = read_table(held)
    for name, options in {
        "trained": ["--model", model],
        "shipped": ["--pixel-scale", 1.012],
    }.items():
        command(
            "stars", "score", stamps, "--table", samples / "ztf_stars.csv", "--out", out, *options
        )
        found = dict(
            zip(read_table(out).text("id"), read_table(out).numbers("stellarity"), strict=True)
        )
        chances, is_star = (
            np.array([found[n] for n in table.text("object_id")]),
            table.numbers("is_star") == 1,
        )
        figures = reports.completeness_and_contamination(chances > 0.9, is_star)
        print(
            f"  ZTF, {name}: {figures[0]:.1%} complete, {figures[1]:.1%} contaminated, "
            f"AUC {roc_auc_score(is_star, chances):.4f}"
        )


def rejected_by_default(cutouts):
    found = lensfind_core.screen(cutouts)
    return found["p_real"] < load(ARTIFACTS).threshold(), found["stellarity"] > 0.9


def shipped(samples):
    for name in ("kids", "lsst", "euclid", "euclid-nisp"):
        mocks = MockCutouts(replace(survey_named(name), artifact_share=0.2), 4000, 31, 0.6)
        artifact, star = rejected_by_default(mocks)
        kinds = mocks.truth_table().columns["kind"]
        print(
            f"  {name}, rejected:",
            ", ".join(
                f"{k} {(artifact | star)[kinds == k].mean():.1%}" for k in sorted(set(kinds))
            ),
        )
        quasars = MockCutouts(replace(survey_named(name), quasar_share=1), 1500, 32, 1)
        print(f"    lensed quasars {np.logical_or(*rejected_by_default(quasars)).mean():.2%}")
    for name in ("ground", "space"):
        lost = np.logical_or(*rejected_by_default(OtherSurvey(name, 2000, 33, 1)))
        print(f"  second simulator, {name}: {lost.mean():.2%} of lenses rejected")
    for name in (
        "screening/ztf-artifacts", "screening/ztf-alerts", "screening/ztf_stars.npz",
        "screening/sdss_passes.npz", "spacewarps", "bologna/GroundBasedTraining", "bologna/SpaceBasedTraining",
        "layouts/des-object-stacks", "layouts/panstarrs-folders",
    ) if samples else ():  # fmt: skip
        artifact, star = rejected_by_default(open_cutouts(samples / name))
        print(
            f"  {name}: of {len(star)}, {artifact.sum()} artifacts and {(star & ~artifact).sum()} stars"
        )


def passes(folder):
    data = folder / "passes"
    command("simulate", "--count", 4000, "--passes", 5, "--seed", 5, "--out", data)
    spent, _ = command(
        "stars",
        "train",
        data,
        "--table",
        data / "truth.csv",
        "--out",
        folder / "m",
        "--report",
        folder,
    )
    report("train every design on 20,000 mock passes", spent)
    report(
        "the same with no report",
        command("stars", "train", data, "--table", data / "truth.csv", "--out", folder / "m")[0],
    )
    print(
        (folder / "designs.csv").read_text(),
        *(folder / "table2.csv").read_text().splitlines()[-4:],
        sep="\n",
    )


def cutouts(folder):
    data = folder / "cubes"
    command("simulate", "--count", 20_000, "--seed", 6, "--out", data)
    plain = script(PLAIN_CUTOUTS, data)
    for name in ("artifacts", "stars"):
        report(
            f"{name} score, 20,000 four-band cutouts",
            command(name, "score", data, "--out", folder / "o.csv")[0],
            plain,
        )
    (inbox := folder / "inbox").mkdir()
    arguments = [sys.executable, "-m", "lensfind_app", "artifacts", "score", inbox, "--watch"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        watcher.stderr.readline()
        waits = []
        for path in sorted(data.glob("*.fits"))[:30]:
            start = time.perf_counter()
            os.link(path, inbox / path.name)
            while path.stem.encode() not in watcher.stdout.readline():
                pass
            waits.append(time.perf_counter() - start)
        watcher.terminate()
    report("--watch, from arrival to answer", np.median(waits), None, f"slowest {max(waits):.2f} s")


def run(folder):
    samples = Path(os.environ["LENSFIND_SAMPLES"]) if os.environ.get("LENSFIND_SAMPLES") else None
    if samples:
        des(samples / "screening", folder)
        ztf(samples / "screening", folder)
    shipped(samples)
    passes(folder)
    cutouts(folder)
