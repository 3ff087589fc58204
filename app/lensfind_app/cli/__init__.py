"""The ``lensfind`` command. Each command imports what it needs, so that ``--help`` is quick."""

import io
import os
import sys

import typer

from lensfind_app.cli import (
    data,
    finder,
    gathering,
    methods,
    modelling,
    results,
    screening,
    sheets,
    summaries,
    teams,
    window,
)
from lensfind_core.errors import LensfindError, reason, with_options

app = typer.Typer(
    help="Find strong gravitational lenses: rank cutouts by machine, grade them by eye.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback(invoke_without_command=True)(window.start)
for module in (
    window,
    data,
    gathering,
    finder,
    screening,
    modelling,
    results,
    sheets,
    teams,
    summaries,
    methods,
):
    app.add_typer(module.commands)


def main() -> None:
    """Run the command line. A problem that the user can mend is one sentence."""
    if len(sys.argv) == 2 and os.path.isabs(sys.argv[1]):  # from a file manager
        sys.argv.insert(1, "show")
    if isinstance(sys.stdout, io.TextIOWrapper):  # tables are UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        app(prog_name="lensfind")  # given no arguments, Typer expands team/* for Windows' shells
    except LensfindError as error:
        typer.echo(f"lensfind: {with_options(error)}", err=True)
        sys.exit(1)
    except BrokenPipeError:  # the reader, such as head, has had enough
        os._exit(1)
    except Exception as error:
        typer.echo(f"lensfind: {_explained(error)}", err=True)
        sys.exit(1)


def _explained(error: Exception) -> str:
    """Return one sentence for an error that nothing foresaw, whose traceback goes to the log."""
    from lensfind_core.runtime.errorlog import log_entry, log_path, save_entry

    if isinstance(error, OSError):
        subject = f"Cannot use {error.filename}" if error.filename else "Cannot go on"
        return f"{subject} ({reason(error)}); check the path, its permissions and the disk."
    if isinstance(error, MemoryError):
        return "There is not enough memory; close other programs or use fewer objects."
    details = f" with {log_path()}" if save_entry(log_entry(error)) else ""
    return (
        f"Met an error of its own ({type(error).__name__}: {reason(error)}); "
        f"please report it to the maintainers{details}."
    )
