"""Reading a workspace file without following a link or blocking on a pipe."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from stat import S_ISLNK

from recover_context.engine.model.files import CHUNK
from recover_context.engine.worktree.disks import native

_FLAGS = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def read_chunks(path: bytes, stat: os.stat_result) -> Iterator[bytes]:
    """The file's content, or the link's target. Stops at the size in `stat`, so a growing file cannot hold us."""
    if S_ISLNK(stat.st_mode):
        yield os.readlink(native(path))
        return
    descriptor = os.open(native(path), _FLAGS)
    try:
        left = stat.st_size
        while left and (chunk := os.read(descriptor, min(left, CHUNK))):
            left -= len(chunk)
            yield chunk
    finally:
        os.close(descriptor)


def read_start(path: bytes, count: int) -> bytes:
    """The first bytes of a file; empty if it cannot be read."""
    try:
        with open(os.open(native(path), _FLAGS), "rb", buffering=0) as file:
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
