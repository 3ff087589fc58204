"""The field's terms, explained once for every tooltip."""

import re
from html import escape

from PyQt6.QtWidgets import QAbstractButton, QLabel, QWidget

# By the pattern that finds the term in a label.
TERMS = {
    "AUC": "AUC, the area under the ROC curve, is the chance that a lens ranks above a non-lens. "
    "1 is perfect, and 0.5 is guessing.",
    "ROC": "The ROC curve shows the share of lenses above a threshold against the share of "
    "non-lenses above it, as the threshold falls.",
    "TPR0": "TPR0 is the share of lenses that rank above every non-lens.",
    "TPR10": "TPR10 is the share of lenses that are found with fewer than ten false positives.",
    "burnout": "Burnout is the brightness that is shown as white. A lower one brings out faint arcs.",
    "bigeye": "bigeye is the colour picture of Hartley et al. (2017), made to show faint blue arcs.",
    "asinh": "The asinh stretch is linear for faint light and logarithmic for bright light.",
    "purity": "Purity is the share of the candidates that are lenses.",
    "completeness": "Completeness is the share of the lenses that the search finds.",
    "base rate": "The base rate is the share of all objects that are lenses: about 1 in 1,000 galaxies.",
    "calibration": "Scores are calibrated if, of the objects with a score of 0.8, 80% are lenses.",
    "kappa": "Cohen's kappa measures how well two graders agree: 1 is always, and 0 is by chance.",
    "yield": "The yield is the number of candidates found so far. When it stops rising, grading can stop.",
    "paint(ed)? (lenses|arcs)|arcs painted": "Painted lenses are simulated arcs, added to your own galaxies.",
    "mocks": "Mocks are simulated cutouts, with the bands, pixels and noise of your data.",
    "truth": "The truth is a table that says which objects are lenses.",
    "loupe": "The loupe shows the highlighted object alone, large and in several views.",
    "(new|another|pruning) pass": "A pass is one round of grading. A later one looks at a selection again.",
    "screen out|screening": "Screening finds artifacts and stars, and leaves them out of later pages.",
    "deal": "Dealing writes a review for each grader, with their share of the objects.",
    "seeing": "The seeing is the full width at half maximum (FWHM) of a star's image.",
    "zero point": "The zero point is the AB magnitude of a source whose pixels add up to 1.",
}
_PATTERNS = {re.compile(rf"\b({term})\b", re.IGNORECASE): text for term, text in TERMS.items()}


def explained(text: str) -> str:
    """Return the explanation of each term in a text."""
    return " ".join(meaning for term, meaning in _PATTERNS.items() if term.search(text))


def tooltip(text: str) -> str:
    """Return `explained` as rich text, which Qt wraps; or nothing."""
    meaning = explained(text)
    return meaning and f"<p>{escape(meaning)}</p>"


def add_tooltips(parent: QWidget) -> None:
    """Explain the terms in each label and button of a widget that has no tooltip yet."""
    for widget in parent.findChildren(QWidget):
        if isinstance(widget, QLabel | QAbstractButton) and not widget.toolTip():
            widget.setToolTip(tooltip(widget.text()))
