"""Rescues ignored files from shell commands.

Ignored content may be secret, so it stays out of the store until the agent destroys it. Before a command runs, small
ignored files are read into memory. One is stored only if it turns out to have changed during a call.
"""

import os
import threading
import time
from contextlib import suppress
from typing import ClassVar
from weakref import WeakSet

from msgspec.structs import replace

from recover_context.config import MIB, Config
from recover_context.engine.index import Index
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import Entry, Kind, join, same
from recover_context.engine.store.blobs import Blobs
from recover_context.engine.worktree.content import digest_of, read_chunks
from recover_context.engine.worktree.scan import stat_entry
from recover_context.roles import Role

MAX_FILE = MIB
MAX_PER_WORKSPACE = 8 * MIB
MAX_IN_ALL = 16 * MIB
_OVERHEAD = 2048  # counted for each file, which also bounds how many are read


class HeldFiles:
    """The ignored files of one workspace that are held in memory."""

    _lock = threading.Lock()
    _all: ClassVar["WeakSet[HeldFiles]"] = WeakSet()  # the limit on memory covers the whole process

    def __init__(self, root: bytes, config: Config) -> None:
        self._root = root + b"/"
        self._skipped = {os.fsencode(name) for name in config.ignore_names}
        self._max_file = min(MAX_FILE, MAX_FILE if config.blob_size_cap is None else config.blob_size_cap)
        self._files: dict[bytes, tuple[Entry, bytes]] = {}
        self._size = 0
        self._version = -1
        self._resting_since: float | None = None  # None while a turn may need the files
        with self._lock:
            self._all.add(self)

    def refresh(self, index: Index) -> None:
        """Hold the files that `index` lists as ignored, as far as there is room. Call it just after a capture."""
        self._resting_since = None
        if self._version == index.ignored_version:
            return
        wanted = self._wanted(index)
        with self._lock:
            room = self._size = self._make_room(sum(entry.size + _OVERHEAD for _, entry in wanted))
        files, self._version = {}, index.ignored_version
        for path, entry in wanted:
            if (room := room - entry.size - _OVERHEAD) < 0:
                self._version = -1  # another workspace may have made room by the next call
                break
            held = self._files.get(path)
            if found := held if held and same(held[0], entry) else self._read(path, entry):
                files[path] = found
        self._files = files

    def rest(self) -> None:
        """The turn has ended, so another workspace may take this one's share of the memory."""
        self._resting_since = time.monotonic()

    def rescue(self, change: Change, blobs: Blobs) -> Change:
        """If `change` destroyed a held file, store its content, and return the change with its digest."""
        held = self._files.get(change.path)
        if held is None or change.before is None or change.before.digest or not same(held[0], change.before):
            return change
        digest = digest_of([held[1]])
        if len(held[1]) > max(blobs.allowance(), 0):
            blobs.leave_out(digest)
        elif not (blobs.has(digest) or blobs.keep_out_if_barred(change.path, digest)):
            blobs.put_version(digest, held[1], b"")
        return replace(change, before=replace(change.before, digest=digest))

    def _wanted(self, index: Index) -> list[tuple[bytes, Entry]]:
        """The files to hold: the shallowest first and, among those, the most recently changed."""
        by_depth: dict[int, list[bytes]] = {}
        for folder in index.folders_with(Kind.IGNORED):
            names = folder.split(b"/")
            if self._skipped.isdisjoint(names) and index.role_of(folder) not in (Role.CACHE, Role.DEPENDENCIES):
                by_depth.setdefault(len(names) if folder else 0, []).append(folder)
        wanted, room = [], MAX_PER_WORKSPACE
        for _, folders in sorted(by_depth.items()):
            files = [
                (join(folder, name), entry)
                for folder in folders
                for name, entry in index.folders[folder].of_kind(Kind.IGNORED)
                if entry.size <= self._max_file and name not in self._skipped
            ]
            for path, entry in sorted(files, key=lambda file: -file[1].mtime):
                if entry.size + _OVERHEAD <= room:
                    wanted.append((path, entry))
                    room -= entry.size + _OVERHEAD
            if room < _OVERHEAD:
                break
        return wanted

    def _make_room(self, wanted: int) -> int:
        """How many bytes this workspace may hold, after taking memory from those that have rested the longest."""
        others = [each for each in self._all if each is not self]
        resting = sorted((each for each in others if each._resting_since), key=lambda each: each._resting_since or 0)
        while (free := MAX_IN_ALL - sum(each._size for each in others)) < wanted and resting:
            resting.pop(0).drop()
        return min(wanted, free)

    def drop(self) -> None:
        self._files, self._size, self._version = {}, 0, -1

    def _read(self, path: bytes, entry: Entry) -> tuple[Entry, bytes] | None:
        with suppress(OSError):
            data = b"".join(read_chunks(self._root + path, os.lstat(self._root + path)))
            if same(entry, stat_entry(Kind.IGNORED, os.lstat(self._root + path))):  # or it changed as we read it
                return entry, data
        return None
