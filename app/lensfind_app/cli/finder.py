"""The commands that train and score."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import check_out, deliver, note, opened, report_problems, run
from lensfind_core.batches import in_child_process
from lensfind_core.files import refuse_overwrite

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
def train(
    path: opt.DataPath,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    labels: Labels = None,
    mocks: Mocks = 0,
    finder: FinderName = "hybrid",
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Train the network too; needs PyTorch.")
    ] = False,
    settings: Settings = None,
    seed: opt.Seed = 0,
    bands: opt.Bands = None,
    pixel_scale: opt.PixelScale = None,
    table: opt.Catalogue = None,
    size: opt.Size = None,
    column: opt.Columns = None,
) -> None:
    """Train a finder."""
    from lensfind_app.tasks import Lesson, train_to_file
    from lensfind_core.finder.method import Method

    source = opt.source_of(path, bands, pixel_scale, table, size, column)
    refuse_overwrite(out, labels, *source.files)
    method = Method(finder=finder, fine_tune=fine_tune, seed=seed).with_settings(settings or ())
    lesson = Lesson(method=method, labels=labels, columns=opt.column_roles(column), mocks=mocks)
    note(f"Wrote {out}: {run(in_child_process(partial(train_to_file, source, lesson, out)))}.")


@commands.command()
def lab(
    path: opt.DataPath,
    out: Annotated[Path, Option(metavar="DIR", help="Gets a PNG and a CSV for each diagnostic.")],
    labels: Labels = None,
    mocks: Mocks = 0,
    finder: FinderName = "hybrid",
    only: Annotated[
        str | None, Option(metavar="search,pca", help="Some of the diagnostics. Default: all.")
    ] = None,
    settings: Settings = None,
    seed: opt.Seed = 0,
    bands: opt.Bands = None,
    pixel_scale: opt.PixelScale = None,
    table: opt.Catalogue = None,
    size: opt.Size = None,
    column: opt.Columns = None,
) -> None:
    """Tune and diagnose a finder."""
    from lensfind_app.tasks import Lesson, diagnose_to_folder
    from lensfind_core.finder.method import Method
    from lensfind_core.lab.diagnostics import DIAGNOSTICS

    source = opt.source_of(path, bands, pixel_scale, table, size, column)
    names = only.replace(",", " ").split() if only else list(DIAGNOSTICS)
    for written in (
        out,
        *(out / f"{name}{suffix}" for name in names for suffix in (".csv", ".png")),
    ):
        refuse_overwrite(written, labels, *source.files)
    method = Method(finder=finder, seed=seed).with_settings(settings or ())
    lesson = Lesson(method=method, labels=labels, columns=opt.column_roles(column), mocks=mocks)
    run(in_child_process(partial(diagnose_to_folder, source, lesson, names, out)))


@commands.command()
def score(
    path: opt.DataPath,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Default: the shipped one that fits.")
    ] = None,
    out: opt.OutTable = None,
    base_rate: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            min=1e-9,
            max=0.999,
            help="Add probabilities, if this share are lenses.",
        ),
    ] = None,
    bands: opt.Bands = None,
    pixel_scale: opt.PixelScale = None,
    table: opt.Catalogue = None,
    size: opt.Size = None,
    column: opt.Columns = None,
) -> None:
    """Score every object from 0 to 1. A stopped run resumes when it is started again."""
    from lensfind_app.tasks import load_finder
    from lensfind_core.finder import scoring

    source = opt.source_of(path, bands, pixel_scale, table, size, column)
    check_out(out, model, *source.files)
    cutouts = opened(source)
    finder, _, summary = load_finder(model, cutouts)
    note(f"Scoring with the {summary}.")
    partial_scores = out and out.with_name(f"{out.name}.partial")
    key = scoring.scores_key(finder, source)
    scored = run(scoring.score(finder, cutouts, keep_in=partial_scores, key=key))
    deliver(scoring.score_table(scored, base_rate), out)
    if partial_scores:
        partial_scores.unlink()
    report_problems([one.sighting.problem for one in scored], "have no score")
    if seen := sum(one.trained_on for one in scored):
        note(
            f"The model was trained on {seen:,} of them, marked trained_on; evaluate leaves those out."
        )
