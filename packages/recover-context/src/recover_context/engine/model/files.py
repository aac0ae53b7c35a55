"""Paths, and the state of one path at one moment.

A path is bytes, relative to the workspace, with `/` between names. `None` in place of an entry means that the path
is *known* to be absent. A path that could not be looked at has an entry, whose kind says why. The few paths that are
recorded outside the workspace are absolute, and have no link on their way.
"""

import ntpath
import sys
from collections.abc import Callable, Iterator
from enum import IntEnum
from stat import S_ISDIR

from msgspec import Struct

CHUNK = 1 << 20
"""Content is read, compressed and stored in pieces of at most this many bytes."""

Progress = Callable[[str, int, int], None]
"""Called with a phase (`read`, `write` or `verify`), the items done, and their total (0 if not known yet)."""


class Kind(IntEnum):
    """The numbers are stored. For `IGNORED` and the kinds after it, the content was not read."""

    FILE = 1
    LINK = 2
    FOLDER = 3
    IGNORED = 4
    TOO_LARGE = 5
    UNREADABLE = 6
    SPECIAL = 7  # a socket, pipe or device
    MAX_FILES = 8
    UNSEEN = 9  # a folder past the budget for ignored files, or anything else that nobody looked at
    NEVER_ENTERED = 10
    BEING_WRITTEN = 14  # part of a database that changed while it was read
    NEVER_STORE = 15
    # These occur only in markers: see `Change.marker`.
    OUTSIDE = 11
    GIT_HEAD = 12
    CAPTURE_GAP = 13
    RAN_OUTSIDE = 16
    OUT_OF_STEP = 17


UNTRACKED = (Kind.IGNORED, Kind.UNSEEN, Kind.NEVER_ENTERED)
"""The kinds that the ignore rules give a path."""

RESCUABLE = (Kind.IGNORED, Kind.TOO_LARGE, Kind.MAX_FILES)
"""The kinds of file whose content is stored only when the agent or a restore destroys it."""


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """The state of one path at one moment."""

    kind: Kind
    mode: int = 0  # all of `st_mode`
    size: int = 0
    mtime: int = 0  # in ns; set only where there is no digest to tell versions apart
    digest: bytes = b""  # SHA-256 of the content or link target; an ignored file has one once it is backed up

    @property
    def opaque(self) -> bool:
        """Whether its content is unknown, so that it could not be made again."""
        return self.kind >= Kind.IGNORED and not self.digest

    @property
    def is_rescuable(self) -> bool:
        return self.kind in RESCUABLE and not S_ISDIR(self.mode)


def same(a: Entry | None, b: Entry | None) -> bool:
    if a is None or b is None:
        return a is b
    if a.digest and b.digest:
        return (a.mode, a.digest) == (b.mode, b.digest)
    return (a.kind, a.mode, a.size, a.mtime) == (b.kind, b.mode, b.size, b.mtime)


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind is Kind.FOLDER


def hides_children(entry: Entry | None) -> bool:
    """Whether `entry` is, or may be, a folder that was not entered."""
    return entry is not None and entry.opaque and (S_ISDIR(entry.mode) or not entry.mode)


def join(folder: bytes, name: bytes) -> bytes:
    return folder + b"/" + name if folder else name


def is_outside(path: bytes) -> bool:
    return path[:1] == b"/" or (sys.platform == "win32" and path[1:3] == b":/")


def in_full(workspace: bytes, path: bytes) -> bytes:
    return path if is_outside(path) else workspace + b"/" + path


def split(path: bytes) -> tuple[bytes, bytes]:
    folder, _, name = path.rpartition(b"/")
    return folder, name


def parents(path: bytes) -> Iterator[bytes]:
    """The folders above `path`, nearest first, without the workspace itself, or the root of a drive or a share."""
    root = len(ntpath.splitdrive(path)[0]) if sys.platform == "win32" and is_outside(path) else 0
    while len(path := path.rpartition(b"/")[0]) > root:
        yield path


def within(path: bytes, folder: bytes) -> bool:
    return path == folder or path.startswith(folder + b"/")


def display(path: bytes) -> str:
    """The path as plans show it and requests name it. Safe in JSON even if the name is not UTF-8."""
    return path.decode(errors="backslashreplace")


def tidy(name: str) -> str:
    """A path from a request, spelt as plans spell it."""
    return name.removeprefix("./").rstrip("/")


def is_named(path: bytes, names: set[str]) -> bool:
    """Whether `path`, or a folder above it, is among `names`."""
    return not names.isdisjoint(map(display, (path, *parents(path))))
