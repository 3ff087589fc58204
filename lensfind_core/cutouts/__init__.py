"""Layouts on disk, opened as lazy collections of cutouts."""
