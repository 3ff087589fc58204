"""The version of lensfind."""

__version__ = "0.1.0"
