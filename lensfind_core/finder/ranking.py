"""Scoring, as an analysis."""

from pathlib import Path

from lensfind_core.analysis.analysis import Analysis, Column, Models, Plan
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.sources.source import Source
from lensfind_resources import path_of


class Scoring(Analysis):
    """The score of the model ``finder``, or else of the shipped one that fits."""

    name = "scoring"
    stage = "Scoring"
    columns = (Column("score", "The ranking's score; not a probability"),)
    unasked = True

    def plan(self, source: Source, cutouts: Cutouts, models: Models) -> Plan:
        from lensfind_core.finder.scoring import finder_in, scoring_plan

        finder = finder_in(models["finder"]) if models else None
        return scoring_plan(source, cutouts, finder, keep_features=True)

    def files(self, source: Source, models: Models) -> list[str | Path]:
        return [*models.values()] or sorted(path_of("").glob("*.lfmodel"))


SCORING = Scoring()
