"""Simulated surveys: lenses, and the things that are mistaken for them."""
