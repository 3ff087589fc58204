"""What lensfind has understood of some data, and where each fact is from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.fields.tiles import TileCutouts
from lensfind_core.cutouts.formats.containers import kind_of
from lensfind_core.cutouts.formats.facts import Fact, Origin
from lensfind_core.cutouts.layouts.memory import ArrayCutouts
from lensfind_core.cutouts.layouts.stacks import StackCutouts
from lensfind_core.cutouts.services.ledger import FetchedCutouts
from lensfind_core.sources.memory import IN_MEMORY
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import Table, text_column

EXAMPLES = 7  # objects, whose median each number is
FORMAT_NAMES = {"fits": "FITS", "hdf5": "HDF5", "zarr": "Zarr", "npy": "NumPy", "npz": "NumPy"}
UNKNOWN = "unknown"


@dataclass(frozen=True, kw_only=True)
class BandInfo:
    """The facts of one band. None means unknown."""

    band: str
    pixel_scale_arcsec: Fact[float] | None  # in its file, before it is brought onto the common grid
    unit: Fact[str] | None
    zero_point: Fact[float] | None
    fwhm_pix: Fact[float] | None  # on the common grid
    fwhm_arcsec: Fact[float] | None
    noise: Fact[float] | None  # of a pixel, in `unit`

    def rows(self) -> list[tuple[str, str, str]]:
        """Return the name of each fact, its value as text, and where it is from."""
        seeing = (
            (self.fwhm_arcsec, '{:.2f}"') if self.fwhm_arcsec else (self.fwhm_pix, "{:.1f} pix")
        )
        facts = {
            "Pixel scale": (self.pixel_scale_arcsec, '{:.4g}"'),
            "Unit": (self.unit, "{}"),
            "Zero point": (self.zero_point, "{:.2f} AB"),
            "Seeing": seeing,
            "Noise": (self.noise, "{:.3g}"),
        }
        return [
            (name, form.format(fact.value), fact.where) if fact else (name, UNKNOWN, "")
            for name, (fact, form) in facts.items()
        ]


@dataclass(frozen=True, kw_only=True)
class DataInfo:
    """What `lensfind info` prints. It is plain data, and holds no file."""

    path: str
    layout: str
    count: int
    growing: bool  # a field has been searched only in part, so there are more objects
    size_pix: tuple[int, int]  # width and height of a typical cutout
    bands: tuple[BandInfo, ...]
    notes: tuple[str, ...]

    def rows(self) -> list[tuple[str, str]]:
        """Return the name and the text of each fact that holds for all bands."""
        return [
            ("Data", self.path),
            ("Layout", self.layout),
            ("Objects", f"{self.count:,}" + " so far, in a part of the field" * self.growing),
            ("Size", "{} × {} pixels".format(*self.size_pix)),
            ("Bands", ", ".join(one.band for one in self.bands)),
        ]

    def __str__(self) -> str:
        lines = [f"{name:9}{text}" for name, text in self.rows()]
        width = max(len(value) for one in self.bands for _, value, _ in one.rows())
        for one in self.bands:
            lines += ["", f"Band {one.band}"]
            for name, value, where in one.rows():
                lines.append(f"  {name:13}{value:{width}}  {where and f'from {where}'}".rstrip())
        return "\n".join(lines)

    def for_python(self) -> Table:
        """Return a row for each band, with the facts of the whole in ``meta``."""
        columns = {"band": text_column([one.band for one in self.bands])}
        for name in (
            "pixel_scale_arcsec",
            "unit",
            "zero_point",
            "fwhm_arcsec",
            "fwhm_pix",
            "noise",
        ):
            facts = [getattr(one, name) for one in self.bands]
            columns[name] = (
                text_column([fact.value if fact else "" for fact in facts])
                if name == "unit"
                else np.array([fact.value if fact else np.nan for fact in facts])
            )
            if name not in ("unit", "fwhm_arcsec"):
                origins = text_column([fact.where if fact else "" for fact in facts])
                columns[name.removesuffix("_arcsec").removesuffix("_pix") + "_from"] = origins
        units = {"pixel_scale_arcsec": "arcsec", "fwhm_arcsec": "arcsec", "fwhm_pix": "pix"}
        meta = {"data": self.path, "layout": self.layout, "count": str(self.count)}
        return Table(columns, units=units | {"zero_point": "mag"}, meta=meta)


def data_info(source: Source, cutouts: Cutouts) -> DataInfo:
    """Return the facts of open cutouts. It reads up to 60 objects, so a window calls it in a job."""
    example = cutouts.example()
    places = np.unique(np.linspace(0, len(cutouts) - 1, EXAMPLES).astype(int))
    looks = (cutouts.read(cutouts.ids[place])[1] for place in places.tolist())
    examples = [one for one in looks if one and one.bands == example.bands] or [example]
    return DataInfo(
        path=IN_MEMORY if source.name == IN_MEMORY else source.path,
        layout=_layout(source, cutouts, example),
        count=len(cutouts),
        growing=source.growing,
        size_pix=(example.pixels.shape[2], example.pixels.shape[1]),
        bands=tuple(_band_info(source, examples, at) for at in range(len(example.bands))),
        notes=tuple(source.notes(cutouts)),
    )


def _band_info(source: Source, examples: Sequence[Cutout], at: int) -> BandInfo:
    band = examples[0].bands[at]
    having = [one for one in examples if band not in one.missing_bands]
    noises = [one.calibration.noise_maps[at] for one in having]
    psfs = [(one.calibration.psfs[at], one.pixel_scale_arcsec) for one in having]
    widths = [(Fact(psf.value.fwhm_pix, psf.origin, psf.detail), scale) for psf, scale in psfs]
    unit = next(filter(None, (one.unit[at] for one in having)), "")
    return BandInfo(
        band=band,
        pixel_scale_arcsec=_pixel_scale(source, having[0], band) if having else None,
        unit=Fact(unit) if unit else None,
        zero_point=_typical([one.calibration.zero_points[at] for one in having]),
        fwhm_pix=_typical([width for width, _ in widths]),
        fwhm_arcsec=_typical([w._replace(value=w.value * scale) for w, scale in widths if scale]),
        noise=_typical(
            [
                Fact(float(np.nanmedian(n.value)), n.origin, n.detail)
                for n in noises
                if (n.value > 0).any()
            ]
        ),
    )


def _typical(facts: Sequence[Fact[float] | None]) -> Fact[float] | None:
    """Return the median of the facts that have the commonest origin."""
    if not (known := [fact for fact in facts if fact]):
        return None
    origin, count = Counter(fact.origin for fact in known).most_common(1)[0]
    alike = [fact for fact in known if fact.origin is origin]
    details = [alike[0].detail + " and the like" * (len({fact.detail for fact in alike}) > 1)]
    details += [f"{count} of {len(facts)} objects"] * (count < len(facts))
    value = float(np.median([fact.value for fact in alike]))
    return Fact(value, origin, "; ".join(filter(None, details)))


def _pixel_scale(source: Source, cutout: Cutout, band: str) -> Fact[float] | None:
    plane = None if cutout.collection is None else cutout.collection.planes(cutout.id).get(band)
    if not (scale := (plane and plane.pixel_scale_arcsec) or cutout.pixel_scale_arcsec):
        return None
    if plane and plane.wcs:
        return Fact(scale, detail="its WCS")
    return Fact(scale, Origin.USER if scale == source.pixel_scale_arcsec else Origin.DATA)


def _layout(source: Source, cutouts: Cutouts, example: Cutout) -> str:
    files = cutouts.files(example.id)
    if isinstance(cutouts, TileCutouts):
        objects = "that lensfind detects" if source.detects else "of a catalogue"
        layout = f"FITS tiles, cut at the objects {objects}"
    elif isinstance(cutouts, FetchedCutouts):
        return "FITS files from lensfind fetch"
    elif not files:
        return "an array in memory" if isinstance(cutouts, ArrayCutouts) else "a simulation"
    else:
        kind = FORMAT_NAMES.get(kind_of(files[0].path), kind_of(files[0].path))
        if isinstance(cutouts, StackCutouts):
            layout = (
                f"{kind} stacks, one for each band"
                if len(files) > 1
                else f"a stack in {kind} format"
            )
        else:
            layout = f"{kind} files, one for each object" + " and band" * (len(files) > 1)
    return f"{layout} ({files[0].survey.name})" if files and files[0].survey else layout
