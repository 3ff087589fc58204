"""Typeset captions, and the references of the methods paragraph."""

import re
from pathlib import Path

import numpy as np
import pytest

from lensfind_core.publish.paper import Page
from lensfind_core.publish.typesetting import NO_BREAK, typeset, with_subscripts
from lensfind_core.tables.table import Table, text_column
from lensfind_resources import presets

RADIUS, ERROR = "einstein_radius_arcsec", "einstein_radius_error_arcsec"


@pytest.mark.parametrize(
    ("cells", "caption"),
    [
        ({RADIUS: 2.6812345, ERROR: 0.2178}, "θ_E = 2.68 ± 0.22″"),
        ({RADIUS: 1.23456, ERROR: 0.0021}, "θ_E = 1.235 ± 0.002″"),
        ({f"fit_{RADIUS}": 2.0, f"fit_{ERROR}": np.nan}, "θ_E = 2.00″"),
        ({RADIUS: np.nan}, ""),
        ({RADIUS: 2.0, ERROR: 0.3, "radius_from": "network"}, "θ_E ≈ 2.00 ± 0.30″"),
        ({"score": 0.9999998}, "score > 0.999"),
        ({"mean_grade": 10 / 3}, "mean grade 3.3"),
        ({"z_spec": 0.4321987}, "z_spec = 0.4322"),
        ({"stellar_mass": 2.5e11}, "stellar mass 2.5 × 10¹¹"),
        ({"dec": -5.1}, "Dec. −5.10000°"),
        ({"objid": 1237648720693755918}, "objid 1237648720693755918"),
    ],
)
def test_captions_are_typeset(cells, caption):
    table = Table({name: np.array([value]) for name, value in cells.items()})
    (text,) = typeset(table, next(iter(cells)))
    assert text.replace(NO_BREAK, " ") == with_subscripts(caption)


def test_a_subscript_is_smaller_and_lower_but_a_users_text_has_none(tmp_path):
    page = Page(100, 100, 72, tmp_path / "a.pdf")
    page.text(0, 50, with_subscripts("θ_E = 1"), 10)
    symbol, subscript, rest = page.figure.axes[0].texts
    assert [one.get_text() for one in (symbol, subscript, rest)] == ["θ", "E", " = 1"]
    assert subscript.get_size() < 10 and subscript.get_position()[1] > 50
    assert typeset(Table({"comment": text_column(["a_b $1$"])}), "comment") == ["a_b $1$"]


def test_every_reference_is_in_the_bibliography():
    listed = (Path(__file__).parents[2] / "docs/bibliography.md").read_text()
    for entry in (one for one in presets("references").values() if "volume" in one):
        surname = entry["author"].partition(",")[0]
        assert re.search(
            rf"{surname}.* {entry['year']}, .*{entry['volume']}.*, {entry['pages']}", listed
        )
