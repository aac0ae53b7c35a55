"""`ledger.json`: how often each session was continued. A superset of dsh-interrupted-resume's file.

The ledger only holds counts. Core's claims prevent a second continuation, so a lost ledger cannot cause one.
"""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec

from dsh_recovery_core import file_lock, write_atomic
from interrupted_resume.errors import Refusal

VERSION = 1
MAX_BYTES = 16 << 20
Time = Annotated[int, msgspec.Meta(ge=0, le=10**14)]


class Entry(msgspec.Struct, kw_only=True, rename="camel", omit_defaults=True):
    attempts: int
    last_turn: int | None = None
    at: Time = 0
    last_cause: str | None = None
    last_kind: Any = None  # written by dsh-interrupted-resume, and kept as found
    reset_from: Any = None  # likewise
    stalls: int = 0  # continuations in a row that died with no finished call
    repeats: int = 0  # continuations in a row that died on one of `calls`
    calls: list[str] = []  # fingerprints of the calls that were open at the last interruption

    def covers(self, turn: int, cause: str) -> bool:
        """Whether this entry already counts a continuation of that interruption."""
        return self.attempts > 0 and (self.last_turn, self.last_cause or "self") == (turn, cause)


class Wait(msgspec.Struct, rename="camel"):
    """How long a session stood still before a continuation."""

    session_id: str
    at: Time
    ms: int


class Ledger(msgspec.Struct, kw_only=True, rename="camel"):
    version: int = VERSION  # dsh-interrupted-resume writes none
    sessions: dict[str, Entry] = {}
    waits: list[Wait] = []
    # These three are written by dsh-interrupted-resume, and kept as found.
    child_handled: dict[str, Any] = {}
    unsupported: Any = msgspec.UNSET
    stats: Any = msgspec.UNSET


class _Versioned(msgspec.Struct):
    version: int = VERSION


class LedgerFile:
    """The ledger on disk. Every call blocks. A newer or unreadable file raises `RecoveryError`, and is not changed."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "ledger.json"
        self._lock = folder / "ledger.lock"

    def read(self) -> Ledger:
        """A damaged file reads as empty."""
        return self._load() or Ledger()

    def is_damaged(self) -> bool:
        return self._load() is None

    def set_aside_if_damaged(self, now: int) -> Path | None:
        if not self.is_damaged():
            return None
        with file_lock(self._lock):
            return self._set_aside(now) if self.is_damaged() else None

    @contextmanager
    def changing(self, now: int) -> Iterator[Ledger]:
        with file_lock(self._lock):
            if (ledger := self._load()) is None:
                self._set_aside(now)
                ledger = Ledger()
            yield ledger
            write_atomic(self.path, msgspec.json.format(msgspec.json.encode(ledger)) + b"\n")

    def _set_aside(self, now: int) -> Path:
        return self.path.replace(self.path.with_name(f"ledger.damaged-{now}.json"))

    def _load(self) -> Ledger | None:
        """None if the file is damaged."""
        try:
            if self.path.stat().st_size > MAX_BYTES:
                return None
            data = self.path.read_bytes().removeprefix(codecs.BOM_UTF8)
            version = msgspec.json.decode(data, type=_Versioned).version
            if version > VERSION:
                raise Refusal.NEWER_FORMAT.error(path=self.path, version=version)
            return msgspec.json.decode(data, type=Ledger)
        except FileNotFoundError:
            return Ledger()
        except OSError as error:
            raise Refusal.UNREADABLE_LEDGER.error(path=self.path, cause=error.strerror) from None
        except (ValueError, RecursionError):
            return None
