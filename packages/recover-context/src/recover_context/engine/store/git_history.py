"""What is kept about git: each repository's last known state, its changes, and what operations did to it."""

import zlib
from contextlib import suppress
from typing import TypeVar

from msgspec import DecodeError, msgpack
from msgspec.structs import replace

from recover_context.engine.model.git import GitChange, GitState
from recover_context.engine.model.git_extras import without_secrets
from recover_context.engine.store.database import Database

T = TypeVar("T")


class GitHistory:
    def __init__(self, database: Database) -> None:
        self._db = database

    def state(self, repository: bytes) -> GitState | None:
        """None if the row is damaged, too: the next capture then records the state anew."""
        data = self._db.value("SELECT data FROM git_states WHERE repository = ?", repository)
        with suppress(DecodeError):
            return _unpack(data, GitState) if data else None
        return None

    def set_state(self, repository: bytes, state: GitState | None) -> None:
        if state is None:
            self._db.run("DELETE FROM git_states WHERE repository = ?", repository)
        else:
            self._db.run("INSERT OR REPLACE INTO git_states VALUES (?, ?)", repository, _pack(state))

    def repositories(self) -> set[bytes]:
        return {repository for (repository,) in self._db.run("SELECT repository FROM git_states")}

    def add(self, changeset: int, change: GitChange) -> None:
        self._db.run("INSERT INTO git_changes VALUES (?, ?)", changeset, _pack(change))

    def changesets(self) -> set[int]:
        """Those that have a change to git."""
        return {changeset for (changeset,) in self._db.run("SELECT step FROM git_changes")}

    def change(self, changeset: int) -> GitChange:
        return _unpack(self._db.value("SELECT data FROM git_changes WHERE step = ?", changeset), GitChange)

    def move(self, operation: str) -> GitChange | None:
        data = self._db.value("SELECT data FROM git_moves WHERE operation = ?", operation)
        return _unpack(data, GitChange) if data else None

    def set_move(self, operation: str, move: GitChange | None) -> None:
        if move is None:
            self._db.run("DELETE FROM git_moves WHERE operation = ?", operation)
        else:
            self._db.run("INSERT OR REPLACE INTO git_moves VALUES (?, ?)", operation, _pack(move))

    def forget_secrets(self) -> None:
        """Remove what is stored of git's config and hooks."""
        for table in ("git_changes", "git_moves"):
            for row, data in self._db.run(f"SELECT rowid, data FROM {table}").fetchall():
                with suppress(DecodeError):
                    change = _unpack(data, GitChange)
                    data = _pack(replace(change, extras=without_secrets(change.extras)))
                    self._db.run(f"UPDATE {table} SET data = ? WHERE rowid = ?", data, row)

    def damaged(self) -> list[str]:
        """The changesets and operations whose change to git cannot be read."""
        found = []
        query = "SELECT 'changeset ' || step, data FROM git_changes UNION ALL SELECT operation, data FROM git_moves"
        for name, data in self._db.run(query):
            try:
                _unpack(data, GitChange)
            except DecodeError:
                found.append(name)
        return found

    def evict(self) -> None:
        """Drop what belongs to changesets and operations that are gone."""
        self._db.run("DELETE FROM git_changes WHERE step NOT IN (SELECT id FROM steps)")
        self._db.run("DELETE FROM git_moves WHERE operation NOT IN (SELECT id FROM operations)")


def _pack(value: GitState | GitChange) -> bytes:
    return zlib.compress(msgpack.encode(value), 1)


def _unpack(data: bytes, shape: type[T]) -> T:
    try:
        return msgpack.decode(zlib.decompress(data), type=shape)
    except (zlib.error, TypeError) as error:
        raise DecodeError(str(error)) from error
