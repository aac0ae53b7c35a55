"""The ways to hold the content of one file."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from stat import S_ISREG
from typing import Protocol

from msgspec import Struct

from recover_context.engine.model.files import CHUNK, Entry, same
from recover_context.engine.worktree.content import read_present
from recover_context.engine.worktree.disks import keeps_folder_times, native
from recover_context.engine.worktree.scan import stat_entry
from recover_context.engine.worktree.stamps import mtime

_WANTED_LIMIT = 10_240 if sys.platform == "darwin" else 131_072  # macOS refuses more
_LOW_NUMBERS = 1024  # left free if possible, since `select` takes no higher one


class Copy(Protocol):
    @property
    def entry(self) -> Entry: ...

    def chunks(self) -> Iterator[bytes]:
        """Raises `OSError`, at the latest after the last chunk, if the content is no longer that of `entry`."""


class InMemory(Struct, frozen=True):
    entry: Entry
    pieces: tuple[bytes, ...]

    @classmethod
    def of(cls, path: bytes, entry: Entry) -> "InMemory | None":
        with suppress(OSError):
            return cls(entry, tuple(OnDisk(entry, path).chunks()))
        return None

    def chunks(self) -> Iterator[bytes]:
        yield from self.pieces


class OnDisk(Struct, frozen=True):
    """The file itself, which must still be as `entry` says."""

    entry: Entry
    path: bytes

    def chunks(self) -> Iterator[bytes]:
        yield from read_present(self.path)
        now = stat_entry(self.entry.kind, os.lstat(native(self.path)))
        if not (same(self.entry, now) if self.entry.mtime else self.entry.size == now.size):
            raise OSError("it changed while it was read")


class Descriptor:
    """An open file can be read after it is deleted or replaced, but not after it is overwritten in place.

    All of them together take at most half of the process's limit. No child inherits one.
    """

    __slots__ = ("_keeps_its_start", "_number", "entry")
    _lock = threading.Lock()
    _open = 0

    def __init__(self, number: int, entry: Entry, keeps_its_start: bool) -> None:
        self._number, self.entry, self._keeps_its_start = number, entry, keeps_its_start

    @classmethod
    def of(cls, path: bytes, entry: Entry, *, keeps_its_start: bool = False) -> "Descriptor | None":
        """`keeps_its_start` is for a file that is only ever touched or appended to."""
        if sys.platform == "win32" or cls.room() <= 0:
            return None
        import fcntl

        with suppress(OSError):
            number = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            if _limit() >= 4 * _LOW_NUMBERS:
                low = number
                try:
                    number = fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, _LOW_NUMBERS)
                finally:
                    os.close(low)
            with cls._lock:
                cls._open += 1
            return cls(number, entry, keeps_its_start)
        return None

    @classmethod
    def room(cls) -> int:
        return _limit() // 2 - cls._open

    def is_at(self, path: bytes) -> bool:
        """While it is open, its inode cannot go to another file."""
        try:
            return os.path.samestat(os.fstat(self._number), os.lstat(path))
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError:
            return True

    def chunks(self) -> Iterator[bytes]:
        self._check()
        os.lseek(self._number, 0, os.SEEK_SET)
        for start in range(0, self.entry.size, CHUNK):
            yield os.read(self._number, min(CHUNK, self.entry.size - start))
        self._check()

    def _check(self) -> None:
        stat, entry = os.fstat(self._number), self.entry
        is_as_held = (stat.st_size, mtime(stat)) == (entry.size, entry.mtime)
        if not (S_ISREG(stat.st_mode) and (is_as_held or (self._keeps_its_start and stat.st_size >= entry.size))):
            raise OSError("it was overwritten in place")

    def close(self) -> None:
        number, self._number = self._number, -1
        if number >= 0:
            with self._lock:
                Descriptor._open -= 1
            os.close(number)

    __del__ = close


def can_hold_open(root: bytes) -> bool:
    """On Windows and on network disks, an open file would get in the way of the command that deletes it."""
    return sys.platform != "win32" and keeps_folder_times(root)


@cache
def _limit() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_LIMIT if hard == resource.RLIM_INFINITY else min(hard, _WANTED_LIMIT)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        except (OSError, ValueError):
            return soft
    return wanted
