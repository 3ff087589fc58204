"""A search as a whole: how deep it went, which known lenses it found, and its funnel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lensfind_core.display.marks import score_text
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import Tally
from lensfind_core.evaluation.shares import Share
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.marks import GRADES, PASSED
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import Flags, Floats
from lensfind_core.tables.cuts import Removed
from lensfind_core.tables.table import Table, text_column

CANDIDATE = 3  # the lowest grade of a candidate, unless the user says otherwise
USUAL_CUT = 0.5
FIRST_COLUMNS = "known_lens id ra dec rank score trained_on rejected state grade mean_grade"


class ScoreCut(NamedTuple):
    """The lowest score that gets an object looked at."""

    score: float
    why: str

    def __str__(self) -> str:
        return f"{score_text(self.score)} ({self.why})"


def check_limits(min_score: float | None, top: int | None, min_grade: int) -> None:
    """Refuse limits that contradict each other or mean nothing."""
    if min_score is not None and top is not None:
        raise LensfindError("`min_score` and `top` are two ways to set the cut; give one.")
    if (top is not None and top < 1) or min_grade not in GRADES[1:]:
        raise LensfindError("`top` counts from 1, and `min_grade` is from 1 to 4; check them.")


def use_own_scores(review: Review) -> None:
    """Rank a copy of a review by the finder's own scores, and not those that grades corrected."""
    if (run := review.settings.analyses.get(SCORING.name)) and run.learnt:
        review.use(SCORING, replace(run, learnt=False))


def depth_of(review: Review) -> int:
    """Return how many objects a search has looked at, or has dealt."""
    seen = review.final_marks() >= PASSED
    return int(np.count_nonzero(seen | (review.team_table.columns.get("lacking", 0) > 0)))


def score_cut(review: Review, min_score: float | None = None, top: int | None = None) -> ScoreCut:
    """Return the cut that is given; or else that which passes as many objects as were looked at."""
    if min_score is not None:
        return ScoreCut(min_score, "as given")
    scores = np.sort(review.scores[np.isfinite(review.scores) & ~review.rejected])[::-1]
    count = min(top or depth_of(review), len(scores))
    if not count:
        return ScoreCut(USUAL_CUT, "the default; `min_score` or `top` gives your own")
    why = f"that of the best {count:,}" + ("" if top else ", as many as were looked at")
    return ScoreCut(float(scores[count - 1]), why)


def recovered_lenses(catalogue: Table, cut: ScoreCut, min_grade: int) -> Table:
    """Return a row for each known lens in a catalogue, with ``passes_cut`` and ``recovered``.

    Of several objects at one lens, that with the best grade, and then score, stands for it.
    """
    table = catalogue.take(catalogue.columns["known_lens"] != "")
    best_first = np.argsort(-np.nan_to_num(table.numbers("grade"), nan=-1), kind="stable")
    lenses = table.columns["known_row"][best_first]
    table = table.take(np.sort(best_first[np.unique(lenses, return_index=True)[1]]))
    scores = table.numbers("score")
    passes = (scores >= cut.score) & ~_flags(table, "rejected")
    columns = {name: table.columns[name] for name in FIRST_COLUMNS.split() if name in table.columns}
    columns["passes_cut"] = np.ma.array(passes.astype(np.int64), mask=np.isnan(scores).all())
    columns["recovered"] = (table.numbers("grade") >= min_grade).astype(np.int64)
    columns |= {n: c for n, c in table.columns.items() if n.startswith("known_")}
    del columns["known_row"]
    described = {
        "passes_cut": f"1 if its score is at least {score_text(cut.score)} and screening kept it",
        "recovered": f"1 if its grade is at least {min_grade}",
    }
    return replace(table, columns=columns, descriptions={**table.descriptions, **described})


def recovery(lenses: Table, min_grade: int) -> Tally:
    """Return the shares of `recovered_lenses`, among those that the finder did not learn from."""
    fair = lenses.take(~_flags(lenses, "trained_on"))
    stages: dict[str, Floats] = {"pass the score cut and any screening": fair.numbers("passes_cut")}
    if not np.isnan(lenses.numbers("grade")).all():
        stages["were seen"] = 1.0 * ~np.isnan(fair.numbers("grade"))
        stages[f"were recovered: grade {min_grade} or more"] = fair.numbers("recovered")
    rows = [
        ["lie in the searched data", f"{len(lenses):,}", ""],
        ["of those, the finder did not learn from", f"{len(fair):,}", ""],
    ]
    for text, found in stages.items():
        if len(fair) and not np.isnan(found).all():
            rows.append([f"of these, {text}", f"{found.sum():,.0f}", str(Share.of(found == 1))])
    return Tally("Known lenses", ["Lenses that", "Number", "Share (95% interval)"], rows)


def funnel_of(
    review: Review, catalogue: Table, min_grade: int, before: tuple[int, Sequence[Removed]] | None
) -> Table:
    """Return ``stage, objects, meaning`` of a search. ``before`` is a parent's size and its cuts."""
    stages = []
    if before:
        left = before[0]
        stages.append(("catalogue", left, "rows of the parent catalogue"))
        for step in before[1]:
            left -= step.rows
            stages.append(("cut", left, f"left by {step.cut}, which removed {step.rows:,}"))
    grades, rejected = catalogue.numbers("grade"), _flags(catalogue, "rejected")
    candidates, scored = grades >= min_grade, np.isfinite(catalogue.numbers("score"))
    screened = "taken for artifacts or stars" if review.findings.can_reject else "not screened"
    counted: list[tuple[str, Flags, str]] = [
        ("unreadable", catalogue.columns["state"] == "unreadable", "could not be read"),
        ("rejected", rejected, screened),
        ("ranked", scored & ~rejected, "have a score, and were not rejected"),
        ("seen", ~np.isnan(grades), "were looked at"),
        ("graded", grades > 0, "have a grade above 0"),
        ("candidates", candidates, f"have the grade {min_grade} or more"),
        *((f"grade {g}", grades == g, review.settings.grade_names[g]) for g in GRADES[:0:-1]),
    ]
    if review.team:
        counted.append(("disputed", _flags(catalogue, "disputed"), "have votes 2 or more apart"))
        counted.append(("decided", catalogue.columns["decided_by"] == "key", "have a final grade"))
    if "known_lens" in catalogue.columns:
        known = catalogue.columns["known_lens"] != ""
        placed = np.isfinite(catalogue.numbers("ra") + catalogue.numbers("dec"))
        counted.append(("known", candidates & known, "candidates match a known lens"))
        if (candidates & ~placed).any():
            counted.append(("unmatched", candidates & ~placed, "candidates have no sky position"))
        counted.append(("new", candidates & placed & ~known, "candidates match no known lens"))
    stages.append(("objects", len(review.cutouts), "cutouts were searched"))
    stages += [(name, int(np.count_nonzero(some)), meaning) for name, some, meaning in counted]
    names, counts, meanings = zip(*stages, strict=True)
    columns = {"stage": text_column(names), "objects": np.array(counts)}
    return Table(columns | {"meaning": text_column(meanings)}, meta=catalogue.meta)


def settings_tally(about: Mapping[str, str]) -> Tally:
    """Return provenance as a table."""
    return Tally("Model and settings", ["Setting", "Value"], [*map(list, about.items())])


def _flags(table: Table, name: str) -> Flags:
    return table.numbers(name) == 1 if name in table.columns else np.zeros(len(table), bool)
