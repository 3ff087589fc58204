"""The commands that train and score."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import check_out, note, run
from lensfind_core.batches import in_child_process
from lensfind_core.files import refuse_overwrite

if TYPE_CHECKING:
    from lensfind_core.sources import Source

commands = typer.Typer()


Labels = Annotated[
    Path | None, Option(metavar="TABLE", help="id and is_lens, or a review. Default: painted arcs.")
]
Mocks = Annotated[int, Option(metavar="N", min=0, help="Learn from N mocks like the data.")]
FinderName = Annotated[str, Option("--finder", metavar="NAME", help="hybrid, gabor or paper.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="C, gamma, keep, or a setting of the features."),
]


@commands.command()
@opt.with_source
def train(
    source: Annotated["Source", opt.DataPath],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    labels: Labels = None,
    mocks: Mocks = 0,
    finder: FinderName = "hybrid",
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Train the network too; needs PyTorch.")
    ] = False,
    settings: Settings = None,
    seed: opt.Seed = 0,
) -> None:
    """Train a finder."""
    from lensfind_app.tasks import Lesson, train_to_file
    from lensfind_core.finder.method import Method

    refuse_overwrite(out, labels, *source.files)
    method = Method(finder=finder, fine_tune=fine_tune, seed=seed).with_settings(settings or ())
    lesson = Lesson(method=method, labels=labels, columns=source.columns, mocks=mocks)
    note(f"Wrote {out}: {run(in_child_process(partial(train_to_file, source, lesson, out)))}.")


@commands.command()
@opt.with_source
def lab(
    source: Annotated["Source", opt.DataPath],
    out: Annotated[Path, Option(metavar="DIR", help="Gets a PNG and a CSV for each diagnostic.")],
    labels: Labels = None,
    mocks: Mocks = 0,
    finder: FinderName = "hybrid",
    only: Annotated[
        str | None, Option(metavar="search,pca", help="Some of the diagnostics. Default: all.")
    ] = None,
    settings: Settings = None,
    seed: opt.Seed = 0,
) -> None:
    """Tune and diagnose a finder."""
    from lensfind_app.tasks import Lesson, diagnose_to_folder
    from lensfind_core.finder.method import Method
    from lensfind_core.lab.diagnostics import DIAGNOSTICS

    names = only.replace(",", " ").split() if only else list(DIAGNOSTICS)
    for written in (
        out,
        *(out / f"{name}{suffix}" for name in names for suffix in (".csv", ".png")),
    ):
        refuse_overwrite(written, labels, *source.files)
    method = Method(finder=finder, seed=seed).with_settings(settings or ())
    lesson = Lesson(method=method, labels=labels, columns=source.columns, mocks=mocks)
    run(in_child_process(partial(diagnose_to_folder, source, lesson, names, out)))


@commands.command()
@opt.with_source
def score(
    source: Annotated["Source", opt.DataPath],
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Default: the shipped one that fits.")
    ] = None,
    out: opt.OutTable = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Score on the workers of this Dask scheduler.")
    ] = None,
    base_rate: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            min=1e-9,
            max=0.999,
            help="Add probabilities, if this share are lenses.",
        ),
    ] = None,
) -> None:
    """Score every object from 0 to 1. A stopped run resumes when it is started again."""
    from lensfind_app.tasks import load_finder
    from lensfind_core.finder.assumptions import check_assumptions
    from lensfind_core.finder.scoring import score_survey
    from lensfind_core.pools import MANY, Cluster, local_pool
    from lensfind_core.scores.sections import Sections

    check_out(out, model, *source.files)
    sections = Sections(source)
    for text in sections.notes:
        note(text)
    finder, _, summary = load_finder(model, sections.first)
    assumptions = check_assumptions(sections.first, finder)
    note(f"Scoring with the {summary}{f', on the workers of {scheduler}' if scheduler else ''}.")
    for assumption in assumptions:
        note(str(assumption))
    pool = (
        Cluster(scheduler)
        if scheduler
        else local_pool(len(sections.first) if sections.whole else MANY)
    )
    try:
        done = run(
            score_survey(finder, sections, out or sys.stdout, base_rate=base_rate, pool=pool)
        )
    except KeyboardInterrupt:
        note("Stopped." + " The same command goes on from here." * bool(out))
        raise
    if out:
        note(f"Wrote {done.objects:,} rows to {out}.")
    if done.problems:
        note(
            f"{done.problems:,} of {done.objects:,} objects have no score; the first: {done.first_problem}."
        )
    if done.trained_on:
        note(
            f"The model was trained on {done.trained_on:,} of them, marked trained_on; evaluate leaves those out."
        )
