"""A trained finder, and its file."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.finder.features import Features, features_class
from lensfind_core.finder.svm import Svm
from lensfind_core.migrations.models import load_model
from lensfind_core.runtime.arrays import AnyArray, Flags, Floats, Pixels
from lensfind_core.runtime.files import PathLike
from lensfind_core.runtime.modelfile import damaged, write_model
from lensfind_core.tables.sky import SkyIndex

KIND = "finder"
SAME_PLACE_ARCSEC = 2


@dataclass(frozen=True, kw_only=True)
class Training:
    """What a finder learnt from."""

    source: str
    lenses: int
    non_lenses: int
    auc: float  # on held-out folds
    skipped: int = 0
    grades: int = 0  # that it has learnt from since
    trial: str = ""  # its figure beside the shipped model's

    def __str__(self) -> str:
        skipped = f" ({self.skipped:,} unusable left out)" if self.skipped else ""
        figure = self.trial or f"cross-validated AUC {self.auc:.3f}"
        return (
            f"{self.lenses:,} lenses and {self.non_lenses:,} non-lenses from {self.source}{skipped}; {figure}"
        ) + (f"; corrected by {self.grades:,} grades" if self.grades else "")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Finder:
    """Features, the SVM on them, and the fingerprints of the objects that it has seen."""

    features: Features
    svm: Svm
    training: Training
    seen: NDArray[np.uint64]
    bands: tuple[str, ...] = ()  # that it learnt from; none if they varied or were not recorded
    # Right ascension and declination of objects that it has seen, whatever their pixels are now.
    seen_at_deg: Floats = field(default_factory=lambda: np.empty((0, 2)))
    # The shipped model that it builds on, whose logit is added to its own. Their grids are the same.
    base: "Finder | None" = None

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
        digest.update(self.base.id.encode() if self.base else b"")
        return digest.hexdigest()[:16]

    def logits(self, prepared: Pixels, rows: Pixels) -> Floats:
        """Return the log-odds of some prepared objects, whose features are ``rows``."""
        logits = self.svm.logit(rows)
        if self.base:
            own_network = self.base.features is not self.features
            logits += self.base.svm.logit(
                self.base.features.measure(prepared) if own_network else rows
            )
        return logits

    def scaled(self, factor: float) -> Self:
        """Return a finder whose logits are ``factor`` times these."""
        base = self.base and self.base.scaled(factor)
        return replace(self, svm=self.svm.scaled(factor), base=base)

    def has_seen(self, infos: Sequence[CutoutInfo]) -> Flags:
        """Tell which objects it was trained on, by their pixels or their positions."""
        prints = (np.frombuffer(info.fingerprint, "<u8").tolist() for info in infos)
        by_pixels = np.array([not self._seen.isdisjoint(bands) for bands in prints], bool)
        ra, dec = np.array([(info.ra_deg, info.dec_deg) for info in infos], float).reshape(-1, 2).T
        return np.asarray(by_pixels | self.has_seen_at(ra, dec))

    def has_seen_at(self, ra_deg: Floats, dec_deg: Floats) -> Flags:
        """Tell at which positions it was trained on an object. NaN is no position."""
        if not len(self.seen_at_deg) or np.isnan(ra_deg).all():
            return np.zeros(len(ra_deg), bool)
        return np.asarray(self._sky.nearest(ra_deg, dec_deg, SAME_PLACE_ARCSEC)[0] >= 0)

    def check_fits(self, cutouts: Cutouts) -> None:
        """Refuse data that it cannot score. One odd object among the first is no reason."""
        problems = [self.features.why_unusable(example) for example in cutouts.examples(5)]
        if all(problems):
            raise LensfindError(
                f"The model does not fit this data: {problems[0]}; train one on data like this."
            )

    def save(self, path: PathLike) -> None:
        """Write the model file."""
        write_model(Path(path), KIND, *self._stored())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model file."""
        record, arrays = load_model(Path(path), KIND)
        try:
            for name, array in arrays.items():
                *parts, last = name.split(".")
                reduce(getitem, parts, record)[last] = array
            return cls._from_record(record)
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise damaged(Path(path)) from error

    def _stored(self) -> tuple[dict[str, Any], dict[str, AnyArray]]:
        record: dict[str, Any] = {
            "finder": self.features.name,
            "features": asdict(self.features),
            "svm": asdict(self.svm),
            "training": asdict(self.training),
            "bands": self.bands,
            "seen": self.seen,
            "seen_at_deg": self.seen_at_deg,
        }
        if self.base:
            shared = self.base.features is self.features
            record["base"] = {"svm": asdict(self.base.svm), "training": asdict(self.base.training)}
            record["base"] |= {} if shared else {"features": asdict(self.base.features)}
        return _split(record)

    @classmethod
    def _from_record(cls, record: Mapping[str, Any]) -> Self:
        kind = features_class(record["finder"])
        made = cls(
            features=kind.from_record(record["features"]),
            svm=Svm(**record["svm"]),
            training=Training(**record["training"]),
            seen=record["seen"],
            bands=tuple(map(str, record["bands"])),
            seen_at_deg=np.reshape(record.get("seen_at_deg", ()), (-1, 2)),
        )
        if not (stored := record.get("base")):
            return made
        base = replace(
            made,
            features=kind.from_record(stored["features"])
            if "features" in stored
            else made.features,
            svm=Svm(**stored["svm"]),
            training=Training(**stored["training"]),
        )
        return replace(made, base=base)

    @cached_property
    def _sky(self) -> SkyIndex:
        return SkyIndex(*self.seen_at_deg.T)

    @cached_property
    def _seen(self) -> frozenset[int]:
        return frozenset(self.seen.tolist())


def _split(
    record: Mapping[str, Any], prefix: str = ""
) -> tuple[dict[str, Any], dict[str, AnyArray]]:
    """Return what goes into JSON, and the arrays under their dotted paths."""
    plain, arrays = {}, {}
    for name, value in record.items():
        if isinstance(value, np.ndarray):
            arrays[prefix + name] = value
        elif isinstance(value, dict):
            plain[name], inner = _split(value, f"{prefix}{name}.")
            arrays |= inner
        else:
            plain[name] = value
    return plain, arrays
