"""What is new, and the paper's tables."""

import shutil
import subprocess

import numpy as np
import pytest
from astropy.table import Table as AstropyTable

import lensfind_core as lf
from lensfind_core.analysis.results import Results
from lensfind_core.analysis.spec import Run
from lensfind_core.analysis.store import ResultFile
from lensfind_core.finder.ranking import SCORING
from lensfind_core.publish.catalogue import DESCRIPTIONS
from lensfind_core.publish.formats import columns_for, write_catalogue
from lensfind_core.publish.latex import aastex, escaped
from lensfind_core.review.grading import Grading
from lensfind_core.review.opening import open_review
from lensfind_core.review.passes import start_pass
from lensfind_core.review.positions import SkyLookup
from lensfind_core.review.settings import Order
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import Table, text_column
from tests.making import folder_of, rows_of

OWN, LEARNT = [0.9, 0.8, 0.7, 0.6, 0.2, 0.1], [0.5, 0.99, 0.98, 0.3, 0.2, 0.1]
KNOWN = ("--known", "old.csv", "new.csv")


@pytest.fixture
def review(tmp_path, monkeypatch):
    """Six objects at RA 10 to 15, of which four were seen and the first was trained on."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.csv").write_text(
        "name,RA [deg],DEC [deg],z lens,ref\nA,10,2,0.3,Müller\nB,11,2.001,-,Ng\nE,14,2,,Ng\nZ,99,2,1,Ng\n",
        "utf-8",
    )
    (tmp_path / "new.csv").write_text("id;ra;dec;type;Z_lens\nB2;11;2.0005;group;0.45\n")
    with open_review(
        Source.of(folder_of(tmp_path / "data", 6, "r")), tmp_path / "r.lensfind"
    ) as it:
        infos = [it.cutouts.info(name) for name in it.cutouts.ids]
        run = Run(key="k", summary="test finder", reading=it.source.reading, learnt=True)
        for key, scores in ((run.key, OWN), (run.stored_key, LEARNT)):
            results = Results.of(infos, SCORING.row_type)
            results["score"][:], results["trained_on"][0] = scores, True
            with ResultFile(it.findings.path, it.cutouts.ids) as file:
                file.add(key, results)
        it.use(SCORING, run)
        it.set_marks(dict(zip(infos, [4, 3, 4, -1], strict=False)))
        it.set_note(infos[2], "comment", "Łukasz: θ ≈ 1.2″ & 50%")
    return it.path


def test_several_catalogues_bring_their_columns(review, lensfind):
    rows = {row["id"]: row for row in rows_of(lensfind("export", review, *KNOWN).out)}
    names = (
        "known_lens",
        "known_lens_distance",
        "known_in",
        "known_z_lens",
        "known_ref",
        "known_type",
    )
    assert [[rows[f"obj00{at}"][name] for name in names] for at in range(3)] == [
        ["A", "0", "old", "0.3", "Müller", ""],
        ["B2", "1.8", "old, new", "0.45", "Ng", "group"],
        [""] * 6,
    ]
    near = lf.export(review, known=["old.csv", "new.csv"], known_radius_arcsec=1)
    assert sorted(filter(None, near["known_lens"])) == ["A", "E"]
    assert "arcseconds" in lensfind("export", review, *KNOWN, "--known-radius", 0, status=1).err


@pytest.mark.parametrize(
    "new",
    ["not known_lens", "known_lens is blank", 'known_lens == ""', "not known_lens_distance < 5"],
)
def test_new_candidates_are_one_cut(review, lensfind, new):
    cut = f"grade >= 3 and {new}"
    assert [
        row["id"] for row in rows_of(lensfind("export", review, *KNOWN, "--where", cut).out)
    ] == ["obj002"]
    with open_review(path=review) as opened:
        SkyLookup(opened).use_known([review.with_name("old.csv")], 5)
        grading = Grading(opened)
        grading.start_over(Order(where=cut))
        assert [info.id for info in grading.page] == ["obj002"]


def test_known_lenses_in_the_data_and_the_share_recovered(review, lensfind):
    said = lensfind("recovered", review, *KNOWN)
    names = ("known_lens", "rank", "grade", "trained_on", "passes_cut", "recovered")
    assert ["|".join(map(row.get, names)) for row in rows_of(said.out)] == [
        "A|1|4|1|1|1",
        "B2|2|3|0|1|1",
        "E|5||0|0|0",
    ]
    assert "grade 3 or more 1 50% (9 to 91)" in " ".join(said.err.split())


def test_the_funnel(review, lensfind, tmp_path):
    (tmp_path / "parent.csv").write_text("id,mag\n" + "".join(f"o{n},{n}\n" for n in range(10)))
    table = lf.funnel(review, known="old.csv", parent="parent.csv", cuts=["mag < 8", "mag > 1"])
    stages = [(row["stage"], row["objects"]) for row in table if "grade " not in row["stage"]]
    assert stages == [
        *[("catalogue", 10), ("cut", 8), ("cut", 6), ("objects", 6), ("unreadable", 0)],
        *[("rejected", 0), ("ranked", 6), ("seen", 4), ("graded", 3), ("candidates", 3)],
        *[("known", 2), ("new", 1)],
    ]
    lensfind("funnel", review, *KNOWN, "--out", "funnel.html")
    html = (tmp_path / "funnel.html").read_text("utf-8")
    assert "test finder, corrected by your grades" in html and "old, new, within 5 arcsec" in html


def test_a_paper_has_chosen_columns_and_the_finders_own_score(review, lensfind, tmp_path):
    lensfind(
        "export", review, "--where", "grade == 4", "--keep", "ID,score,grade", "--out", "a.tex"
    )
    text = (tmp_path / "a.tex").read_text("utf-8")
    assert (
        "obj002 & $0.700$ & $4$ \\\\\nobj000 & $0.900$ & $4$\n" in text and "corrected" not in text
    )
    assert "no column x to --keep" in lensfind("export", review, "--keep", "x", status=1).err


def test_the_machine_readable_table_reads_back(review, lensfind):
    keep = "name,ra,dec,grade,score,comment,known_z_lens,known_lens"
    lensfind("export", review, *KNOWN, "--keep", keep, "--out", "a.mrt")
    table = AstropyTable.read("a.mrt", format="ascii.mrt")
    assert (table["RAdeg"].unit, list(table["RAdeg"])) == ("deg", [11, 12, 10, 13, 14, 15])
    assert table["grade"].tolist() == [3, 4, 4, 0, None, None]
    assert table["known_z_lens"].tolist()[:3] == [0.45, None, 0.3]
    assert table["score"][2] == 0.9 and table["comment"][1].startswith("Lukasz: theta ~ 1.2''")
    assert review.with_name("a.mrt").read_bytes().isascii()


def test_no_column_has_a_space(review):
    with open_review(path=review) as opened:
        start_pass(opened, "pass 2", ["obj000"])
    names = lf.export(review, known="old.csv").colnames
    assert "grade_pass_2" in names and not any(" " in name for name in names)


@pytest.mark.parametrize(
    ("text", "latex"),
    [("Ñíguez", r"\~{N}\'{\i}guez"), ("λ Ω ο", r"$\lambda$ $\Omega$ o"), ("星", "{[}U+661F{]}")],  # noqa: RUF001
)
def test_letters_become_commands(text, latex):
    assert escaped(text) == latex


def test_a_table_that_would_leave_its_page_is_broken_or_turned():
    def latex(rows, columns, text):
        return "".join(aastex(Table({f"c{n}": text_column([text] * rows) for n in range(columns)})))

    comment = "A faint blue arc to the north east, and a counter-image"
    assert "long" not in latex(30, 2, "ring")
    assert "startlongtable" in latex(30, 2, comment)
    assert "longrotatetable" in latex(2, 6, comment)


def test_pdflatex_compiles_any_text(tmp_path):
    found = (
        shutil.which("kpsewhich")
        and subprocess.run(["kpsewhich", "aastex631.cls"], capture_output=True).stdout
    )
    if not (found and shutil.which("pdflatex")):
        pytest.skip("pdfLaTeX with AASTeX is not installed")
    blocks = [(0, 0x250), (0x300, 0x410), (0x1E00, 0x2300), (0x4E00, 0x4E04), (0x1F600, 0x1F604)]
    letters = "".join(chr(code) for block in blocks for code in range(*block))
    texts = ["[Müller] *θ_E ≈ 1″", *(letters[at : at + 8] for at in range(0, len(letters), 8))]
    count = len(texts)
    columns = {
        "comment": text_column(texts),
        "einstein_radius_arcsec": np.resize([1.234, np.nan], count),
        "einstein_radius_error_arcsec": np.full(count, 0.05),
        "σ_v #2": np.resize([1e-9, 3e22], count),
    }
    table = Table(
        columns,
        units={"σ_v #2": "km s^-1"},
        meta={"graders": "Zoë\n\\end"},
        descriptions=DESCRIPTIONS,
    )
    table = columns_for(table, tmp_path / "a.tex", ["comment", "einstein_radius_arcsec", "σ_v #2"])
    for name, rows in {"long": count, "short": 2, "empty": 0}.items():
        write_catalogue(table.take(slice(rows)), tmp_path / f"{name}.tex")
    assert r"$1.23 \pm 0.05$ & $1\times10^{-9}$" in (tmp_path / "short.tex").read_text("utf-8")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{aastex631}\begin{document}Text."
        r"\input{short}\input{empty}\input{long}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")
