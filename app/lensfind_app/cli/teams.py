"""The commands for grading as a team."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import lensfind_core as lf
from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import note, print_unless_written, run
from lensfind_core.errors import LensfindError

if TYPE_CHECKING:
    from lensfind_core.sources.source import Source

commands = typer.Typer()


@commands.command()
@opt.with_source
def deal(
    source: Annotated["Source", opt.DataOrReview],
    graders: Annotated[str, Option(metavar="ada,bo,cy", help="Who grades.")],
    out: opt.OutFolder,
    overlap: Annotated[
        int | None, Option(metavar="N", help="How many see each object. Default: up to 6.")
    ] = None,
    top: opt.Top = None,
    where: opt.Where = "",
    seed: opt.Seed = 0,
    with_pixels: Annotated[
        bool, Option("--with-pixels", help="Put the cutouts in the files, which then open alone.")
    ] = False,
    message: Annotated[
        str, Option("--note", metavar="TEXT", help="To the graders, who see it above the grid.")
    ] = "",
) -> None:
    """Deal objects to graders, as small reviews that open on any copy of the data."""
    work = lf.deal.steps(
        source,
        graders,
        out=out,
        overlap=overlap,
        where=where,
        top=top,
        seed=seed,
        with_pixels=with_pixels,
        note=message,
    )
    run(work)
    data = "" if with_pixels else "THEIR_COPY_OF_THE_DATA --review "
    note(f"Each grader runs: lensfind open {data}THEIR_FILE")


@commands.command()
def send_back(
    review: Annotated[Path, Argument(metavar="REVIEW", help="A grader's share.")],
    out: Annotated[Path, Option(metavar="FILE", help="A new file, as ada-graded.lensfind.")],
) -> None:
    """Write a share without its pixels: a small file for the leader to merge."""
    run(lf.send_back.steps(review, out=out))


@commands.command()
def merge(
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="REVIEW_OR_TABLE...",
            help="Also bigeye, Qt-stamp-visualizer and Zooniverse files.",
        ),
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="TEAM.lensfind, which is made or added to; or a table. Default: CSV on stdout.",
        ),
    ] = None,
    data: Annotated[
        Path | None,
        Option(metavar="PATH", help="The cutouts or a review of them, if no input says."),
    ] = None,
    thresholds: Annotated[
        str | None,
        Option(metavar="0.5,1.5,2.5,3.5", help="The lowest mean for each of the grades 1 to 4."),
    ] = None,
    disputed: Annotated[
        Path | None, Option(metavar="TABLE", help="Also write the disputed objects, worst first.")
    ] = None,
    answer: Annotated[
        list[str] | None, Option(metavar="TEXT=GRADE", help="The grade of an answer in words.")
    ] = None,
    workflow: Annotated[
        str, Option(metavar="NAME", help="Of a Zooniverse export with several; or its number.")
    ] = "",
    task: Annotated[
        str, Option(metavar="KEY", help="Of a Zooniverse workflow with several, as T0.")
    ] = "",
    column: opt.Columns = None,
) -> None:
    """Merge several people's grades into a team's review, or a table of means."""
    work = lf.merge.steps(
        *inputs,
        out=out,
        disputed=disputed,
        data=data,
        thresholds=thresholds,
        answers=_answers(answer or []),
        workflow=workflow,
        task=task,
        columns=opt.column_roles(column),
    )
    print_unless_written(run(work), out)


@commands.command()
@opt.with_source
def subjects(
    source: Annotated["Source", opt.DataOrReview],
    out: opt.OutFolder,
    top: opt.Top = None,
    where: opt.Where = "",
) -> None:
    """Write a Zooniverse subject set: pictures and manifest.csv."""
    run(lf.subjects.steps(source, out=out, where=where, top=top))


def _answers(pairs: list[str]) -> dict[str, float]:
    answers = {}
    for pair in pairs:
        text, _, grade = pair.rpartition("=")
        if not text or grade not in list("01234"):
            raise LensfindError(
                "An --answer gives a grade from 0 to 4; write it like --answer 'Maybe=2'."
            )
        answers[text] = float(grade)
    return answers
