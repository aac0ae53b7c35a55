"""What is running where, for all workspaces and processes, so that nested workspaces know of each other."""

import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from dsh_recovery_core import RecoveryError, file_lock
from recover_context.engine.model.calls import Window
from recover_context.engine.model.files import within
from recover_context.engine.store.database import Database, is_damage, set_aside
from recover_context.engine.store.schema import ACTIVITY
from recover_context.errors import Code

ACTIVITY_FILE = "activity.db"
_KEEP_CLOSED_NS = 24 * 3600 * 10**9


class Activity:
    def __init__(self, store_dir: Path) -> None:
        self._dir = store_dir
        self._mutex = threading.Lock()
        self._db: Database | None = None
        self._held = ExitStack()
        self._open: dict[str, Window] = {}  # a row of ours that is open but not here could not be closed
        self._unwritten: dict[str, Window] = {}  # the disk refused these; they are written when it works again
        self.owner = secrets.token_hex(8)

    def announce(self) -> None:
        """Make sure that other processes can tell that this one lives."""
        with self._database():
            pass

    def is_alive(self, owner: str) -> bool:
        if owner == self.owner:
            return True
        path = self._dir / "owners" / owner
        try:
            with file_lock(path, timeout=0):
                pass
        except RecoveryError:
            return True
        with suppress(OSError):
            path.unlink()
        return False

    def open(self, window: Window) -> None:
        """Open `window`, or change its kind. If this raises, the next capture still learns of the window."""
        with self._mutex:
            self._open[window.id] = self._unwritten[window.id] = window
        with self._database() as db:
            self._write_windows(db)

    def note_end(self, window: Window) -> None:
        """For the capture that follows. Like the command, this is not stored."""
        with self._mutex:
            if window.id in self._open:
                self._open[window.id] = replace(self._open[window.id], ended=window.ended)

    def close(self, window: Window, *, settled: bool) -> None:
        """Never fails: a window that cannot be closed now is found abandoned later."""
        with suppress(sqlite3.Error, OSError, RecoveryError), self._database() as db:
            self._write_windows(db)
            _close(db, window.id, settled)
        self._open.pop(window.id, None)

    def clock(self) -> int:
        """A reading after all windows closed so far, having closed those that nobody else will."""
        with self._database() as db:
            self._write_windows(db)
            for name, owner in db.run("SELECT id, owner FROM windows WHERE closed IS NULL").fetchall():
                if not (name in self._open if owner == self.owner else self.is_alive(owner)):
                    _close(db, name, False)
            return int(db.value("SELECT max(closed) FROM windows") or 0)

    def since(self, clock: int, workspace: bytes) -> list[Window]:
        """The windows that could have written in `workspace` after `clock`, less those that it has captured."""
        with self._database() as db:
            rows = db.run(
                "SELECT id, workspace, path, kind, session, turn, closed FROM windows"
                " WHERE (closed IS NULL OR closed > ?) AND NOT (settled AND workspace = ?)",
                *(clock, workspace),
            ).fetchall()
        windows = [replace(self._open.get(row[0]) or Window(*row[:-1]), over=row[-1] is not None) for row in rows]
        return [each for each in windows if _reaches(each, workspace)]

    def ran_since(self, clock: int, workspace: bytes) -> bool:
        """Whether a call or job of any process could have written in `workspace` after `clock`, captured or not."""
        query = """SELECT id, workspace, path, kind, session, turn FROM windows
            WHERE (closed IS NULL OR closed > ?) AND kind != 'restore'"""
        with self._database() as db:
            return any(_reaches(Window(*row), workspace) for row in db.run(query, clock).fetchall())

    def has_call_in(self, workspace: bytes) -> bool:
        """Whether something of this process, other than a job, is running and could write in `workspace`."""
        return any(each.kind != "job" and _reaches(each, workspace) for each in self._open.copy().values())

    def shut(self) -> None:
        with self._mutex:
            self._disconnect()

    def _write_windows(self, db: Database) -> None:
        for window in list(self._unwritten.values()):
            with db.transaction():  # on the disk, or after a power cut the call's work would pass for the user's
                db.run(
                    "INSERT OR REPLACE INTO windows VALUES (?, ?, ?, ?, ?, ?, ?, NULL, 0)",
                    *(window.id, window.workspace, window.path, window.kind, window.session, window.turn, self.owner),
                )
            del self._unwritten[window.id]

    def _disconnect(self) -> None:
        self._db = None
        self._held.close()

    @contextmanager
    def _database(self) -> Iterator[Database]:
        with self._mutex:
            try:
                if self._db is None or not self._db.is_current():
                    self._db = self._connect()
                yield self._db
            except sqlite3.Error as error:
                if is_damage(error):
                    self._disconnect()
                    set_aside(self._dir / ACTIVITY_FILE)
                    raise Code.STORE_DAMAGED.error(case="activity", cause=error) from error
                raise

    def _connect(self) -> Database:
        self._disconnect()
        db = Database(self._dir / ACTIVITY_FILE, ACTIVITY)
        self._held.callback(db.close)
        lock = self._dir / "owners" / self.owner
        self._held.callback(lock.unlink, missing_ok=True)
        self._held.enter_context(file_lock(lock))
        return db


def _reaches(window: Window, workspace: bytes) -> bool:
    return window.workspace == workspace or within(window.path, workspace) or within(workspace, window.path)


def _close(db: Database, name: str, settled: bool) -> None:
    now = time.time_ns()
    db.run(
        "UPDATE windows SET settled = ?, closed = max(?, 1 + coalesce((SELECT max(closed) FROM windows), 0))"
        " WHERE id = ?",
        *(settled, now, name),
    )
    db.run("DELETE FROM windows WHERE closed < ?", now - _KEEP_CLOSED_NS)
