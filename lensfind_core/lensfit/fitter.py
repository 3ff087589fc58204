"""Fitting the objects of a collection, each to a row."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lensfind_core.analysis.spec import Measured, Plan, Run, Values
from lensfind_core.cutouts.assumptions import Assumption, Remedy
from lensfind_core.cutouts.calibration import calibration_of
from lensfind_core.cutouts.collection import Cutout, CutoutInfo, Cutouts
from lensfind_core.cutouts.sample import Sample
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.lensfit.evidence import LOWEST
from lensfind_core.lensfit.fit import NOTHING, LensFit, fit_lens
from lensfind_core.lensfit.hints import NOTE, Hints
from lensfind_core.lensfit.observation import observe
from lensfind_core.lensfit.seeing import Seeing
from lensfind_core.runtime.arrays import AnyArray

RECIPE = "fit 1"  # stored results are kept under it, so it changes with the method
FWHMS_PIX = (0.5, 40)


@dataclass(frozen=True)
class Fitter:
    """What the fits of a collection share. It is a plan's `Measure`."""

    seeing: Seeing

    @classmethod
    def suiting(cls, cutouts: Cutouts, fwhm_arcsec: float | None = None) -> Self:
        """Return the fitter of a collection, with its PSF estimated for objects that have none."""
        sample = Sample(cutouts)
        if fwhm_arcsec is not None:
            if not (scale := sample.example.pixel_scale_arcsec):
                raise LensfindError("`fwhm_arcsec` needs a pixel scale; give `pixel_scale_arcsec`.")
            if not FWHMS_PIX[0] <= fwhm_arcsec / scale <= FWHMS_PIX[1]:
                raise LensfindError(
                    f"`fwhm_arcsec` {fwhm_arcsec:g} is {fwhm_arcsec / scale:.3g} of these pixels; "
                    "give the PSF's full width at half maximum, in arcseconds."
                )
        return cls(Seeing.of(sample, fwhm_arcsec))

    def plan(self, cutouts: Cutouts) -> Plan:
        """Return the plan, whose summary says where a typical object's PSF and noise are from."""
        example, summary = cutouts.example(), "isothermal model"
        try:
            basis = observe(example, calibration_of(example), self.seeing, Hints()).basis
        except UnreadableError:
            basis = ""
        unscaled = Assumption(
            "No pixel scale is stated, so radii are only in pixels.", Remedy.PIXEL_SCALE
        )
        run = Run(
            key=f"{RECIPE} {self.seeing.fwhm_arcsec or ''}",
            title="lens fit",
            summary=f"{summary}; {basis}" if basis else summary,
            assumptions=() if example.pixel_scale_arcsec else (unscaled,),
        )
        return Plan(run, self)

    def fit(self, cutout: Cutout, hints: Hints | None = None) -> LensFit | str:
        """Return an object's fit, or else why it has none."""
        try:
            return fit_lens(cutout, self.seeing, hints)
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
    infos, columns = [], defaultdict[str, AnyArray](lambda: np.full(len(fits), np.nan))
    for at, (info, fit, hints) in enumerate(fits):
        infos.append(info._replace(problem=fit if isinstance(fit, str) else fit.problem))
        values: dict[str, float] = {"clicks": len(hints)}
        if isinstance(fit, LensFit):
            values |= _values(fit)
        elif fit == NOTHING:
            values |= {"arc_snr": 0, "lens_evidence": LOWEST}
        for name, value in values.items():
            columns[name][at] = value
    return Measured(infos, dict(columns))


def summary_of(fit: LensFit | str) -> str:
    """Return a fit in a few words."""
    if isinstance(fit, str):
        return f"No fit: it {fit}."
    values, unit = _values(fit), "arcsec" if fit.cutout.pixel_scale_arcsec else "pix"
    seen = f"evidence {values['lens_evidence']:+.1f}, arc signal-to-noise {values['arc_snr']:.0f}"
    if fit.problem:
        return f"No radius: it {fit.problem}. The best try has {seen}; {fit.observation.basis}."
    radius = values[f"einstein_radius_{unit}"]
    return (
        f"Fitted Einstein radius {radius:.2f} ± {radius * fit.error_pix / fit.best.radius_pix:.2f} {unit}, "
        f"{seen}, axis ratio {values['axis_ratio']:.2f}, shear {values['shear']:.2f}, "
        f"magnification {values['magnification']:.1f}; {fit.observation.basis}."
    )


def _values(fit: LensFit) -> dict[str, float]:
    seen = {
        "arc_snr": fit.arc_snr,
        "lens_evidence": fit.signs.evidence,
        "galaxy_mag": _magnitude(fit, fit.search.galaxy.fluxes.sum(axis=1)),
    }
    if fit.problem:
        return seen
    lens, binning = fit.lens, fit.observation.binning
    scale = (fit.cutout.pixel_scale_arcsec or np.nan) * binning
    return seen | {
        "einstein_radius_arcsec": fit.best.radius_pix * scale,
        "einstein_radius_error_arcsec": fit.error_pix * scale,
        "axis_ratio": lens.axis_ratio,
        "angle_deg": math.degrees(lens.angle_rad) % 180,
        "shear": math.hypot(*lens.shear),
        "shear_angle_deg": math.degrees(math.atan2(*lens.shear[::-1]) / 2) % 180,
        "magnification": fit.magnification,
        "arcs_mag": _magnitude(fit, fit.arcs.sum(axis=1)),
        "einstein_radius_pix": fit.best.radius_pix * binning,
        "arc_left_snr": fit.arc_left_snr,
    }


def _magnitude(fit: LensFit, fluxes: AnyArray) -> float:
    """Return the magnitude in VIS or r, or else in the middle band; NaN with no zero point."""
    bands, used = fit.cutout.bands, fit.observation.bands
    band = next((name for name in ("VIS", "r") if name in bands), bands[len(bands) // 2])
    if band not in fit.calibration.zero_point or bands.index(band) not in used:
        return np.nan
    flux = (fluxes * fit.observation.units)[used.index(bands.index(band))]
    return fit.calibration.zero_point[band] - 2.5 * math.log10(flux) if flux > 0 else np.nan
