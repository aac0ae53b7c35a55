"""Looks at the paths that no scan covers: those outside the workspace, and those in a folder that is not entered."""

import os
from collections.abc import Iterator
from contextlib import suppress
from stat import S_ISDIR, S_ISLNK, S_ISREG

from recover_context.engine.model.files import CHUNK, Entry, Kind, is_folder, parents
from recover_context.engine.worktree.content import digest_of, read_chunks
from recover_context.engine.worktree.disks import is_placeholder, means_absent, native
from recover_context.engine.worktree.scan import stat_entry
from recover_context.engine.worktree.stamps import is_junction


def look(path: bytes, *, read: bool = False, kind: Kind = Kind.IGNORED) -> Entry | None:
    """The state of an absolute path. A file is of `kind`, unless it is small and `read`, so that it can be merged."""
    try:
        stat = os.lstat(native(path))
        if is_junction(stat) or is_placeholder(stat):
            return stat_entry(Kind.UNSEEN, stat)
        if S_ISDIR(stat.st_mode):
            return Entry(Kind.FOLDER, stat.st_mode)
        if not (S_ISREG(stat.st_mode) or S_ISLNK(stat.st_mode)):
            return Entry(Kind.SPECIAL, stat.st_mode)
        if not read or stat.st_size > CHUNK:
            return stat_entry(kind, stat)
        digest = digest_of(read_chunks(path, stat))
        return Entry(Kind.LINK if S_ISLNK(stat.st_mode) else Kind.FILE, stat.st_mode, stat.st_size, 0, digest)
    except OSError as error:
        return None if means_absent(error) else Entry(Kind.UNREADABLE)


def names_in(folder: bytes) -> list[bytes]:
    with suppress(OSError):
        return sorted(os.listdir(native(folder)))
    return []


def walk(top: bytes) -> Iterator[tuple[bytes, Entry]]:
    """`top` and everything below it, each by the rest of its path: empty, or starting with a slash."""
    waiting = [b""]
    while waiting:
        below = waiting.pop()
        entry = look(top + below)
        if is_folder(entry):
            try:
                waiting += (below + b"/" + name for name in os.listdir(native(top + below)))
            except OSError:
                entry = Entry(Kind.UNREADABLE)
        if entry:
            yield below, entry


class Ways:
    """Remembers which folders are real. Make one for each look at the disk."""

    def __init__(self) -> None:
        self._is_real: dict[bytes, bool] = {}

    def lead_to(self, path: bytes) -> bool:
        """Whether only real folders lead to an absolute path. What lies behind a link is another file."""
        for folder in parents(path):
            if folder not in self._is_real:
                entry = look(folder)  # if it cannot be looked at, nor can `path`, which then says so itself
                self._is_real[folder] = entry is not None and entry.kind in (Kind.FOLDER, Kind.UNREADABLE)
            if not self._is_real[folder]:
                return False
        return True
