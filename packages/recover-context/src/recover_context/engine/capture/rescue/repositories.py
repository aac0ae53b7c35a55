"""Holds a repository's own folder, which no scan enters. It counts as harmed only if it is deleted or replaced."""

import os
import time
from stat import S_ISREG

from msgspec import Struct

from recover_context.config import MIB
from recover_context.engine.capture.rescue.copies import Copy, Descriptor, InMemory
from recover_context.engine.model.files import Entry, Kind, is_folder
from recover_context.engine.worktree.stamps import is_racy, stamp
from recover_context.engine.worktree.unindexed import look

NAMES = (b".git", b".jj", b".hg")
MAX_MEMORY = 8 * MIB  # for all of a workspace's repositories
_MAX_IN_MEMORY = MIB // 4  # for one file
_OVERHEAD = 256
_SPARE_DESCRIPTORS = 64  # left for the ignored files
_VITAL = (b"", b"/objects", b"/refs", b"/store", b"/repo")  # no command of git, hg or jj replaces these folders
_LOCKS = (b".lock", b"/lock", b"/wlock", b"/gc.pid")  # brought back, they would block every command

Members = dict[bytes, Entry]
"""A repository's folder and all that is in it, each by the rest of its path: see `unindexed.walk`."""


def is_member(below: bytes, entry: Entry) -> bool:
    return entry.kind is not Kind.SPECIAL and not below.endswith(_LOCKS)


class _Folder(Struct):
    stamp: bytes = b""
    files: dict[bytes, tuple[bytes, Entry]] = {}  # with their stamps
    folders: dict[bytes, Entry] = {}


class HeldRepository:
    def __init__(self, top: bytes) -> None:
        self._top = top
        self._folders: dict[bytes, _Folder] = {}
        self._copies: dict[bytes, InMemory | Descriptor] = {}
        self._pins: dict[bytes, Descriptor] = {}
        self._entry: Entry | None = None
        self._room = 0
        self.memory = 0

    def refresh(self, memory: int) -> None:
        """It may use that much `memory`. Only what has changed is read or opened again."""
        if self.is_harmed():
            self.close()
        self._room, self._entry = memory, look(self._top)
        if self._entry is None or not is_folder(self._entry):  # a worktree's `.git` is a file
            self._let_go(b"")
            if self._entry:
                self._hold(b"", self._entry)
            return
        for below in _VITAL:
            path = self._top + below
            if below not in self._pins and os.path.lexists(path) and (pin := Descriptor.of(path, self._entry)):
                self._pins[below] = pin
        now, waiting, known, self._folders = time.time_ns(), [b""], self._folders, {}
        while waiting:
            below = waiting.pop()
            folder = self._folders[below] = self._visit(below, known.pop(below, _Folder()), now)
            waiting += folder.folders
        for path in (path for gone in known.values() for path in gone.files):
            self._let_go(path)

    def is_harmed(self) -> bool:
        if self._entry is None:
            return False
        vital = [below for below in (b"", b"/HEAD") if below in self._copies]
        is_replaced = not all(pin.is_at(self._top + below) for below, pin in self._pins.items())
        return is_replaced or any(look(self._top + below) is None for below in (b"", *vital))

    def members(self) -> Members:
        found = {b"": self._entry} if self._entry else {}
        for folder in self._folders.values():
            found |= folder.folders | {below: entry for below, (_, entry) in folder.files.items()}
        return found

    def copy_of(self, below: bytes) -> Copy | None:
        return self._copies.get(below)

    def close(self) -> None:
        for below in list(self._copies):
            self._let_go(below)
        for pin in self._pins.values():
            pin.close()
        self._folders, self._pins, self._entry = {}, {}, None

    def _visit(self, below: bytes, old: _Folder, now: int) -> _Folder:
        try:
            version = _version(os.lstat(self._top + below), now)
            if version and version == old.stamp and _is_written_by_renaming(below):
                return old
            stats = {
                below + b"/" + each.name: each.stat(follow_symlinks=False) for each in os.scandir(self._top + below)
            }
        except OSError:  # a folder that was not seen whole makes the repository incomplete
            stats = {}
            new = _Folder(files={below + b"/": (b"", Entry(Kind.UNREADABLE))})
        else:
            new = _Folder(version)
        for path, stat in stats.items():
            version, held = _version(stat, now), old.files.get(path)
            if held and version and held[0] == version:
                new.files[path] = held
            elif (entry := look(self._top + path)) and is_folder(entry):
                new.folders[path] = entry
            elif entry and is_member(path, entry):
                self._let_go(path)
                new.files[path] = (version if self._hold(path, entry) else b""), entry
        for path in old.files.keys() - new.files.keys():
            self._let_go(path)
        return new

    def _hold(self, below: bytes, entry: Entry) -> bool:
        """Objects never change, so a descriptor holds them. Other files may be overwritten in place."""
        is_object, path = _is_object(below), self._top + below
        can_open = S_ISREG(entry.mode) and Descriptor.room() > _SPARE_DESCRIPTORS
        fits = entry.size <= _MAX_IN_MEMORY and self.memory + entry.size + _OVERHEAD <= self._room
        copy: InMemory | Descriptor | None = None
        if fits and not (is_object and can_open):
            if copy := InMemory.of(path, entry):
                self.memory += entry.size + _OVERHEAD
        elif can_open:
            copy = Descriptor.of(path, entry, keeps_its_start=is_object or below.startswith(b"/logs/"))
        if copy:
            self._copies[below] = copy
        return copy is not None

    def _let_go(self, below: bytes) -> None:
        if isinstance(copy := self._copies.pop(below, None), Descriptor):
            copy.close()
        elif copy:
            self.memory -= copy.entry.size + _OVERHEAD


def _version(stat: os.stat_result, now: int) -> bytes:
    return b"" if is_racy(stat, now) else stamp(stat)


def _is_object(below: bytes) -> bool:
    return b"/objects/" in below and b"/info/" not in below and b"/refs/" not in below


def _is_written_by_renaming(folder: bytes) -> bool:
    """In such a folder, no file changes unless the folder's own stamp does."""
    return _is_object(folder + b"/") or (folder + b"/").startswith(b"/refs/")
