"""The version of lensfind."""

__version__ = "0.3.0"
SOFTWARE = f"lensfind {__version__}"  # as exports name it
