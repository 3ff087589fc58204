"""The commands that train and score."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import check_out, deliver, note, opened, report_problems, run
from lensfind_core.batches import in_child_process
from lensfind_core.errors import LensfindError
from lensfind_core.files import refuse_overwrite

commands = typer.Typer()


@commands.command()
def train(
    path: opt.DataPath,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    labels: Annotated[
        Path | None,
        Option(metavar="TABLE", help="id and is_lens, or a review. Default: painted arcs."),
    ] = None,
    mocks: Annotated[
        int, Option(metavar="N", min=0, help="Train on N mocks like the data, not on labels.")
    ] = 0,
    finder: Annotated[str, Option(metavar="NAME", help="hybrid, gabor or paper.")] = "hybrid",
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Train the network too; needs PyTorch.")
    ] = False,
    seed: opt.Seed = 0,
    bands: opt.Bands = None,
    pixel_scale: opt.PixelScale = None,
    table: opt.Catalogue = None,
    size: opt.Size = None,
    column: opt.Columns = None,
) -> None:
    """Train a finder."""
    from lensfind_app.tasks import Lesson, train_to_file

    if labels and mocks:
        raise LensfindError("--labels and --mocks are two ways to train; give one.")
    source = opt.source_of(path, bands, pixel_scale, table, size, column)
    refuse_overwrite(out, labels, *source.files)
    lesson = Lesson(
        finder=finder,
        fine_tune=fine_tune,
        labels=labels,
        columns=opt.column_roles(column),
        mocks=mocks,
        seed=seed,
    )
    summary = run(in_child_process(partial(train_to_file, source, lesson, out)))
    note(f"Wrote {out}: {summary}.")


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
