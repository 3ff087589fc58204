"""What the features of every finder have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from importlib import import_module
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np

from lensfind_core.cutouts.collection import Cutout, CutoutInfo, Cutouts
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.runtime.arrays import Pixels
from lensfind_core.runtime.batches import Work, in_batches

# Each finder's module in this folder, and its class. They are imported only when they are used.
FINDERS = {"hybrid": "HybridFeatures", "gabor": "GaborFeatures", "paper": "PaperFeatures"}
DEFAULT_FINDER = "hybrid"


@dataclass(kw_only=True)
class Features(ABC):
    """Turns cutouts into rows of numbers.

    These are scikit-learn transformers by its protocol and not by inheritance, which spares
    scoring the 0.7 s of its import.
    """

    name: ClassVar[str]
    description: ClassVar[str]
    # What users may set, each with its least and greatest value; whole numbers take only those.
    settings: ClassVar[Mapping[str, tuple[float, float]]]

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Return the features whose fields a model file holds."""
        return cls(**record)

    @classmethod
    @abstractmethod
    def for_data(cls, example: Cutout) -> Self:
        """Return the features for data like ``example``."""

    @abstractmethod
    def why_unusable(self, example: Cutout) -> str | None:
        """Return why data like ``example`` cannot be measured, if it cannot."""

    @abstractmethod
    def prepare(self, cutout: Cutout) -> Pixels:
        """Return the input of `measure` for one object, or raise `UnreadableError`."""

    @abstractmethod
    def measure(self, prepared: Pixels) -> Pixels:
        """Return a row of features for each of a stack of prepared objects."""

    @staticmethod
    def wrong_kind(example: Cutout, pictures: bool) -> str | None:
        """Return why features for pictures, or for linear data, do not suit the other kind."""
        kinds = ("linear data", "stretched pictures")
        fits = pictures == example.is_picture
        return (
            None
            if fits
            else f"it learnt from {kinds[pictures]} and these are {kinds[not pictures]}"
        )

    def read_prepared(
        self, cutouts: Cutouts, ids: Sequence[str]
    ) -> tuple[list[CutoutInfo], Pixels]:
        """Return what was found under ``ids``, and the stack of those without a problem."""
        infos, prepared = [], []
        for object_id in ids:
            info, cutout = cutouts.read(object_id)
            try:
                prepared += [self.prepare(cutout)] if cutout else []
            except UnreadableError as error:
                info = info._replace(problem=str(error))
            infos.append(info)
        return infos, np.stack(prepared) if prepared else np.empty((0, 0), np.float32)

    def read(self, cutouts: Cutouts, ids: Sequence[str]) -> tuple[list[CutoutInfo], Pixels]:
        """Return what was found under ``ids``, and a row for each object without a problem."""
        infos, prepared = self.read_prepared(cutouts, ids)
        return infos, self.measure(prepared) if len(prepared) else prepared

    def read_all(
        self, cutouts: Cutouts, ids: Sequence[str]
    ) -> Work[tuple[list[CutoutInfo], Pixels]]:
        """Return what `read` does, in batches on every core."""
        infos: list[CutoutInfo] = []
        blocks = []
        for progress, (some, rows) in in_batches(
            "Measuring features", partial(self.read, cutouts), ids
        ):
            infos += some
            blocks += [rows] if len(rows) else []
            yield progress
        return infos, np.concatenate(blocks) if blocks else np.empty((0, 0), np.float32)

    def families(self) -> dict[str, list[str]]:
        """Return, for each way of sorting the features, each one's family; "" where it has none."""
        return {}

    def fit(self, cutouts: Iterable[Cutout], labels: object = None) -> Self:
        """Learn nothing: features are fixed."""
        return self

    def transform(self, cutouts: Iterable[Cutout]) -> Pixels:
        """Return the features of ``cutouts``, shape (object, feature)."""
        return self.measure(np.stack([self.prepare(cutout) for cutout in cutouts]))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings, from which the constructor makes an equal object."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change some settings."""
        vars(self).update(params)
        return self


def features_class(name: str) -> type[Features]:
    """Return the features of a finder, importing only what that finder needs."""
    if name not in FINDERS:
        raise LensfindError(f"There is no finder {name!r}; choose from {', '.join(FINDERS)}.")
    found: type[Features] = getattr(import_module(f"lensfind_core.finder.{name}"), FINDERS[name])
    return found


def crossed(**axes: Sequence[str]) -> dict[str, list[str]]:
    """Return the families of features that run over ``axes``, the last the fastest."""
    return dict(zip(axes, map(list, zip(*product(*axes.values()), strict=True)), strict=True))
