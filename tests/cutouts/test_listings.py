import os

import pytest

import lensfind_core as lf
from lensfind_core.cutouts.layouts import listings
from tests.making import folder_of, write


@pytest.fixture
def listed(tmp_path, monkeypatch):
    monkeypatch.setattr(listings, "FEWEST_OBJECTS", 1)
    monkeypatch.setattr(listings, "SETTLED_S", 0)
    folder = folder_of(tmp_path / "data", 3)
    (folder / "empty").mkdir()
    write(folder / "odd_g.fits")
    reopened(folder)
    return folder


def reopened(folder):
    with listings.using_listings():
        return lf.open_cutouts(folder)


def test_reopening_lists_nothing_and_finds_the_same(listed, monkeypatch):
    fresh = lf.open_cutouts(listed)
    monkeypatch.setattr(os, "listdir", None)
    kept = reopened(listed)
    assert (kept.ids, kept.bands) == (fresh.ids, fresh.bands)
    assert [kept.info(name) for name in kept] == [fresh.info(name) for name in fresh]


def test_a_new_file_anywhere_below_is_found(listed):
    write(listed / "empty/new_g.fits")
    assert "new" in reopened(listed)


def test_a_change_that_the_folder_hides_is_found_by_the_next_job(listed, monkeypatch):
    monkeypatch.setattr(listings, "_changed_ns", lambda _: 0)
    reopened(listed)
    write(listed / "new_g.fits")
    assert "new" in lf.open_cutouts(listed) and "new" in reopened(listed)
