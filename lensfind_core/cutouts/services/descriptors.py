"""The services that a VOTable describes, and how to call them (DataLink 1.1, section 4)."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from xml.etree import ElementTree

from lensfind_core.cutouts.services.protocols import Request

Row = Mapping[str, Any]
SHAPES = ("CIRCLE", "POLYGON", "POS")  # SODA's ways to say where to cut
# Rubin's parameter for what a cutout holds, and its values with a mask and a variance, the smaller first.
DETAIL, WITH_MAPS = "CUTOUTDETAIL", ("MaskedImage", "Exposure")


class ServiceInput(NamedTuple):
    """An input of a service. It comes from the column ``ref``, if that is given."""

    value: str
    ref: str
    options: tuple[str, ...]


class Descriptor(NamedTuple):
    """A service."""

    id: str
    standard: str
    url: str
    inputs: Mapping[str, ServiceInput]

    def serves(self, row: Row, standard: str) -> bool:
        """Tell whether it follows a standard, and a row names no other service."""
        return (row.get("service_def") or self.id) == self.id and self.standard.startswith(standard)

    @property
    def detail(self) -> str:
        """The first of `WITH_MAPS` that it offers, or nothing."""
        given = self.inputs.get(DETAIL)
        offered = (given.value, *given.options) if given else ()
        return next((one for one in WITH_MAPS if one in offered), "")

    def request(self, row: Row, circle: str = "") -> Request:
        """Return the request for a row, with the service's fixed parameters."""
        query = {
            name: row.get(one.ref, "") if one.ref else one.value
            for name, one in self.inputs.items()
            if name not in SHAPES
        }
        query["ID"] = query.get("ID") or row.get("id") or row.get("obs_publisher_did") or ""
        query |= {DETAIL: self.detail} if self.detail else {}
        if circle:
            by_pos = "POS" in self.inputs and "CIRCLE" not in self.inputs
            query |= {"POS": f"CIRCLE {circle}"} if by_pos else {"CIRCLE": circle}
        return self.url, {name: value for name, value in query.items() if value != ""}


def descriptors_in(votable: bytes) -> list[Descriptor]:
    """Return a VOTable's services. astropy would turn a number that is left blank into 0."""
    found = []
    for resource in ElementTree.fromstring(votable).iterfind(".//{*}RESOURCE"):
        about = {
            one.get("name", "").lower(): one.get("value", "")
            for one in resource.iterfind("{*}PARAM")
        }
        inputs = {
            _standard_name(one.get("name", "")): ServiceInput(
                one.get("value", "").strip(),
                one.get("ref", ""),
                tuple(option.get("value", "") for option in one.iterfind(".//{*}OPTION")),
            )
            for one in resource.iterfind("{*}GROUP/{*}PARAM")
        }
        standard, url = about.get("standardid", "").lower(), about.get("accessurl", "")
        found += [Descriptor(resource.get("ID", ""), standard, url, inputs)] if standard else []
    return found


def _standard_name(name: str) -> str:
    """Return the names that lensfind knows in capitals. A service's own may depend on letter case."""
    return name.upper() if name.upper() in ("ID", DETAIL, *SHAPES) else name
