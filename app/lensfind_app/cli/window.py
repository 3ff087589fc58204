"""The commands that open the window."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import note
from lensfind_core import __version__
from lensfind_core.errors import LensfindError, reason

if TYPE_CHECKING:
    from lensfind_app.shell.window import Window
    from lensfind_core.sources.source import Source

commands = typer.Typer()


def start(
    context: typer.Context,
    version: Annotated[bool, Option("--version", help="Print the version.")] = False,
) -> None:
    """Open the start page, if no command follows."""
    if version:
        typer.echo(f"lensfind {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        _window().run()


@commands.command()
def demo() -> None:
    """Grade a mock survey while a finder ranks it."""
    window = _window()
    window.open_demo()
    window.run()


@commands.command(hidden=True)
def show(path: Path) -> None:
    """Open what a desktop hands over. There is no terminal, so a problem shows in the window."""
    window = _window()
    window.show()
    window.open_path(path)
    window.run()


@commands.command("open")
@opt.with_source
def open_window(
    source: Annotated["Source", opt.DataPath],
    review: Annotated[
        Path | None,
        Option(metavar="FILE", help="Where grades are kept. Default: your data folder."),
    ] = None,
    grader: Annotated[str | None, Option(metavar="NAME", help="Default: your login name.")] = None,
    model: Annotated[
        Path | None,
        Option(
            "--model",
            metavar="MODEL",
            help="A finder, or your own network as .onnx, to score with.",
        ),
    ] = None,
    only: Annotated[
        Path | None, Option(metavar="TABLE", help="Show only its objects, in its order.")
    ] = None,
) -> None:
    """Grade cutouts in the window. PATH may also be a review."""
    from lensfind_core.finder.ranking import SCORING

    window = _window()
    window.open(source, review, grader)
    if session := window.session:
        for text in session.notes:
            note(text)
        note(f"Grades are saved in {session.review.path}")
        if only:
            session.pager.pick_from(only)
        if model:
            session.runner(SCORING).start({"finder": str(model.resolve())})
    window.run()


def _window() -> "Window":
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, displays)):
        raise LensfindError(
            "There is no display for the window; log in with ssh -X, or on a desktop."
        )
    try:
        from lensfind_app.shell.launch import new_window
    except ImportError as error:
        raise LensfindError(
            f"Qt cannot load ({reason(error)}); run python3 packaging/bootstrap.py in the lensfind "
            "folder, which installs or names the system libraries."
        ) from error
    return new_window()
