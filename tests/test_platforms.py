"""What differs between operating systems, and on machines that are shared."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing, nullcontext
from pathlib import PureWindowsPath
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest

import lensfind_core as lf
from lensfind_core.imaging.compiled import compiled
from lensfind_core.review.file import SCHEMA, ReviewFile
from lensfind_core.runtime.database import uri_of
from lensfind_core.runtime.files import portable_stem, replacing
from tests.making import galaxy, write


def test_a_network_share_is_no_host_of_a_uri():
    path = PureWindowsPath(r"\\server\share\a b#1.lensfind")
    uri = urlsplit(uri_of(path, "mode=ro"))
    assert (uri.netloc, unquote(uri.path), uri.query) == ("", str(path), "mode=ro")


def test_a_review_is_recognised_under_any_spelling_of_its_path(tmp_path):
    ReviewFile(path := tmp_path / "50%41 #é").close()
    # Both start with two separators, as the path of a network share does.
    doubled = type(path)(f"\\\\?\\{path}" if path.drive else f"/{path}")
    assert SCHEMA.describes(path) and SCHEMA.describes(doubled)
    with closing(sqlite3.connect(tmp_path / "other")) as db:
        db.execute("CREATE TABLE t (x)")
    (tmp_path / "text").write_text("no database " * 20)
    assert not any(SCHEMA.describes(tmp_path / name) for name in ("other", "text", "absent", "."))


def test_a_loop_compiles_with_nowhere_to_cache_it(monkeypatch):
    def refuse(_locator):
        raise PermissionError

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", refuse)
    assert compiled(lambda x: x + 1)(2) == 3


@pytest.mark.parametrize(
    ("text", "stem"),
    [
        ("J1000+0212", "J1000+0212"),
        ("10:00/a?", "10_00_a_"),
        ("Aux", "_Aux"),
        ("com1.2", "_com1.2"),
        ("conrad", "conrad"),
        ("a" + "é" * 300, "a" + "é" * 99),
    ],
)
def test_a_file_name_suits_every_system(text, stem):
    assert portable_stem(text) == stem


@pytest.mark.parametrize("folder", ["Müller", "数据"])
def test_any_folder_may_hold_the_data(tmp_path, folder):
    write(tmp_path / folder / "a.fits", galaxy().astype(np.int16))  # which CFITSIO reads
    assert lf.open_cutouts(tmp_path / folder).info("a").problem == ""


def test_a_file_that_another_program_has_open_is_replaced_or_named(tmp_path):
    (path := tmp_path / "a.csv").write_text("old")
    refused = pytest.raises(lf.LensfindError, match="close it in other programs")
    with path.open(), refused if os.name == "nt" else nullcontext(), replacing(path) as scratch:
        scratch.write_text("new")
    assert list(tmp_path.iterdir()) == [path]


def test_a_table_is_printed_in_utf_8_whatever_the_console(tmp_path):
    (tmp_path / "votes.csv").write_text("id,grade\nθ1,4\n", "utf-8")
    command = [sys.executable, "-m", "lensfind_app", "merge", tmp_path / "votes.csv"]
    console = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, env=console, capture_output=True, check=True)
    assert done.stdout.decode().splitlines()[1].startswith("θ1,")


def test_a_stack_can_be_saved_over_once_a_function_has_returned(tmp_path):
    np.save(path := tmp_path / "stack.npy", stack := np.array([galaxy(1), galaxy(2)]))
    lf.deal(path, "ada", out=tmp_path / "team", with_pixels=True)
    np.save(path, stack[:1])
    share = tmp_path / "team/ada.lensfind"
    assert len(lf.export(share)) == 2
    share.unlink()  # Windows would refuse, as above, if the file were still open


@pytest.mark.skipif(os.name != "nt", reason="other systems' shells expand wildcards themselves")
def test_a_wildcard_names_several_files(tmp_path, lensfind):
    for name, grade in (("ada", 4), ("bo", 2)):
        (tmp_path / f"{name}.csv").write_text(f"id,grade\na,{grade}\n")
    assert lensfind("merge", tmp_path / "*.csv").out.splitlines()[1].startswith("a,3")
