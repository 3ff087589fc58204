"""What the grid and the loupe say of an object in a team's review."""

from collections import Counter

from lensfind_core.review.notes import note_text
from lensfind_core.review.review import Review

MAX_SHOWN = 6  # votes, beyond which a cell counts them


def votes_caption(review: Review, object_id: str) -> str:
    """Return an object's votes, the highest first; nothing outside a team's review."""
    if review.team is None:
        return ""
    said = review.team.said_of(review.registry.keys.get(object_id, -1))
    grades = sorted((grade for _, grade in said if grade is not None), reverse=True)
    if len(grades) <= MAX_SHOWN:
        return "|".join(f"{grade:g}" for grade in grades)
    return " ".join(f"{grade}×{n}" for grade, n in Counter(map(round, grades)).items())


def voted_grade(review: Review, object_id: str, place: int) -> int | None:
    """Return the grade that follows from an object's votes, unless a key in this pass has overruled it."""
    if review.marks[place] >= 0:
        return None
    earlier = review.standing_grade(object_id)
    return int(review.voted_marks[place]) if earlier is None else earlier


def votes_facts(review: Review, object_id: str, place: int) -> list[str]:
    """Return the mean, and all that each grader said of an object."""
    if review.team is None:
        return []
    key, names = review.registry.keys.get(object_id, -1), review.settings.show_names
    mean = review.team_table.columns["mean_grade"][place]
    facts = [f"mean {mean:.2f}"] if mean >= 0 else []
    for voter, grade in review.team.said_of(key, names=names):
        notes = {kind: said[key] for kind, said in voter.notes.items() if key in said}
        parts = [] if grade is None else [f"{grade:g}"]
        parts += [
            note_text(kind, value, review.stated_scale_arcsec) for kind, value in notes.items()
        ]
        facts.append(f"{'' if names else 'grader '}{voter.name}: {' '.join(parts)}")
    return facts
