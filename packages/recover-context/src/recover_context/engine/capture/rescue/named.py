"""What a call names for writing or deleting, and what then became of it in the places that no scan covers."""

import glob
import os
import tempfile
from collections.abc import Container, Iterator
from itertools import islice

from msgspec import Struct

from recover_context.engine.capture.git_authors import git_commands
from recover_context.engine.capture.rescue import repositories
from recover_context.engine.capture.rescue.repositories import Members
from recover_context.engine.model.calls import Target, Window
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import (
    Entry,
    Kind,
    hides_children,
    in_full,
    is_folder,
    is_outside,
    parents,
    same,
    split,
    within,
)
from recover_context.engine.store import Store
from recover_context.engine.worktree.databases import is_database
from recover_context.engine.worktree.git import run_git
from recover_context.engine.worktree.rules import Rules
from recover_context.engine.worktree.spelling import portable, real_path
from recover_context.engine.worktree.unindexed import Ways, look, names_in, walk
from recover_context.folder_roles import SKIPPED_FOLDERS, Role, is_version_control, role_of

MAX_PATHS = 50_000  # for one call. Past it, no more folders are entered.
MAX_MENTIONED = 64 << 20  # bytes of the files that a command only mentions, databases aside. Most are only read.
_MAX_NEW = 2_000  # in one new folder. A larger one is only named.
_MAX_READ = 32 << 20  # bytes outside the workspace. Further files are saved too, but cannot be merged.
OUTPUT = (Role.BUILD_OUTPUT, Role.LOG, Role.CACHE)
_NOT_FILES = (b"/dev", b"/proc", b"/sys")


class Named(Struct):
    """The state before the call. Paths are as in the timeline, so an absolute one is outside the workspace."""

    indexed: dict[bytes, Entry] = {}  # files of the index whose content the store lacks
    unindexed: dict[bytes, Entry | None] = {}
    repositories: dict[bytes, Members] = {}
    only_watched: set[bytes] = set()  # those of `unindexed` that we never store or write


class Naming:
    """Make one for each call, just after a capture. Without `keeping`, no content is read."""

    def __init__(self, window: Window, store: Store, rules: Rules, scratch: Container[bytes], keeping: bool) -> None:
        self._window, self._place, self._index, self._rules = window, window.workspace, store.index.load(), rules
        self._left_out = store.blobs.left_out
        self._scratch, self._keeping = scratch, keeping
        self._found, self._to_read = Named(), _MAX_READ

    def find(self) -> Named:
        if self._window.kind == "edit":
            self._start(self._window.path, None)
        cleans_ignored = any(
            word.startswith("-") and not word.startswith("--") and "x" in word.lower()
            for words in git_commands(self._window, "clean")
            for word in words
        )
        for target in self._window.targets:
            is_narrow = target.only_untracked and not cleans_ignored and within(target.path, self._place)
            for path in self._untracked(target) if is_narrow else _expanded(target):
                for each in _destinations(path, target):
                    self._start(each, target)
        for path in self._worth_a_copy(self._window.at_risk) if self._keeping else ():
            self._start(path, None)
        return self._found

    def _worth_a_copy(self, mentioned: tuple[bytes, ...]) -> Iterator[bytes]:
        room = MAX_MENTIONED
        for size, absolute in sorted((entry.size, each) for each in mentioned if (entry := look(each))):
            path = absolute.removeprefix(self._place + b"/")
            entry = self._index.get(path)
            if (entry and entry.digest and not self._left_out(entry.digest)) or self._rules.is_private(absolute):
                continue
            if is_database(absolute, size):
                yield absolute
            elif size <= room and role_of(split(path)[1] if is_outside(path) else path, ignored=True) not in OUTPUT:
                room -= size
                yield absolute

    def _untracked(self, target: Target) -> list[bytes]:
        """What `git clean` removes if it spares the ignored. We may ignore more than git does."""
        listing = run_git(self._place, "ls-files", "-z", "--others", "--exclude-standard", "--directory") or b""
        found = (in_full(self._place, each.rstrip(b"/")) for each in listing.split(b"\0") if each.strip(b"./"))
        return [path for path in found if any(map(target.matches, (path, *parents(path))))]

    def _start(self, absolute: bytes, target: Target | None) -> None:
        """A path with a link on its way is left out: `targets_of` gives its real spelling too."""
        if any(within(absolute, each) for each in _NOT_FILES) and not within(absolute, self._place):
            return
        if not os.path.islink(absolute):
            real = portable(real_path(os.fsdecode(absolute)))
            absolute = real if real.lower() == absolute.lower() else absolute
        above = {folder: look(folder) for folder in parents(absolute)}
        if not all(entry is None or is_folder(entry) for entry in above.values()):
            return
        for folder in (folder for folder, entry in above.items() if entry is None):
            self._visit(folder, None)
        is_deep = target and (target.how == "delete" or (target.how == "rewrite" and not within(absolute, self._place)))
        waiting = [absolute]
        while waiting:
            waiting += self._visit(waiting.pop(), target if is_deep else None)

    def _visit(self, absolute: bytes, deep: Target | None) -> list[bytes]:
        """Returns the paths to visit next. With a `deep` target, they cover what lies below."""
        path = b"" if absolute == self._place else absolute.removeprefix(self._place + b"/")
        deletes = deep is not None and deep.how == "delete"
        if path and hides_children(covering := self._index.get(path)):
            kind = Kind.MAX_FILES if covering and covering.kind is Kind.MAX_FILES else Kind.IGNORED
            return self._visit_unindexed(path, absolute, deep, kind)
        entry = self._index.get(path) if path else None
        found = [*([(path, entry)] if entry else []), *(self._index.walk(path) if deletes else ())]
        for each, entry in found if self._keeping else ():
            if entry.is_rescuable or (entry.digest and self._left_out(entry.digest)):
                self._found.indexed[each] = entry
        return [in_full(self._place, each) for each, entry in found if hides_children(entry)]

    def _visit_unindexed(self, path: bytes, absolute: bytes, deep: Target | None, kind: Kind) -> list[bytes]:
        found, (folder, name), outside = self._found, split(path), is_outside(path)
        if absolute in self._scratch:
            return []
        in_repository = any(map(is_version_control, folder.split(b"/")))
        is_ours = self._rules.is_private(absolute)
        if name in repositories.NAMES and self._keeping and not (in_repository or is_ours):
            if deep and deep.how == "delete" and not deep.only_untracked:
                members = dict(islice(walk(absolute), 4 * MAX_PATHS))
                if len(members) == 4 * MAX_PATHS:
                    members[b"/"] = Entry(Kind.UNSEEN)
                if members:
                    found.repositories[path] = {
                        at: each for at, each in members.items() if repositories.is_member(at, each)
                    }
            return []
        if not self._keeping or is_ours or in_repository or is_version_control(name) or self._rules.never_stored(path):
            if outside or self._rules.never_stored(path):
                found.unindexed[path] = look(absolute)
                found.only_watched.add(path)
            return []
        entry = look(absolute, read=outside and self._to_read > 0, kind=kind)
        self._to_read -= entry.size if entry and entry.digest else 0
        if is_folder(entry) and (name in SKIPPED_FOLDERS or len(found.unindexed) >= MAX_PATHS):
            is_at_stake = deep and (deep.matches(absolute) or (deep.how == "delete" and _holds_packages(path)))
            if name not in SKIPPED_FOLDERS or (outside and is_at_stake):
                found.unindexed[path] = Entry(Kind.UNSEEN)
            return []
        if not within(self._place, absolute):  # the folders above the workspace come back with it
            found.unindexed[path] = entry
        return [absolute + b"/" + each for each in names_in(absolute)] if deep and is_folder(entry) else []


