"""The commands for grading as a team."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import check_out, deliver, note, run, tabulated

if TYPE_CHECKING:
    from lensfind_core.sources import Source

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
) -> None:
    """Deal objects to graders, as small reviews that open on any copy of the data."""
    from lensfind_core.publish.shortlist import shortlist
    from lensfind_core.teams import dealing

    names = dealing.graders_in(graders)
    chosen = run(shortlist(source, where=where, top=top))
    overlap = min(len(names), dealing.USUAL_OVERLAP) if overlap is None else overlap
    for file, count in run(
        dealing.deal(chosen.source, chosen.cutouts, chosen.ids, names, overlap, out, seed)
    ).items():
        note(f"{file}: {count:,} objects")
    note("Each grader runs: lensfind open THEIR_COPY_OF_THE_DATA --review THEIR_FILE")


@commands.command()
def merge(
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="REVIEW_OR_TABLE...",
            help="Also bigeye, Qt-stamp-visualizer and Zooniverse files.",
        ),
    ],
    out: opt.OutTable = None,
    disputed: Annotated[
        Path | None, Option(metavar="TABLE", help="Also write the disputed objects, worst first.")
    ] = None,
    answer: Annotated[
        list[str] | None, Option(metavar="TEXT=GRADE", help="The grade of an answer in words.")
    ] = None,
    workflow: Annotated[
        str, Option(metavar="NAME", help="Of a Zooniverse export with several; or its number.")
    ] = "",
    column: opt.Columns = None,
) -> None:
    """Merge several people's grades into a mean for each object."""
    from lensfind_core.teams.pooling import read_team
    from lensfind_core.teams.votes import VoteOptions, answers_in

    check_out(out, *inputs)
    check_out(disputed, *inputs)
    options = VoteOptions(
        answers=answers_in(answer or ()), columns=opt.column_roles(column), workflow=workflow
    )
    team, notes = run(read_team(inputs, options))
    offsets, agreement, queue = team.exhibits()
    note("\n\n".join([*notes, *(tabulated(tally) for tally in (offsets, agreement) if tally.rows)]))
    note(f"\n{len(queue.objects):,} of {len(team.ids):,} objects are disputed.")
    deliver(merged := team.table(), out)
    if disputed:
        deliver(merged.take(queue.objects), disputed)


@commands.command()
@opt.with_source
def subjects(
    source: Annotated["Source", opt.DataOrReview],
    out: opt.OutFolder,
    top: opt.Top = None,
    where: opt.Where = "",
) -> None:
    """Write a Zooniverse subject set: pictures and manifest.csv."""
    from lensfind_core.publish.sheets import write_subjects
    from lensfind_core.publish.shortlist import shortlist

    chosen = run(shortlist(source, where=where, top=top))
    count = run(write_subjects(chosen.cutouts, chosen.ids, out, chosen.look))
    note(f"Wrote {count:,} of {len(chosen.ids):,} subjects and manifest.csv to {out}.")
