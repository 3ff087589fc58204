"""A lens model of a cutout, from its pixels alone. docs/fitting.md has the method."""
