"""The rows of a log, with types for the fields that we read."""

import builtins
import re
from collections.abc import Iterator
from typing import Any, BinaryIO, TypeVar

import msgspec

from dsh_recovery_core.sessions.facts import Message
from dsh_recovery_core.sessions.lines import DamagedLog, first_line, lines_backwards

T = TypeVar("T")

_ESCAPES = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)


class _Wire(msgspec.Struct, rename="camel"):
    pass


class Header(_Wire):
    id: str
    created_at: int
    cwd: str | None = None
    parent_session: str | None = None
    is_seeded: bool = False
    origin: str | None = None
    agent_preset: str | None = None


class Row(_Wire):
    type: str
    seq: int = -1
    time: int = 0
    data: msgspec.Raw = msgspec.Raw(b"{}")  # most rows are skipped, so it is decoded on demand

    def read(self, shape: builtins.type[T]) -> T:
        return _decode(self.data, shape)


class Gap(Row):
    """Stands where rows are unreadable or missing. The damage begins at byte `offset`."""

    offset: int = 0


class Kind(_Wire):
    kind: str
    rpc_id: str | None = None
    call_id: str | None = None


class Failure(_Wire):
    message: str = ""
    code: str | None = None


class Reason(_Wire):
    kind: str
    reason: Kind | None = None
    error: Failure | None = None


class TurnMark(_Wire):
    turn: int
    reason: Reason | None = None


class SeedEnd(_Wire):
    inherited: bool = False


class LoggedMessage(_Wire):
    id: str
    source: Kind
    content: list[dict[str, Any]] = []

    def fact(self, at: int) -> Message:
        return Message(id=self.id, source=self.source.kind, content=self.content, at=at, request_id=self.source.rpc_id)


class Splice(_Wire):
    target: str
    start: int
    removed_count: int = 0
    inserted: list[LoggedMessage] = []
    outcome: str | None = None


class Call(_Wire):
    call_id: str
    name: str
    arguments: str


class Sourced(_Wire):
    source: Kind


class Result(_Wire):
    message: Sourced
    error: Failure | None = None


class Approval(_Wire):
    id: str
    call_id: str | None = None
    outcome: str | None = None


def read_header(file: BinaryIO, compressed: bool) -> Header:
    return _decode(first_line(file, compressed), Header)


def rows_backwards(file: BinaryIO, compressed: bool) -> Iterator[Row]:
    """Every row that can be read, with a `Gap` at each damage."""
    later, later_offset = None, 0
    for offset, line in lines_backwards(file, compressed):
        try:
            row = _decode(line, Row)
        except DamagedLog:
            later = None
            yield Gap("", offset=offset)
            continue
        if later is not None and row.seq != later - 1:
            yield Gap("", offset=later_offset)
        if row.type == "session":
            return
        later, later_offset = row.seq, offset
        yield row


def _decode(data: bytes | msgspec.Raw, shape: type[T]) -> T:
    try:
        try:
            return msgspec.json.decode(data, type=shape)
        except msgspec.DecodeError:
            # JavaScript logs half an emoji as a lone surrogate, which is not valid Unicode.
            return msgspec.json.decode(_ESCAPES.sub(lambda found: found[1] or rb"\ufffd", bytes(data)), type=shape)
    except (ValueError, RecursionError) as error:
        raise DamagedLog(f"a line is not a valid event ({error})") from None
