"""Saves what a call names before the call runs, so that a crash loses nothing.

It goes to a file of its own, and not into the store: deleting the file leaves no trace of what was not harmed.
The file has the contents one after another, then a `_Contents` as MessagePack, then the offset of that (u64).
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import DecodeError, Struct, msgpack

from recover_context.engine.capture.rescue.copies import Copy, OnDisk
from recover_context.engine.capture.rescue.named import Named
from recover_context.engine.model.files import CHUNK, Entry
from recover_context.engine.worktree.writer import sync_path

FOLDER = "held"
_OFFSET = 8
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)


class _Place(Struct, frozen=True, array_like=True):
    entry: Entry
    start: int
    size: int


class _Contents(Struct):
    named: Named
    places: dict[bytes, _Place]
    version: Literal[1] = 1


class _Saved(Struct, frozen=True):
    entry: Entry
    file: Path
    place: _Place

    def chunks(self) -> Iterator[bytes]:
        with self.file.open("rb") as file:
            file.seek(self.place.start)
            for start in range(0, self.place.size, CHUNK):
                yield file.read(min(CHUNK, self.place.size - start))


class Spool:
    def __init__(self, file: Path, named: Named, places: dict[bytes, _Place]) -> None:
        self._file, self.named, self._places = file, named, places
        self.was_needed = False

    @classmethod
    def write(cls, file: Path, named: Named, files: Iterable[tuple[bytes, OnDisk]], seconds: float) -> "Spool":
        """Saves as many of `files` as it can in that time. If the disk refuses, none is saved and the call goes on."""
        spool, deadline = cls(file, named, {}), time.monotonic() + seconds
        try:
            file.parent.mkdir(mode=0o700, exist_ok=True)
            with open(os.open(file, _CREATE, 0o600), "wb") as out:
                for path, copy in files:
                    start = out.tell()
                    for chunk in _in_time(copy, deadline):
                        if chunk is None:
                            out.seek(start)
                            break
                        out.write(chunk)
                    else:
                        spool._places[path] = _Place(copy.entry, start, out.tell() - start)
                end = out.tell()
                out.write(msgpack.encode(_Contents(named, spool._places)) + end.to_bytes(_OFFSET))
                out.truncate()
                out.flush()
                os.fsync(out.fileno())
            for folder in (file.parent, file.parent.parent):
                sync_path(os.fsencode(folder))
        except OSError:
            spool.delete()
        return spool

    @classmethod
    def read(cls, file: Path) -> "Spool":
        """One that was cut short is empty. Its call never started."""
        with suppress(OSError, DecodeError, ValueError, OverflowError), file.open("rb") as source:
            end = source.seek(-_OFFSET, os.SEEK_END)
            start = source.seek(min(int.from_bytes(source.read()), end))
            contents = msgpack.decode(source.read(end - start), type=_Contents)
            return cls(file, contents.named, contents.places)
        return cls(file, Named(), {})

    def copy_of(self, path: bytes) -> Copy | None:
        if place := self._places.get(path):
            self.was_needed = True
            return _Saved(place.entry, self._file, place)
        return None

    def delete(self) -> None:
        self._places.clear()
        with suppress(OSError):  # the next capture tries again
            self._file.unlink()


def _in_time(copy: OnDisk, deadline: float) -> Iterator[bytes | None]:
    """Ends with None if the time is up, or the file cannot be read."""
    if time.monotonic() > deadline:
        yield None
    try:
        for chunk in copy.chunks():
            yield chunk if time.monotonic() <= deadline else None
    except OSError:
        yield None
