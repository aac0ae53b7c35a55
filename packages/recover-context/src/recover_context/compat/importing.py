"""Reads dsh-recover-context's `<session>/baseline.json`, `turn-<n>.json` and `blobs/`, and never writes there."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from stat import S_IFREG
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from dsh_recovery_core import Recovery, RecoveryError
from recover_context.dsh.context import tracked, workspaces_of
from recover_context.dsh.reading.conversation import inherited_turns, read_conversation
from recover_context.engine import Entry, ImportedPoint, Kind
from recover_context.errors import Code

_MAX_INDEX_BYTES = 256 << 20
_INDEX_NAME = re.compile(r"baseline\.json|turn-(\d{1,9})\.json")
_MODE = S_IFREG | 0o644


class Imported(Struct, frozen=True, rename="camel"):
    session_id: str
    points: int
    problems: list[str]


class _File(Struct):
    size: Annotated[int, Meta(ge=0, lt=1 << 62)]
    sha: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")] | None = None


class _Index(Struct):
    at: Annotated[float, Meta(ge=0, lt=1e14)]
    files: dict[str, _File]
    late: Any = False
    raced: Any = False
    blobs: dict[str, bytes] = {}  # before 1.0.6: changed files by path, in base64


def sources(store_dir: Path) -> list[str]:
    """The sessions that the original has snapshots of."""
    return sorted({file.parent.name for file in store_dir.glob("*/*.json") if _INDEX_NAME.fullmatch(file.name)})


def import_session(recovery: Recovery, session_id: str) -> Imported:
    problems: list[str] = []
    try:
        if session_id not in sources(workspaces_of(recovery).store_dir):
            raise Code.NOT_FOUND.error()
        conversation = read_conversation(recovery.sessions, session_id)
        points = _points(workspaces_of(recovery).store_dir / session_id, inherited_turns(conversation.turns), problems)
        count, missing = tracked(workspaces_of(recovery), conversation.session).import_points(session_id, points)
    except RecoveryError as error:
        return Imported(session_id, 0, [error.message])
    if missing:
        problems.append(f"The content of {missing} file version(s) is missing or damaged, so cannot be restored.")
    return Imported(session_id, count, problems)


def _points(folder: Path, inherited: int, problems: list[str]) -> Iterator[ImportedPoint]:
    names = (found for found in map(_INDEX_NAME.fullmatch, sorted(os.listdir(folder))) if found)
    files = {
        int(found[1] or inherited): folder / found[0] for found in names
    }  # a fork's baseline follows its last inherited turn
    for turn, file in sorted(files.items()):
        try:
            if file.stat().st_size > _MAX_INDEX_BYTES:
                raise ValueError(f"it is larger than the limit of {_MAX_INDEX_BYTES >> 20} MiB")
            index = msgspec.json.decode(file.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=_Index)
            if index.late:
                raise ValueError("it was taken after the session had begun to work")
            entries = {_path(name): _entry(each) for name, each in index.files.items()}
        except (OSError, ValueError, RecursionError) as error:
            problems.append(f"{file.name} was left out: {error}.")
        else:
            if index.raced:
                problems.append(f"{file.name} is marked `raced`, so it may already hold some of the agent's changes.")
            inline = {hashlib.sha256(content).digest(): content for content in index.blobs.values()}
            yield ImportedPoint(turn, index.at / 1000, entries, partial(_content, folder / "blobs", inline))


def _path(name: str) -> bytes:
    parts = name.replace(os.sep, "/").split("/")
    if "\0" in name or os.path.splitdrive(name)[0] or any(part.lower() in ("", ".", "..", ".git") for part in parts):
        raise ValueError(f"it names {name!r}, which is outside the workspace or inside .git")
    return os.fsencode("/".join(parts))


def _entry(file: _File) -> Entry:
    if file.sha is None:
        return Entry(Kind.TOO_LARGE, _MODE, file.size)
    return Entry(Kind.FILE, _MODE, file.size, 0, bytes.fromhex(file.sha))


def _content(blobs: Path, inline: dict[bytes, bytes], digest: bytes) -> Iterator[bytes]:
    if digest in inline:
        yield inline[digest]
        return
    with suppress(OSError), (blobs / digest.hex()).open("rb") as file:  # what is missing fails the hash check
        yield from iter(partial(file.read, 1 << 20), b"")
