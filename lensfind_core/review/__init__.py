"""One grader's work on one collection."""
