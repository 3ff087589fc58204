"""A table for a paper, in plain ASCII that pdfLaTeX compiles with no package but AASTeX."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from lensfind_core.display.marks import score_text
from lensfind_core.publish.digits import exact_values, is_own, own_name
from lensfind_core.tables.table import Table
from lensfind_core.tables.writing import in_ascii

LONG_TABLE = 40  # lines, beyond which it runs over several pages
LONG_TEXT = 24  # letters, beyond which a cell runs over several lines
# In AASTeX's layout: the room across a page and across a turned one; and what a letter and the
# gap between two columns take, at the usual size and the small one.
PAGE_PT, TURNED_PAGE_PT = 510, 640
USUAL_PT, SMALL_PT = (4.9, 12), (3.9, 4)
RADIUS, RADIUS_ERROR = "einstein_radius_arcsec", "einstein_radius_error_arcsec"
RADIUS_FROM = "radius_from"
# The table notes on radii that are not from an unguided fit, with their marks.
RADIUS_NOTES = {
    "network": ("a", "Estimated by a neural network; no lens model confirms it."),
    "clicks": ("b", "From a lens model of images that were identified by eye."),
}
# The heading, in LaTeX, and the format of the numbers.
HEADINGS = {
    "name": ("Name", ""),
    "id": ("ID", ""),
    "ra": ("R.A.", ".5f"),
    "dec": ("Decl.", "+.5f"),
    "grade": ("Grade", ""),
    "mean_grade": ("Mean grade", ".2f"),
    "scatter": ("Scatter", ".2f"),
    "corrected_mean": ("Corrected mean", ".2f"),
    RADIUS: (r"$\theta_\mathrm{E}$", ".2f"),
    RADIUS_ERROR: (r"$\sigma(\theta_\mathrm{E})$", ".2f"),
    "measured_radius_arcsec": ("Radius", ".2f"),
    "known_lens": ("Known as", ""),
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327\u0328\u0331",
                    "`'^~=u.\"rHvdcccb", strict=True))  # fmt: skip
_WORDS = (
    r"\ textbackslash ~ textasciitilde ^ textasciicircum < textless > textgreater | textbar "
    "ß ss æ ae Æ AE œ oe Œ OE ø o Ø O ł l Ł L \u0131 i § S … ldots † dag \u2013 textendash — textemdash"
)
_MATHS = (
    "± pm × times ≈ approx \u223c sim ≃ simeq ≤ leq ≥ geq ≠ neq ≲ lesssim ≳ gtrsim → rightarrow "
    "← leftarrow ∞ infty · cdot ⊙ odot ☉ odot ★ star √ surd ∝ propto µ mu ς varsigma ϵ epsilon "
    "ϑ vartheta ϕ phi ∆ Delta"
)
# LaTeX has no command for the Greek letters that look like Latin ones.
_LIKE_LATIN = dict(zip(
    ["Alpha", "Beta", "Epsilon", "Zeta", "Eta", "Iota", "Kappa", "Mu", "Nu", "Omicron", "Rho", "Tau", "Chi", "omicron"],
    "ABEZHIKMNOPTXo", strict=True))  # fmt: skip


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    return zip(text.split()[::2], text.split()[1::2], strict=True)


_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # which a row's end would take for its options
    **{sign: f"\\{word}{{}}" for sign, word in _pairs(_WORDS)},
    **{sign: f"$\\{word}$" for sign, word in _pairs(_MATHS)},
    **dict(
        _pairs(
            "° $^\\circ$ \u2032 $'$ ″ $''$ − $-$ “ `` ” '' \u2018 ` \u2019 ' đ d Đ D ð d þ th Þ Th"
        )
    ),
    **dict(_pairs("¹ $^1$ ² $^2$ ³ $^3$")),
}


def escaped(text: str) -> str:
    """Return text as LaTeX. A letter that it cannot set is given by its code, as ``[U+661F]``."""
    letters = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(map(_letter, letters))


def aastex(table: Table, caption: str = "Lens candidates") -> Iterator[str]:
    """Yield the lines of an AASTeX ``deluxetable``.

    The radius and its error share a column, and a table note marks where the radius is from.
    """
    cells = {name: _cells(table, name) for name in table.columns}
    radius, its_error = own_name(table, RADIUS), own_name(table, RADIUS_ERROR)
    if {radius, its_error} <= cells.keys():
        pairs = zip(cells[radius], cells.pop(its_error), strict=True)
        cells[radius] = [f"{r[:-1]} \\pm {error[1:]}" if r and error else r for r, error in pairs]
    origins: list[str] = []
    if {radius, radius_from := own_name(table, RADIUS_FROM)} <= cells.keys():
        origins = cells.pop(radius_from)
        cells[radius] = [
            rf"{cell}\tablenotemark{{{RADIUS_NOTES[origin][0]}}}"
            if origin in RADIUS_NOTES
            else cell
            for cell, origin in zip(cells[radius], origins, strict=True)
        ]
    headings = [
        HEADINGS.get(n.removeprefix("fit_"), [escaped(n[:1].upper() + n[1:].replace("_", " "))])[0]
        for n in cells
    ]
    letters, lines = _extent(table, cells, headings)
    usual_pt, small_pt = (letters * each + len(cells) * gap for each, gap in (USUAL_PT, SMALL_PT))
    turned = small_pt > PAGE_PT
    units = (f"({escaped(table.units[name])})" if name in table.units else "" for name in cells)
    head = (" & ".join(rf"\colhead{{{text}}}" for text in row) for row in (headings, units))
    sides = "".join("l" if table.columns[name].dtype == object else "r" for name in cells)
    yield from (f"% {escaped(key)}: {in_ascii(value)}" for key, value in table.meta.items())
    yield from ["% Too wide even for a turned page; keep fewer columns."] * (
        small_pt > TURNED_PAGE_PT
    )
    yield from [r"\begin{longrotatetable}"] * turned
    yield from [r"\startlongtable"] * (lines > LONG_TABLE and not turned)
    yield rf"\begin{{deluxetable*}}{{{sides}}}"
    yield from [r"\tabletypesize{\scriptsize}\setlength{\tabcolsep}{2pt}"] * (usual_pt > PAGE_PT)
    yield rf"\tablecaption{{{caption}}}"
    yield r"\tablehead{" + r" \\ ".join(head) + "}"
    yield r"\startdata"
    for row, texts in enumerate(zip(*cells.values(), strict=True), start=1):
        yield " & ".join(text or r"\nodata" for text in texts) + r" \\" * (row < len(table))
    yield r"\enddata"
    for origin, (mark, note) in RADIUS_NOTES.items():
        yield from [rf"\tablenotetext{{{mark}}}{{{note}}}"] * (origin in origins)
    yield r"\end{deluxetable*}"
    yield from [r"\end{longrotatetable}"] * turned


def _extent(table: Table, cells: dict[str, list[str]], headings: list[str]) -> tuple[int, int]:
    """Return about how many letters wide a table is, and how many lines high."""
    letters, heights = 0, [1] * len(table)
    for (name, texts), heading in zip(cells.items(), headings, strict=True):
        if table.columns[name].dtype == object:
            broken = [textwrap.wrap(t, LONG_TEXT, break_long_words=False) for t in table.text(name)]
            heights = [max(pair) for pair in zip(heights, map(len, broken), strict=True)]
            widths = [LONG_TEXT if len(one) > 1 else len("".join(one)) for one in broken]
        else:
            widths = [*map(_letters, texts)]
        letters += max([_letters(heading), *widths])
    return letters, sum(heights)


def _letters(latex: str) -> int:
    return len(re.sub(r"\\[A-Za-z]+", "x", re.sub(r"[${}^_]", "", latex)))


def _cells(table: Table, name: str) -> list[str]:
    if table.columns[name].dtype == object or table.columns[name].ndim > 1:
        return [_text(cell) for cell in table.text(name)]
    if table.columns[name].dtype.kind == "f" and not is_own(table, name):
        return [
            "" if value is None else f"${_exact(value)}$" for value in exact_values(table, name)
        ]
    cells = table.columns[name].tolist()
    return [
        "" if cell is None or cell != cell else f"${_number(cell, name.removeprefix('fit_'))}$"
        for cell in cells
    ]


def _text(cell: str) -> str:
    wraps = len(cell) > LONG_TEXT and " " in cell.strip()
    return rf"\parbox[t]{{11em}}{{\raggedright {escaped(cell)}\strut}}" if wraps else escaped(cell)


def _number(value: float, name: str) -> str:
    if name == "score":
        return score_text(value)
    pattern = HEADINGS.get(name, ("", ""))[1] or (".6g" if isinstance(value, float) else "d")
    if name == RADIUS_ERROR and value < 0.005:
        pattern = ".1g"  # and not 0.00
    return _with_power_of_ten(format(value, pattern))


def _exact(value: Decimal) -> str:
    return _with_power_of_ten(format(value, "f" if -4 <= value.adjusted() < 6 else "e"))


def _with_power_of_ten(number: str) -> str:
    return re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", number)


def _letter(letter: str) -> str:
    if letter in _SIGNS or " " <= letter <= "~":
        return _SIGNS.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    words = unicodedata.name(base, "").replace("LAMDA", "LAMBDA").split()
    if words[:1] == ["GREEK"] and len(words) == 4 and "\u0391" <= base <= "ω":
        word = words[-1].title() if base.isupper() else words[-1].lower()
        return _LIKE_LATIN.get(word, f"$\\{word}$")
    if marks and base.isascii() and base.isalpha():
        text = r"\i" if base == "i" and unicodedata.combining(marks[0]) == 230 else base
        for mark in (mark for mark in marks if mark in _ACCENTS):
            text = f"\\{_ACCENTS[mark]}{{{text}}}"
        return "i" if text == r"\i" else text
    if (plain := unicodedata.normalize("NFKC", letter)) != letter:
        return "".join(map(_letter, plain))
    silent = unicodedata.category(letter) in ("Mn", "Cc", "Cf")
    return "" if silent else f"{{[}}U+{ord(letter):04X}{{]}}"
