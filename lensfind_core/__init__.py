"""lensfind without a window. docs/python.md is a tour.

Every command is a function here. Each takes ``progress=``, a callback such as ``print``, and gives
astropy Tables. The functions are imported on first use, so that importing this takes no time.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lensfind_core.errors import LensfindError as LensfindError
from lensfind_core.errors import LensfindWarning as LensfindWarning
from lensfind_core.runtime.offline import disable_telemetry as _disable_telemetry
from lensfind_core.version import __version__ as __version__

# Every process that runs any of lensfind comes here first, a Dask worker that unpickles a task too.
_disable_telemetry()

# The public functions of each module of workflows/.
_FUNCTIONS = {
    "data": "clear cut info list_cutouts open_cutouts render select simulate",
    "fields": "detect",
    "fetching": "fetch",
    "training": "diagnose train",
    "scoring": "load_finder score",
    "screening": "measure score_artifacts score_stars screen train_artifacts train_stars watch_artifacts",
    "analysing": "analyse",
    "modelling": "fit_lenses hand_over",
    "results": "evaluate export read_review",
    "sheets": "sheet",
    "teams": "deal merge send_back subjects",
    "summaries": "funnel recovered",
    "completeness": "completeness",
    "methods": "methods",
}
_MODULES = {name: module for module, names in _FUNCTIONS.items() for name in names.split()}

if TYPE_CHECKING:
    from lensfind_core.workflows.analysing import *
    from lensfind_core.workflows.completeness import *
    from lensfind_core.workflows.data import *
    from lensfind_core.workflows.fetching import *
    from lensfind_core.workflows.fields import *
    from lensfind_core.workflows.methods import *
    from lensfind_core.workflows.modelling import *
    from lensfind_core.workflows.results import *
    from lensfind_core.workflows.scoring import *
    from lensfind_core.workflows.screening import *
    from lensfind_core.workflows.sheets import *
    from lensfind_core.workflows.summaries import *
    from lensfind_core.workflows.teams import *
    from lensfind_core.workflows.training import *
else:
    __all__ = ["LensfindError", "LensfindWarning", "__version__", *_MODULES]

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'lensfind_core' has no attribute {name!r}")
        return getattr(import_module(f"lensfind_core.workflows.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted(__all__)
