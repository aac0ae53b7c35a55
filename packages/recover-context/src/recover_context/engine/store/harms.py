"""The record of what calls destroyed."""

from contextlib import suppress

from msgspec import json

from recover_context.engine.model.harm import Harm
from recover_context.engine.store.database import Database
from recover_context.engine.store.timeline import UNDECODABLE


class Harms:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, harm: Harm) -> None:
        self._db.run("INSERT OR REPLACE INTO harms VALUES (?, ?, ?)", harm.changeset, harm.session, json.encode(harm))

    def of(self, session: str) -> list[Harm]:
        """Oldest first. A damaged row is skipped."""
        found = []
        for (data,) in self._db.run("SELECT CAST(data AS BLOB) FROM harms WHERE session = ? ORDER BY step", session):
            with suppress(*UNDECODABLE):
                found.append(json.decode(data, type=Harm))
        return found

    def restores_after(self, changeset: int) -> list[int]:
        """The changesets that a rewind, revert or undo has made since."""
        query = """SELECT id FROM steps WHERE id > ? AND instr(CAST(author AS TEXT), '{"kind":"rewind"') = 1"""
        return [number for (number,) in self._db.run(query, changeset)]

    def evict(self) -> None:
        self._db.run("DELETE FROM harms WHERE step NOT IN (SELECT id FROM steps)")
