"""A paper's methods paragraph, from what a review records. It says nothing of a step not taken."""

from collections.abc import Iterator, Sequence

import numpy as np

from lensfind_core.cutouts.bands import are_named
from lensfind_core.evaluation.shares import Share
from lensfind_core.finder.ranking import SCORING
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.publish import summary
from lensfind_core.publish.catalogue import Matching, checked
from lensfind_core.publish.citations import Paragraph, Sentence
from lensfind_core.publish.overview import counted
from lensfind_core.publish.saturation import YieldCurve
from lensfind_core.review.marks import GRADES
from lensfind_core.review.review import Review
from lensfind_core.runtime.batches import Work
from lensfind_core.tables.table import Table
from lensfind_core.version import SOFTWARE

VIEW_SOURCES = {"bigeye": "Hartley2017", "asinh": "Lupton2004"}
FINDER_SOURCES = dict.fromkeys(("paper", "hybrid"), "Hartley2017")  # by a word of their summary
RADIUS_ORIGINS = {
    "network": "a neural network's estimate and not the fit's",
    "clicks": "based on images that were marked by eye",
}

Counts = dict[str, int]  # of the funnel, by stage


def methods_of(review: Review, matching: Matching, min_grade: int) -> Work[Paragraph]:
    """Return the paragraph of a copy of a review."""
    yield from review.check()
    curve, scoring = YieldCurve.of(review, min_grade), review.findings.get(SCORING.name)
    learnt = bool(scoring and scoring.run.learnt and not review.ranking)
    summary.use_own_scores(review)
    catalogue = yield from checked(review, matching)
    stages = summary.funnel_of(review, catalogue, min_grade, None).columns
    counts = dict(zip(stages["stage"].tolist(), stages["objects"].tolist(), strict=True))
    return Paragraph(
        [
            *_data(review, counts),
            *_ranking(review, counts, learnt=learnt),
            *_grading(review, counts, curve),
            *_candidates(counts, min_grade, curve),
            *_known(review, catalogue, counts, min_grade),
            *_fits(review, min_grade),
        ]
    )


def _data(review: Review, counts: Counts) -> Iterator[Sentence]:
    objects = counted(counts["objects"], "object")
    yield Sentence(f"We searched {objects} of {review.source.name} with {SOFTWARE}", ["lensfind"])
    if review.source.detects:
        yield Sentence("The objects were detected with SEP", ["Bertin1996", "Barbary2016"])
    if counts["objects"] > counts["unreadable"]:
        cutout = review.cutouts.example()
        height, width = cutout.pixels.shape[1:]
        scale = f" of {cutout.pixel_scale_arcsec:.3g}″" if cutout.pixel_scale_arcsec else ""
        bands = f" in {_listed(cutout.bands)}" * (not cutout.is_picture and are_named(cutout.bands))
        kind = "picture" if cutout.is_picture else "cutout"
        yield Sentence(f"A typical {kind} has {width} × {height} pixels{scale}{bands}")
    if counts["unreadable"]:
        yield Sentence(f"We could not read {counted(counts['unreadable'], 'object')}")


def _ranking(review: Review, counts: Counts, *, learnt: bool) -> Iterator[Sentence]:
    if review.findings.can_reject:
        text = f"Screening for artifacts and stars rejected {counted(counts['rejected'], 'object')}"
        yield Sentence(text, ["Donalek2008"])
    if not counts["ranked"]:
        return
    text = f"We ranked {counted(counts['ranked'], 'object')}"
    if review.ranking:
        yield Sentence(f"{text} by the column {review.ranking_title}")
    else:
        run = review.findings[SCORING.name].run
        cites = {key for word, key in FINDER_SOURCES.items() if f"{word} finder" in run.summary}
        yield Sentence(f"{text} with the {run.summary}", sorted(cites))
    if trained := np.count_nonzero(review.trained_on):
        yield Sentence(f"Its training set included {trained:,} of the objects")
    if learnt:
        yield Sentence(
            "During the inspection, the ranking was corrected by the grades given so far"
        )


