"""A table that others read while it grows."""

from pathlib import Path
from typing import TextIO

from lensfind_core.runtime.files import cannot_write
from lensfind_core.tables.table import Table, joined
from lensfind_core.tables.text_writing import write_delimited
from lensfind_core.tables.writing import table_format, write_table


class GrowingTable:
    """In a file, a new row replaces any with its ID. A stream just gets each as it comes."""

    def __init__(self, out: Path | TextIO) -> None:
        self._out = out
        self._parts: list[Table] = []
        self._ids: set[str] = set()

    def add(self, rows: Table) -> None:
        """Write some rows, at once."""
        first, ids = not self._parts, set(rows.text("id"))
        if not isinstance(self._out, Path):
            self._parts = [rows]
            write_delimited(rows, self._out, header=first)
            self._out.flush()
        elif first or ids & self._ids or table_format(self._out) != "csv":
            parts = [*(p.take(p.each("id", ids.__contains__) == 0) for p in self._parts), rows]
            self._parts = [joined(parts)]
            write_table(self._parts[0], self._out)
        else:
            self._parts.append(rows)
            try:
                with self._out.open("a", encoding="utf-8", newline="") as file:
                    write_delimited(rows, file, header=False)
            except OSError as error:
                raise cannot_write(self._out, error) from error
        self._ids |= ids
