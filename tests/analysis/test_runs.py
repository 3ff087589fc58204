"""Scoring in every pool, stopped in every way, always gives the same table."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensfind_core import open_cutouts
from lensfind_core.analysis import store
from lensfind_core.analysis.results import Results
from lensfind_core.analysis.store import ResultFile
from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING, score_with
from lensfind_core.finder.shipped import shipped_for
from lensfind_core.runtime.batches import finish
from lensfind_core.runtime.pools import on_processes
from lensfind_core.sources import sections
from lensfind_core.sources.source import Source
from lensfind_core.tables import reading
from lensfind_core.tables.reading import read_parts, read_table
from lensfind_core.tables.writing import write_table
from tests.making import mocks, rows_of, sky, write

COUNT = 1300
# As on a node without Qt's libraries; and with worker processes for so few objects.
COMMAND = [
    sys.executable,
    "-c",
    "import sys; sys.modules['PyQt6'] = None; from lensfind_core.runtime import pools; "
    "pools.MANY = 1000; from lensfind_app.cli import main; main()",
]


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    """Two tiles with a catalogue; the arguments that score them, and the table that they give."""
    folder, rng = tmp_path_factory.mktemp("tiles"), np.random.default_rng(0)
    for at in range(2):
        write(
            folder / "in" / f"t{at}_r.fits",
            rng.normal(size=(700, 700)).astype("f4"),
            sky(dec=at, centre=(350, 350)),
        )
    places = zip(
        rng.normal(150, 0.005, COUNT),
        rng.normal(0, 0.005, COUNT) + rng.integers(2, size=COUNT),
        strict=True,
    )
    (folder / "cat.csv").write_text(
        "id,ra,dec\n" + "".join(f"o{n},{a},{d}\n" for n, (a, d) in enumerate(places))
    )
    arguments = [
        *COMMAND,
        "score",
        folder / "in",
        "--table",
        folder / "cat.csv",
        "--size",
        "31",
        "--out",
    ]
    subprocess.run([*arguments, folder / "whole.csv"], check=True, env=os.environ | {"DISPLAY": ""})
    return arguments, (folder / "whole.csv").read_text()


def kept(out):
    return os.path.exists(f"{out}.partial") and os.path.getsize(f"{out}.partial") > 30_000


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


# The run stands still after its second block of rows, however slow or fast the machine is.
PAUSING = """
import itertools, signal, time
from lensfind_core.analysis import driver, store
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
driver.SAVE_EVERY_S, add, count = 0, store.ResultFile.add, itertools.count(1)
def add_and_pause(*arguments):
    add(*arguments)
    if next(count) == 2:
        print("paused", flush=True)
        time.sleep(300)
