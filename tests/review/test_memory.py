import gc
import tracemalloc

import numpy as np

from lensfind_core.review.file import ReviewFile
from lensfind_core.review.grading import Grading
from lensfind_core.review.marks import UNSEEN
from lensfind_core.review.review import Review
from lensfind_core.sources.memory import source_of


def test_turning_pages_keeps_only_a_few_bytes_an_object():
    source = source_of(np.random.default_rng(0).normal(size=(1400, 1, 4, 4)))
    with Review(ReviewFile(None), source, source.open()) as review:
        grading = Grading(review)
        tracemalloc.start()
        held = []
        for _ in range(2):
            for _ in range(20):
                grading.grade(3)
                grading.advance()
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        assert (held[1] - held[0]) / (20 * 32) < 100
        assert grading.undo() == 31 and review.marks[39 * 32 :][:2].tolist() == [3, UNSEEN]
