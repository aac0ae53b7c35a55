"""An owner-only SQLite file with a version. Only one thread at a time may use a `Database`."""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from dsh_recovery_core import file_lock
from recover_context.config import MIB
from recover_context.engine.store.flushing import Flusher
from recover_context.engine.store.schema import STORE, Schema
from recover_context.errors import Code

DatabaseError = sqlite3.Error

LOWEST_VERSION = (3, 34)
_BUSY_SECONDS = 30
_LOG_LIMIT = 4 * MIB  # what the write-ahead log may keep between transactions
_PAGES_PER_MOVE = 512
_NO_WRITING = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL)


class Database:
    def __init__(self, path: Path, schema: Schema, *, read_only: bool = False) -> None:
        """Creates or upgrades the file. With `read_only` it does neither, and sees one moment's state until closed."""
        self.path = path
        self.added = 0  # the bytes of content that the open transaction has stored; `Blobs` counts them
        self.log_holds_secrets = False  # set this to have the log emptied when the transaction ends
        self._has_one_writer = schema is STORE  # a store is written only under its workspace's lock
        self._log = path.with_name(path.name + "-wal")
        self.flusher = Flusher(self._log)
        self._flushes_commits = True
        self._connection = _connect(":memory:")
        try:
            if read_only:
                self._open_to_read(schema)
            else:
                with opening(path):
                    self._open_to_write(schema)
        except BaseException:
            self.close()
            raise

    def _open_to_write(self, schema: Schema) -> None:
        if not self.path.exists():
            remove_logs(self.path)
            self.path.touch(mode=0o600)
        self._identity = self.path.stat()
        self._reconnect("mode=rw")
        version = self._version(schema)
        if self._log_size() > _LOG_LIMIT:  # a killed process left it
            self.empty_log()
        if version == 0:
            self._connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;")
        if missing := "".join(schema[version:]):
            # One transaction holds the tables and the version, so a crash or a full disk leaves the old version whole.
            self._connection.executescript(f"BEGIN IMMEDIATE; {missing} PRAGMA user_version = {len(schema)}; COMMIT;")
        self.run(f"PRAGMA journal_size_limit = {_LOG_LIMIT}")
        self.run("PRAGMA synchronous = NORMAL")
        self.run("PRAGMA fullfsync = ON")  # on macOS, a plain fsync leaves the data in the drive's cache
        self.run("PRAGMA secure_delete = FAST")  # with ON, deleting content would need as much free space again

    def _open_to_read(self, schema: Schema) -> None:
        version = 0
        if self.path.exists():
            try:
                self._reconnect("mode=rw")
                version = self._version(schema)
            except sqlite3.Error as error:
                if _code(error) not in _NO_WRITING or self._log_size():
                    raise
                # Even a reader makes files beside the database, unless it is told that nobody is writing.
                self._reconnect("immutable=1")
                version = self._version(schema)
        if version == 0:
            self._connection.close()
            self._connection = _connect(":memory:")
            self._connection.executescript("".join(schema))
        elif missing := "".join(schema[version:]):  # empty tables in memory stand in for those of later versions
            stand_ins = re.sub(r"CREATE (UNIQUE )?(TABLE|INDEX) ", r"\g<0>later.", missing)
            self._connection.executescript(f"ATTACH ':memory:' AS later; {stand_ins}")
        self._connection.executescript("PRAGMA query_only = ON; BEGIN;")

    def _reconnect(self, options: str) -> None:
        self._connection.close()
        self._connection = _connect(f"{self.path.absolute().as_uri()}?{options}")

    def _version(self, schema: Schema) -> int:
        version: int = self.value("PRAGMA user_version")
        if version > len(schema):
            raise Code.STORE_NEWER.error(path=self.path)
        return version

    def is_current(self) -> bool:
        """False once the file has been deleted or replaced."""
        try:
            return os.path.samestat(self._identity, os.stat(self.path))
        except FileNotFoundError:
            return False

    def run(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        return self._connection.execute(sql, parameters)

    def run_many(self, sql: str, rows: Iterable[tuple[object, ...]]) -> None:
        self._connection.executemany(sql, rows)

    def value(self, sql: str, *parameters: object) -> Any:
        row = self.run(sql, *parameters).fetchone()
        return row[0] if row else None

    def meta(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def set_meta(self, key: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and on the disk when it ends. A statement outside one survives a kill but not a power cut."""
        if self._flushes_commits:
            self.run("PRAGMA synchronous = FULL")
        self.added, log_size = 0, self._log_size()
        try:
            self.run("BEGIN IMMEDIATE")
            yield
            self.run("COMMIT")
        except BaseException as error:
            # Ctrl-C can also arrive just after the commit, and then the log must stay as it is.
            if self._connection.in_transaction or _code(error) in _NO_WRITING:
                self._connection.rollback()
                self._cut_log(log_size)
            raise
        finally:
            if self._flushes_commits:
                self._connection.execute("PRAGMA synchronous = NORMAL")
        if self.log_holds_secrets:
            self.log_holds_secrets = not self.empty_log()

    @contextmanager
    def unflushed(self) -> Iterator[None]:
        """A transaction in here survives a kill, but a power cut only once `flusher` has run."""
        self._flushes_commits = False
        try:
            yield
        finally:
            self._flushes_commits = True

    def _cut_log(self, size: int) -> None:
        """Give back the space of a transaction that was rolled back.

        SQLite would do so only after a checkpoint, which needs free space itself. With one writer, nothing that is
        committed can lie past the `size` that the log had when the transaction began.
        """
        if self._has_one_writer and self._log_size() > size:
            with suppress(OSError):
                os.truncate(self._log, size)

    def _log_size(self) -> int:
        try:
            return os.stat(self._log).st_size
        except OSError:
            return 0

    def integrity_problems(self) -> list[str]:
        try:
            return [line for (line,) in self.run("PRAGMA integrity_check") if line != "ok"]
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            return [str(error)]

    def size(self) -> int:
        return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    def shrink(self) -> None:
        """Give free pages and the log back to the disk. Pages move a few at a time, so this needs little space."""
        for _ in range(0, self.value("PRAGMA freelist_count"), _PAGES_PER_MOVE):
            self.empty_log()
            self._connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_PER_MOVE})")
        self.empty_log()

    def rewrite(self) -> bool:
        """Write the file anew, so that no deleted byte stays in it. False if a reader still holds the old pages."""
        try:
            self.run("VACUUM")
        except sqlite3.Error:
            with suppress(sqlite3.Error):
                self.empty_log()
            raise
        return self.empty_log(wait=True)

    def empty_log(self, *, wait: bool = False) -> bool:
        """Move the log into the file. False if a reader is in the way: a long `verify` must not hold up a capture."""
        self.run(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000 if wait else 50}")
        try:
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.run(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def close(self) -> None:
        with suppress(OSError):
            self.flusher.wait()
        self._connection.close()


def version() -> tuple[int, int]:
    return sqlite3.sqlite_version_info[:2]


def opening(path: Path) -> AbstractContextManager[None]:
    """The lock for creating, upgrading or replacing the database at `path`. Taking it also makes the folder."""
    return file_lock(path.with_suffix(".opening"))


def is_damage(error: BaseException) -> bool:
    """Whether `error` says that a database file is broken, rather than busy or short of space."""
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def skipping_damage() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if not is_damage(error):
            raise


def set_aside(path: Path) -> None:
    """Make way for another database. The last damaged one is kept, since it may hold the only copy of something."""
    path.replace(path.with_suffix(".damaged"))
    remove_logs(path)


def remove_logs(path: Path) -> None:
    for suffix in ("-wal", "-shm"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(uri, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)


def _code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0) & 0xFF)
