"""Stands in for a workspace's journal while its store cannot be written, so that a conversation can still be rewound.

What it holds is gone when the process ends. So such a rewind is not finished after a crash, and cannot be undone.
"""

import secrets
import time

from msgspec.structs import replace

from dsh_recovery_core import Recovery
from recover_context.engine import Operation, OperationKind


class MemoryJournal:
    """Has the methods of `Restores` that an operation with no files uses. Get it by `recovery.instance`."""

    def __init__(self, _: Recovery) -> None:
        self._operations: dict[str, Operation] = {}

    def begin(
        self, kind: OperationKind, *, session: str, turn: int = 0, payload: object, undoes: str | None = None
    ) -> Operation:
        name = f"unsaved-{secrets.token_hex(4)}"
        operation = Operation(id=name, kind=kind, at=time.time(), session=session, turn=turn, undoes=undoes)
        self._operations[name] = operation.with_payload(payload)
        return self._operations[name]

    def commit(self, name: str) -> None:
        operation = self._operations[name] = replace(self._operations[name], state="committed")
        if operation.undoes:
            self._operations[operation.undoes] = replace(self._operations[operation.undoes], undone_by=name)

    def update(self, name: str, payload: object) -> None:
        self._operations[name] = self._operations[name].with_payload(payload)

    def finish(self, name: str) -> None:
        if self._operations[name].state == "begun":
            del self._operations[name]
        else:
            self._operations[name] = replace(self._operations[name], state="done")

    def get(self, name: str) -> Operation:
        return self._operations[name]

    def all(self) -> list[Operation]:
        return list(self._operations.values())
