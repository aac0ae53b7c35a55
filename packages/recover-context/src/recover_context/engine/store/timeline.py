"""A workspace's timeline: its changesets in order, and where each turn stands among them. The table is `steps`."""

import time
from collections.abc import Iterator, Mapping

from msgspec import DecodeError, Struct, json, msgpack
from msgspec.structs import replace

from recover_context.engine.model.changes import USER, Author, Change, Changeset, Via, Whose, by_author, is_new_folder
from recover_context.engine.store.database import Database, skipping_damage
from recover_context.errors import DamagedBlob

CHANGES = msgpack.Decoder(list[Change])
UNDECODABLE = (DecodeError, TypeError, UnicodeError)  # what decoding a damaged row raises
_AUTHOR = json.Decoder(Author)
_IN_A_GAP = Author("uncertain", Via.CAPTURE_GAP)


class TurnMark(Struct, frozen=True):
    session: str
    turn: int
    at: float
    started: int  # the last changeset before it
    ended: int | None


class Timeline:
    def __init__(self, database: Database) -> None:
        self._db = database

    def last(self) -> int:
        return int(self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'steps'") or 0)

    def horizon(self) -> int:
        """The oldest snapshot that can still be reached."""
        return int(self._db.meta("horizon"))

    def append(self, author: Author, changes: list[Change]) -> int:
        values = (time.time(), json.encode(author), msgpack.encode(changes))
        return self._db.run("INSERT INTO steps (at, author, changes) VALUES (?, ?, ?)", *values).lastrowid or 0

    def changesets(self, after: int) -> Iterator[Changeset]:
        """The changesets after `after`, oldest first. Raises `DamagedBlob` on reaching one that is damaged or lost."""
        for number in range(max(after, self.horizon()) + 1, self.last() + 1):
            if (changeset := self._read(number)) is None:
                raise DamagedBlob
            yield from by_author(changeset)

    def readable(
        self, damaged: list[int] | None = None, after: int = 0, until: int | None = None
    ) -> Iterator[Changeset]:
        """The changesets that can be read, oldest first. The numbers of the others are added to `damaged`."""
        for number in range(max(after, self.horizon()) + 1, (self.last() if until is None else until) + 1):
            changeset = None
            with skipping_damage():
                changeset = self._read(number)
            if changeset:
                yield from by_author(changeset)
            elif damaged is not None:
                damaged.append(number)

    def since_damage(self) -> list[Changeset]:
        """The changesets after the newest damaged one. In a sound store, that is all of them."""
        damaged = [0]
        return [changeset for changeset in list(self.readable(damaged)) if changeset.id > damaged[-1]]

    def _read(self, number: int) -> Changeset | None:
        query = "SELECT CAST(author AS BLOB), CAST(changes AS BLOB) FROM steps WHERE id = ?"
        row = self._db.run(query, number).fetchone()
        try:
            return _judged(Changeset(number, _AUTHOR.decode(row[0]), CHANGES.decode(row[1]))) if row else None
        except UNDECODABLE:
            return None

    def store_answers(self, answers: Mapping[tuple[int, bytes], Whose]) -> None:
        for changeset in filter(None, map(self._read, {number for number, _ in answers})):
            changes = msgpack.encode(changeset.with_answers(answers).changes)
            self._db.run("UPDATE steps SET changes = ? WHERE id = ?", changes, changeset.id)

    def changed_by_user(self, since: float) -> set[bytes]:
        older = self._db.value("SELECT id FROM steps WHERE at < ? ORDER BY id DESC LIMIT 1", since) or 0
        query = "SELECT id FROM steps WHERE id > ? AND author = ?"
        found = (self._read(number) for (number,) in self._db.run(query, older, json.encode(USER)).fetchall())
        return {change.path for each in found if each for change in each.changes}

    def sizes(self) -> dict[int, int]:
        """The bytes that each changeset takes, with its change to git."""
        size = "length(author) + length(changes) + coalesce(length(data), 0)"
        return dict(self._db.run(f"SELECT id, {size} FROM steps LEFT JOIN git_changes ON step = id"))

    def times(self) -> dict[int, float]:
        return dict(self._db.run("SELECT id, at FROM steps"))

    def last_before(self, moment: float) -> int:
        """The newest changeset such that it and all before it are older than `moment`."""
        newer = self._db.value("SELECT id FROM steps WHERE at >= ? ORDER BY id LIMIT 1", moment)
        return self.last() if newer is None else int(newer) - 1

    def doubt_since(self, moment: float) -> None:
        """A tool was running unannounced from `moment` on, so what was put down to the user may be its work."""
        values = json.encode(_IN_A_GAP), self.last_before(moment), json.encode(USER)
        self._db.run("UPDATE steps SET author = ? WHERE id > ? AND author = ?", *values)

    def start_turn(self, session: str, turn: int) -> None:
        self._db.run("INSERT OR IGNORE INTO turns VALUES (?, ?, ?, ?, NULL)", session, turn, time.time(), self.last())

    def end_turn(self, session: str, turn: int) -> None:
        self._db.run("UPDATE turns SET ended = ? WHERE session = ? AND turn = ?", self.last(), session, turn)

    def turn(self, session: str, turn: int) -> TurnMark | None:
        row = self._db.run("SELECT * FROM turns WHERE session = ? AND turn = ?", session, turn).fetchone()
        return TurnMark(*row) if row else None

    def turns(self) -> list[TurnMark]:
        """Oldest first, by their places on the timeline: the clock may have jumped."""
        return [TurnMark(*row) for row in self._db.run("SELECT * FROM turns ORDER BY started, at, turn")]

    def next_start(self, changeset: int, *, other_than: list[str]) -> int | None:
        """Where the first turn from `changeset` on began, in any session but these."""
        query = (
            f"SELECT min(started) FROM turns WHERE started >= ? AND session NOT IN ({','.join('?' * len(other_than))})"
        )
        started: int | None = self._db.value(query, changeset, *other_than)
        return started

    def newest_starts(self, count: int) -> list[int]:
        """Where the newest turns began, newest first. Turns with no change between them count as one."""
        rows = self._db.run("SELECT DISTINCT started FROM turns ORDER BY started DESC LIMIT ?", count)
        return [started for (started,) in rows]

    def evict(self, horizon: int, turns_before: float, turns_kept_from: int) -> None:
        """Delete the changesets up to `horizon`, and the marks of old turns that began before `turns_kept_from`."""
        self._db.run("DELETE FROM steps WHERE id <= ?", horizon)
        self._db.run("DELETE FROM turns WHERE at < ? AND started < ?", turns_before, turns_kept_from)
        self._db.set_meta("horizon", horizon)


def _judged(changeset: Changeset) -> Changeset:
    """Before version 3, a shell got the credit for every change, and any word of a command counted as naming a path."""
    if changeset.author.via != Via.SHELL or changeset.author.call:
        return changeset

    def whose(change: Change) -> Whose:
        is_harmless = change.after is None or change.is_marker or is_new_folder(change)
        is_evident = change.brief and change.named and change.before and not change.older
        return change.whose or (Whose.AGENT if is_harmless or is_evident else Whose.UNSURE)

    return replace(changeset, changes=[replace(each, whose=whose(each)) for each in changeset.changes])
