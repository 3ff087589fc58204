import pydoc
import runpy
from pathlib import Path

import pytest

import lensfind_core as lf

ROOT = Path(__file__).parents[2]


def test_the_reference_is_that_of_the_code():
    page = runpy.run_path(str(ROOT / "packaging/reference.py"))["page"]()
    stored = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert stored == page, "run python packaging/reference.py"
    assert "### `lensfind stars train`" in page and "### `analyse`" in page


@pytest.mark.parametrize("name", [name for name in lf.__all__ if name[0].islower()])
def test_help_fits_on_a_screen(name):
    assert len(pydoc.render_doc(getattr(lf, name), renderer=pydoc.plaintext).splitlines()) <= 36


def test_the_citation_has_this_version():
    assert f"\nversion: {lf.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
