"""One pass over the workspace, or over some of its paths, that brings the index up to date and lists what changed."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from stat import S_ISDIR, S_ISLNK, S_ISREG
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from recover_context.config import Config
from recover_context.engine.index import STAMP, STAMP_SIZE, Children, Folder, Index, pack, unpack
from recover_context.engine.landmarks import is_bare_repository
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import Entry, Kind, hides_children, is_folder, join, parents, same, split
from recover_context.engine.worktree.admission import Admission
from recover_context.engine.worktree.databases import torn
from recover_context.engine.worktree.disks import is_placeholder, keeps_folder_times, means_absent, native
from recover_context.engine.worktree.rules import FolderRules, Rules
from recover_context.engine.worktree.spelling import unlisted_spellings
from recover_context.engine.worktree.stamps import DISTRUSTED, is_junction, is_racy, mtime, stamp, stamps_in, stat_of
from recover_context.engine.worktree.worth import CROWD, Candidate
from recover_context.folder_roles import SKIPPED_FOLDERS

_MAX_DEPTH = 150  # keeps the walk inside Python's recursion limit
READ_BATCH = 500  # files; each takes about 2 KiB of memory until it is read
_FOLDER = Kind.FOLDER.value
_UNKNOWN = Folder()
_RETRIED = (Kind.UNREADABLE, Kind.BEING_WRITTEN)
_WAITING = Entry(Kind.MAX_FILES)  # in place of an entry: the path is looked at again, later in this scan

Stat = os.stat_result


class Wanted(Struct, gc=False):
    """A file or link whose content is needed."""

    path: bytes
    stat: Stat
    previous: Entry | None
    ignored: bool  # then it is only compared with `previous`, never stored


class Reader(Protocol):
    def read(self, files: list[Wanted]) -> list[Entry | None]: ...

    def finish(self) -> None:
        """All files have been read."""


class _Pending(Struct):
    """A folder that waits for the content of some of its files."""

    path: bytes
    rules: FolderRules | None  # set if all its children were classified under these rules
    ignored: bool
    children: Children
    quiet: bool  # it is seen for the first time but may be old, so its content is not reported as new
    rest: Folder = _UNKNOWN  # the children that were not looked at
    listed: int = 0  # how many names the folder holds


def stat_entry(kind: Kind, stat: Stat) -> Entry:
    return Entry(kind, stat.st_mode, stat.st_size, mtime(stat))


class Scan:
    def __init__(
        self,
        root: bytes,
        config: Config,
        rules: Rules,
        outer: FolderRules,
        index: Index,
        reader: Reader,
        watch: Callable[[bytes], None],
        written: Mapping[bytes, Entry | None],
        keep_ignoring: bool,
    ) -> None:
        """`written` is what a restore has just put in place. Its content is in the store, even if it is ignored.

        With `keep_ignoring`, an ignored file stays ignored when its rule has gone: only the user may expose a secret.
        """
        self._root = root + b"/"
        self._config, self._rules, self._outer, self._index = config, rules, outer, index
        self._reader, self._watch, self._written = reader, watch, written
        self._keep_ignoring = keep_ignoring
        self._watched = False
        self._trusts_folder_times = keeps_folder_times(root)
        self._now = time.time_ns()
        self._admission = Admission(index, config.max_files, root)
        self._admission.insist_on(written)
        self._waiting_in: dict[bytes, tuple[FolderRules, bool]] = {}  # each folder's rules, and whether it is quiet
        self._wanted: list[tuple[_Pending, bytes, Wanted]] = []
        self._pending: list[_Pending] = []
        self._waiting: set[bytes] = set()
        self._changes: list[Change] = []

    def everything(self, *, watched: bool = False) -> list[Change]:
        """`watched` says that every indexed folder has its watch already."""
        self._watched = watched
        self._watch(b"")
        names = sorted(os.listdir(native(self._root)))
        rules = self._rules.enter(self._outer, b"", names, False)
        self._visit(b"", rules, names, quiet=b"" not in self._index.folders)
        self._flush()
        if self._admission.has_room:  # again, perhaps: files have gone, or the cap was raised
            self._look_at(path for path in self._index.of_kind(Kind.MAX_FILES) if path not in self._waiting)
        return self._conclude()

    def only(self, paths: Iterable[bytes]) -> list[Change]:
        """Look at `paths`, and at everything below those that are folders."""
        self._look_at(paths)
        return self._conclude()

    def named(self, paths: list[bytes]) -> list[Change]:
        """Look at the files that a call names. They are captured even past `max_files`."""
        self._admission.insist_on(paths)
        return self.only(paths)

    def _conclude(self) -> list[Change]:
        """Give the folders and files that had to wait their turn."""
        self._flush()
        for folder, names in self._admission.folder_turns():
            self._visit_some(folder, names, *self._waiting_in[folder])
            self._flush()
        for folder, names in self._admission.file_turns().items():
            self._visit_some(folder, names, *self._waiting_in[folder])
        self._flush()
        self._reader.finish()
        return self._changes

    def _look_at(self, paths: Iterable[bytes]) -> None:
        groups: dict[bytes, set[bytes]] = {}
        for path in paths:
            folder, name = self._index.nearest(path)
            groups.setdefault(folder, set()).add(name)
        known: dict[bytes, FolderRules] = {}
        covered: set[bytes] = set()
        for folder in sorted(groups):
            way = [folder, *parents(folder)]
            if not covered.isdisjoint(way):
                continue
            covered.update(join(folder, name) for name in groups[folder])
            if any(_is_link(self._lstat(each)) for each in way):
                continue  # a link has replaced a folder on the way; the capture of that folder's parent records it
            self._visit_some(folder, sorted(groups[folder]), self._rules.in_folder(folder, known, self._outer))

    def _visit_some(self, folder: bytes, names: list[bytes], rules: FolderRules, quiet: bool = False) -> None:
        old = self._index.folders[folder]
        children, rest = old.take_out(names)
        pending = _Pending(folder, rules if rules.still_hold_for(old) else None, old.ignored, children, quiet, rest)
        pending.listed = max(len(names), len(old.kinds()))
        absent = unlisted_spellings(self._root + folder, names)
        for name in names:
            self._examine(pending, rules, name, None if name in absent else self._lstat(join(folder, name)), False)
        self._finish(pending)

    def _visit(self, folder: bytes, rules: FolderRules, names: list[bytes], quiet: bool) -> None:
        old = self._index.folders.get(folder, _UNKNOWN)
        same_rules = rules.still_hold_for(old)
        if same_rules and self._trusts_folder_times and not quiet and old.joined_names == b"/".join(names):
            stamps = stamps_in(self._root + (folder and folder + b"/"), names)
            if len(stamps) == len(old.stamps):
                self._visit_differing(folder, rules, old, stamps)
                return
        pending = _Pending(folder, rules, rules.ignored, old.children(), quiet, listed=len(names))
        for name in pending.children.keys() - set(names):
            self._record(pending, name, None, None)
        for name in names:
            path = join(folder, name)
            self._examine(pending, rules, name, self._lstat(path) or self._if_still_listed(path), same_rules)
        self._finish(pending)

    def _visit_differing(self, folder: bytes, rules: FolderRules, old: Folder, stamps: bytes) -> None:
        """Visit a folder that has the same names as before. Only children whose stamps differ need a closer look."""
        differing, old_stamps, start = [], old.stamps, 0
        for name, kind in zip(old.names(), old.kinds(), strict=True):
            if stamps[start : start + STAMP_SIZE] != old_stamps[start : start + STAMP_SIZE]:
                differing.append(name)
            elif kind == _FOLDER:
                self._revisit(join(folder, name), rules)
            start += STAMP_SIZE
        if differing:
            self._visit_some(folder, differing, rules)

    def _revisit(self, top: bytes, outside: FolderRules) -> None:
        """Visit a folder whose stamp and surrounding rules are unchanged, so that it need not be listed again.

        Nearly all folders of a full scan pass through this loop, which is why it makes as few calls as it can.
        """
        root, folders, waiting = self._root, self._index.folders, [(top, outside)]
        while waiting:
            path, rules = waiting.pop()
            if not self._watched:
                self._watch(path)
            old, prefix = folders[path], path + b"/"
            names = old.names()
            if old.ignored or b".git" in old.joined_names or b".hg" in old.joined_names:  # see `RULE_NAMES`
                rules = self._rules.enter(rules, path, names, old.ignored)
            if not (old.rules == rules.key or rules.still_hold_for(old)):
                self._visit(path, rules, names, False)
            elif (stamps := stamps_in(root + prefix, names)) == old.stamps:
                if _FOLDER in (kinds := old.kinds()):
                    waiting += [(prefix + names[n], rules) for n, kind in enumerate(kinds) if kind == _FOLDER]
            elif stamps:
                self._visit_differing(path, rules, old, stamps)
            else:
                self._visit(path, rules, names, False)

    def _finish(self, pending: _Pending) -> None:
        self._pending.append(pending)
        if len(self._wanted) >= READ_BATCH:
            self._flush()

    def _lstat(self, path: bytes) -> Stat | Entry | None:
        try:
            return stat_of(self._root + path)
        except OSError as error:
            return None if means_absent(error) else Entry(Kind.UNREADABLE)

    def _if_still_listed(self, path: bytes) -> Entry | None:
        """A name that its folder lists exists, even if the system says that it cannot find it."""
        folder, name = split(path)
        with suppress(OSError):
            if name in os.listdir(native(self._root + folder)):
                return Entry(Kind.UNREADABLE)
        return None

    def _examine(
        self, pending: _Pending, rules: FolderRules, name: bytes, stat: Stat | Entry | None, same_rules: bool
    ) -> None:
        if not isinstance(stat, os.stat_result):
            self._record(pending, name, stat, None)
            return
        path = join(pending.path, name)
        old_stamp, packed = pending.children.get(name, (b"", b""))
        unchanged = bool(packed) and old_stamp == stamp(stat)
        if unchanged and same_rules and (self._trusts_folder_times or packed[0] != Kind.FOLDER):
            if packed[0] == Kind.FOLDER:
                self._revisit(path, rules)
            return
        old = unpack(packed) if packed else None
        if self._rules.never_entered(rules, path, S_ISDIR(stat.st_mode)) or is_junction(stat):
            self._record(pending, name, Entry(Kind.NEVER_ENTERED), stat)
        elif S_ISDIR(stat.st_mode):
            if (entry := self._enter(path, stat, rules, old, pending.quiet)) is _WAITING:
                self._wait(pending, rules, path)
            else:
                self._record(pending, name, entry, stat)
        elif self._rules.never_stored(path):
            self._record(pending, name, stat_entry(Kind.NEVER_STORE, stat), stat, quiet=unchanged)
        elif is_placeholder(stat):
            # Moving a file to the cloud changes its stamp, but not what we know of its content.
            is_known = old and old.digest and STAMP.unpack(old_stamp)[0:3:2] == (stat.st_mtime_ns, stat.st_size)
            self._record(pending, name, old if is_known else stat_entry(Kind.UNSEEN, stat), stat)
        elif not (unchanged and old and old.kind <= Kind.LINK):
            self._examine_file(pending, rules, name, stat, self._written.get(path, old))

    def _examine_file(self, pending: _Pending, rules: FolderRules, name: bytes, stat: Stat, old: Entry | None) -> None:
        path = join(pending.path, name)
        known = old if old and old.kind <= Kind.LINK else None
        ignored = self._is_ignored(rules, path, False, old is not None and old.kind is Kind.IGNORED)
        if not (S_ISREG(stat.st_mode) or S_ISLNK(stat.st_mode)):
            self._record(pending, name, Entry(Kind.SPECIAL, stat.st_mode), stat)
        elif stat.st_size > self._config.track_size_cap:  # also if ignored: we could not back it up to delete it
            self._record(pending, name, stat_entry(Kind.TOO_LARGE, stat), stat)
        elif ignored and not (known and known.size == stat.st_size):
            entry = stat_entry(Kind.IGNORED, stat)
            self._record(pending, name, old if same(old, entry) else entry, stat)  # `old` may have a rescued digest
        elif taken := bool(known) or self._takes(pending, rules, path, stat, old):
            self._wanted.append((pending, name, Wanted(path, stat, known, ignored)))
        elif taken is None:
            self._wait(pending, rules, path)
        else:
            self._record(pending, name, stat_entry(Kind.MAX_FILES, stat), stat)

    def _takes(self, pending: _Pending, rules: FolderRules, path: bytes, stat: Stat, old: Entry | None) -> bool | None:
        admission = self._admission
        if admission.takes_at_once(path, pending.listed):
            return True
        was_left_out = same(old, stat_entry(Kind.MAX_FILES, stat))
        tracked = rules.tracks(path)
        committed = tracked and (pending.quiet or was_left_out)  # or else it has changed since we last looked
        crowded = not tracked and (was_left_out or (not pending.quiet and pending.listed >= CROWD))
        return admission.takes_file(Candidate(path, stat.st_size, stat.st_mtime_ns, committed, crowded))

    def _wait(self, pending: _Pending, rules: FolderRules, path: bytes) -> None:
        self._waiting.add(path)
        self._waiting_in[pending.path] = rules, pending.quiet

    def _is_ignored(self, rules: FolderRules, path: bytes, folder: bool, was_ignored: bool) -> bool:
        if was_ignored and self._keep_ignoring and not self._rules.matches(rules, path, folder):
            self._rules.still_ignored.add(path)
        return self._rules.ignores(rules, path, folder)

    def _enter(self, path: bytes, stat: Stat, outside: FolderRules, old: Entry | None, quiet: bool) -> Entry | None:
        was_unseen = old is not None and old.kind is Kind.UNSEEN
        budgeted = self._is_ignored(outside, path, True, was_unseen)
        ignored = budgeted or self._rules.matches(outside, path, True)
        if (budgeted and was_unseen) or path.count(b"/") >= _MAX_DEPTH:
            return stat_entry(Kind.UNSEEN, stat)
        if not ignored and not is_folder(old):
            is_new = old is None and not quiet
            if not (taken := self._admission.takes_folder(path, favoured=is_new or outside.tracks(path))):
                return _WAITING if taken is None else stat_entry(Kind.MAX_FILES, stat)
        self._watch(path)  # before the listing, so that nothing falls between the two
        try:
            names = sorted(os.listdir(native(self._root + path)))
        except OSError as error:
            return None if means_absent(error) and not self._lstat(path) else stat_entry(Kind.UNREADABLE, stat)
        if is_bare_repository(names) and not outside.tracks(path):
            return Entry(Kind.NEVER_ENTERED)
        if ignored:
            indexed = self._index.folders.get(path, _UNKNOWN)
            growth = len(names) - indexed.ignored * len(indexed.kinds())
            if not self._admission.takes_ignored(path, growth, outermost=not outside.ignored, budgeted=budgeted):
                return stat_entry(Kind.UNSEEN, stat)
        self._visit(path, self._rules.enter(outside, path, names, ignored), names, quiet or hides_children(old))
        return Entry(Kind.FOLDER, stat.st_mode)

    def _record(
        self, pending: _Pending, name: bytes, new: Entry | None, stat: Stat | None, *, quiet: bool = False
    ) -> None:
        path = join(pending.path, name)
        old = unpack(pending.children.pop(name)[1]) if name in pending.children else None
        if new is not None:
            trusted = stat and new.kind not in _RETRIED and not is_racy(stat, self._now)
            trusted = trusted and not (stat and new.opaque and is_placeholder(stat))  # a download may keep the stamp
            pending.children[name] = (stamp(stat) if stat and trusted else DISTRUSTED, pack(new))
        if is_folder(old) and not is_folder(new):
            self._forget(path, gone=not hides_children(new))
        if not (quiet or pending.quiet) and _is_change(path, old, new, stat):
            self._changes.append(Change(path, old, new))

    def _forget(self, folder: bytes, gone: bool) -> None:
        below = list(self._index.walk(folder))
        if gone:
            self._changes += [Change(path, old, None) for path, old in below if _is_change(path, old, None, None)]
        for path in [folder, *(path for path, entry in below if is_folder(entry))]:
            self._index.put(path, None)

    def _flush(self) -> None:
        entries = self._reader.read([wanted for _, _, wanted in self._wanted])
        unusable = torn(self._root, {wanted.path: wanted.stat for _, _, wanted in self._wanted}, self._now)
        for (pending, name, wanted), entry in zip(self._wanted, entries, strict=True):
            if entry and wanted.path in unusable:
                entry = stat_entry(Kind.BEING_WRITTEN, wanted.stat)
            self._record(pending, name, entry, wanted.stat)
        for pending in self._pending:
            folder = Folder.of(pending.ignored, pending.children, pending.rest)
            self._index.put(
                pending.path, replace(folder, rules=pending.rules.key_for(folder)) if pending.rules else folder
            )
        self._wanted, self._pending = [], []


def _is_link(stat: Stat | Entry | None) -> bool:
    return isinstance(stat, os.stat_result) and (S_ISLNK(stat.st_mode) or is_junction(stat))


def _is_change(path: bytes, old: Entry | None, new: Entry | None, stat: Stat | None) -> bool:
    """A path that merely stops being ignored has not changed. Of never-entered folders, only repositories count."""
    if same(old, new):
        return False
    if all(entry is None or entry.kind is Kind.NEVER_ENTERED for entry in (old, new)):
        return split(path)[1] not in SKIPPED_FOLDERS
    if hides_children(old) and is_folder(new):
        return False
    return not (old and old.opaque and new and stat and old == stat_entry(old.kind, stat))
