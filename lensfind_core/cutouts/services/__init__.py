"""Cutouts from the services of surveys. Nothing here is used until the user asks to fetch."""
