"""The physics of lenses, for mocks and fits alike."""
