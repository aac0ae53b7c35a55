"""How much of the disk the stores may take. dsh keeps its sessions on the same disk, and cannot start if it is full."""

import shutil
from pathlib import Path
from typing import Literal

from recover_context.config import MIB
from recover_context.errors import Code

_MAX_RESERVE = 256 * MIB
_RESERVED_SHARE = 0.02


def room(folder: Path) -> int:
    """The bytes that may still be stored in `folder`, which need not exist yet. At 0, captures store no content."""
    free, reserved = _measure(folder)
    return max(0, free - reserved)


def reserve(folder: Path) -> int:
    return _measure(folder)[1]


def _measure(folder: Path) -> tuple[int, int]:
    while not folder.exists() and folder != folder.parent:
        folder = folder.parent
    disk = shutil.disk_usage(folder)
    return disk.free, min(_MAX_RESERVE, int(disk.total * _RESERVED_SHARE))


def require(folder: Path, size: int, purpose: Literal["copy", "overwrite", "repair"]) -> None:
    if room(folder) < size:
        raise Code.STORE_FAILED.error(case=f"room.{purpose}", folder=folder)
