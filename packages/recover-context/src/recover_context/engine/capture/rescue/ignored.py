"""Holds the files whose content the index lacks: databases and small ones in memory, and the others by descriptor."""

import threading
import time
from collections.abc import Iterable
from stat import S_ISREG
from typing import ClassVar
from weakref import WeakSet

from recover_context.config import MIB, Config
from recover_context.engine.capture.rescue.copies import Copy, Descriptor, InMemory, can_hold_open
from recover_context.engine.index import Folder, Index
from recover_context.engine.model.files import RESCUABLE, Entry, Kind, join, same
from recover_context.engine.worktree.databases import is_database
from recover_context.folder_roles import Role, role_of

MAX_FILE = MIB
MAX_PER_WORKSPACE = 8 * MIB
MAX_IN_ALL = 16 * MIB
MAX_DATABASES = 32 * MIB  # on top of both limits. A database is written in place, which no descriptor survives.
MAX_OPEN = 4096  # for one workspace
_MAX_LOOKED_INTO = 4096
_MAX_PER_FOLDER = 20_000
_OVERHEAD = 2048  # counted for each file, which also bounds how many are read

_Candidate = tuple[bool, int, int, bytes, Entry]
"""Sorts the most valuable first: work before output, then the shallowest, then the most recently changed."""


class HeldFiles:
    _lock = threading.Lock()
    _all: ClassVar["WeakSet[HeldFiles]"] = WeakSet()  # the limit on memory covers the whole process

    def __init__(self, root: bytes, config: Config) -> None:
        self._root, self._can_open = root + b"/", can_hold_open(root)
        self._max_size = min(cap for cap in (config.max_rescue_bytes, config.blob_size_cap) if cap is not None)
        self._files: dict[bytes, InMemory] = {}
        self._open: dict[bytes, Descriptor] = {}
        self._listed: dict[bytes, tuple[Folder, list[_Candidate]]] = {}
        self._is_database: dict[tuple[bytes, Entry], bool] = {}
        self._size = self._databases = 0  # bytes; the first includes the second
        self._version = -1
        self._resting_since: float | None = None  # None while a turn may need the files
        with self._lock:
            self._all.add(self)

    def refresh(self, index: Index) -> None:
        """Call it just after a capture. A file that has not changed is not opened again."""
        self._resting_since = None
        if self._version == index.ignored_version:
            return
        self._version, candidates = index.ignored_version, self._candidates(index)
        self._read(candidates)
        rest = [each for each in candidates if not each[0] and each[3] not in self._files and S_ISREG(each[4].mode)]
        self._open_others({path: entry for *_, path, entry in rest[: MAX_OPEN * self._can_open]})

    def copy_of(self, path: bytes) -> Copy | None:
        return self._files.get(path) or self._open.get(path)

    def close_changed(self, index: Index) -> None:
        if self._open and self._version != index.ignored_version:
            self._open_others(
                {path: entry for *_, path, entry in self._candidates(index) if path in self._open}, again=False
            )

    def close_files(self) -> None:
        if self._open:
            self._open_others({})
            self._version = -1

    def rest(self) -> None:
        """The turn has ended, so another workspace may take this one's share of the memory."""
        self._resting_since = time.monotonic()

    def drop(self) -> None:
        self._files, self._size, self._databases, self._version = {}, 0, 0, -1

    def _candidates(self, index: Index) -> list[_Candidate]:
        listed = {}
        for path in {path for kind in RESCUABLE for path in index.folders_with(kind)}:
            known, folder = self._listed.get(path), index.folders[path]
            listed[path] = known if known and known[0] is folder else (folder, self._list(path, index))
        self._listed = listed
        return sorted(each for _, found in listed.values() for each in found)

    def _list(self, folder: bytes, index: Index) -> list[_Candidate]:
        around, depth, found = index.role_of(folder), folder.count(b"/") + bool(folder), []
        for kind in () if around in (Role.CACHE, Role.DEPENDENCIES) else RESCUABLE:
            for name, entry in index.folders[folder].of_kind(kind)[:_MAX_PER_FOLDER]:
                role = around or role_of(name, ignored=kind is Kind.IGNORED)
                if entry.is_rescuable and entry.size <= self._max_size and role is not Role.CACHE:
                    found.append(
                        (role in (Role.BUILD_OUTPUT, Role.LOG), depth, -entry.mtime, join(folder, name), entry)
                    )
        return found

    def _read(self, candidates: list[_Candidate]) -> None:
        databases = _fitting(self._databases_among(candidates), MAX_DATABASES)
        others = ((path, entry) for *_, path, entry in candidates if entry.size <= MAX_FILE and path not in databases)
        wanted = databases | _fitting(others, MAX_PER_WORKSPACE)
        with self._lock:
            self._databases = sum(map(_cost, databases.values()))
            room = self._size = self._make_room(sum(map(_cost, wanted.values())))
        # Outdated copies go first, so that a large database is not in memory twice.
        self._files = {path: held for path, held in self._files.items() if same(held.entry, wanted.get(path))}
        files = {}
        for path, entry in wanted.items():
            if _cost(entry) > room:
                self._version = -1  # another workspace may have made room by the next call
                continue
            room -= _cost(entry)
            if found := self._files.get(path) or InMemory.of(self._root + path, entry):
                files[path] = found
        self._files = files

    def _databases_among(self, candidates: list[_Candidate]) -> list[tuple[bytes, Entry]]:
        """Each version of a file is looked into at most once."""
        files = [(path, entry) for is_output, *_, path, entry in candidates[:_MAX_LOOKED_INTO] if not is_output]
        known = self._is_database
        self._is_database = {
            each: known[each] if each in known else is_database(self._root + each[0], each[1].size) for each in files
        }
        return [each for each in files if self._is_database[each]]

    def _open_others(self, wanted: dict[bytes, Entry], *, again: bool = True) -> None:
        for path in [path for path, held in self._open.items() if not same(held.entry, wanted.get(path))]:
            self._open.pop(path).close()
        for path, entry in wanted.items():
            if again and path not in self._open and (held := Descriptor.of(self._root + path, entry)):
                self._open[path] = held

    def _make_room(self, wanted: int) -> int:
        """How many bytes this workspace may hold, after taking memory from those that have rested the longest."""
        others = [each for each in self._all if each is not self]
        resting = sorted((each for each in others if each._resting_since), key=lambda each: each._resting_since or 0)

        def free() -> int:
            extra = min(MAX_DATABASES, self._databases + sum(each._databases for each in others))
            return MAX_IN_ALL + extra - sum(each._size for each in others)

        while free() < wanted and resting:
            resting.pop(0).drop()
        return max(0, min(wanted, free()))


def _cost(entry: Entry) -> int:
    return entry.size + _OVERHEAD


def _fitting(files: Iterable[tuple[bytes, Entry]], room: int) -> dict[bytes, Entry]:
    found = {}
    for path, entry in files:
        if _cost(entry) <= room:
            found[path] = entry
            room -= _cost(entry)
    return found
