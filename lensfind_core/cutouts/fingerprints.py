"""Fingerprints: a hash of an object's pixels, by which `lensfind_core.identity` recognises it.

A fingerprint is eight bytes for each band. Reviews and models store fingerprints, so the recipe is
part of their formats.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from lensfind_core.runtime.arrays import Pixels

SIZE = 8


def fingerprint(planes: Sequence[Pixels]) -> bytes:
    """Return the fingerprint of an object's bands, as read and before any alignment."""
    # Different objects can share a blank band, so only those with some content count.
    telling = [p for p in planes if np.fmax.reduce(p, axis=None) > np.fmin.reduce(p, axis=None)]
    planes = telling or [np.concatenate([plane.ravel() for plane in planes])]
    return b"".join(hashlib.sha256(np.ascontiguousarray(p).data).digest()[:SIZE] for p in planes)


def parts(whole: bytes) -> list[bytes]:
    """Return the fingerprints of the single bands."""
    return [whole[start : start + SIZE] for start in range(0, len(whole), SIZE)]


def digest(whole: bytes) -> int:
    """Return one 64-bit number for all of a fingerprint; 0 for none."""
    return sum(map(int.from_bytes, parts(whole))) % 2**64