store.ResultFile.add = add_and_pause
"""


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_ctrl_c_and_kill_resume_to_the_same_table(tiles, tmp_path):
    (arguments, whole), out = tiles, tmp_path / "out.csv"
    assert len({row["score"] for row in rows_of(whole)}) > 0.9 * COUNT
    python, option, code, *rest = arguments
    pausing = [python, option, PAUSING + code, *rest, out]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(pausing, start_new_session=True, **pipes) as run:
        assert run.stdout.readline() == "paused\n"
        os.killpg(run.pid, signal.SIGINT)
        said = run.stderr.read()
    assert run.returncode and "goes on from here" in said and "Traceback" not in said
    size = os.path.getsize(f"{out}.partial")
    with subprocess.Popen(pausing, **pipes) as run:
        assert run.stdout.readline() == "paused\n"
        run.kill()
        run.stderr.read()  # which ends only when the workers have
    assert os.path.getsize(f"{out}.partial") > size
    assert not out.exists()
    subprocess.run([*arguments, out], check=True, env=os.environ | {"LOKY_MAX_CPU_COUNT": "1"})
    assert out.read_text() == whole and [*tmp_path.iterdir()] == [out]


def test_a_cluster_gives_the_same_table_though_a_worker_dies(tiles, tmp_path):
    (arguments, whole), out, contact = tiles, tmp_path / "out.csv", tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--scheduler-file", contact, "--no-dashboard"]
    with ExitStack() as stack:

        def start(kind, *options):
            command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *common, *options]
            process = stack.enter_context(
                subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path)
            )
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        with subprocess.Popen([*arguments, out, "--scheduler", address]) as run:
            stack.callback(run.kill)
            wait_until(lambda: kept(out) or run.poll() is not None)
            assert not out.exists()
            workers[0].kill()
            assert run.wait(90) == 0
    assert out.read_text() == whole


@pytest.mark.parametrize(
    ("given", "made"), [("csv", "parquet"), ("fits", "csv"), ("parquet", "fits")]
)
def test_a_long_catalogue_in_sections_gives_the_same_rows(
    tiles, tmp_path, lensfind, monkeypatch, given, made
):
    folder, table = tiles[0][4], read_table(tiles[0][6]).take(slice(300)).with_types()
    table.columns["id"][[5, 250, 299, 200]] = "twin", "twin", "twin", ""
    table.columns["dec"][:120] = 40  # so that the first section lies on no tile
    write_table(table, path := tmp_path / f"cat.{given}")
    arguments = ["score", folder, "--table", path, "--size", 31, "--base-rate", 0.01, "--out"]
    lensfind(*arguments, tmp_path / "whole.csv")
    monkeypatch.setattr(sections, "SECTION_ROWS", 70)
    monkeypatch.setattr(sections, "read_parts", partial(read_parts, part_bytes=900))
    monkeypatch.setattr(reading, "HEAD_BYTES", 200)
    monkeypatch.setattr("lensfind_core.runtime.pools.allowed_cores", lambda: 1)
    assert len(list(sections.Sections(Source.of(folder, table=path, size_pix=31)))) > 2
    lensfind(*arguments, tmp_path / f"out.{made}")
    whole, parts = read_table(tmp_path / "whole.csv"), read_table(tmp_path / f"out.{made}")
    assert whole.text("id") == parts.text("id") and whole.text("id")[299] == "twin#3"
    assert whole.text("problem") == parts.text("problem") and not [*tmp_path.glob("*partial*")]
    for name in ("score", "probability"):
        np.testing.assert_allclose(parts.numbers(name), whole.numbers(name), rtol=1e-3)


def test_a_part_of_any_collection_is_small_and_reads_the_same(tmp_path, survey):
    np.save(tmp_path / "s.npy", np.random.default_rng(0).normal(size=(5000, 6, 6)))
    for cutouts in (open_cutouts(survey), open_cutouts(tmp_path / "s.npy"), mocks(5000, 0)):
        parcel = pickle.dumps(cutouts.part(np.array([150, 3])))
        part = pickle.loads(parcel)
        assert len(parcel) < 3000
        assert [*map(part.info, part.ids)] == [cutouts.info(cutouts.ids[at]) for at in (150, 3)]


def test_a_worker_that_lacks_the_files_is_no_fault_of_the_objects(tmp_path, survey):
    data = shutil.copytree(survey, tmp_path / "data")
    cutouts = open_cutouts(data)

    @contextmanager
    def blind_pool(compute):
        def blindly(task):
            data.rename(tmp_path / "away")
            result = compute(task)
            (tmp_path / "away").rename(data)
            return result

        yield partial(map, blindly)

    with pytest.raises(LensfindError, match="worker cannot read"):
        finish(score_with(shipped_for(cutouts.example()), cutouts, pool=blind_pool))


def test_a_killed_worker_process_is_reported():
    with pytest.raises(LensfindError, match="was killed"), on_processes(os._exit) as run:
        list(run([1]))


def block(values):
    made = Results.blank(len(values), SCORING.row_type).moved_to(np.array(list(values), int))
    made["score"][:], made["version"][:] = list(values.values()), 1
    return made


@given(
    st.lists(st.dictionaries(st.integers(0, 7), st.floats(0, 1), min_size=1)),
    st.permutations("abcdefghij"),
)
def test_scores_stay_with_their_ids_whatever_the_new_order(tmp_path_factory, blocks, new_ids):
    path, expected = tmp_path_factory.mktemp("s") / "scores", {}
    with ResultFile(path, "abcdefgh") as file:
        for values in blocks:
            file.add("k", block(values))
            expected |= {"abcdefgh"[at]: value for at, value in values.items()}
    with ResultFile(path, new_ids[:7]) as file:
        file.tidy("k", SCORING.row_type, features=False)
        np.testing.assert_equal(
            file.read("k", SCORING.row_type)["score"],
            [expected.get(n, np.nan) for n in new_ids[:7]],
        )


def test_the_file_is_bounded(tmp_path):
    with ResultFile(tmp_path / "scores", "ab") as file:
        for key in [*range(30), *[99] * 30]:
            file.tidy(str(key), SCORING.row_type, features=False)
            file.add(str(key), block({0: 0.5, 1: key / 100}))
        assert file._db.execute("SELECT count(*) FROM blocks").fetchone()[0] <= store.KEPT_KEYS + 1
        assert (
            file.read("29", SCORING.row_type)["score"][1] == 0.29
            and not file.read("0", SCORING.row_type).tried.any()
        )
