"""The index: the tree as it was last captured. It is also the stat cache, which tells a scan what has not changed.

Each folder is packed into a few byte strings, which keeps the index small and quick to compare.
"""

import struct
from bisect import bisect_left
from collections.abc import Iterator
from copy import copy
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from recover_context.engine.model.files import (
    RESCUABLE,
    UNTRACKED,
    Entry,
    Kind,
    is_folder,
    is_outside,
    join,
    parents,
    split,
)
from recover_context.folder_roles import CACHE_TAG, Role, role_of

STAMP = struct.Struct("<qqQQH")  # mtime, ctime, size, inode and mode: see `worktree/stamps.py`
STAMP_SIZE = STAMP.size
_ENTRY = struct.Struct("<BHQq32s")
_NO_DIGEST = bytes(32)
_FEW = 16  # up to this many children are edited in place; for more, the whole folder is unpacked
_KINDS = {kind.value: kind for kind in Kind}

Children = dict[bytes, tuple[bytes, bytes]]
"""A folder opened for editing: each name's stamp and packed entry."""


def pack(entry: Entry) -> bytes:
    return _ENTRY.pack(entry.kind, entry.mode, entry.size, entry.mtime, entry.digest)


def unpack(packed: bytes, position: int = 0) -> Entry:
    kind, mode, size, mtime, digest = _ENTRY.unpack_from(packed, position * _ENTRY.size)
    return Entry(_KINDS[kind], mode, size, mtime, b"" if digest == _NO_DIGEST else digest)


class Folder(Struct, frozen=True, array_like=True, gc=False):
    rules: bytes = b""  # identifies the ignore rules under which all its children were classified
    ignored: bool = False
    joined_names: bytes = b""
    stamps: bytes = b""
    entries: bytes = b""

    @classmethod
    def of(cls, ignored: bool, children: Children, rest: "Folder") -> "Folder":
        """A folder that holds `children`, and the children of `rest`."""
        if not rest.joined_names:
            packed = [children[name] for name in sorted(children)]
            joined = b"".join([stamp for stamp, _ in packed]), b"".join([entry for _, entry in packed])
            return cls(b"", ignored, b"/".join(sorted(children)), *joined)
        names, stamps, entries = rest.names(), bytearray(rest.stamps), bytearray(rest.entries)
        for name in sorted(children):
            n = bisect_left(names, name)
            names.insert(n, name)
            stamps[n * STAMP_SIZE : n * STAMP_SIZE], entries[n * _ENTRY.size : n * _ENTRY.size] = children[name]
        return cls(b"", ignored, b"/".join(names), bytes(stamps), bytes(entries))

    def take_out(self, wanted: list[bytes]) -> tuple[Children, "Folder"]:
        """Unpack the `wanted` children, and perhaps more. Returns them, and a folder that holds the others."""
        if len(wanted) > _FEW:
            return self.children(), Folder()
        names, stamps, entries, taken = self.names(), bytearray(self.stamps), bytearray(self.entries), Children()
        for name in wanted:
            n = bisect_left(names, name)
            if names[n : n + 1] == [name]:
                stamp, entry = (slice(n * size, (n + 1) * size) for size in (STAMP_SIZE, _ENTRY.size))
                taken[name] = bytes(stamps[stamp]), bytes(entries[entry])
                del names[n], stamps[stamp], entries[entry]
        return taken, Folder(b"", self.ignored, b"/".join(names), bytes(stamps), bytes(entries))

    def names(self) -> list[bytes]:
        return self.joined_names.split(b"/") if self.joined_names else []

    def kinds(self) -> bytes:
        return self.entries[:: _ENTRY.size]

    def of_kind(self, kind: Kind) -> list[tuple[bytes, Entry]]:
        names = self.names()
        return [(names[n], unpack(self.entries, n)) for n, each in enumerate(self.kinds()) if each == kind]

    def children(self) -> Children:
        size = _ENTRY.size
        return {
            name: (self.stamps[n * STAMP_SIZE : (n + 1) * STAMP_SIZE], self.entries[n * size : (n + 1) * size])
            for n, name in enumerate(self.names())
        }

    def get(self, name: bytes) -> Entry | None:
        names = _names_in(self.joined_names)
        n = bisect_left(names, name)
        return unpack(self.entries, n) if names[n : n + 1] == [name] else None


@lru_cache(maxsize=16)
def _names_in(joined: bytes) -> list[bytes]:
    """Remembered, or asking for each of a folder's files would take the square of their number."""
    return joined.split(b"/") if joined else []


