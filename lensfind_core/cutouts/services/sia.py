"""SIA2 to find the images of a position, DataLink to find their SODA service, and that to cut.

The requests go through the `Client`, so that each has its retries and only the right ones the token.
"""

import io
import math
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from astropy.io import votable

from lensfind_core.cutouts.bands import band_in, band_index, wavelength_nm
from lensfind_core.cutouts.services.client import Client, RefusedError, UnavailableError
from lensfind_core.cutouts.services.descriptors import WITH_MAPS, Descriptor, Row, descriptors_in
from lensfind_core.cutouts.services.protocols import Images, Protocol, Request
from lensfind_core.cutouts.services.service import Service
from lensfind_core.runtime.offline import links_to_remote_rows

BAND_COLUMNS = ("lsst_band", "energy_bandpassname", "em_filter_name", "band", "filter")
SIA_QUERY, SODA_SYNC, DATALINK = (
    f"ivo://ivoa.net/std/{name}" for name in ("sia#query-2", "soda#sync-1", "datalink#links-1")
)
# Subtypes that are no plain image of the sky. Rubin's differences and templates have the
# calibration level of its coadds, so only this tells them apart.
NOT_THE_SKY = re.compile(
    "weight|noise|mask|psf|flag|variance|auxiliary|uncertainty|background|diff|template", re.I
)


class Reply(NamedTuple):
    """A table from a service, with the services that it describes."""

    rows: list[Row]
    services: list[Descriptor]

    def request(self, rows: list[Row], standard: str, circle: str = "") -> Request | None:
        """Return a request for one of ``rows``; if possible, one that gets a mask and a variance."""
        offers = [(one, row) for row in rows for one in self.services if one.serves(row, standard)]
        offers.sort(key=lambda offer: (*WITH_MAPS, "").index(offer[0].detail))
        return offers[0][0].request(offers[0][1], circle) if offers else None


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
        for row in sorted(filter(_is_science, found.rows), key=partial(_rank, ra_deg, dec_deg)):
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

    def _cutout(self, found: Reply, row: Row, circle: str) -> Request:
        if soda := found.request([row], SODA_SYNC, circle):
            return soda
        if "datalink" in str(row.get("access_format")).lower():
            asked: Request | None = str(row.get("access_url")), {}
        else:
            asked = found.request([row], DATALINK)
        if asked:
            links = self.client.get(*asked, self._parsed)
            named = [link for link in links.rows if link.get("service_def")]
            soda = links.request(named, SODA_SYNC, circle)
            if soda := soda or links.request(links.rows, SODA_SYNC, circle):
                return soda
        raise RefusedError("the service lists an image, but no SODA service to cut it")

    def _parsed(self, body: bytes) -> Reply:
        if b"<VOTABLE" not in body[:5000].upper():
            raise RefusedError(f"the service gave no table: {self.client.excerpt(body)}")
        if links_to_remote_rows(body):
            raise RefusedError("the service's table has only a link in place of its rows")
        try:
            found = votable.parse(io.BytesIO(body), verify="ignore")
            services = descriptors_in(body)
        except Exception:  # astropy has no one class for a table that is cut short
            raise UnavailableError("the service's table was damaged") from None
        for info in found.iter_info():
            if (info.name or "").upper() == "QUERY_STATUS" and (
                info.value or ""
            ).upper() == "ERROR":
                said = self.client.excerpt((info.content or "").encode())
                raise RefusedError(f"the query failed: {said}")
        return Reply(list(_rows(found)), services)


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


def _is_science(row: Row) -> bool:
    return not NOT_THE_SKY.search(str(row.get("dataproduct_subtype", "")))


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
