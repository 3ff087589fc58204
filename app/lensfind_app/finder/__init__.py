"""The Finder workspace: training and scoring."""
