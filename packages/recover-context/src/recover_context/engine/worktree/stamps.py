"""A stamp is the part of a stat that changes whenever the file does."""

import os
import struct
import sys
import time
from functools import lru_cache

from recover_context.engine.index import STAMP, STAMP_SIZE
from recover_context.engine.worktree import windows
from recover_context.engine.worktree.disks import native

_INODE_MASK = (1 << 64) - 1  # Windows has wider ones
DISTRUSTED = bytes(STAMP_SIZE)  # equals no real stamp, so the file is looked at again

# For this many names or more, it pays to open their folder first. Windows cannot open a folder.
_WORTH_OPENING = 8 if os.stat in os.supports_dir_fd else sys.maxsize
_MOUNT_POINT_TAG = 0xA0000003
_CLOCK_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


def stat_of(path: bytes, *, follow: bool = False) -> os.stat_result:
    """Take every stat for a stamp with this. Only its change time shows a rewrite that keeps the size and mtime."""
    path = native(path)
    stat = os.stat(path) if follow else os.lstat(path)
    if sys.platform == "win32":
        return windows.with_change_time(path, stat)
    return stat


_lstat = stat_of if sys.platform == "win32" else os.lstat  # the same, but one call cheaper


def stamp(stat: os.stat_result) -> bytes:
    try:
        return STAMP.pack(stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino, stat.st_mode)
    except struct.error:
        return STAMP.pack(mtime(stat), stat.st_ctime_ns, stat.st_size, stat.st_ino & _INODE_MASK, stat.st_mode)


def stamps_in(folder: bytes, names: list[bytes]) -> bytes:
    """The stamps of `names`, joined; empty if one cannot be had. `folder` ends with a slash.

    A full scan spends most of its time here, so each stamp is made in place, with no call to `stamp`.
    """
    pack, lstat = STAMP.pack, _lstat
    try:
        if len(names) < _WORTH_OPENING:
            stats = [lstat(folder + name) for name in names]
        else:
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                stats = [os.lstat(name, dir_fd=descriptor) for name in names]
            finally:
                os.close(descriptor)
        return b"".join([pack(s.st_mtime_ns, s.st_ctime_ns, s.st_size, s.st_ino, s.st_mode) for s in stats])
    except struct.error:
        return b"".join(map(stamp, stats))
    except OSError:
        return b""


def mtime(stat: os.stat_result) -> int:
    """In ns, cut to 63 bits: any program can set a date that does not fit."""
    return stat.st_mtime_ns & 0x7FFF_FFFF_FFFF_FFFF


def is_racy(stat: os.stat_result, now_ns: int) -> bool:
    """Whether the file is so new that a further write could leave its stamp as it is."""
    changed = stat.st_ctime_ns
    tick = _CLOCK_TICK_NS if changed % 1_000_000_000 else _COARSE_TICK_NS
    if changed <= now_ns - tick:
        return False
    present = time.time_ns()
    if changed <= present + tick:
        return True
    # Our clock is behind the one that dated the file. That one has moved on too, if we saw the date a tick ago.
    return time.monotonic_ns() - _first_seen(changed) < present - now_ns + tick


@lru_cache(maxsize=100_000)
def _first_seen(_date: int) -> int:
    return time.monotonic_ns()


def is_junction(stat: os.stat_result) -> bool:
    """Windows reports these links as folders."""
    tag: int = getattr(stat, "st_reparse_tag", 0)
    return tag == _MOUNT_POINT_TAG


def file_version(path: bytes) -> bytes:
    """A value that differs whenever the file may have changed; empty if there is no such file."""
    try:
        stat = stat_of(path, follow=True)
    except OSError:
        return b""
    return os.urandom(8) if is_racy(stat, time.time_ns()) else stamp(stat)


def settled_version(path: bytes) -> bytes:
    """As `file_version`, but waits out the clock tick of a file that has only just changed.

    The value then stays the same until the file changes again. The wait costs less than asking git a second time.
    """
    try:
        stat = stat_of(path, follow=True)
    except OSError:
        return b""
    now = time.time_ns()
    if not is_racy(stat, now):
        return stamp(stat)
    if not is_racy(stat, now + _CLOCK_TICK_NS):
        time.sleep(_CLOCK_TICK_NS / 1e9)
    return file_version(path)
