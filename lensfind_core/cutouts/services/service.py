"""A survey's service, as ``services.toml`` and the user describe it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import urlsplit

from lensfind_core.cutouts.bands import band_index
from lensfind_core.cutouts.fields.tiles import DEFAULT_SIZE_PIX
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.records import from_record
from lensfind_resources import presets

SIDES_PIX = (8, 3000)  # the Legacy viewer clips a larger one without a word
ASSUMED_SCALE_ARCSEC = 0.2  # for the size of cutouts, where an entry has none


@dataclass(frozen=True, kw_only=True)
class Service:
    """Where to ask, and for what."""

    name: str
    title: str
    protocol: str
    aliases: tuple[str, ...] = ()
    address: str = ""
    path: str = ""
    mirror: str = ""  # in place of the address
    query: Mapping[str, str] = field(default_factory=dict)
    bands: tuple[str, ...] = ()
    spellings: Mapping[str, str] = field(default_factory=dict)  # of bands, in the query
    pixel_scale_arcsec: float | None = None
    size_pix: int = DEFAULT_SIZE_PIX
    token: str = ""
    needs_token: bool = False
    credit: str = ""

    @property
    def url(self) -> str:
        """Where the requests go."""
        return (self.mirror or self.address) + self.path

    @property
    def host(self) -> str:
        """Who gets to know the positions."""
        return urlsplit(self.url).netloc

    @property
    def size_arcsec(self) -> float:
        """The side of a cutout."""
        return round(self.size_pix * (self.pixel_scale_arcsec or ASSUMED_SCALE_ARCSEC), 4)

    def asked(self, url: str | None, size_arcsec: float | None, bands: Sequence[str]) -> Self:
        """Return the service with what the user has said."""
        scale = self.pixel_scale_arcsec or ASSUMED_SCALE_ARCSEC
        low, high = (side * scale for side in SIDES_PIX)
        if size_arcsec is not None and not low <= size_arcsec <= high:
            raise LensfindError(f"Give a `size_arcsec` from {low:g} to {high:g} for {self.title}.")
        if self.bands and (odd := [b for b in bands if band_index(self.bands, b) is None]):
            raise LensfindError(
                f"{self.title} has the bands {', '.join(self.bands)} and no {odd[0]}; "
                "mend `bands` or leave it out."
            )
        if not (url or self.address):
            raise LensfindError(
                f"The survey {self.name} is any service; give its address as `url`."
            )
        chosen = [band for band in self.bands if not bands or band_index(bands, band) is not None]
        mirror = _checked(url) if url else ""
        return replace(
            self,
            mirror=mirror,
            path=self.path.removeprefix(urlsplit(mirror).path),
            size_pix=self.size_pix if size_arcsec is None else round(size_arcsec / scale),
            bands=tuple(chosen or bands),
            credit=self.credit or urlsplit(mirror).hostname or "",
        )


def services() -> list[Service]:
    """Return every survey that can be fetched."""
    entries = presets("services").items()
    return [from_record(Service, {"name": name, **entry}) for name, entry in entries]


def service_named(name: str) -> Service:
    """Return a survey's service."""
    for service in services():
        if name.strip().lower().replace("_", "-") in (service.name, *service.aliases):
            return service
    names = ", ".join(service.name for service in services())
    raise LensfindError(f"There is no `survey` {name!r} to fetch from; give one of {names}.")


def _checked(url: str) -> str:
    """The message leaves the address out, in case it holds a secret."""
    try:
        parts = urlsplit(url.strip())
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or "@" in parts.netloc or parts.query or parts.fragment:
        raise LensfindError(
            "`url` is a scheme, host and port, with no password or query; "
            "write it like https://mirror.example.org:8443."
        )
    return parts.geturl().rstrip("/")
