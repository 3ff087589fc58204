"""Catalogues, labels, truth and scores: one reader and one writer for them all."""
