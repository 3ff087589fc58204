"""A table's cells as the captions of a figure: symbols for names, and numbers rounded to be read."""

import re

import numpy as np

from lensfind_core.review.findings import ANALYSES
from lensfind_core.tables.table import Table

SUBSCRIPTS = 0xF0000  # a subscript is its ASCII letter moved into this private area of Unicode
NO_BREAK = "\N{NO-BREAK SPACE}"
# What stands before the value of one of lensfind's columns.
LEADS = {
    "name": "",
    "id": "",
    "tags": "",
    "comment": "",
    "known_lens": "",
    "rank": "#",
    "ra": "R.A. ",
    "dec": "Dec. ",
    "einstein_radius_arcsec": "θ_E = ",
    "einstein_radius_pix": "θ_E = ",
    "measured_radius_arcsec": "θ_E ≈ ",
    "measured_radius_pix": "θ_E ≈ ",
    "radius_estimate_arcsec": "θ_E ≈ ",
    "axis_ratio": "q = ",
    "shear": "γ = ",
    "magnification": "μ = ",
    "arc_snr": "arc S/N = ",
    "p_real": "p_real = ",
}
DECIMALS = {
    **{column.name: column.digits for one in ANALYSES.values() for column in one.columns},
    **dict.fromkeys(("mean_grade", "corrected_mean", "scatter", "measured_radius_pix"), 1),
    **dict.fromkeys(("measured_radius_arcsec", "radius_estimate_arcsec"), 2),
    **dict.fromkeys(("ra", "dec"), 5),
}
SCORES = ("score", "finder_score", "probability")
UNITS = {"arcsec": "″", "deg": "°", "pix": " px", "mag": " mag"}
FIGURES = 4  # significant ones, of any other number


def error_column(table: Table, name: str) -> str | None:
    """Return the column with the standard error of another, if there is one."""
    stem, _, unit = name.rpartition("_")
    names = (f"{stem}_error_{unit}", f"{name}_error", f"{name}_err")
    return next((one for one in names if one in table.columns), None)


def typeset(table: Table, name: str, label: str = "") -> list[str]:
    """Return a fact for each row, such as ``θ_E = 2.68 ± 0.22″``; nothing where the cell is blank.

    ``label`` replaces the usual symbol or words. No line breaks within a number or its label.
    """
    own = name.removeprefix("fit_")
    stem, _, suffix = own.rpartition("_")
    unit = table.units.get(name, "deg" if own in ("ra", "dec") else suffix * (suffix in UNITS))
    words = stem if stem and suffix == unit else own
    lead = f"{label} = " if label else LEADS.get(own, _lead_of(words))
    lead = with_subscripts(lead).replace(" ", NO_BREAK)
    if (cells := table.typed(name)).dtype == object or cells.ndim > 1:
        return [text and lead + text for text in table.text(name)]
    error = error_column(table, name)
    errors = table.numbers(error) if error else np.full(len(table), np.nan)
    unit = UNITS.get(unit, f" {unit}".rstrip())
    leads = [lead] * len(table)
    if own.startswith("einstein_radius") and "radius_from" in table.columns:
        leads = [
            lead.replace("=", "≈") if by == "network" else lead for by in table.text("radius_from")
        ]
    return [
        "" if value is None or value != value
        else lead + (_number(own, value, spread) + unit).replace("-", "−").replace(" ", NO_BREAK)
        for lead, value, spread in zip(leads, cells.tolist(), errors.tolist(), strict=True)
    ]  # fmt: skip


def with_subscripts(text: str) -> str:
    """Return text in which what follows a lone letter and ``_``, as in ``z_s``, is a subscript."""
    return re.sub(
        r"\b([^\W_])_([A-Za-z0-9]+)\b",
        lambda found: found[1] + "".join(chr(SUBSCRIPTS + ord(one)) for one in found[2]),
        text,
    )


def split_subscript(letter: str) -> tuple[str, bool]:
    """Return the plain form of a letter, and whether it is a subscript."""
    lowered = SUBSCRIPTS <= ord(letter) < SUBSCRIPTS + 128
    return chr(ord(letter) - SUBSCRIPTS * lowered), lowered


def _lead_of(name: str) -> str:
    if re.fullmatch(r"[^\W_](_[A-Za-z0-9]+)?", name) and not name.endswith("_mag"):  # a symbol
        return f"{name} = "
    return f"{name.replace('_', ' ')} "


def _number(name: str, value: float, error: float) -> str:
    if 0 < error < np.inf:
        decimals = max(1 - int(np.floor(np.log10(error))), 0)  # two figures of the error
        decimals = max(min(decimals, DECIMALS.get(name, decimals)), decimals - 1)
        return f"{value:.{decimals}f} ± {error:.{decimals}f}"
    if name in SCORES and 0 <= value <= 1:
        return (
            "> 0.999" if 0.999 < value < 1 else "< 0.001" if 0 < value < 0.001 else f"{value:.3f}"
        )
    if isinstance(value, int):
        return f"{value:d}"
    if name in DECIMALS:
        return f"{value:.{DECIMALS[name]}f}"
    if 10**FIGURES <= abs(value) < 1e6:
        return f"{value:.0f}"
    mantissa, _, power = f"{value:.{FIGURES}g}".partition("e")
    raised = str(int(power or 0)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{mantissa} × 10{raised}" if power else mantissa
