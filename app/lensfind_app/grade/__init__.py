"""The Grade workspace: the grid, its side panel and the loupe."""
