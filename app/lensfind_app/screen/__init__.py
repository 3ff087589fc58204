"""Screening an open review for artifacts and stars."""