class Index:
    def __init__(self) -> None:
        self.folders: dict[bytes, Folder] = {}
        self.unsaved: set[bytes] = set()
        self.files = 0  # counts against `max_files`
        self.ignored = 0  # counts against the budget for ignored folders
        self.past_max_files = 0
        self.ignored_version = 0  # rises whenever a folder that holds `RESCUABLE` files changes
        self._unusual: dict[bytes, frozenset[int]] = {}  # the kinds in each folder that has more than files and folders

    def copy(self) -> "Index":
        twin = Index()
        vars(twin).update({name: copy(value) for name, value in vars(self).items()})
        return twin

    def put(self, path: bytes, folder: Folder | None) -> None:
        old = self.folders.get(path)
        if folder == old:
            return
        self.unsaved.add(path)
        if old is not None:
            self._count(self.folders.pop(path), -1)
        if folder is not None:
            self.folders[path] = folder
            self._count(folder, 1)
        before, after = self._unusual.pop(path, ()), frozenset(folder.kinds() if folder else ())
        if max(after, default=0) > Kind.FOLDER:
            self._unusual[path] = after
        self.ignored_version += any(kind in before or kind in after for kind in RESCUABLE)

    def set_entry(self, path: bytes, entry: Entry) -> None:
        """Replace the entry of an indexed file, and keep its stamp."""
        parent, name = split(path)
        old = self.folders[parent]
        children, rest = old.take_out([name])
        children[name] = children[name][0], pack(entry)
        self.put(parent, replace(Folder.of(old.ignored, children, rest), rules=old.rules))

    def _count(self, folder: Folder, sign: int) -> None:
        kinds = folder.kinds()
        self.files += sign * (kinds.count(Kind.FILE) + kinds.count(Kind.LINK))
        self.ignored += sign * folder.ignored * len(kinds)
        self.past_max_files += sign * kinds.count(Kind.MAX_FILES)

    def nearest(self, path: bytes) -> tuple[bytes, bytes]:
        """The deepest indexed folder above `path`, and the name in it that leads there."""
        folder, _, name = path.rpartition(b"/")
        while folder and folder not in self.folders:
            folder, _, name = folder.rpartition(b"/")
        return folder, name

    def get(self, path: bytes) -> Entry | None:
        """The state of `path`. Below a folder that was not entered, it is that folder's entry."""
        if is_outside(path):
            return Entry(Kind.UNSEEN)
        folder, name = self.nearest(path)
        entry = self.folders[folder].get(name) if folder in self.folders else Entry(Kind.UNSEEN)
        if entry is None or join(folder, name) == path:
            return entry
        return entry if entry.opaque and entry.kind is not Kind.IGNORED else None

    def role_of(self, path: bytes) -> Role | None:
        """The role of `path`, given what lies around it. A `build` folder that holds tracked files is a package."""
        if is_outside(path):
            return None
        around = [each for each in (path, *parents(path)) if each and each in self.folders]
        tagged = any(map(self.is_tagged, around))
        certain, possible = role_of(path, tagged=tagged), role_of(path, ignored=True, tagged=tagged)
        if certain == possible:
            return certain
        if ignored := [self.folders[each] for each in around if self.folders[each].ignored]:
            return certain if any(Kind.FILE in folder.kinds() for folder in ignored) else possible
        return possible if (entry := self.get(path)) and entry.kind in UNTRACKED else certain

    def is_output(self, path: bytes) -> bool:
        """Whether programs write it, and can do so again."""
        return self.role_of(path) in (Role.CACHE, Role.BUILD_OUTPUT, Role.LOG, Role.DEPENDENCIES)

    def is_tagged(self, folder: bytes) -> bool:
        found = self.folders.get(folder)
        return found is not None and found.get(CACHE_TAG) is not None

    def names(self, folder: bytes) -> list[bytes]:
        return self.folders[folder].names() if folder in self.folders else []

    def walk(self, top: bytes = b"") -> Iterator[tuple[bytes, Entry]]:
        for position, name in enumerate(self.names(top)):
            path, entry = join(top, name), unpack(self.folders[top].entries, position)
            yield path, entry
            if is_folder(entry):
                yield from self.walk(path)

    def folders_with(self, kind: Kind) -> list[bytes]:
        """The folders that directly hold something of `kind`, which is `IGNORED` or a later one."""
        return [path for path, kinds in self._unusual.items() if kind in kinds]

    def of_kind(self, kind: Kind) -> Iterator[bytes]:
        return (join(path, name) for path in self.folders_with(kind) for name, _ in self.folders[path].of_kind(kind))

    def named(self, names: tuple[bytes, ...], kind: Kind) -> Iterator[bytes]:
        """The paths of `kind` that have one of these names."""
        for path in self.folders_with(kind):
            folder = self.folders[path]
            for name in names:
                if name in folder.joined_names and (entry := folder.get(name)) and entry.kind is kind:
                    yield join(path, name)
