"""The parent of a fork whose header names none, as in dsh 0.2.2 and later."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.sessions.facts import Session
from dsh_recovery_core.sessions.replay import ends_inheritance
from dsh_recovery_core.sessions.rows import Row
from dsh_recovery_core.state.paths import core_dir

OpenRows = Callable[[Session], AbstractContextManager[Iterator[Row]]]


class _Record(msgspec.Struct, rename="camel"):
    """Written by the shim's `forks.mjs`."""

    version: Literal[1]
    parent_id: str


def recorded_parent(home: Path, fork_id: str) -> str | None:
    path = core_dir(home) / "forks" / f"{hashlib.sha256(fork_id.encode()).hexdigest()}.json"
    with suppress(OSError, ValueError):
        return msgspec.json.decode(path.read_bytes(), type=_Record).parent_id
    return None


def last_inherited(fork: Session, open_rows: OpenRows) -> Row | None:
    with suppress(RecoveryError), open_rows(fork) as rows:
        return next(rows, None) if any(map(ends_inheritance, rows)) else None
    return None


def first_with(cut: Row, fork: Session, others: Iterable[Session], open_rows: OpenRows) -> str | None:
    """The oldest session that has the event `cut`. It stands for the parent of a fork by dsh's own Branch button."""
    for other in sorted(others, key=lambda each: each.created_at):
        could_be = other.created_at <= fork.created_at and other.last_event_at >= cut.time and other.cwd == fork.cwd
        if could_be and other.id != fork.id and not other.is_subagent:
            with suppress(RecoveryError), open_rows(other) as rows:
                if _content(cut) == next((_content(row) for row in rows if row.seq <= cut.seq), None):
                    return other.id
    return None


def _content(row: Row) -> tuple[object, ...]:
    return row.seq, row.time, row.type, row.read(dict[str, Any])
