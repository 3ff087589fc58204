"""How each kind of service is asked for one position."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial

from lensfind_core.cutouts.services.client import Client, RefusedError
from lensfind_core.cutouts.services.service import Service

Request = tuple[str, Mapping[str, object]]  # an address and its query
# What leads to each band's image; a cube is under "". Finding out may itself take a request.
Images = dict[str, Callable[[], Request]]
NO_COVERAGE = "no coverage"


class Protocol(ABC):
    """A way to ask."""

    def __init__(self, service: Service, client: Client) -> None:
        self.service, self.client = service, client

    @abstractmethod
    def images(self, ra_deg: float, dec_deg: float) -> Images:
        """Return the FITS images of a position; none if the survey does not cover it."""

    def problem(self, error: RefusedError) -> str:
        """Return what an error page means."""
        return NO_COVERAGE if error.status == 204 else str(error)


class Viewer(Protocol):
    """The Legacy Surveys viewer, which gives a cube."""

    def images(self, ra_deg: float, dec_deg: float) -> Images:
        service = self.service
        query = {
            **service.query,
            **_position(ra_deg, dec_deg),
            "pixscale": service.pixel_scale_arcsec,
            "size": service.size_pix,
            "bands": "".join(service.bands),
        }
        return {"": lambda: (service.url, query)}

    def problem(self, error: RefusedError) -> str:
        return (
            f"{NO_COVERAGE}, or a fault of the server (HTTP 500)"
            if error.status == 500
            else str(error)
        )


class PanStarrs(Protocol):
    """STScI's service, which first names the skycell's file in each band."""

    def images(self, ra_deg: float, dec_deg: float) -> Images:
        service, place = self.service, _position(ra_deg, dec_deg)
        asked = {**place, "filters": "".join(service.bands), "type": "stack"}
        files = self.client.get(f"{service.url}/ps1filenames.py", asked, self._files)

        def request(band: str) -> Request:
            query = {"red": files[band], **place, "size": service.size_pix, "format": "fits"}
            return f"{service.url}/fitscut.cgi", query

        return {band: partial(request, band) for band in service.bands if band in files}

    def _files(self, body: bytes) -> dict[str, str]:
        header, *lines = [*map(str.split, body.decode(errors="replace").strip().split("\n"))]
        if not {"filter", "filename"} <= set(header):
            raise RefusedError(f"the service gave no list of files: {self.client.excerpt(body)}")
        rows = [dict(zip(header, line, strict=False)) for line in lines]
        rows.sort(key=lambda row: row.get("badflag", "0") != "0")
        return {row["filter"]: row["filename"] for row in reversed(rows) if "filename" in row}


class Hips(Protocol):
    """CDS hips2fits, where each band is a survey of its own."""

    def images(self, ra_deg: float, dec_deg: float) -> Images:
        service = self.service
        geometry = {
            **_position(ra_deg, dec_deg),
            "fov": f"{service.size_arcsec / 3600:.12f}",
            "width": service.size_pix,
            "height": service.size_pix,
            "projection": "TAN",
            "coordsys": "icrs",
            "format": "fits",
        }

        def request(band: str) -> Request:
            spelt = service.spellings.get(band, band)
            query = {name: text.format(band=spelt) for name, text in service.query.items()}
            return service.url, {**query, **geometry}

        return {band: partial(request, band) for band in service.bands}


def _position(ra_deg: float, dec_deg: float) -> dict[str, str]:
    return {"ra": f"{ra_deg:.7f}", "dec": f"{dec_deg:.7f}"}
