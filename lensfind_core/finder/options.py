"""How to train a finder."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.errors import LensfindError
from lensfind_core.finder.features import DEFAULT_FINDER, FINDERS, Features, features_class

# What can be set, each with its least and greatest value; whole numbers take only those.
SVM_SETTINGS = {"c": (1e-4, 1e6), "gamma": (1e-9, 1e3), "keep": (1, 10**6)}
MAX_FREQUENCIES = 20


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """A finder, with any settings of its SVM and features. C and gamma are otherwise searched for."""

    finder: str = DEFAULT_FINDER
    by_name: bool = False  # the user named the finder, and gets it whether it gains or not
    fine_tune: bool = False
    seed: int = 0
    c: float | None = None
    gamma: float | None = None
    keep: int | None = None  # so many features, by recursive elimination
    standardise: bool = True  # False for features that are standardised already
    features: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.finder not in FINDERS:
            raise LensfindError(
                f"There is no finder {self.finder!r}; choose from {', '.join(FINDERS)}."
            )
        if self.fine_tune and self.finder != "hybrid":
            raise LensfindError(
                f"The {self.finder} finder has no network to fine-tune; use hybrid."
            )

    @property
    def as_asked(self) -> bool:
        """Whether the user chose the finder or any setting."""
        chosen = (self.c, self.gamma, self.keep, self.features)
        return self.by_name or self.finder != DEFAULT_FINDER or any(chosen)

    def with_settings(self, pairs: Iterable[str] | Mapping[str, Any]) -> Self:
        """Return the options with settings by name, or as typed: ``C=10``, ``frequencies=0.05,0.1``."""
        if isinstance(pairs, Mapping):
            pairs = [f"{name}={','.join(map(str, np.ravel(v)))}" for name, v in pairs.items()]
        values = {}
        for pair in pairs:
            known = {**SVM_SETTINGS, **features_class(self.finder).settings}
            name, _, text = pair.casefold().replace("γ", "gamma").partition("=")
            if name not in known:
                raise LensfindError(
                    f"The {self.finder} finder has no setting {name!r}; choose from {', '.join(known)}."
                )
            values[name] = _parsed(name, text, *known[name])
        own = {name: values.pop(name) for name in SVM_SETTINGS if name in values}
        return replace(self, **own, features=self.features | values)

    def features_for(self, example: Cutout) -> Features:
        """Return the features for data like ``example``, or refuse the data."""
        features = features_class(self.finder).for_data(example).set_params(**self.features)
        if problem := features.why_unusable(example):
            raise LensfindError(f"The {self.finder} finder does not suit this data: {problem}.")
        return features


def _parsed(name: str, text: str, low: float, high: float) -> Any:
    whole, most = isinstance(low, int), MAX_FREQUENCIES if name == "frequencies" else 1
    try:
        numbers = [int(part) if whole else float(part) for part in text.split(",")]
    except ValueError:
        numbers = [math.nan]
    if len(numbers) > most or not all(low <= number <= high for number in numbers):
        kind = f"up to {most} numbers" if most > 1 else "a whole number" if whole else "a number"
        raise LensfindError(f"{name}={text} will not do; give {kind} from {low:g} to {high:g}.")
    return tuple(numbers) if most > 1 else numbers[0]
