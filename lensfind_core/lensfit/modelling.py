"""Lens fitting, as an analysis."""

from lensfind_core.analysis.results import Column
from lensfind_core.analysis.spec import Analysis, Plan
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.lensfit.hints import NOTE
from lensfind_core.sources.source import Source
from lensfind_resources import path_of

RESIDUAL_SIGMAS = 5  # black and white in the picture of the residual
# The pictures of a fit, by the names that a sheet takes as views.
PICTURES = {
    "fit-data": "Data",
    "fit-model": "Lens model",
    "fit-arcs": "Data less the fitted galaxy",
    "fit-residual": f"Residual, ±{RESIDUAL_SIGMAS}σ",
    "fit-source": "Source plane",
}


def _load(source: Source, cutouts: Cutouts) -> Plan:
    from lensfind_core.lensfit.fitter import Fitter

    return Fitter.suiting(cutouts).plan(cutouts, source.calibrated_reading)


# The lens that best explains each object. A row with a problem has no radius.
MODELLING = Analysis(
    name="fit",
    stage="Fitting lenses",
    columns=(
        Column("einstein_radius_arcsec", "Einstein radius; see radius_from", "arcsec", 2),
        Column("einstein_radius_error_arcsec", "Its standard error", "arcsec", 2),
        Column("arc_snr", "Signal-to-noise of the fitted arcs, in all bands", digits=0),
        Column(
            "lens_evidence", "A score for a lens, not log odds; a radius needs 0 or more", digits=1
        ),
        Column("axis_ratio", "Minor over major axis of the fitted mass", digits=2),
        Column("angle_deg", "Its major axis, from the image's +x towards +y", "deg", 0),
        Column("shear", "External shear"),
        Column("shear_angle_deg", "The way it stretches, from +x towards +y", "deg", 0),
        Column("magnification", "Flux of the arcs over that of the source", digits=1),
        Column("galaxy_mag", "AB magnitude of the galaxy, in VIS, r or the middle band", "mag", 2),
        Column("arcs_mag", "AB magnitude of the arcs, in the same band", "mag", 2),
        Column("einstein_radius_pix", "Einstein radius; see radius_from", "pix", 1),
        Column("arc_left_snr", "The highest peak that the fit leaves about the ring", digits=1),
        Column("clicks", "Images and masks that a person marked for the fit", digits=0),
        Column("radius_from", "Whose radius it is: fit, network or clicks", kind="U7"),
        Column("position_angle_deg", "Major axis of the fitted mass, east of north", "deg", 0),
        Column("shear_position_angle_deg", "The way the shear stretches, east of north", "deg", 0),
    ),
    load=_load,
    models={"radius": [path_of("radius.lfmodel")]},
    needs=(NOTE,),
    unasked=True,
    where="grade >= 2",
    may_abstain=True,
    calibrated=True,
    cost=200,
    batch=2,
)
