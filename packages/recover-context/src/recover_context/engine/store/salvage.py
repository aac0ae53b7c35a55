"""Rebuilds a store whose file is damaged, from every row that can still be read."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from recover_context.engine.store import space
from recover_context.engine.store.blobs import Blobs
from recover_context.engine.store.database import Database, is_damage, opening, remove_logs, set_aside
from recover_context.engine.store.schema import STORE

_ROWS_PAST_THE_END = 2_000  # how far to look for rows beyond the last that is known

Key = tuple[object, ...]


def salvage(path: Path) -> None:
    """Replace the database at `path` with a sound one, and set the damaged one aside. Needs the workspace lock."""
    rebuilt = path.with_suffix(".salvaged-part")
    rebuilt.unlink(missing_ok=True)
    space.require(path.parent, path.stat().st_size, "repair")
    try:
        with closing(sqlite3.connect(path)) as old, closing(Database(rebuilt, STORE)) as new:
            old.text_factory = lambda text: text.decode(errors="replace")
            old.execute("PRAGMA writable_schema = ON")  # with this, SQLite also reads a file that was cut short
            new.run("PRAGMA journal_mode = MEMORY")  # a log would double the space that the copy needs
            with new.transaction():
                _copy(old, new)
            new.run("PRAGMA journal_mode = WAL")
    except BaseException:
        rebuilt.unlink(missing_ok=True)
        raise
    with opening(path):
        rebuilt = rebuilt.replace(path.with_suffix(".salvaged"))
        set_aside(path)
        rebuilt.replace(path)


def finish_salvage(path: Path) -> None:
    """Put the rebuilt database in place, if a crash came between the renames of `salvage`."""
    rebuilt = path.with_suffix(".salvaged")
    if rebuilt.exists() and not path.exists():
        with opening(path):
            remove_logs(path)
            rebuilt.replace(path)


def _copy(old: sqlite3.Connection, new: Database) -> None:
    tables = new.run("SELECT name, sql LIKE '%WITHOUT ROWID' FROM sqlite_master WHERE type = 'table'").fetchall()
    whole = {name: _Table(old, new, name, keyed).copy() for name, keyed in tables if name != "sqlite_sequence"}
    if not whole["operations"]:  # each imported point builds on the one before it, so a gap would falsify the rest
        new.run("DELETE FROM operations WHERE state = 'imported'")
    Blobs(new).drop_fragments()
    # The numbers of lost changesets are never used again: the gap is what tells which turns needed them.
    last = new.value("SELECT max(coalesce(ended, started)) FROM turns") or 0
    for (sequence,) in _rows(old, "SELECT seq FROM sqlite_sequence WHERE name = 'steps'") or []:
        last = max(last, sequence)
    last = max(last, new.value("SELECT max(id) FROM steps") or 0)
    new.run("DELETE FROM sqlite_sequence WHERE name = 'steps'")
    new.run("INSERT INTO sqlite_sequence VALUES ('steps', ?)", last)
    new.set_meta("generation", new.value("SELECT max(generation) FROM folders") or 0)
    new.set_meta("collected", 1)  # a sweep is due, which finds the present files whose copies were lost


class _Table:
    """SQLite stops a scan at the first damaged page. So this walks the keys from both ends, and from points between."""

    def __init__(self, old: sqlite3.Connection, new: Database, name: str, keyed: bool) -> None:
        self._old, self._new, self._name, self._keyed = old, new, name, keyed
        columns = new.run("SELECT name, pk FROM pragma_table_info(?) ORDER BY pk", name).fetchall()
        key = [f'"{column}"' for column, place in columns if place] if keyed else ["rowid"]
        self._key, self._marks = ", ".join(key), ", ".join("?" * len(key))
        self._columns = [f'"{column}"' for column, _ in columns]
        self._found: set[Key] = set()

    def copy(self) -> bool:
        """Returns whether every row could be read."""
        if _rows(self._old, f"SELECT 1 FROM {self._name} LIMIT 0") is None:  # not even the table's name is left
            return False
        whole = self._walk(None, ">")
        if not whole:
            self._walk(None, "<")
            for start in self._points_between():
                self._walk((start,), ">")
                self._walk((start,), "<")
        columns, marks = ", ".join(self._columns), ", ".join("?" * len(self._columns))
        for key in self._found if self._keyed else sorted(self._found):
            rows = _rows(self._old, f"SELECT {columns} FROM {self._name} WHERE ({self._key}) = ({self._marks})", key)
            whole = whole and bool(rows)
            for row in rows or []:
                with suppress(sqlite3.IntegrityError):  # the row itself is garbled
                    self._new.run(f"INSERT OR REPLACE INTO {self._name} ({columns}) VALUES ({marks})", *row)
        return whole

    def _points_between(self) -> Iterable[object]:
        if self._keyed:
            return [(number << 4).to_bytes(2) for number in range(1 << 12)] if self._marks == "?" else []
        numbers = [number for (number,) in self._found if isinstance(number, int) and number < 1 << 24]
        return (
            number for number in range(max(numbers, default=0) + _ROWS_PAST_THE_END) if (number,) not in self._found
        )

    def _walk(self, key: Key | None, direction: str) -> bool:
        """Collect the keys beyond `key`, up to one that is known. Returns False if damage ended the walk."""
        order = self._key if direction == ">" else self._key.replace(",", " DESC,") + " DESC"
        while True:
            beyond = f"WHERE ({self._key}) {direction} ({self._marks})" if key else ""
            rows = _rows(
                self._old, f"SELECT {self._key} FROM {self._name} {beyond} ORDER BY {order} LIMIT 1", key or ()
            )
            if not rows or rows[0] in self._found:
                return rows == []
            key = rows[0]
            self._found.add(key)


def _rows(old: sqlite3.Connection, query: str, parameters: Key = ()) -> list[tuple[int, ...]] | None:
    """None if damage is in the way, or the table is missing. A failing disk raises: it may work again later."""
    try:
        return old.execute(query, parameters).fetchall()
    except sqlite3.Error as error:
        if is_damage(error) or error.sqlite_errorcode in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG):
            return None
        raise
