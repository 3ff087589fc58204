"""The diagnostics by name."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import Exhibit
from lensfind_core.runtime.batches import Work

if TYPE_CHECKING:
    from lensfind_core.lab.bench import Bench

# Each with its module and its title. They are imported when run, since scikit-learn is slow to load.
DIAGNOSTICS = {
    "search": ("tuning", "Search for C and γ"),
    "validation": ("tuning", "Validation curves"),
    "kernels": ("tuning", "Linear against RBF kernel"),
    "learning": ("tuning", "Learning curve"),
    "elimination": ("selection", "Recursive feature elimination"),
    "pca": ("selection", "Principal components"),
    "tsne": ("selection", "t-SNE map"),
    "stability": ("selection", "Stability selection"),
    "bands": ("variations", "One band against all"),
    "augmentation": ("variations", "Augmentation"),
}


def diagnostic(name: str) -> "Callable[[Bench], Work[list[Exhibit]]]":
    """Return a diagnostic."""
    if name not in DIAGNOSTICS:
        raise LensfindError(
            f"There is no diagnostic {name!r}; choose from {', '.join(DIAGNOSTICS)}."
        )
    found: Callable[[Bench], Work[list[Exhibit]]] = getattr(
        import_module(f"lensfind_core.lab.{DIAGNOSTICS[name][0]}"), name
    )
    return found
