"""Judging rankings against the truth."""
