"""Turning cutouts into pictures."""
