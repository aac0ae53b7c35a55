"""What the disk and the timeline can tell about the changes of one capture. `authors.py` and `origins.py` ask."""

import os
import time
from collections.abc import Mapping
from functools import cached_property

from recover_context.engine.index import STAMP, Folder
from recover_context.engine.model.files import in_full, parents, split
from recover_context.engine.store import Store
from recover_context.engine.worktree.committed import Head
from recover_context.engine.worktree.disks import native
from recover_context.folder_roles import is_version_control

_LATELY_SECONDS = 600
_CLOCK_TICK = 0.02  # seconds by which a file's time can lag behind the clock
_COARSE_TICK = 2  # on a disk that keeps no fractions of a second


class Evidence:
    def __init__(
        self, root: bytes, store: Store, earlier: Mapping[bytes, Folder], saves: Mapping[bytes, int], commit: bytes
    ) -> None:
        """`earlier` and `commit` are the index and git's `HEAD` as they were before this capture."""
        self.head = Head(root, commit)
        self._root, self._store, self._earlier = root, store, earlier
        self.saves = saves  # how often each file was saved since the last capture, if a watcher has told
        self._index = store.index.load()
        self._stats: dict[bytes, os.stat_result | None] = {}
        self._stamps: dict[bytes, dict[bytes, tuple[bytes, bytes]]] = {}

    def is_output(self, path: bytes) -> bool:
        return self._index.is_output(path)

    def other_version_control(self) -> tuple[bytes, ...]:
        return tuple(name for name in self._index.names(b"") if is_version_control(name) and name != b".git")

    def exists(self, absolute: bytes) -> bool:
        return os.path.lexists(native(absolute))

    def written_before(self, path: bytes, moment: float) -> bool:
        if (stat := self._stat(path)) is None:
            return False
        return stat.st_mtime < moment - (_CLOCK_TICK if stat.st_mtime_ns % 10**9 else _COARSE_TICK)

    def written_after(self, path: bytes, moment: float) -> bool:
        return (stat := self._stat(path)) is not None and stat.st_mtime > moment + _CLOCK_TICK

    def changed_after(self, path: bytes, moment: float) -> bool:
        """Between `moment` and now: a date in the future was set by a program, or by another machine's clock.

        For a path that is gone, the nearest folder that is left has to tell.
        """
        stat = next(filter(None, map(self._stat, (path, *parents(path), b""))), None)
        return stat is not None and moment + _CLOCK_TICK < stat.st_mtime <= time.time()

    def identity(self, path: bytes) -> tuple[int, int] | None:
        """The file's inode and mtime, both of which a rename keeps."""
        return (stat.st_ino, stat.st_mtime_ns) if (stat := self._stat(path)) and stat.st_ino else None

    def earlier_identity(self, path: bytes) -> tuple[int, int] | None:
        folder, name = split(path)
        if folder not in self._stamps:
            self._stamps[folder] = self._earlier[folder].children() if folder in self._earlier else {}
        if name not in self._stamps[folder]:
            return None
        mtime, _, _, inode, _ = STAMP.unpack(self._stamps[folder][name][0])
        return (inode, mtime) if inode else None

    def user_changed_lately(self, path: bytes) -> bool:
        """The timeline has the time at which a change was found, which may be days after it was made."""
        if path not in self._found_lately:
            return False
        identity = self.earlier_identity(path)
        return identity is None or identity[1] / 1e9 > time.time() - _LATELY_SECONDS

    @cached_property
    def _found_lately(self) -> set[bytes]:
        return self._store.timeline.changed_by_user(since=time.time() - _LATELY_SECONDS)

    def _stat(self, path: bytes) -> os.stat_result | None:
        if path not in self._stats:
            try:
                self._stats[path] = os.lstat(native(in_full(self._root, path)))
            except OSError:
                self._stats[path] = None
        return self._stats[path]
