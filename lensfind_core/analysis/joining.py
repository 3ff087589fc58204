"""Two analyses in one pass over the data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from lensfind_core.analysis.spec import Analysis, Measure, Measured, Plan, Values
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.sources.source import Source


def with_columns_of(main: Analysis, extra: Analysis) -> Analysis:
    """Return ``main`` with the columns of ``extra`` too. Options and problems are those of ``main``."""

    def load(source: Source, cutouts: Cutouts, **options: Any) -> Plan:
        plan, other = main.load(source, cutouts, **options), extra.load(source, cutouts)
        run = replace(
            plan.run,
            key=plan.run.key and f"{plan.run.key} {other.run.key}",
            assumptions=(*plan.run.assumptions, *other.run.assumptions),
        )
        return replace(plan, run=run, measure=partial(_both, plan.measure, other.measure))

    columns = main.columns + extra.columns
    return replace(main, columns=columns, load=load, cost=main.cost + extra.cost)


def _both(
    main: Measure, extra: Measure, cutouts: Cutouts, ids: Sequence[str], inputs: Values
) -> Measured:
    found = main(cutouts, ids, inputs)
    return found._replace(columns={**found.columns, **extra(cutouts, ids, inputs).columns})
