"""Grading as a team, with files and no server."""
