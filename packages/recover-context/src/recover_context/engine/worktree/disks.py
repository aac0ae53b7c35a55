"""Where file systems differ: how a path is given to them, what their errors mean, and what their times tell."""

import ntpath
import os
import re
import sys
from functools import lru_cache
from pathlib import Path

_ON_WINDOWS = sys.platform == "win32"
_LITERALLY = b"\\\\?\\"
_NO_SUCH_FILE = (None, 2, 3, 267)  # of Windows' own codes. Python also calls a long name or a lost server "not found".
# On other file systems (network, FUSE, folders shared with a VM), files can change without the kernel knowing.
_LOCAL = {b"ext2", b"ext3", b"ext4", b"xfs", b"btrfs", b"zfs", b"f2fs", b"bcachefs", b"tmpfs", b"overlay"}
_KEEP_FOLDER_TIMES = {"ntfs", "refs", "apfs", "hfs"}
_DATALESS = 0x4000_0000  # in macOS's `st_flags`
_RECALLED = 0x1000 | 0x4_0000 | 0x40_0000  # in Windows' attributes: offline, or fetched when opened or read


def native(path: bytes) -> bytes:
    """Pass every absolute path of a workspace through this.

    Unless told to take a path literally, Windows refuses one of 260 characters, and misreads names such as `aux.c`.
    """
    if not _ON_WINDOWS or path.startswith(_LITERALLY) or not ntpath.splitdrive(path)[0]:
        return path
    path = ntpath.normpath(path)
    return _LITERALLY + (b"UNC" + path[1:] if path.startswith(b"\\\\") else path)


def means_absent(error: OSError) -> bool:
    """Any other error leaves open whether the path exists."""
    plainly = getattr(error, "winerror", None) in _NO_SUCH_FILE
    return plainly and isinstance(error, FileNotFoundError | NotADirectoryError)


def is_placeholder(stat: os.stat_result) -> bool:
    """Whether the content is only in the cloud, as with OneDrive and iCloud. To read it would download it."""
    return bool(getattr(stat, "st_flags", 0) & _DATALESS or (getattr(stat, "st_file_attributes", 0) or 0) & _RECALLED)


def is_local(root: bytes, mounts: bytes | None = None) -> bool:
    """Whether the mount that holds `root`, and every mount inside it, is on a local disk. Only for Linux."""
    if mounts is None:
        try:
            mounts = Path("/proc/self/mounts").read_bytes()
        except OSError:
            return False
    types = {}
    for line in mounts.splitlines():
        _, point, kind, *_ = line.split(b" ")
        types[re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), point).rstrip(b"/") + b"/"] = kind
    holder = max((point for point in types if (root + b"/").startswith(point)), key=len, default=b"")
    inside = [kind for point, kind in types.items() if point.startswith(root + b"/")]
    return all(kind in _LOCAL for kind in (types.get(holder), *inside))


@lru_cache(maxsize=256)
def keeps_folder_times(root: bytes) -> bool:
    """Whether a folder's time is known to change whenever a name in it does. On FAT and exFAT, it does not."""
    if sys.platform == "linux":
        return is_local(root)
    import psutil

    inside = os.path.normcase(os.path.join(os.fsdecode(root), ""))
    types = {os.path.normcase(os.path.join(each.mountpoint, "")): each.fstype for each in psutil.disk_partitions(True)}
    holder = max((point for point in types if inside.startswith(point)), key=len, default="")
    below = [kind for point, kind in types.items() if point.startswith(inside)]
    return all(kind.lower() in _KEEP_FOLDER_TIMES for kind in (types.get(holder, ""), *below))
