"""What is said beneath each cutout."""

import numpy as np

from lensfind_app.grade.votes import voted_grade, votes_caption
from lensfind_app.session.session import Session
from lensfind_app.widgets import theme
from lensfind_app.widgets.cells import Cell
from lensfind_core.display.marks import GRADE_COLOURS
from lensfind_core.review.hidden import is_painted
from lensfind_core.review.marks import PASSED
from lensfind_core.review.notes import tags_in
from lensfind_core.review.pages import split_entry


def describe(session: Session, index: int) -> Cell:
    """Return the cell of a cutout on the open page."""
    review, settings, info = session.review, session.settings, session.grading.page[index]
    name, _ = split_entry(info.id)
    place, cutout, mark = (
        review.cutouts.place(name),
        session.pictures[info.id].cutout,
        review.mark(info.id),
    )
    details, standing, spare = [], None, ""
    if session.grading.revealed and session.truth and place is not None:
        painted, label = is_painted(info.id), session.truth.labels[place]
        details.append(
            ("● lens", GRADE_COLOURS[4])
            if label == 1 or painted
            else ("no lens" if label == 0 else "unknown", "")
        )
    if not session.anonymous and place is not None:
        if settings.show_scores and not np.isnan(review.scores[place]):
            score, rank = short_score(review.scores[place]), session.rank_of(place)
            details.append((f"#{rank:,}" if rank else score, ""))
            spare = score if rank else ""
        details.append((review.brief(settings.shown_column, place), ""))
        for kind, taken in review.findings.rejected.items():
            details.append((f"{kind}?" if taken[place] and mark < 1 else "", theme.ALARM))
        details.append(("known" if session.sky.known_as(info) else "", theme.ACCENT))
        if settings.show_earlier and (earlier := review.earlier_mark(name)) >= PASSED:
            grade, standing = max(earlier, 0), review.standing_grade(name)
            sign = sign_of(session, grade)
            words = f"was {sign}" if standing is None else f"{sign} stands"
            details.insert(0, (words, GRADE_COLOURS[grade]))
        if votes := votes_caption(review, name):
            standing = voted_grade(review, name, place)
            details.insert(0, (votes, theme.TEXT))
    notes = [
        *tags_in(review.note(info.id, "tags")),
        *(["✎"] if review.note(info.id, "comment") else []),
    ]
    details.append((" ".join(notes), theme.TEXT))
    if cutout and (missing := cutout.missing_bands):
        details.append((f"no {','.join(missing)}", theme.ALARM))
    return Cell(
        "" if session.anonymous else name,
        mark,
        sign_of(session, mark),
        index == session.grading.highlight,
        tuple(detail for detail in details if detail[0]),
        info.problem,
        standing,
        spare,
    )


def short_score(score: float) -> str:
    """Return a score to be read at a glance. The rank tells the best apart."""
    if 0 <= score <= 1:
        return ">0.99" if 0.99 < score < 1 else "<0.01" if 0 < score < 0.01 else f"{score:.2f}"
    return f"{score:,.0f}" if 100 <= abs(score) < 1e6 else f"{score:.3g}"


def sign_of(session: Session, mark: int) -> str:
    """Return a grade's name if that is a letter or two, and else its digit."""
    if mark < 0:
        return "✓" if mark == PASSED else ""
    name = session.settings.grade_names[mark]
    return name if len(name) <= 2 else str(mark)
