"""What the buttons of the Search workspace do."""

from collections.abc import Callable

from lensfind_app.shell import publishing, sharing
from lensfind_app.shell.workspaces import Workspaces
from lensfind_core.finder.ranking import SCORING
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.publish.overview import Action
from lensfind_core.publish.summary import CANDIDATE
from lensfind_core.review.marks import UNSEEN
from lensfind_core.screening.verdicts import SCREENING


def take(
    action: Action,
    workspaces: Workspaces,
    describe_data: Callable[[], object],
    publish: Callable[[], object],
) -> None:
    """Do what a step offers."""
    session = workspaces.session

    def show(where: str) -> None:
        workspaces.show_workspace("Grade")
        session.pager.start_over(
            by="score", column="", picked="", top=None, rejected="hide", where=where
        )

    def grade() -> None:
        show("")
        order = session.grading.order
        if len(unseen := order[session.review.marks[order] == UNSEEN]):
            session.pager.jump(session.review.cutouts.ids[unseen[0]])

    commands: dict[Action, Callable[[], object]] = {
        Action.DESCRIBE: describe_data,
        Action.SCORE: session.runner(SCORING).start,
        Action.SCREEN: session.runner(SCREENING).start,
        Action.GRADE: grade,
        Action.CANDIDATES: lambda: show(f"grade >= {CANDIDATE}"),
        Action.FIT: session.runner(MODELLING).start,
        Action.FITTED: lambda: show(MODELLING.where),
        Action.DEAL: lambda: sharing.DealDialog(session).open(),
        Action.MERGE: lambda: publishing.merge(session),
        Action.DISPUTED: lambda: show("disputed"),
        Action.KNOWN: lambda: publishing.mark_known(session),
        Action.PUBLISH: publish,
    }
    commands[action]()
