"""Commands that ask the user something, then act on the open review."""