def _grading(review: Review, counts: Counts, curve: YieldCurve) -> Iterator[Sentence]:
    if not counts["seen"]:
        return
    settings, team = review.settings, review.team
    graders = len(team.graders) if team else 1
    who = f"A team of {graders:,} graders" if graders > 1 else "One grader"
    text = f"{who} inspected {counted(counts['seen'], 'object')}"
    if 0 < (best := len(curve.places)) < counts["ranked"]:
        text += (
            ", the highest-ranked"
            if best == counts["seen"]
            else f", among them the {best:,} highest-ranked"
        )
    yield Sentence(text)
    if not team and settings.view in VIEW_SOURCES and not review.cutouts.example().is_picture:
        text = f"The cutouts were shown in the {settings.view} stretch"
        yield Sentence(text, [VIEW_SOURCES[settings.view]])
    lowest, highest = (f"{g} ({settings.grade_names[g].lower()})" for g in (GRADES[0], GRADES[-1]))
    yield Sentence(f"Grades ran from {lowest} to {highest}, and an object given none counted as 0")
    if (passes := len(settings.counted_passes)) > 1:
        yield Sentence(f"The inspection had {passes} passes")
    if team:
        votes = team.poll().counts
        limits = _listed([f"{limit:g}" for limit in team.thresholds])
        yield Sentence(
            f"The median number of votes for an object was {np.median(votes[votes > 0]):g}, and "
            f"mean votes of at least {limits} gave the grades 1 to 4"
        )
        if counts["decided"]:
            yield Sentence(
                f"We set the final grade of {counted(counts['decided'], 'object')} by hand"
            )


def _candidates(counts: Counts, min_grade: int, curve: YieldCurve) -> Iterator[Sentence]:
    if counts["seen"]:
        grades = [f"{counts[f'grade {g}']:,} of grade {g}" for g in reversed(GRADES[min_grade:])]
        yield Sentence(f"We found {counted(counts['candidates'], 'candidate')}: {_listed(grades)}")
    if curve.long_enough:
        yield Sentence(
            f"The {len(curve.places):,} highest-ranked objects gave {curve.candidates:,} candidates, "
            f"and their second half {curve.late_candidates:,}"
        )


def _known(review: Review, catalogue: Table, counts: Counts, min_grade: int) -> Iterator[Sentence]:
    if "known" not in counts or not counts["seen"]:
        return
    text = (
        f"A match with {catalogue.meta['known']}, identified {counts['known']:,} of the candidates as known "
        f"and left {counts['new']:,} as new"
    )
    yield Sentence(
        text + f"; {counts.get('unmatched', 0):,} had no position" * ("unmatched" in counts)
    )
    lenses = summary.recovered_lenses(catalogue, summary.score_cut(review), min_grade)
    fair = lenses.numbers("trained_on") != 1
    if (share := Share.of(lenses.numbers("recovered")[fair] == 1)).trials:
        outside = " and outside the training set" * (not fair.all())
        text = (
            f"Of the known lenses in the searched data{outside}, we recovered {share.successes:,} "
            f"of {share.trials:,}, or {share.value:.0%}, with a 95% interval from "
            f"{share.low:.0%} to {share.high:.0%}"
        )
        yield Sentence(text, ["Wilson1927"])


def _fits(review: Review, min_grade: int) -> Iterator[Sentence]:
    if not (found := review.findings.get(MODELLING.name)):
        return
    if not (fitted := found.rows.tried & (review.final_marks() >= min_grade)).any():
        return
    text = f"We fitted {counted(int(fitted.sum()), 'candidate')} with a singular isothermal ellipsoid in external shear"
    yield Sentence(text, ["Kormann1994"])
    radii = found.values["einstein_radius_arcsec"][fitted]
    if len(radii := radii[has_radius := np.isfinite(radii)]):
        span = f"{radii.min():.2f}″" + f" to {radii.max():.2f}″" * (len(radii) > 1)
        yield Sentence(f"We obtained an Einstein radius for {len(radii):,} of them: {span}")
        if "radius_from" in found.values:
            origins = found.values["radius_from"][fitted]
            for origin, words in RADIUS_ORIGINS.items():
                if count := np.count_nonzero(origins[has_radius] == origin):
                    yield Sentence(f"For {count:,} of these, the radius is {words}")


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
