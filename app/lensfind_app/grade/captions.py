"""What is said beneath each cutout."""

from typing import NamedTuple

from lensfind_app import theme
from lensfind_app.session import Session
from lensfind_core.display.marks import GRADE_COLOURS
from lensfind_core.review.columns import tags_in
from lensfind_core.review.marks import PASSED, UNSEEN
from lensfind_core.review.pages import split_entry


class Cell(NamedTuple):
    """All that is drawn for a cutout besides its picture."""

    name: str
    mark: int = UNSEEN
    sign: str = ""  # the grade's digit or letter
    highlighted: bool = False
    details: tuple[
        tuple[str, str], ...
    ] = ()  # texts, each with its colour or none, the first on the right
    problem: str = ""
    standing: int | None = None  # an earlier pass's grade that still holds


def describe(session: Session, index: int) -> Cell:
    """Return the cell of a cutout on the open page."""
    review, settings, sighting = session.review, session.settings, session.grading.page[index]
    name, _ = split_entry(sighting.id)
    place, cutout, mark = (
        review.cutouts.place(name),
        session.tiles[sighting.id].cutout,
        review.mark(sighting.id),
    )
    details, standing = [], None
    if session.grading.revealed and session.truth and place is not None:
        painted, label = "painted" in split_entry(sighting.id)[1], session.truth.labels[place]
        details.append(
            ("● lens", GRADE_COLOURS[4])
            if label == 1 or painted
            else ("no lens" if label == 0 else "unknown", "")
        )
    if not session.anonymous and place is not None:
        if settings.show_scores and (score := review.scores[place]) == score:
            details.append((f"{score:.3f}", ""))
        details.append((review.brief(settings.shown_column, place), ""))
        for word, taken in (
            ("artifact?", review.screened.artifacts),
            ("star?", review.screened.stars),
        ):
            details.append((word if taken[place] and mark < 1 else "", theme.ALARM))
        details.append(("known" if session.sky.known_as(sighting) else "", theme.ACCENT))
        if settings.show_earlier and (earlier := review.earlier_mark(name)) >= PASSED:
            grade, standing = max(earlier, 0), review.standing_grade(name)
            sign = sign_of(session, grade)
            words = f"was {sign}" if standing is None else f"{sign} stands"
            details.insert(0, (words, GRADE_COLOURS[grade]))
    notes = [
        *tags_in(review.note(sighting.id, "tags")),
        *(["✎"] if review.note(sighting.id, "comment") else []),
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
        sighting.problem,
        standing,
    )


def sign_of(session: Session, mark: int) -> str:
    """Return a grade's name if that is a letter or two, and else its digit."""
    if mark < 0:
        return "✓" if mark == PASSED else ""
    name = session.settings.grade_names[mark]
    return name if len(name) <= 2 else str(mark)
