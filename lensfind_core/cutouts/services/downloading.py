"""Downloading the cutouts that a ledger lacks, over a few connections."""

import os
import queue
import threading
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lensfind_core.cutouts.formats.containers import read_planes
from lensfind_core.cutouts.formats.naming import ImageFile
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.services import protocols
from lensfind_core.cutouts.services.client import (
    CONNECTIONS,
    Client,
    RefusedError,
    UnavailableError,
)
from lensfind_core.cutouts.services.ledger import FETCHED, WAITING, Ledger, Row
from lensfind_core.cutouts.services.service import Service
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import cannot_write, remove_files

STAGE = "Fetching"
NO_POSITION = "has no position"
FAILURES_IN_A_ROW = 12  # then the service is down, has moved or has blocked us, and the run ends


class Outcome(NamedTuple):
    """What came of one row."""

    row: Row
    files: dict[str, int]
    problem: str = ""
    shut_out: bool = False  # the problem says nothing of this row in particular


def download(service: Service, client: Client, ledger: Ledger, rows: Sequence[Row]) -> Work[None]:
    """Ask for what some rows lack.

    The ``batch`` of each progress is how many of the ledger's first rows have an outcome.
    """
    wanted = [row for row in rows if row.problem or ledger.whole_files(row) != row.files]
    wanted.sort(key=lambda row: row.problem != WAITING)  # so that old failures hold up no new row
    listed, done = list(ledger.rows.values()), len(rows) - len(wanted)
    pending = {row.id for row in wanted if row.problem == WAITING}
    ready = failures = 0
    with closing(_outcomes(_Downloader(service, client, ledger), wanted)) as outcomes:
        for outcome in outcomes:
            if outcome:
                ledger.settle(outcome.row, outcome.files, outcome.problem)
                pending.discard(outcome.row.id)
                done, failures = done + 1, failures + 1 if outcome.shut_out else 0
                if failures == FAILURES_IN_A_ROW:
                    raise LensfindError(
                        f"{service.host} has turned down {failures} rows in a row ({outcome.problem}); "
                        "check `url`, or fetch again later to continue from here."
                    )
            while ready < len(listed) and listed[ready].id not in pending:
                ready += 1
            yield Progress(STAGE, done, len(rows), ready)


def _outcomes(fetch: "_Downloader", rows: Sequence[Row]) -> Generator[Outcome | None, None, None]:
    """Yield outcomes as they come, and None ten times a second between them.

    The threads are daemons, so that a stalled server holds up neither Cancel nor Ctrl+C.
    """
    waiting: queue.SimpleQueue[Row] = queue.SimpleQueue()
    results: queue.SimpleQueue[Outcome | Exception] = queue.SimpleQueue()
    for row in rows:
        waiting.put(row)

    def serve() -> None:
        try:
            while True:
                results.put(fetch(waiting.get_nowait()))
        except queue.Empty:
            pass
        except Exception as error:
            results.put(error)

    for _ in range(min(CONNECTIONS, len(rows))):
        threading.Thread(target=serve, name="fetch", daemon=True).start()
    for _ in rows:
        result = None
        while result is None:
            with suppress(queue.Empty):
                result = results.get(timeout=0.1)
            if isinstance(result, Exception):
                raise result
            yield result


class _Downloader:
    def __init__(self, service: Service, client: Client, ledger: Ledger) -> None:
        self._client, self._ledger = client, ledger
        self._protocol = _protocol_named(service.protocol)(service, client)

    def __call__(self, row: Row) -> Outcome:
        if np.isnan(row.ra_deg + row.dec_deg):
            return Outcome(row, {}, NO_POSITION)
        files: dict[str, int] = {}
        try:
            for band, request in self._protocol.images(row.ra_deg, row.dec_deg).items():
                path = self._ledger.file_of(row, band)
                size = path.stat().st_size if path.is_file() else 0
                # A file gets its name once it is whole, so one that the ledger has missed is good.
                if not size or size != row.files.get(band, size):
                    remove_files([path])
                    size = self._client.get(*request(), partial(self._keep, path, row))
                files |= {band: size} if size else {}
        except RefusedError as error:
            return Outcome(row, files, self._protocol.problem(error), error.status in (403, 404))
        except UnavailableError as error:
            return Outcome(row, files, str(error), shut_out=True)
        return Outcome(row, files, "" if files else protocols.NO_COVERAGE)

    def _keep(self, path: Path, row: Row, body: bytes) -> int:
        """Save a reply if it is an image of the row's position; return its size, or 0 if it is blank."""
        if not body.startswith((b"SIMPLE", b"\x1f\x8b")):
            if b"SIMPLE".startswith(body):
                raise UnavailableError("the reply was empty")
            raise RefusedError(f"the service gave no image: {self._client.excerpt(body)}")
        scratch = path.with_name(f".{os.getpid()}.{path.name}")
        try:
            scratch.write_bytes(body)
            planes = read_planes(ImageFile(str(scratch), None, FETCHED))
            if not any(
                np.fmax.reduce(p.pixels, None) > np.fmin.reduce(p.pixels, None) for p in planes
            ):
                return 0
            if not all(_holds(plane, row) for plane in planes):
                raise RefusedError("the service gave an image of another position")
            scratch.replace(path)
        except RefusedError:
            raise
        except UnreadableError as error:
            raise UnavailableError(str(error).replace(scratch.name, "the reply")) from None
        except OSError as error:
            raise cannot_write(path, error) from error
        finally:
            scratch.unlink(missing_ok=True)
        return len(body)


def _holds(plane: Plane, row: Row) -> bool:
    """Tell whether a position lies on an image. One with no WCS is taken on trust."""
    if plane.wcs is None:
        return True
    (x, y), (height, width) = plane.wcs.to_pixel(row.ra_deg, row.dec_deg), plane.pixels.shape
    return bool(-0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5)


def _protocol_named(name: str) -> type[protocols.Protocol]:
    if name == "sia":  # which alone needs astropy
        from lensfind_core.cutouts.services.sia import Sia

        return Sia
    return {"viewer": protocols.Viewer, "panstarrs": protocols.PanStarrs, "hips": protocols.Hips}[
        name
    ]
