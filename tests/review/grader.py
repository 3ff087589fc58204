"""A grader who goes on until killed, and says what the screen would show."""

from lensfind_core.review.grading import Grading
from lensfind_core.review.opening import open_review
from lensfind_core.sources.source import Source


def grade_for_ever(path, screen):
    grading = Grading(open_review(Source.of(path)))
    while True:
        if (target := grading.highlighted) is None:
            grading.advance()
        else:
            grading.grade(int(target.id) % 5)
            screen.send(int(target.id))
