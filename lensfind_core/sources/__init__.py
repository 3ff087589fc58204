"""How to open data, here or in another process."""
