"""The durable record of every rewind, revert and undo, from before it starts until it can no longer be undone."""

from collections.abc import Iterable, Iterator
from typing import Literal, Self, TypeVar, get_args

from msgspec import Raw, Struct, field, json, msgpack
from msgspec.structs import replace

from dsh_recovery_core import RecoveryError
from recover_context.engine.model.changes import Change
from recover_context.engine.store.database import Database
from recover_context.engine.store.timeline import CHANGES, UNDECODABLE
from recover_context.errors import Code, DamagedBlob

OperationState = Literal["begun", "writing", "committed", "done", "imported"]
OperationKind = Literal["rewind", "revert", "switch", "undo", "restore", "import"]
_NO_PAYLOAD = Raw(b"null")

T = TypeVar("T")


class Operation(Struct, frozen=True, kw_only=True):
    id: str
    kind: OperationKind
    state: OperationState = "begun"
    at: float
    session: str = ""
    turn: int = 0
    payload: Raw = _NO_PAYLOAD  # the caller's own record, as JSON
    undoes: str | None = None
    undone_by: str | None = None
    changeset: int = field(default=0, name="step")  # where its file changes stand on the timeline; 0 if it has none

    def with_payload(self, payload: object) -> Self:
        return replace(self, payload=Raw(json.encode(payload)))

    def payload_as(self, shape: type[T]) -> T:
        return json.decode(self.payload, type=shape)


_RECORD = json.Decoder(Operation)


def _decode(data: bytes, decoder: "json.Decoder[T] | msgpack.Decoder[T]") -> T | None:
    try:
        return decoder.decode(data)
    except UNDECODABLE:
        return None


def unknown_operation(name: str) -> RecoveryError:
    return Code.UNKNOWN_REWIND.error(id=name)


class Journal:
    def __init__(self, database: Database) -> None:
        self._db = database

    def save(self, operation: Operation, owner: str) -> None:
        self._db.run(
            "INSERT INTO operations VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE SET state = ?2,"
            " owner = ?3, record = ?4",
            *(operation.id, operation.state, owner, json.encode(operation), msgpack.encode([])),
        )

    def get(self, name: str) -> Operation:
        record = self._db.value("SELECT CAST(record AS BLOB) FROM operations WHERE id = ?", name)
        if record is None:
            raise unknown_operation(name)
        if (operation := _decode(record, _RECORD)) is None:
            raise DamagedBlob
        return operation

    def in_state(self, *states: OperationState) -> list[tuple[Operation, str]]:
        """Operations, oldest first, each with its owner. A damaged row is skipped, so that it blocks no other."""
        marks = ", ".join("?" * len(states))
        query = f"SELECT CAST(record AS BLOB), owner FROM operations WHERE state IN ({marks}) ORDER BY rowid"
        found = ((_decode(record, _RECORD), owner) for record, owner in self._db.run(query, *states).fetchall())
        return [
            (operation, owner)
            for operation, owner in found
            if operation and (operation.state != "writing" or self._moves(operation.id) is not None)
        ]

    def all(self) -> list[Operation]:
        return [operation for operation, _ in self.in_state(*get_args(OperationState))]

    def damaged(self) -> list[str]:
        """The ids of the rows that cannot be read."""
        rows = self._db.run("SELECT id, CAST(record AS BLOB) FROM operations").fetchall()
        return [name for name, record in rows if not _decode(record, _RECORD) or self._moves(name) is None]

    def moves(self, name: str) -> list[Change]:
        if (moves := self._moves(name)) is None:
            raise DamagedBlob
        return moves

    def readable_moves(self, names: Iterable[str] | None = None) -> Iterator[Change]:
        """The moves of these operations, or of all. Damaged rows are skipped."""
        for name in [each.id for each in self.all()] if names is None else names:
            yield from self._moves(name) or []

    def size(self, names: Iterable[str]) -> int:
        """The bytes that the rows of these operations take."""
        query = "SELECT length(record) + length(moves) FROM operations WHERE id = ?"
        return sum(self._db.value(query, name) for name in names)

    def _moves(self, name: str) -> list[Change] | None:
        return _decode(self._db.value("SELECT CAST(moves AS BLOB) FROM operations WHERE id = ?", name), CHANGES)

    def set_moves(self, name: str, moves: list[Change]) -> None:
        self._db.run("UPDATE operations SET moves = ? WHERE id = ?", msgpack.encode(moves), name)

    def delete(self, name: str) -> None:
        self._db.run("DELETE FROM operations WHERE id = ?", name)
