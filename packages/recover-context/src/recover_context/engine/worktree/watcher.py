"""The watcher (inotify) tells a capture which paths to look at. If it may have missed one, the capture scans all."""

import errno
import os
import sys
from collections import Counter
from collections.abc import Iterable

from recover_context.engine.model.files import join
from recover_context.engine.worktree.disks import is_local
from recover_context.engine.worktree.rules import RULE_NAMES


def can_watch(root: bytes) -> bool:
    return sys.platform == "linux" and is_local(root)


class Watcher:
    """Raises `OSError` if the user has no inotify instance left."""

    def __init__(self, root: bytes) -> None:
        from inotify_simple import INotify, flags

        self._root = root + b"/"
        self._inotify = INotify(nonblocking=True)
        self._folders: dict[int, bytes] = {}
        self._self_gone = int(flags.DELETE_SELF | flags.MOVE_SELF)
        self._lost = int(flags.Q_OVERFLOW | flags.UNMOUNT)
        self._removed = int(flags.IGNORED)
        changes = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        changes |= flags.CLOSE_WRITE  # the only event that a write through `mmap` causes
        self._mask = int(changes | self._self_gone | flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK)
        self._written, self._closed, self._moved_to = int(flags.MODIFY), int(flags.CLOSE_WRITE), int(flags.MOVED_TO)
        self._touched: set[bytes] = set()
        self._being_written: set[bytes] = set()
        self._saves = Counter[bytes]()
        self.saves = Counter[bytes]()  # how often each file was saved between the last two calls of `drain`
        self._complete = True
        self.exhausted = False

    def watch(self, folder: bytes) -> None:
        if self.exhausted:
            return
        try:
            self._folders[self._inotify.add_watch(self._root + folder, self._mask)] = folder
        except OSError as error:
            # A folder that is gone or closed to us is covered by the watch on its parent.
            self.exhausted = error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES)

    def drain(self) -> set[bytes] | None:
        """The paths touched since the last call, or `None` if only a full scan can tell."""
        touched = self.peek()
        self._touched, self._complete, self._being_written = set(), True, set()
        self.saves, self._saves = self._saves, Counter()
        return touched

    def peek(self) -> set[bytes] | None:
        """What `drain` would say now."""
        for descriptor, mask, _, text in self._inotify.read(timeout=0):
            folder, name = self._folders.get(descriptor), os.fsencode(text)
            if mask & self._lost or (folder == b"" and (name in RULE_NAMES or mask & self._self_gone)):
                self._complete = False
            elif mask & self._removed:
                self._folders.pop(descriptor, None)
            elif folder is not None and name:
                self._touched.add(folder if name in RULE_NAMES or (folder and name == b"HEAD") else join(folder, name))
                self._count(join(folder, name), mask)
        return self._touched if self._complete else None

    def count_afresh(self, paths: Iterable[bytes]) -> None:
        """These are about to be captured on their own."""
        self.peek()
        for path in paths:
            self._saves.pop(path, None)

    def _count(self, path: bytes, mask: int) -> None:
        if mask & self._written:
            self._being_written.add(path)
        elif mask & self._moved_to or (mask & self._closed and path in self._being_written):
            self._being_written.discard(path)
            self._saves[path] += 1

    def close(self) -> None:
        self._inotify.close()
