"""SIA2 to find the images of a position, DataLink to find their SODA service, and that to cut.

The requests go through the `Client`, so that each has its retries and only the right ones the token.
"""

import io
import math
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from xml.etree import ElementTree

import numpy as np
from astropy.io import votable

from lensfind_core.cutouts.bands import band_in, band_index, wavelength_nm
from lensfind_core.cutouts.services.client import Client, RefusedError, UnavailableError
from lensfind_core.cutouts.services.protocols import Images, Protocol, Request
from lensfind_core.cutouts.services.service import Service
from lensfind_core.runtime.offline import links_to_remote_rows

Row = Mapping[str, Any]
BAND_COLUMNS = ("lsst_band", "energy_bandpassname", "em_filter_name", "band", "filter")
SIA_QUERY, SODA_SYNC, DATALINK = (
    f"ivo://ivoa.net/std/{name}" for name in ("sia#query-2", "soda#sync-1", "datalink#links-1")
)


class Sia(Protocol):
    """Any SIA2 service whose images can be cut by SODA. A whole image is never downloaded."""

    def __init__(self, service: Service, client: Client) -> None:
        super().__init__(service, client)
        self._lock, self._endpoint = threading.Lock(), ""

    def images(self, ra_deg: float, dec_deg: float) -> Images:
        centre = f"{ra_deg:.7f} {dec_deg:.7f}"
        query = {**self.service.query, "POS": f"CIRCLE {centre} {0.5 / 3600:.7f}"}
        found = self.client.get(self._query_url(), query, self._parsed)
        circle = f"{centre} {self.service.size_arcsec / 7200:.8f}"
        images: Images = {}
        for row in sorted(filter(_is_science, _rows(found)), key=partial(_rank, ra_deg, dec_deg)):
            band, wanted = _band_of(row), self.service.bands
            if not wanted or band_index(wanted, band) is not None:
                images.setdefault(band, partial(self._cutout, found, row, circle))
        return images

    def _query_url(self) -> str:
        """Ask once where queries go. An entry's path is a service's base, and a user's may be either."""
        with self._lock:
            if not self._endpoint:
                url, listed = self.service.url, None
                if not url.endswith("/query"):
                    with suppress(RefusedError):
                        listed = self.client.get(f"{url}/capabilities", {}, _listed_endpoint)
                self._endpoint = listed or (f"{url}/query" if self.service.address else url)
            return self._endpoint

    def _cutout(self, found: Any, row: Row, circle: str) -> Request:
        if soda := _service(found, row, SODA_SYNC, circle):
            return soda
        if "datalink" in str(row.get("access_format")).lower():
            asked: Request | None = str(row.get("access_url")), {}
        else:
            asked = _service(found, row, DATALINK)
        if asked:
            links = self.client.get(*asked, self._parsed)
            for link in sorted(_rows(links), key=lambda link: not link.get("service_def")):
                if soda := _service(links, link, SODA_SYNC, circle):
                    return soda
        raise RefusedError("the service lists an image, but no SODA service to cut it")

    def _parsed(self, body: bytes) -> Any:
        if b"<VOTABLE" not in body[:5000].upper():
            raise RefusedError(f"the service gave no table: {self.client.excerpt(body)}")
        if links_to_remote_rows(body):
            raise RefusedError("the service's table has only a link in place of its rows")
        try:
            found = votable.parse(io.BytesIO(body), verify="ignore")
        except Exception:  # astropy has no one class for a table that is cut short
            raise UnavailableError("the service's table was damaged") from None
        for info in found.iter_info():
            if (info.name or "").upper() == "QUERY_STATUS" and (
                info.value or ""
            ).upper() == "ERROR":
                said = self.client.excerpt((info.content or "").encode())
                raise RefusedError(f"the query failed: {said}")
        return found


def _listed_endpoint(body: bytes) -> str | None:
    with suppress(ElementTree.ParseError):
        for capability in ElementTree.fromstring(body).iterfind(".//{*}capability"):
            if capability.get("standardID", "").lower().startswith(SIA_QUERY):
                return capability.findtext(".//{*}accessURL", "").strip()
    return None


def _rows(found: Any) -> Iterator[Row]:
    """Yield the first table's rows, each cell under its column's name and under its ID."""
    for table in list(found.iter_tables())[:1]:
        for cells in table.array:
            yield {
                key: cell
                for column, cell in zip(table.fields, cells, strict=True)
                if np.ndim(cell) == 0 and cell is not np.ma.masked
                for key in (column.name.lower(), column.ID)
            }


def _service(found: Any, row: Row, standard: str, circle: str = "") -> Request | None:
    """Return the request for a row to the service that a table describes, as DataLink 1.1 says."""
    for resource in found.resources:
        about = {param.name.lower(): str(param.value) for param in resource.params}
        named = row.get("service_def") or resource.ID
        if named == resource.ID and about.get("standardid", "").lower().startswith(standard):
            inputs = {
                param.name.upper(): row.get(param.ref) if param.ref else param.value
                for group in resource.groups
                for param in group.entries
                if hasattr(param, "value")
            }
            query = {"ID": inputs.get("ID") or row.get("id") or row.get("obs_publisher_did")}
            if circle:
                by_pos = "POS" in inputs and "CIRCLE" not in inputs
                query |= {"POS": f"CIRCLE {circle}"} if by_pos else {"CIRCLE": circle}
            return about.get("accessurl", ""), query
    return None


def _is_science(row: Row) -> bool:
    kind = f"{row.get('dataproduct_subtype', '')}".lower()
    return not re.search("weight|noise|mask|psf|flag|variance|auxiliary|uncertainty", kind)


def _rank(ra_deg: float, dec_deg: float, row: Row) -> tuple[float, float]:
    """Prefer a stack to an exposure, and then the image whose centre is nearest."""
    east = (float(row.get("s_ra", ra_deg)) - ra_deg + 180) % 360 - 180
    north = float(row.get("s_dec", dec_deg)) - dec_deg
    return -float(row.get("calib_level", 0)), math.hypot(
        east * math.cos(math.radians(dec_deg)), north
    )


def _band_of(row: Row) -> str:
    """Return the band that a row names, or else the known one nearest to its wavelength, or ""."""
    for name in filter(None, (str(row.get(column, "")) for column in BAND_COLUMNS)):
        return band_in(name) or re.sub(r"[\W_]", "", name, flags=re.ASCII)[:20]
    middle_nm = (float(row.get("em_min", "nan")) + float(row.get("em_max", "nan"))) / 2 * 1e9
    if not middle_nm > 0:
        return ""
    nearest = min("ugrizyJHK", key=lambda band: abs((wavelength_nm(band) or 0) - middle_nm))
    return (
        nearest
        if abs((wavelength_nm(nearest) or 0) / middle_nm - 1) < 0.1
        else f"{middle_nm:.0f}nm"
    )
