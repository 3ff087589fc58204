"""What a review says of an object: a grade from 0 to 4, or one of three other marks."""

import numpy as np
from numpy.typing import NDArray

from lensfind_core.review.history import Value
from lensfind_core.runtime.arrays import AnyArray, Floats

UNSEEN, UNREADABLE, PASSED = -3, -2, -1  # passed: its page was turned with no key, so grade 0
GRADES = range(5)
GRADE_NAMES = ("No lens", "Doubtful", "Possible lens", "Probable lens", "Certain lens")
Marks = NDArray[np.int8]


def mark_of(value: Value) -> int:
    """Return the mark that an event's value stands for."""
    return UNSEEN if value is None else PASSED if value == "passed" else int(value)


def states(marks: Marks) -> AnyArray:
    """Return ``unseen``, ``unreadable``, ``passed`` or ``graded`` for each mark."""
    names = np.array(["unseen", "unreadable", "passed", "graded"], object)
    return names.take(np.minimum(marks, 0) - UNSEEN)


def grades(marks: Marks) -> Floats:
    """Return the grades: 0 for a passed object, and NaN for one that nobody has seen."""
    return np.where(marks >= PASSED, np.maximum(marks, 0), np.nan)


def counts(marks: Marks) -> dict[int, int]:
    """Return how often each mark occurs."""
    return {mark: int(np.count_nonzero(marks == mark)) for mark in range(UNSEEN, GRADES.stop)}
