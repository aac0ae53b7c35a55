"""The points that the user has named. They belong to the workspace, and so to all its conversations."""

from msgspec import Struct
from msgspec.structs import astuple

from recover_context.engine.store.database import Database


class Mark(Struct, frozen=True):
    """It stands before `turn`, or its `step`, in every conversation in which `session` ran what comes just before."""

    name: str
    at: float
    place: int  # the last changeset before it
    session: str
    turn: int
    step: int | None


class Marks:
    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self) -> list[Mark]:
        """Oldest place first."""
        return [Mark(*row) for row in self._db.run("SELECT * FROM marks ORDER BY place, at")]

    def add(self, mark: Mark) -> None:
        self._db.run("INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?)", *astuple(mark))

    def remove(self, name: str) -> None:
        self._db.run("DELETE FROM marks WHERE name = ?", name)