def _holds_packages(folder: bytes) -> bool:
    return role_of(split(folder)[1], ignored=True) is Role.DEPENDENCIES


def _expanded(target: Target) -> list[bytes]:
    if not target.glob:
        return [target.path]
    pattern, deep = os.fsdecode(target.path), b"**" in target.path
    return [portable(each) for each in islice(glob.iglob(pattern, recursive=deep), MAX_PATHS)]


def _destinations(path: bytes, target: Target) -> Iterator[bytes]:
    """Of a folder that receives copies, only what they would overwrite is at stake."""
    yield path
    if target.how in ("copy", "move") and is_folder(look(path)):
        waiting = [(source, path + b"/" + split(source)[1]) for source in target.sources]
        waiting += [(target.becomes, path)] * bool(target.becomes)
        while waiting:
            source, destination = waiting.pop()
            yield destination
            if is_folder(look(destination)):
                waiting += ((source + b"/" + name, destination + b"/" + name) for name in names_in(source))


def changes_since(named: Named, place: bytes, rules: Rules, scratch: set[bytes]) -> list[Change]:
    """What has become of the unindexed paths. `named` is brought up to date, and `scratch` gets the temporary files."""
    ways, changes = Ways(), []
    for path, before in list(named.unindexed.items()):
        absolute, is_watched = in_full(place, path), path in named.only_watched
        kind = Kind.MAX_FILES if before and before.kind is Kind.MAX_FILES else Kind.IGNORED
        read = is_outside(path) and not is_watched
        after = look(absolute, kind=kind) if ways.lead_to(absolute) else None
        if read and after and not same(before, after):
            after = look(absolute, read=True)
        if same(before, after) or (after and hides_children(before)):
            continue
        named.unindexed[path] = after
        if before is None and is_outside(path) and is_temporary(absolute):
            scratch.add(absolute)
            del named.unindexed[path]
        elif is_outside(path) and hides_children(before) and _holds_packages(path):
            changes.append(Change.marker(path, Kind.OUT_OF_STEP))
        elif is_watched:
            changes.append(Change.marker(path, Kind.OUTSIDE if is_outside(path) else Kind.NEVER_STORE))
        else:
            changes.append(Change(path, before, after, unindexed=True))
            if before is None and is_folder(after) and not any(split(each)[0] == path for each in named.unindexed):
                changes += _in_new_folder(path, absolute, named, rules)
    return changes


def _in_new_folder(top: bytes, absolute: bytes, named: Named, rules: Rules) -> list[Change]:
    found = [below for below, _ in islice(walk(absolute), _MAX_NEW + 1)]
    is_checkout = any(is_version_control(split(below)[1]) for below in found)
    if len(found) > _MAX_NEW or is_checkout or any(rules.never_stored(top + below) for below in found):
        return [Change.marker(top, Kind.OUTSIDE if is_outside(top) else Kind.UNSEEN)]
    made = {top + below: look(absolute + below, read=is_outside(top)) for below in found if below}
    named.unindexed |= made
    return [Change(path, None, entry, unindexed=True) for path, entry in made.items() if entry]


def is_temporary(path: bytes) -> bool:
    return any(within(path, portable(real_path(each))) for each in (tempfile.gettempdir(), "/tmp", "/var/tmp"))
