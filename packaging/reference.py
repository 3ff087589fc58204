"""Write docs/reference.md from the public functions and the commands.

python packaging/reference.py
"""

import inspect
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

import lensfind_core
from lensfind_app.cli import app

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
WIDTH = 100
HEAD = """# Reference

`python packaging/reference.py` writes this page from the code. [Python](python.md) is a tour of the functions.
"""


def commands(command: Any, name: str) -> Iterator[str]:
    """Yield a section for each command of a group, with its arguments and options."""
    for word, inner in getattr(command, "commands", {}).items():
        if inner.hidden:
            continue
        if hasattr(inner, "commands"):
            yield from commands(inner, f"{name} {word}")
            continue
        context = inner.context_class(inner)
        records = filter(None, (one.get_help_record(context) for one in inner.params))
        rows = "".join(f"| `{_cell(option)}` | {_cell(text)} |\n" for option, text in records)
        table = f"\n| Argument | Meaning |\n|---|---|\n{rows}" if rows else ""
        yield f"### `{name} {word}`\n\n{inspect.cleandoc(inner.help)}\n{table}"


def functions() -> Iterator[str]:
    """Yield a section for each public function, with its signature and docstring."""
    for name in sorted(name for name in lensfind_core.__all__ if name[0].islower()):
        function = getattr(lensfind_core, name)
        call = textwrap.fill(
            f"{name}{inspect.signature(function)}", WIDTH, subsequent_indent="    "
        )
        yield f"### `{name}`\n\n```text\n{call}\n\n{inspect.getdoc(function)}\n```\n"


def page() -> str:
    """Return the text of the page."""
    every_command = commands(typer.main.get_command(app), "lensfind")
    return "\n".join([HEAD, "## Commands\n", *every_command, "## Functions\n", *functions()])


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
