"""The commands that screen out artifacts and stars."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import (
    check_out,
    deliver,
    note,
    opened,
    report_problems,
    run,
    tabulated,
)
from lensfind_core.errors import LensfindError
from lensfind_core.files import refuse_overwrite
from lensfind_core.screening.questions import ARTIFACTS, STARS, Question

if TYPE_CHECKING:
    from lensfind_core.screening.inputs import Input
    from lensfind_core.sources import Source

commands = typer.Typer()
artifacts = typer.Typer(help="Tell real detections from artifacts.", no_args_is_help=True)
stars = typer.Typer(help="Tell stars from galaxies, over many passes.", no_args_is_help=True)
commands.add_typer(artifacts, name="artifacts")
commands.add_typer(stars, name="stars")

InputPath = Annotated[Path, Argument(metavar="INPUT", help="A table of parameters, or cutouts.")]
OutModel = Annotated[Path, Option("--out", metavar="MODEL", help="The model file to write.")]
Labels = Annotated[Path | None, Option(metavar="TABLE", help="The labels, if INPUT has none.")]
Model = Annotated[
    Path | None, Option("--model", metavar="MODEL", help="Default: the shipped one, for cutouts.")
]
Ignored = Annotated[
    list[str] | None, Option("--ignore", metavar="COLUMN", help="A column not to learn from.")
]
Report = Annotated[
    Path | None, Option(metavar="DIR", help="Gets the held-out tables and the parameter plots.")
]
Keep = Annotated[
    float | None, Option(metavar="SHARE", min=0.01, max=1, help="Of real objects. Default: 0.99.")
]


@artifacts.command("train")
@opt.with_source
def train_filter(
    source: Annotated["Source", InputPath],
    out: OutModel,
    labels: Labels = None,
    keep: Keep = None,
    ignore: Ignored = None,
    report: Report = None,
    seed: opt.Seed = 0,
) -> None:
    """Train an artifact filter on the column is_real."""
    _train(ARTIFACTS, source, out, labels, ignore, report, keep=keep or 0.99, seed=seed)


@stars.command("train")
@opt.with_source
def train_classifier(
    source: Annotated["Source", InputPath],
    out: OutModel,
    labels: Labels = None,
    design: Annotated[
        str | None,
        Option(metavar="NAME", help="single, tree, overlap or seeing. Default: the best."),
    ] = None,
    ignore: Ignored = None,
    report: Report = None,
    seed: opt.Seed = 0,
) -> None:
    """Train a star classifier on the columns is_star and seeing."""
    _train(
        STARS,
        source,
        out,
        labels,
        ignore,
        report,
        design=design,
        every_design=bool(report),
        seed=seed,
    )


@artifacts.command("score")
@opt.with_source
def score_artifacts(
    source: Annotated["Source", InputPath],
    model: Model = None,
    out: opt.OutTable = None,
    keep: Keep = None,
    watch: Annotated[
        bool, Option("--watch", help="Score files as they arrive in the folder, until Ctrl+C.")
    ] = False,
) -> None:
    """Give each object its probability of being real."""
    (_watch if watch else _score)(ARTIFACTS, source, model, out, keep)


@stars.command("score")
@opt.with_source
def score_stars(
    source: Annotated["Source", InputPath], model: Model = None, out: opt.OutTable = None
) -> None:
    """Give each object its stellarity."""
    _score(STARS, source, model, out, None)


@commands.command()
@opt.with_source
def measure(source: Annotated["Source", opt.DataPath], out: opt.OutTable = None) -> None:
    """Write the morphological parameters of every cutout, a row for each band."""
    from lensfind_core.screening.detections import parameter_table

    check_out(out, *source.files)
    deliver(run(parameter_table(opened(source))), out)


def _opened(source: "Source", labels: Path | None = None) -> "Input":
    from lensfind_core.screening.inputs import Input

    data = Input.open(source, labels)
    for text in data.notes:
        note(text)
    return data


def _train(
    question: Question,
    source: "Source",
    out: Path,
    labels: Path | None,
    ignored: list[str] | None,
    report: Path | None,
    **settings: Any,
) -> None:
    from lensfind_core.pools import MANY, local_pool
    from lensfind_core.screening import reports
    from lensfind_core.screening.training import train_on

    refuse_overwrite(out, labels, *source.files)
    for name in ("rejection.csv", "designs.csv", "table1.csv", "table2.csv") if report else ():
        refuse_overwrite(report and report / name, labels, *source.files)
    data = _opened(source, labels)
    trained = run(
        train_on(
            data,
            question,
            ignored or (),
            pool=local_pool(MANY if question.uses_seeing else 20 * len(data.ids)),
            **settings,
        )
    )
    trained.classifier.save(out)
    tallies = reports.tallies(trained)
    typer.echo("\n\n".join(map(tabulated, tallies.values())))
    note(f"Wrote {out}: {trained.classifier.summary}.")
    if report:
        from lensfind_core.publish.drawing import save_plots

        save_plots(reports.parameter_plots(trained.sample), report / "parameters.png")
        for name, tally in tallies.items():
            deliver(tally.table(), report / f"{name}.csv")


def _score(
    question: Question, source: "Source", path: Path | None, out: Path | None, keep: float | None
) -> None:
    from lensfind_core.pools import local_pool
    from lensfind_core.screening.applying import caveats, screen
    from lensfind_core.screening.model import load

    check_out(out, path, *source.files)
    classifier, data = load(question, path), _opened(source)
    for text in caveats(classifier, data):
        note(text)
    answers = run(screen(classifier, data, keep=keep, pool=local_pool(len(data.ids))))
    deliver(answers, out)
    if "rejected" in answers.columns:
        count = int((answers.numbers("rejected") == 1).sum())
        note(f"{count:,} are rejected, with p_real below {classifier.threshold(keep):.3g}.")
    if "problem" in answers.columns:
        report_problems(answers.text("problem"), "have no answer")


def _watch(
    question: Question, source: "Source", path: Path | None, out: Path | None, keep: float | None
) -> None:
    from lensfind_core.screening.model import load
    from lensfind_core.screening.watching import watch
    from lensfind_core.tables.growing import GrowingTable

    check_out(out, path, *source.files)
    if source.table:
        raise LensfindError("--watch scores each file by itself; leave out --table.")
    classifier, results = load(question, path), GrowingTable(out or sys.stdout)
    note(f"Watching {source.path}; Ctrl+C stops.")
    with suppress(KeyboardInterrupt):
        for news in watch(classifier, source, keep=keep, ignored=[out, path]):
            if isinstance(news, str):
                note(news)
            elif news is not None:
                results.add(news)
