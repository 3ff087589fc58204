"""A trained finder, and its file."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.finder import format1
from lensfind_core.finder.features import Features, features_class
from lensfind_core.finder.svm import Svm
from lensfind_core.runtime.files import PathLike
from lensfind_core.runtime.modelfile import damaged, read_model, write_model

KIND = "finder"


@dataclass(frozen=True, kw_only=True)
class Training:
    """What a finder learnt from."""

    source: str
    lenses: int
    non_lenses: int
    auc: float  # on held-out folds
    skipped: int = 0
    grades: int = 0  # that it has learnt from since

    def __str__(self) -> str:
        skipped = f" ({self.skipped:,} unusable left out)" if self.skipped else ""
        return (
            f"{self.lenses:,} lenses and {self.non_lenses:,} non-lenses from {self.source}{skipped}; "
            f"cross-validated AUC {self.auc:.3f}"
        ) + (f"; corrected by {self.grades:,} grades" if self.grades else "")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Finder:
    """Features, the SVM on them, and the fingerprints of the objects that it has seen."""

    features: Features
    svm: Svm
    training: Training
    seen: NDArray[np.uint64]
    bands: tuple[str, ...] = ()  # that it learnt from; none if they varied or were not recorded

    def __repr__(self) -> str:
        return f"<{self}>"

    def __str__(self) -> str:
        return f"{self.features.name} finder, trained on {self.training}"

    @cached_property
    def id(self) -> str:
        """A name that differs between any two finders."""
        digest = hashlib.sha256(repr((self.svm.platt_slope, self.svm.platt_offset)).encode())
        for array in (self.svm.mean, self.svm.weights, self.svm.learnt_weights):
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]

    def has_seen(self, fingerprint: bytes) -> bool:
        """Tell whether it was trained on an object."""
        return not self._seen.isdisjoint(np.frombuffer(fingerprint, "<u8").tolist())

    def check_fits(self, cutouts: Cutouts) -> None:
        """Refuse data that it cannot score. One odd object among the first is no reason."""
        problems = [self.features.why_unusable(example) for example in cutouts.examples(5)]
        if all(problems):
            raise LensfindError(
                f"The model does not fit this data: {problems[0]}; train one on data like this."
            )

    def save(self, path: PathLike) -> None:
        """Write the model file."""
        svm, svm_arrays = _split(asdict(self.svm))
        features, feature_arrays = _split(asdict(self.features))
        record = {
            "finder": self.features.name,
            "features": features,
            "svm": svm,
            "training": vars(self.training),
            "bands": self.bands,
        }
        arrays = {f"svm.{name}": array for name, array in svm_arrays.items()}
        arrays |= {f"features.{name}": array for name, array in feature_arrays.items()}
        write_model(Path(path), KIND, record, arrays | {"seen": self.seen})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model file."""
        path = Path(path)
        record, arrays = read_model(path, KIND, format1.upgrade)
        try:
            for name, array in arrays.items():
                if "." in name:
                    part, field = name.split(".")
                    record[part][field] = array
            return cls(
                features=features_class(record["finder"]).from_record(record["features"]),
                svm=Svm(**record["svm"]),
                training=Training(**record["training"]),
                seen=arrays["seen"],
                bands=tuple(map(str, record["bands"])),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(path) from error

    @cached_property
    def _seen(self) -> frozenset[int]:
        return frozenset(self.seen.tolist())


def _split(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return what goes into JSON, and the arrays."""
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    return {name: value for name, value in values.items() if name not in arrays}, arrays
