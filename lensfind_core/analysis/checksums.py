"""The SHA-256 of a model's file, by which results name the model that gave them."""

import hashlib
import tempfile
from pathlib import Path
from typing import Protocol, TypeVar
from weakref import WeakKeyDictionary

from lensfind_core.runtime.files import PathLike


class TrainedModel(Protocol):
    """A finder or a classifier."""

    def save(self, path: PathLike) -> None: ...


M = TypeVar("M", bound=TrainedModel)
_checksums: WeakKeyDictionary[TrainedModel, str] = WeakKeyDictionary()


def loaded_from(path: PathLike, model: M) -> M:
    """Record the checksum of the file that a model has just been read from, and return the model."""
    with open(path, "rb") as file:
        _checksums[model] = hashlib.file_digest(file, "sha256").hexdigest()
    return model


def checksum(model: TrainedModel) -> str:
    """Return the checksum of the file that a model came from, or else of the one that it saves."""
    if model not in _checksums:
        with tempfile.TemporaryDirectory(prefix="lensfind-") as folder:
            model.save(path := Path(folder, "model"))
            loaded_from(path, model)
    return _checksums[model]
