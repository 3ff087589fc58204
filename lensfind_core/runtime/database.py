"""What lensfind's SQLite files share: a type, a format version, and errors in plain words."""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from urllib.parse import quote

from lensfind_core.errors import LensfindError, UnwritableError, reason

REVIEW_ID = 0x4C465256  # SQLite's application ID
# Whoever goes on to read a file that cannot be opened says why.
NO_DATABASE = (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_CANTOPEN)


def uri_of(path: PurePath, options: str) -> str:
    """Return SQLite's URI of a file.

    `Path.as_uri` would make the server of a network share the URI's host, which SQLite refuses.
    With every separator escaped, SQLite passes the path to the operating system as it is.
    """
    return f"file:{quote(os.fsencode(path), safe='')}?{options}"


def application_id(path: Path) -> int | None:
    """Return the kind of a SQLite file, even a damaged one; None for anything else.

    SQLite reads it, since closing a plain ``open()`` of a database would drop every POSIX lock
    that this process has on it. As immutable, the file is neither locked nor waited for.
    """
    if not os.path.isfile(path):
        return None
    try:
        with closing(sqlite3.connect(uri_of(path.absolute(), "immutable=1"), uri=True)) as file:
            file.execute("PRAGMA writable_schema = ON")  # or a truncated file would be an error
            return int(file.execute("PRAGMA application_id").fetchone()[0])
    except sqlite3.Error as error:
        if error.sqlite_errorcode in NO_DATABASE:
            return None
        raise LensfindError(f"Cannot read {path} ({reason(error)}); check its disk.") from error


class UnusableError(LensfindError):
    """A file is damaged, of another kind, or of a format that is no longer read."""


@dataclass(frozen=True, kw_only=True)
class Schema:
    """One kind of SQLite file."""

    name: str
    application_id: int
    version: int
    tables: str
    # Brings a file of an earlier version, which it is given, up to date. Without it, one is refused.
    upgrade: Callable[[sqlite3.Connection, int], None] | None = None
    oldest: int | None = None  # the earliest version that is read as it is, if not this one
    durable: bool = False  # whether a commit must survive a power cut

    def connect(self, path: Path | None) -> sqlite3.Connection:
        """Open or create the file; with no path, a database in memory.

        The journal is SQLite's default rollback journal: WAL does not work over NFS.
        """
        with self.explaining(path, "open"):
            if path is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(path or ":memory:", timeout=10)
            try:
                if self.durable:  # EXTRA also syncs the journal's removal, which is the commit
                    connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
                if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                    # Another process may be making it at this very moment.
                    tables = re.sub("CREATE (TABLE|INDEX)", r"\g<0> IF NOT EXISTS", self.tables)
                    connection.executescript(
                        f"BEGIN IMMEDIATE; {tables}; PRAGMA user_version = {self.version};"
                        f"PRAGMA application_id = {self.application_id}; COMMIT"
                    )
                self._bring_up_to_date(connection, path)
            except BaseException:
                connection.close()
                raise
        return connection

    def snapshot(self, path: Path) -> sqlite3.Connection:
        """Return a copy in memory, so that a writer is held up for a moment only."""
        if not path.is_file():
            raise LensfindError(f"There is no {self.name} at {path}; check the path.")
        copy = sqlite3.connect(":memory:")
        try:
            with self.explaining(path, "read"), closing(sqlite3.connect(path, timeout=10)) as file:
                self._check(file, path)
                file.backup(copy)
                self._bring_up_to_date(copy, path)
        except BaseException:
            copy.close()
            raise
        return copy

    def verify(self, connection: sqlite3.Connection, path: Path | None) -> None:
        """Refuse a file with any damaged page."""
        with self.explaining(path, "read"):
            if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise self._foreign(path)

    def mark_as_current(self, connection: sqlite3.Connection) -> None:
        """Give a file today's version, before something is written that an older one lacks."""
        if connection.execute("PRAGMA user_version").fetchone()[0] < self.version:
            connection.execute(f"PRAGMA user_version = {self.version}")

    def describes(self, path: Path) -> bool:
        """Tell whether ``path`` is such a file."""
        return application_id(path) == self.application_id

    @contextmanager
    def explaining(self, path: Path | None, verb: str) -> Iterator[None]:
        """Turn SQLite's errors into ones that name the file."""
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise UnwritableError(
                f"Cannot {verb} the {self.name} {path} ({reason(error)}); "
                "check that the disk has room and that you may write there.",
                path,
            ) from error
        except sqlite3.DatabaseError as error:
            raise self._foreign(path) from error

    def _bring_up_to_date(self, connection: sqlite3.Connection, path: Path | None) -> None:
        """Upgrade a file of an earlier version, wholly or not at all."""
        if self._check(connection, path) < self.version and self.upgrade:
            self.verify(connection, path)
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                # Another process may have upgraded it in the meantime.
                if (version := self._check(connection, path)) < self.version:
                    self.upgrade(connection, version)
                    connection.execute(f"PRAGMA user_version = {self.version}")

    def _check(self, connection: sqlite3.Connection, path: Path | None) -> int:
        """Return the file's version, if it is one that can be read."""
        if connection.execute("PRAGMA application_id").fetchone()[0] != self.application_id:
            raise self._foreign(path)
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version < (self.oldest or self.version) and not self.upgrade:
            raise self._foreign(path)
        if version > self.version:
            raise LensfindError(f"{path} was written by a newer lensfind; upgrade to open it.")
        return version

    def _foreign(self, path: Path | None) -> LensfindError:
        return UnusableError(f"{path} is damaged or is no lensfind {self.name}; give another file.")
