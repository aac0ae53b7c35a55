"""The conversation's side of an operation, kept in the journal: enough to finish it, or undo it, after a crash."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from heapq import merge
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dsh_recovery_core import Recovery
from recover_context.dsh.context import in_thread
from recover_context.dsh.recording.memory_journal import MemoryJournal
from recover_context.dsh.requests import Account, Sample, What
from recover_context.engine import Operation, Point, Restores, Workspace
from recover_context.errors import Code


class Fork(Struct, frozen=True, kw_only=True):
    before_seq: int
    title: str
    text: str | None = None  # asked in place of the question
    attachments: list[dict[str, Any]] = []
    time_zone: str | None = None
    cut_at: int = 0  # when the first undone turn or step started


class Told(Struct, frozen=True):
    """A note that has been delivered."""

    text: str
    at: int


class Record(Struct, frozen=True, kw_only=True):
    """Stored as the operation's payload. A session's belongings are what archiving discards: see `Host.belongings`."""

    version: Literal[1] = 1
    what: What = "files"
    step: int | None = None  # of the operation's turn, unless it is about the whole turn
    only: Sample | None = None  # the paths that it was limited to
    piece: bool = False  # it took back one change to that path, or one hunk
    leaves: str | None = None  # the session that is archived
    left_behind: dict[str, Any] | None = None  # its belongings; None if it was not this operation that archived it
    opens: str | None = None  # the session to go on in; None until the fork is made
    brings_back: dict[str, Any] | None = None  # the belongings of `opens`, if an undo unarchives it
    fork: Fork | None = None
    note: str = ""  # what the model of `opens` has yet to be told
    told: Told | None = None
    account: Account | None = None
    request_id: str | None = None
    announced: bool = False  # whether plugins heard of it before it was done

    @property
    def needs_dsh(self) -> bool:
        return self.what != "files"

    @property
    def sessions(self) -> list[str]:
        return [name for name in (self.leaves, self.opens) if name]

    def reversed(self) -> "Record":
        if not self.needs_dsh:
            return Record(step=self.step, opens=self.opens)
        brings_back = self.left_behind or {}
        return Record(what=self.what, step=self.step, leaves=self.opens, opens=self.leaves, brings_back=brings_back)


_Stored: Any = Record | None  # an operation with no conversation, as through `Snapshots`, has no record


class Journalled:
    """An operation in the journal, with its record."""

    def __init__(self, restores: Restores | MemoryJournal, operation: Operation) -> None:
        self.restores, self.operation, self.record = restores, operation, record_of(operation)

    async def update(self, **fields: object) -> None:
        """Change fields of the record, here and on the disk."""
        self.record = replace(self.record, **fields)
        await in_thread(self.restores.update, self.operation.id, self.record)

    async def finish(self) -> None:
        await in_thread(self.restores.finish, self.operation.id)


def operations_of(recovery: Recovery, workspace: Workspace) -> list[Operation]:
    """The operations in the workspace's journal, and those that no journal could take. Oldest first."""
    return list(merge(workspace.restores.all(), recovery.instance(MemoryJournal).all(), key=lambda each: each.at))


def record_of(operation: Operation) -> Record:
    try:
        return operation.payload_as(_Stored) or Record()
    except msgspec.ValidationError:
        raise Code.STORE_NEWER.error(case="rewind", id=operation.id) from None


def point_of(operation: Operation) -> Point:
    return Point(operation.turn, record_of(operation).step)


def in_force(operations: Iterable[Operation]) -> Iterator[tuple[Operation, str]]:
    """The rewinds and reverts that changed something and are not undone, newest first.

    Each comes with the id to undo. That is its own id or, if it was undone and redone, the id of the last redo.
    """
    by_id = {operation.id: operation for operation in operations}
    for operation in reversed(by_id.values()):
        if operation.state == "done" and operation.undoes is None and _changed_something(operation):
            chain = [operation]
            while chain[-1].undone_by in by_id:
                chain.append(by_id[chain[-1].undone_by or ""])
            if len(chain) % 2:
                yield operation, chain[-1].id


def newest_undoable(operations: Sequence[Operation], session_id: str) -> tuple[Operation, str] | None:
    """The newest operation that made this session or acted on it, if it can be undone now."""
    found = next((each for each in in_force(operations) if session_id in record_of(each[0]).sessions), None)
    return None if found is None or in_the_way(operations, found[1]) else found


def in_the_way(operations: Sequence[Operation], name: str) -> str | None:
    """The later rewind that has to be undone first, because it archived the session that this one opened."""
    ids = [operation.id for operation in operations]
    record, newer = record_of(operations[ids.index(name)]), ids[ids.index(name) + 1 :]
    later = (tail for each, tail in in_force(operations) if record_of(each).leaves == record.opens and tail in newer)
    return next(later, None) if record.needs_dsh else None


def notes_after(operations: Iterable[Operation], sessions: Collection[str], point: Point, since: int) -> list[str]:
    """The notes about restored files that a fork would miss, if it ends at `point`, which was at `since`.

    A note about a later turn or step no longer applies, nor does one about an operation that has been undone again.
    """
    found: dict[str, str] = {}
    for operation in operations:
        record = record_of(operation)
        is_later = (operation.turn, record.step or 1) >= (point.turn, point.step or 1)
        if record.needs_dsh or record.opens not in sessions or is_later or operation.state != "done":
            continue
        text = record.note or (record.told.text if record.told and record.told.at >= since else "")
        if operation.undoes in found:
            del found[operation.undoes]
        elif text:
            found[operation.id] = text
    return list(found.values())


def _changed_something(operation: Operation) -> bool:
    return bool(operation.changeset) or record_of(operation).needs_dsh


def undoable(restores: Restores, name: str) -> Operation:
    """The operation with this id. Raises if it cannot be undone now."""
    operation = restores.get(name)
    if not record_of(operation).sessions:
        raise Code.UNKNOWN_REWIND.error(case="sessionless", id=name)
    if operation.undone_by:
        raise Code.ALREADY_UNDONE.error(id=name, by=operation.undone_by)
    if operation.state != "done":
        raise Code.BUSY.error(case="unfinished", id=name)
    if later := in_the_way(restores.all(), name):
        raise Code.REWOUND_AGAIN.error(id=later)
    return operation
