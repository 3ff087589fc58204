"""What a cell says of an object in a team's review."""

from collections import Counter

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
