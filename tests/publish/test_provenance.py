"""An export names its software and its model, and changes nothing of what it was given."""

import hashlib
import re
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from astropy.io import ascii
from astropy.table import Table as AstropyTable
from hypothesis import given
from hypothesis import strategies as st

import lensfind_core as lf
from lensfind_core.finder.ranking import SCORING
from lensfind_core.publish.latex import aastex
from lensfind_core.publish.mrt import machine_readable
from lensfind_core.review.analysing import run_beside
from lensfind_core.review.opening import open_review
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import Table
from lensfind_resources import path_of
from tests.making import folder_of

pytestmark = pytest.mark.filterwarnings("ignore::lensfind_core.LensfindWarning")
STORED = Path(__file__).parents[1] / "stored/format1"


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def data(tmp_path):
    lf.simulate(count=4, out=tmp_path / "data")
    return tmp_path / "data"


@pytest.mark.parametrize("suffix", ["fits", "ecsv", "vot", "parquet"])
def test_scores_name_their_model_and_pass_it_on(data, tmp_path, suffix):
    lf.score(data, out=(out := tmp_path / f"scores.{suffix}"))
    checksum = sha256(path_of("ground.lfmodel"))
    assert checksum.encode() in out.read_bytes()
    assert f"lensfind {lf.__version__}".encode() in out.read_bytes()
    with open_review(Source.of(data, table=out), tmp_path / "r.lensfind"):
        assert lf.export(tmp_path / "r.lensfind").meta["modelsha"] == checksum


def test_a_model_in_memory_goes_by_its_file(data, tmp_path):
    old = STORED / "gabor.lfmodel"  # which would be saved otherwise today
    for finder in (old, lf.load_finder(old)):
        assert lf.score(data, finder).meta["modelsha"] == sha256(old)
    trained = lf.train(mocks := lf.simulate(count=60), mocks.truth, finder="paper")
    named = lf.score(data, trained).meta["modelsha"]
    trained.save(tmp_path / "mine.lfmodel")
    assert named == sha256(tmp_path / "mine.lfmodel")
    artifacts, stars = (sha256(path_of(f"{name}.lfmodel")) for name in ("artifacts", "stars"))
    assert lf.score_artifacts(data).meta["modelsha"] == artifacts
    assert lf.screen(data).meta.items() >= {"realsha": artifacts, "starsha": stars}.items()


def test_an_export_names_the_model_as_it_was_when_it_scored(tmp_path):
    source = Source.of(folder_of(tmp_path / "data", 3))
    model = shutil.copy(path_of("ground.lfmodel"), tmp_path / "mine.lfmodel")
    checksum = sha256(model)
    with open_review(source, path := tmp_path / "r.lensfind") as review:
        work = run_beside(SCORING, source, review.findings.path, {"finder": str(model)})
        review.use(SCORING, next(progress.batch for progress in list(work) if progress.batch))
    model.write_bytes(b"another model")
    for suffix in ("fits", "ecsv", "vot", "parquet", "tex", "mrt", "reg"):
        lf.export(path, out=(out := tmp_path / f"out.{suffix}"))
        assert checksum.encode() in out.read_bytes(), suffix


@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=4), st.sampled_from("fd"))
def test_a_papers_table_keeps_every_digit_of_the_users_columns(values, kind):
    with np.errstate(over="ignore"):
        column = np.array([*values, 1], kind)
    column[np.isinf(column)] = 0
    table = Table({"n": np.arange(len(column)), "scatter": column})
    read = ascii.read(list(machine_readable(table, "")), format="mrt")["scatter"]
    assert np.array_equal(np.ma.filled(read, np.nan).astype(kind), column, equal_nan=True)
    cells = re.findall(r"& \$(.*?)(?:\\times10\^\{(.*)\})?\$", "\n".join(aastex(table)))
    printed = [float(Decimal(digits).scaleb(int(power or 0))) for digits, power in cells]
    assert np.array_equal(np.array(printed, kind), column[~np.isnan(column)])


def test_attached_digits_reach_the_journal(data, tmp_path):
    ids, mjd, ra = lf.open_cutouts(data).ids[:2], [60000.1234567, 1e-9], [150.123456789, 1.5]
    AstropyTable({"id": ids, "mjd": mjd, "ra": ra, "dec": [2, 2]}).write(tmp_path / "t.csv")
    with open_review(Source.of(data, table=tmp_path / "t.csv"), tmp_path / "r.lensfind"):
        lf.export(tmp_path / "r.lensfind", keep="mjd,table_ra", ids=ids, out=tmp_path / "t.mrt")
    read = ascii.read(tmp_path / "t.mrt", format="mrt")
    assert (list(read["mjd"]), list(read["table_ra"])) == (mjd, ra)


@pytest.mark.parametrize("command", ["export", "recovered", "funnel"])
def test_known_lenses_with_no_position_are_counted(tmp_path, lensfind, command):
    (tmp_path / "known.csv").write_text("name,ra,dec\nL1,10,2\nL2,,\nL3,11,\n")
    with open_review(Source.of(folder_of(tmp_path / "data", 2)), tmp_path / "r.lensfind"):
        said = lensfind(command, tmp_path / "r.lensfind", "--known", tmp_path / "known.csv").err
    assert said.count("2 of the 3 known lenses") == 1 and "the first is L2" in said
