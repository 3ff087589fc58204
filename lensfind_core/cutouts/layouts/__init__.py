"""From many files to objects."""
