"""The stored files, in the original plugin's folder and format. Every call blocks.

A session has a file of checkpoints. It also has a marker file once it has been handed over or dismissed.
A session that a hand-over made has a link file, which names its source.
"""

import os
from codecs import BOM_UTF8
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Annotated, Literal, TypeVar
from urllib.parse import quote, unquote

import msgspec

from checkpoint_resume.config import Config
from checkpoint_resume.errors import Code
from dsh_recovery_core import Recovery, RecoveryError, file_lock, write_atomic

T = TypeVar("T")

EDIT_BURST = "edit-burst"
TEST_PASS = "test-pass"

_CHECKPOINTS = ".jsonl"
_MARKER = ".completed.json"
_LINK = ".source.json"
_CLOCK_SLACK_MS = 60_000
_MAX_FILE_BYTES = 1 << 20
_MAX_STEM = 255 - len(_MARKER)


class Checkpoint(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    timestamp: int
    step_type: Annotated[str, msgspec.Meta(min_length=1)]
    tool_name: str
    arg_summary: str
    result_status: Literal["success", "failure"] = "success"


class Marker(msgspec.Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    session_id: str
    completed_at: int
    new_session_id: str | None = None


class _Link(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    version: int = 1
    source_id: str


class Survey(msgspec.Struct, frozen=True):
    """What the folder holds. Every key is a session id."""

    counts: dict[str, int] = {}  # the number of fresh checkpoints of each session that has no marker
    handed_over: dict[str, str] = {}  # from a new session to its source
    refused: dict[str, RecoveryError] = {}  # why a session's files are left alone


class _Versioned(msgspec.Struct):
    version: int = 1  # the original wrote none, so version 1 leaves it out


class Store:
    def __init__(self, recovery: Recovery) -> None:
        chosen = os.environ.get("DSH_RECOVERY_DIR", "").strip() or "profiles/web/recovery"
        # A relative path starts at dsh's home, so dsh and the command line agree wherever each was started.
        self.folder = recovery.home / os.path.expanduser(chosen)
        self._config = recovery.config(Config)
        self._now = recovery.now

    def session_ids(self) -> list[str]:
        return self._ids(_CHECKPOINTS)

    def checkpoints(self, session_id: str) -> list[Checkpoint]:
        """The session's fresh checkpoints (those within `max_age_ms`), oldest first."""
        latest = self._now() + _CLOCK_SLACK_MS
        return [each for each in self._kept(self._stored(session_id)) if each.timestamp <= latest]

    def marker(self, session_id: str) -> Marker | None:
        path = self._path(session_id, _MARKER)
        if not path.exists():
            return None
        # As in the original, a marker counts whatever it holds.
        return _decode(_read(path), Marker, path) or Marker(session_id=session_id, completed_at=0)

    def survey(self) -> Survey:
        survey = Survey()
        for session_id in self._all_ids():
            try:
                count, marker = len(self.checkpoints(session_id)), self.marker(session_id)
            except RecoveryError as error:
                survey.refused[session_id] = error
                continue
            if marker and marker.new_session_id:
                survey.handed_over[marker.new_session_id] = session_id
            elif count and not marker:
                survey.counts[session_id] = count
        return survey

    def append(self, session_id: str, checkpoint: Checkpoint) -> None:
        with self._lock():
            stored = self._stored(session_id)
            if self.marker(session_id):
                self._path(session_id, _MARKER).unlink()  # before the write, so a crash cannot leave new work hidden
            self._write(session_id, self._kept([*stored, checkpoint]))

    def mark(self, session_id: str, new_session_id: str | None = None) -> None:
        marker = Marker(session_id=session_id, completed_at=self._now(), new_session_id=new_session_id)
        with self._lock():
            self.marker(session_id)  # raises if a newer release wrote the marker
            write_atomic(self._path(session_id, _MARKER), msgspec.json.encode(marker))

    def unmark(self, session_id: str) -> None:
        with self._lock():
            if self.marker(session_id):
                self._path(session_id, _MARKER).unlink()

    def link(self, new_session_id: str, source_id: str) -> None:
        """Links never expire, unlike markers: the new session may ask for its source's details at any time."""
        write_atomic(self._path(new_session_id, _LINK), msgspec.json.encode(_Link(source_id=source_id)))

    def source_of(self, new_session_id: str) -> str | None:
        path = self._path(new_session_id, _LINK)
        link = _decode(_read(path), _Link, path)
        return link.source_id if link else None

    def prune(self) -> None:
        """Delete expired records. Other programs may use the folder too, so a file with no checkpoint in it stays."""
        for session_id in self._all_ids():
            with suppress(RecoveryError, OSError), self._lock():
                stored = self._stored(session_id)
                if (kept := self._kept(stored)) != stored:
                    self._write(session_id, kept)
                marker = self.marker(session_id)
                if marker and not kept and (stored or 0 < marker.completed_at < self._oldest()):
                    self._path(session_id, _MARKER).unlink()

    def _oldest(self) -> int:
        return self._now() - self._config.max_age_ms

    def _kept(self, checkpoints: list[Checkpoint]) -> list[Checkpoint]:
        oldest = self._oldest()
        return [each for each in checkpoints if each.timestamp >= oldest][-self._config.max_checkpoints :]

    def _stored(self, session_id: str) -> list[Checkpoint]:
        path = self._path(session_id, _CHECKPOINTS)
        return [each for line in _read(path).splitlines() if (each := _decode(line, Checkpoint, path))]

    def _write(self, session_id: str, checkpoints: list[Checkpoint]) -> None:
        path = self._path(session_id, _CHECKPOINTS)
        if checkpoints:
            write_atomic(path, msgspec.json.Encoder().encode_lines(checkpoints))
        else:
            path.unlink()

    def _lock(self) -> AbstractContextManager[None]:
        return file_lock(self.folder / ".lock", timeout=4)

    def _all_ids(self) -> list[str]:
        return sorted({*self.session_ids(), *self._ids(_MARKER)})

    def _ids(self, suffix: str) -> list[str]:
        try:
            names = os.listdir(self.folder)
        except FileNotFoundError:
            return []
        except OSError as error:
            raise Code.STORAGE_FAILED.error(cause=error) from None
        return sorted(unquote(name.removesuffix(suffix)) for name in names if name.endswith(suffix))

    def _path(self, session_id: str, suffix: str) -> Path:
        stem = quote(session_id, safe="", errors="replace")
        if len(stem) > _MAX_STEM:
            raise Code.INVALID_SESSION_ID.error()
        return self.folder / (stem + suffix)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise Code.UNREADABLE_FILE.error(path=path, cause=error.strerror) from None
    if len(data) > _MAX_FILE_BYTES:
        raise Code.UNREADABLE_FILE.error("large", path=path)
    return data.removeprefix(BOM_UTF8)


def _decode(data: bytes, shape: type[T], path: Path) -> T | None:
    """The record in `data`, or None if it is damaged."""
    try:
        if msgspec.json.decode(data, type=_Versioned).version > 1:
            raise Code.NEWER_FORMAT.error(path=path)
        return msgspec.json.decode(data, type=shape)
    except (ValueError, RecursionError):
        return None
