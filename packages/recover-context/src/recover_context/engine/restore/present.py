"""Answers the planner's questions about the workspace as it is now."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from itertools import takewhile

from recover_context.config import Config
from recover_context.engine.landmarks import SQLITE_HEADER, database_of
from recover_context.engine.model.files import (
    Entry,
    Kind,
    hides_children,
    in_full,
    is_folder,
    is_outside,
    join,
    parents,
    split,
)
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Side
from recover_context.engine.restore.git import PresentRepositories
from recover_context.engine.restore.merge import merge
from recover_context.engine.store import Store
from recover_context.engine.store.activity import ACTIVITY_FILE
from recover_context.engine.worktree.content import digest_of, read_chunks, read_present
from recover_context.engine.worktree.databases import could_be_sqlite, is_sqlite
from recover_context.engine.worktree.disks import native
from recover_context.engine.worktree.processes import OpenFiles
from recover_context.engine.worktree.rules import FolderRules, Rules
from recover_context.engine.worktree.unindexed import Ways, look, names_in
from recover_context.errors import DamagedBlob
from recover_context.folder_roles import IGNORED_NAMES, is_version_control


class PresentTree:
    """Implements `plan.Present`. Make one for each plan, just after a capture."""

    def __init__(
        self,
        store: Store,
        root: bytes,
        rules: Rules,
        config: Config,
        unindexed: Collection[bytes],
        ending: Collection[int],
    ) -> None:
        """The disk is asked about the `unindexed` paths, the folders above them, and all of such a repository
        or database."""
        self._config, self._ways, self._ending = config, Ways(), ending
        self._unindexed = {each for path in unindexed for each in (path, database_of(path), *parents(path))}
        self._seen: dict[bytes, Entry | None] = {}
        self._listed: set[bytes] = set()
        self._small_outside: dict[bytes, bytes] = {}  # paths by digest
        self._open_files: dict[bytes, OpenFiles] = {}
        self._store, self._root, self._rules = store, root, rules
        self._folder_rules: dict[bytes, FolderRules] = {}
        self.index = store.index.load()
        self.git = PresentRepositories(store, rules.repositories())
        self._maybe_left_out = store.blobs.maybe_left_out()
        self._only_ignored: dict[bytes, bool] = {}
        self.relied_on: set[bytes] = set()  # what the plan depends on; a folder stands for all that it holds

    def folders_consulted(self, written: list[bytes]) -> set[bytes]:
        """The indexed folders that the answers came from, those above them, and all inside the `written` ones."""
        indexed = self.index.folders.keys()
        whole = indexed & {*self.relied_on, *written}
        found = {path for top in whole for path, entry in self.index.walk(top) if is_folder(entry)}
        found |= whole | self._listed | {split(path)[0] for path in (*self._seen, *self.relied_on)}
        return indexed & {each for folder in found for each in (folder, *parents(folder), b"")}

    def get(self, path: bytes) -> Entry | None:
        if path not in self._seen:
            entry = self.index.get(path)
            if entry and hides_children(entry):
                if self._asks_the_disk(path):
                    entry = self._look(path, Kind.MAX_FILES if entry.kind is Kind.MAX_FILES else Kind.IGNORED)
            elif entry and not is_folder(entry):  # the watcher misses no name that comes or goes
                self.relied_on.add(path)
            self._seen[path] = entry
        return self._seen[path]

    def names(self, folder: bytes) -> list[bytes]:
        self._listed.add(folder)
        if folder not in self.index.folders and is_folder(self.get(folder)):
            return names_in(in_full(self._root, folder))
        return self.index.names(folder)

    def _asks_the_disk(self, path: bytes) -> bool:
        tops = (each for each in parents(path) if is_version_control(split(each)[1]))
        return not self._unindexed.isdisjoint((path, database_of(path), *tops))

    def _look(self, path: bytes, kind: Kind) -> Entry | None:
        absolute = in_full(self._root, path)
        if not self._ways.lead_to(absolute):
            return None
        if self._rules.is_private(absolute):
            return Entry(Kind.OUTSIDE)
        in_repository = any(map(is_version_control, path.split(b"/")))
        if self._rules.never_stored(path) and not is_folder(look(absolute)):
            return look(absolute, kind=Kind.NEVER_STORE)
        entry = look(absolute, read=is_outside(path) and not in_repository, kind=kind)
        if entry and entry.digest:
            self._small_outside[entry.digest] = absolute
        return entry

    def is_stale(self, path: bytes) -> bool:
        """Whether the file differs from its capture. A second write to a mapped page changes none of its times."""
        entry = self.index.get(path)
        if entry and entry.kind is Kind.FILE and (stat := self._lstat(path)):
            with suppress(OSError):
                return digest_of(read_chunks(in_full(self._root, path), stat)) != entry.digest
        return False

    def can_back_up(self, entry: Entry) -> bool:
        config = self._config
        if entry.kind is Kind.IGNORED:
            return True
        return entry.is_rescuable and config.rescue_ignored and entry.size <= config.max_rescue_bytes

    def blind_spots(self) -> dict[bytes, Reason]:
        found = dict.fromkeys(self.index.of_kind(Kind.UNREADABLE), Reason.UNREADABLE)
        return found | {b".": Reason.MAX_FILES} if self.index.past_max_files else found

    def left_out(self, digest: bytes) -> bool:
        return digest in self._maybe_left_out and self._store.blobs.left_out(digest)

    def is_forgotten(self, path: bytes) -> bool:
        forgotten = self._store.forgotten
        if forgotten.is_empty() or (entry := self.get(path)) is None or is_folder(entry):
            return False
        digest = entry.digest
        if entry.is_rescuable and not digest and (stat := self._lstat(path)):  # no capture has read it
            with suppress(OSError):
                digest = digest_of(read_chunks(in_full(self._root, path), stat))
        return forgotten.has_path(path) or forgotten.has_content(digest)

    def merge(self, base: Entry, ours: Entry, theirs: Entry, winner: Side | None = None) -> Entry | Reason:
        blobs, path = self._store.blobs, self._small_outside.get(ours.digest)
        if path and not blobs.has(ours.digest) and not blobs.keep_out_if_barred(path, ours.digest):
            with suppress(OSError):  # no capture has stored the user's later version
                blobs.put_stream(read_present(path))
            blobs.leave_out(ours.digest)  # which does nothing if it is stored by now
        return merge(blobs, base, ours, theirs, winner)

    def exists(self, path: bytes) -> bool:
        return os.path.lexists(native(os.path.join(self._root, path)))

    def is_output(self, path: bytes) -> bool:
        return self.index.is_output(path)

    def tracked_by_git(self, path: bytes) -> bool:
        return not is_outside(path) and self._rules_at(path).tracks(path)

    def ignored_folder(self, path: bytes) -> bytes | None:
        folders = self.index.folders
        ignored = [folder for folder in parents(path) if folder in folders and folders[folder].ignored]
        if not ignored or any(os.fsdecode(name) in IGNORED_NAMES for name in path.split(b"/")):
            return None
        rules = self._rules_at(path)
        in_worktree = rules.repository_skip > len(ignored[-1])
        return None if in_worktree or rules.tracks(path) else ignored[-1]

    def output_folder(self, path: bytes) -> bytes | None:
        start = [path] if path in self.index.folders else []
        found = list(takewhile(self._holds_only_ignored, [*start, *parents(path)]))
        return found[-1] if found else None

    def _holds_only_ignored(self, folder: bytes) -> bool:
        """A cache such as `.ruff_cache` is not ignored itself. A `.gitignore` in it ignores all that it holds."""
        if folder not in self._only_ignored:
            known, paths = self.index.folders.get(folder), [join(folder, name) for name in self.names(folder)]
            self._only_ignored[folder] = bool(
                known and (known.ignored or (paths and all(map(self._is_ignored, paths))))
            )
        return self._only_ignored[folder]

    def _is_ignored(self, path: bytes) -> bool:
        entry, folder = self.get(path), self.index.folders.get(path)
        return folder.ignored if folder else entry is not None and entry.kind is Kind.IGNORED

    def is_sqlite(self, path: bytes, versions: list[Entry]) -> bool:
        candidates = [entry for entry in versions if could_be_sqlite(entry.size)]
        if candidates and is_sqlite(in_full(self._root, path)):
            return True
        with suppress(DamagedBlob):
            starts = (next(self._store.blobs.chunks(entry.digest), b"") for entry in candidates if entry.digest)
            return any(start.startswith(SQLITE_HEADER) for start in starts)
        return False

    def holders(self, path: bytes, *, database: bool = False) -> tuple[str, ...]:
        root = self._root
        self.relied_on.add(path)
        if is_outside(path):
            drive, _, path = path.partition(b"/")
            root = drive + b"/"
        if root not in self._open_files:
            self._open_files[root] = OpenFiles(root, str(self._store.folder.parent / ACTIVITY_FILE), self._ending)
        return self._open_files[root].users(path) if database else self._open_files[root].writers(path)

    def shared_inode(self, path: bytes) -> tuple[int, int] | None:
        return (stat.st_dev, stat.st_ino) if (stat := self._lstat(path)) and stat.st_nlink > 1 else None

    def is_another_users(self, path: bytes) -> bool:
        stat = self._lstat(path)
        return sys.platform != "win32" and stat is not None and stat.st_uid != os.geteuid()

    def _rules_at(self, path: bytes) -> FolderRules:
        return self._rules.in_folder(split(path)[0], self._folder_rules)

    def _lstat(self, path: bytes) -> os.stat_result | None:
        try:
            return os.lstat(native(in_full(self._root, path)))
        except OSError:
            return None
