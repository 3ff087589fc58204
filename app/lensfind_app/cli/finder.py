"""The commands that train and score."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import lensfind_core as lf
from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import resumable, run
from lensfind_core.runtime.batches import in_child_process

if TYPE_CHECKING:
    from lensfind_core.sources.source import Source

commands = typer.Typer()


Labels = Annotated[
    Path | None, Option(metavar="TABLE", help="id and is_lens, or a review. Default: painted arcs.")
]
Mocks = Annotated[int, Option(metavar="N", min=0, help="Learn from N mocks like the data.")]
FinderName = Annotated[
    str | None, Option("--finder", metavar="NAME", help="hybrid (the default), gabor or paper.")
]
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
    finder: FinderName = None,
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Train the network too; needs PyTorch.")
    ] = False,
    settings: Settings = None,
    seed: opt.Seed = 0,
) -> None:
    """Train a finder."""
    task = partial(
        lf.train.steps,
        source,
        labels,
        mocks=mocks,
        finder=finder,
        fine_tune=fine_tune,
        settings=settings or (),
        seed=seed,
        out=out,
    )
    run(in_child_process(task, background=False))  # so that Ctrl+C stops even an SVM's fit


@commands.command()
@opt.with_source
def lab(
    source: Annotated["Source", opt.DataPath],
    out: Annotated[Path, Option(metavar="DIR", help="Gets a PNG and a CSV for each diagnostic.")],
    labels: Labels = None,
    mocks: Mocks = 0,
    finder: FinderName = None,
    only: Annotated[
        str | None, Option(metavar="search,pca", help="Some of the diagnostics. Default: all.")
    ] = None,
    settings: Settings = None,
    seed: opt.Seed = 0,
) -> None:
    """Tune and diagnose a finder."""
    task = partial(
        lf.diagnose.steps,
        source,
        labels,
        only=only or (),
        mocks=mocks,
        finder=finder,
        settings=settings or (),
        seed=seed,
        out=out,
    )
    run(in_child_process(task, background=False))


@commands.command()
@opt.with_source
def score(
    source: Annotated["Source", opt.DataPath],
    model: Annotated[
        Path | None,
        Option(
            "--model",
            metavar="MODEL",
            help="A finder, or your own network as .onnx. Default: the shipped one that fits.",
        ),
    ] = None,
    out: opt.OutTable = None,
    scheduler: opt.Scheduler = None,
    base_rate: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            min=1e-9,
            max=0.999,
            help="Add probabilities, if this share are lenses.",
        ),
    ] = None,
    estimate_radii: Annotated[
        bool, Option("--estimate-radii", help="Add the Einstein radius that a network estimates.")
    ] = False,
) -> None:
    """Score every object from 0 to 1. A stopped run resumes when it is started again."""
    with resumable(out):
        run(
            lf.score.steps(
                source,
                model,
                base_rate=base_rate,
                estimate_radii=estimate_radii,
                scheduler=scheduler,
                out=out or sys.stdout,
            )
        )
