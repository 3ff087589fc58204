"""Fitting the objects of a collection, each to a row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lensfind_core.analysis.spec import Measured, Plan, Run, Values
from lensfind_core.cutouts.assumptions import assumed_for_radii
from lensfind_core.cutouts.collection import Cutout, CutoutInfo, Cutouts
from lensfind_core.cutouts.estimation import estimated_fwhms_pix
from lensfind_core.cutouts.sample import Sample
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.imaging.stretches import brightness, stretch_strength
from lensfind_core.lensfit.evidence import LOWEST
from lensfind_core.lensfit.fit import NOTHING, LensFit, fit_lens
from lensfind_core.lensfit.hints import NOTE, Hints
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.lensfit.observation import observe
from lensfind_core.runtime.arrays import AnyArray

RECIPE = "fit 2"  # stored results are kept under it, so it changes with the method


@dataclass(frozen=True)
class Fitter:
    """What the fits of a collection share. It is a plan's `Measure`."""

    stretch_strength: float  # of its pictures

    @classmethod
    def suiting(cls, cutouts: Cutouts) -> Self:
        """Return the fitter of a collection."""
        if cutouts.given.fwhm_arcsec and not cutouts.example().pixel_scale_arcsec:
            raise LensfindError("`fwhm_arcsec` needs a pixel scale; give `pixel_scale_arcsec`.")
        estimated_fwhms_pix(cutouts)  # now, so that all worker processes use one estimate
        pictures = (one for one in Sample(cutouts.root or cutouts).cutouts if one.is_picture)
        return cls(stretch_strength(brightness(one.pixels, one.full_scale) for one in pictures))

    def plan(self, cutouts: Cutouts, calibration: str) -> Plan:
        """Return the plan, whose summary says where a typical object's PSF and noise are from.

        ``calibration`` is the `Source.calibrated_reading`.
        """
        example, summary = cutouts.example(), "isothermal model"
        try:
            basis = observe(example, self.stretch_strength, Hints()).basis
        except UnreadableError:
            basis = ""
        run = Run(
            key=f"{RECIPE} {calibration}",
            title="lens fit",
            summary=f"{summary}; {basis}" if basis else summary,
            assumptions=assumed_for_radii(example),
        )
        return Plan(run, self)

    def fit(self, cutout: Cutout, hints: Hints | None = None) -> LensFit | str:
        """Return an object's fit, or else why it has none."""
        try:
            return fit_lens(cutout, self.stretch_strength, hints)
        except UnreadableError as error:
            return str(error)

    def __call__(self, cutouts: Cutouts, ids: Sequence[str], inputs: Values) -> Measured:
        fits = []
        for name, note in zip(ids, inputs.get(NOTE, [""] * len(ids)), strict=True):
            (info, cutout), hints = cutouts.read(name), Hints.from_note(note)
            fits.append((info, self.fit(cutout, hints) if cutout else info.problem, hints))
        return measured(fits)


def measured(fits: Sequence[tuple[CutoutInfo, LensFit | str, Hints]]) -> Measured:
    """Return the columns of some fits. Text is the reason why an object has none."""
    infos, columns = [], {column.name: column.blank(len(fits)) for column in MODELLING.columns}
    for at, (info, fit, hints) in enumerate(fits):
        infos.append(info._replace(problem=fit if isinstance(fit, str) else fit.problem))
        values: dict[str, float] = {"clicks": len(hints)}
        if isinstance(fit, LensFit):
            values |= _values(fit)
            columns["radius_from"][at] = fit.radius.origin if fit.radius else ""
        elif fit == NOTHING:
            values |= {"arc_snr": 0, "lens_evidence": LOWEST}
        for name, value in values.items():
            columns[name][at] = value
    return Measured(infos, columns)


def summary_of(fit: LensFit | str) -> str:
    """Return a fit in a few words."""
    if isinstance(fit, str):
        return f"No fit: it {fit}."
    values, unit = _values(fit), "arcsec" if fit.cutout.pixel_scale_arcsec else "pix"
    seen = f"evidence {values['lens_evidence']:+.1f}, arc signal-to-noise {values['arc_snr']:.0f}"
    if not fit.radius:
        return f"No radius: it {fit.problem}. The best try has {seen}; {fit.observation.basis}."
    radius = values[f"einstein_radius_{unit}"]
    stated = f"Einstein radius {radius:.2f} ± {radius * fit.radius.relative_error:.2f} {unit}"
    if not fit.model_is_trusted:
        return f"{stated} from the network alone: the model shown disagrees. It has {seen}; {fit.observation.basis}."
    return (
        f"Fitted {stated}{' from clicks' * (fit.radius.origin == 'clicks')}, "
        f"{seen}, axis ratio {values['axis_ratio']:.2f}, shear {values['shear']:.2f}, "
        f"magnification {values['magnification']:.1f}; {fit.observation.basis}."
    )


def _values(fit: LensFit) -> dict[str, float]:
    """Return the numeric columns that a fit fills. The model's own are left out unless it is trusted."""
    values = {
        "arc_snr": fit.arc_snr,
        "lens_evidence": fit.evidence.total,
        "galaxy_mag": _magnitude(fit, fit.search.galaxy.fluxes.sum(axis=1)),
    }
    if fit.radius:
        radius_pix = fit.radius.pix * fit.observation.binning
        radius_arcsec = radius_pix * (fit.cutout.pixel_scale_arcsec or np.nan)
        values |= {
            "einstein_radius_arcsec": radius_arcsec,
            "einstein_radius_error_arcsec": radius_arcsec * fit.radius.relative_error,
            "einstein_radius_pix": radius_pix,
        }
    if fit.model_is_trusted:
        lens = fit.lens
        shear_angle_rad = math.atan2(*lens.shear[::-1]) / 2
        values |= {
            "axis_ratio": lens.axis_ratio,
            "angle_deg": math.degrees(lens.angle_rad) % 180,
            "position_angle_deg": position_angle_deg(fit.cutout, lens.angle_rad),
            "shear": math.hypot(*lens.shear),
            "shear_angle_deg": math.degrees(shear_angle_rad) % 180,
            "shear_position_angle_deg": position_angle_deg(fit.cutout, shear_angle_rad),
            "magnification": fit.magnification,
            "arcs_mag": _magnitude(fit, fit.arcs.sum(axis=1)),
            "arc_left_snr": fit.arc_left_snr,
        }
    return values


def position_angle_deg(cutout: Cutout, angle_rad: float) -> float:
    """Return an axis's angle from +x towards +y as degrees east of north; NaN without a WCS."""
    if cutout.wcs is None:
        return np.nan
    height, width = cutout.pixels.shape[1:]
    steps = cutout.wcs.east_and_north((width - 1) / 2, (height - 1) / 2)
    east, north = np.linalg.solve(steps, [math.cos(angle_rad), math.sin(angle_rad)])
    return math.degrees(math.atan2(east, north)) % 180


def _magnitude(fit: LensFit, fluxes: AnyArray) -> float:
    """Return the magnitude in VIS or r, or else in the middle band; NaN with no zero point."""
    bands, used = fit.cutout.bands, fit.observation.bands
    at = next((bands.index(name) for name in ("VIS", "r") if name in bands), len(bands) // 2)
    flux = (fluxes * fit.observation.units)[used.index(at)] if at in used else 0
    return float(fit.cutout.zero_point[at]) - 2.5 * math.log10(flux) if flux > 0 else np.nan
