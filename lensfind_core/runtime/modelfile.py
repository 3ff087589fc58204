"""Model files: a zip of plain arrays and one JSON record. Never a pickle."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lensfind_core.errors import LensfindError, reason
from lensfind_core.runtime.arrays import AnyArray
from lensfind_core.runtime.files import replacing

FORMAT = 2
MAX_BYTES = 2 * 2**30


def write_model(
    path: Path, kind: str, record: Mapping[str, Any], arrays: Mapping[str, AnyArray]
) -> None:
    """Write a model atomically."""
    text = json.dumps({"kind": kind, "format": FORMAT, **record})
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, record=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_model(path: Path, kind: str) -> tuple[int, dict[str, Any], dict[str, AnyArray]]:
    """Return the format, the record and the arrays of a model of the given ``kind``, as stored."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            assert archive.zip is not None
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
                raise LensfindError(f"{path} unpacks to over 2 GB, more than any model needs.")
            arrays = dict(archive)
        record = json.loads(arrays.pop("record").tobytes())
        found, version = record.pop("kind"), record.pop("format")
    except OSError as error:
        raise LensfindError(f"Cannot read {path} ({reason(error)}); check the path.") from error
    except (ValueError, KeyError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path) from error
    if version > FORMAT:
        raise LensfindError(f"{path} was made by a newer lensfind; upgrade to use it.")
    if found != kind:
        raise LensfindError(f"{path} is a {found} model; give a {kind} model.")
    return version, record, arrays


def damaged(path: Path) -> LensfindError:
    """Return the error for a file that is no whole model."""
    return LensfindError(f"{path} is damaged or is no lensfind model; copy or train it again.")
