"""Reading a workspace file without following a link or blocking on a pipe."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from stat import S_ISLNK

from recover_context.engine.model.files import CHUNK
from recover_context.engine.worktree import windows
from recover_context.engine.worktree.disks import native


def _open(path: bytes) -> int:
    if sys.platform == "win32":
        return windows.open_to_read(native(path))
    return os.open(native(path), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)


def read_chunks(path: bytes, stat: os.stat_result) -> Iterator[bytes]:
    """The file's content, or the link's target. Stops at the size in `stat`, so a growing file cannot hold us."""
    if S_ISLNK(stat.st_mode):
        yield os.readlink(native(path))
        return
    descriptor = _open(path)
    try:
        left = stat.st_size
        while left and (chunk := os.read(descriptor, min(left, CHUNK))):
            left -= len(chunk)
            yield chunk
    finally:
        os.close(descriptor)


def read_present(path: bytes) -> Iterator[bytes]:
    """As `read_chunks`. Nothing is asked of the disk until the first chunk is."""
    yield from read_chunks(path, os.lstat(native(path)))


def read_start(path: bytes, count: int) -> bytes:
    """The first bytes of a file; empty if it cannot be read."""
    try:
        with open(_open(path), "rb", buffering=0) as file:
            return file.read(count) or b""
    except OSError:
        return b""


def read_or_empty(path: bytes) -> bytes:
    try:
        with open(native(path), "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def digest_of(chunks: Iterable[bytes]) -> bytes:
    hasher = hashlib.sha256()
    for chunk in chunks:
        hasher.update(chunk)
    return hasher.digest()
