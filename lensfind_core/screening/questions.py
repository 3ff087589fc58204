"""The two questions that screening asks of a detection."""

from typing import NamedTuple


class Question(NamedTuple):
    """``yes`` and ``no`` are words for the labels 1 and 0; the first of each is what reports say."""

    name: str
    kind: str  # of its model files
    label: str
    answer: str
    yes: tuple[str, ...]
    no: tuple[str, ...]
    uses_seeing: bool


ARTIFACTS = Question(
    "artifacts", "screening (artifact)", "is_real", "p_real",
    ("real objects", "real"), ("artifacts", "artifact", "artefact", "bogus"), False,
)  # fmt: skip
STARS = Question(
    "stars", "screening (star)", "is_star", "stellarity",
    ("stars", "star"), ("galaxies", "galaxy"), True,
)  # fmt: skip
MIN_STELLARITY = 0.9  # of what is called a star, as in the paper
