"""The ``lensfind`` command. Each command imports what it needs, so that ``--help`` is quick."""

import os
import sys

import typer

from lensfind_app.cli import data, finder, results, screening, teams, window
from lensfind_core.errors import LensfindError

app = typer.Typer(
    help="Find strong gravitational lenses: rank cutouts by machine, grade them by eye.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback(invoke_without_command=True)(window.start)
for module in (window, data, finder, screening, results, teams):
    app.add_typer(module.commands)


def main() -> None:
    """Run the command line. A problem that the user can mend is one sentence."""
    arguments = sys.argv[1:]
    if len(arguments) == 1 and os.path.isabs(arguments[0]):  # from a file manager
        arguments.insert(0, "show")
    try:
        app(arguments, prog_name="lensfind")
    except LensfindError as error:
        typer.echo(f"lensfind: {error}", err=True)
        sys.exit(1)
    except BrokenPipeError:  # the reader, such as head, has had enough
        os._exit(1)
