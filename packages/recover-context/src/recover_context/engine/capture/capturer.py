"""A capture: look at the files, store the new contents, and add what changed to the timeline under its author."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from recover_context.config import MIB, Config
from recover_context.engine.capture.authors import GitWrite, attribute, author_among, suspects
from recover_context.engine.capture.evidence import Evidence
from recover_context.engine.capture.git import GitRecorder
from recover_context.engine.capture.ingest import Ingest
from recover_context.engine.capture.last_scan import LastScan
from recover_context.engine.capture.origins import with_origins
from recover_context.engine.capture.presence import is_deleted
from recover_context.engine.capture.rescue.rescuer import Rescuer
from recover_context.engine.capture.unlisted import mark_caches
from recover_context.engine.index import Folder
from recover_context.engine.model.calls import Window
from recover_context.engine.model.changes import Author, Change, Via
from recover_context.engine.model.files import (
    Entry,
    Kind,
    Progress,
    hides_children,
    in_full,
    is_folder,
    is_outside,
    parents,
    split,
)
from recover_context.engine.model.git_extras import is_setting
from recover_context.engine.store import Store
from recover_context.engine.store.activity import Activity
from recover_context.engine.worktree.content import digest_of, read_chunks
from recover_context.engine.worktree.disks import native
from recover_context.engine.worktree.rules import RULE_NAMES, FolderRules, Rules, affected_by_git_add
from recover_context.engine.worktree.scan import Scan
from recover_context.engine.worktree.spelling import portable
from recover_context.engine.worktree.stamps import DISTRUSTED, stamps_in
from recover_context.engine.worktree.unindexed import names_in
from recover_context.engine.worktree.watcher import Watcher, can_watch
from recover_context.folder_roles import is_version_control


class Shared(Struct, frozen=True):
    """What all workspaces of a process share."""

    config: Config
    watch: bool
    activity: Activity
    private: tuple[Path, ...]  # the real paths of folders that are never captured, such as the stores' own


class Capturer:
    """Use it only under the workspace lock. Close it after any failure: its watcher may be ahead of the store."""

    def __init__(self, root: Path, store: Store, shared: Shared) -> None:
        self.root, self.place = os.fsencode(root), portable(root)
        self.rules = Rules(self.root, shared.config, [os.fsencode(path) for path in shared.private])
        self.config, self.held = shared.config, Rescuer(self.place, store, self.rules, shared.config)
        self.git = GitRecorder(store, self.rules, shared.config)
        self._store, self._activity = store, shared.activity
        self._still_ignored = b""  # as the store has it
        self._earlier: Mapping[bytes, Folder] = {}  # the index before the latest scan, while a call is running
        self._may_watch = shared.watch
        self._watcher: Watcher | None = None
        self._rules_key, self._root_inode, self._tracked_key = b"", 0, b""  # as of the last capture of the tree
        self._scanned = 0  # the clock at the last scan of every file
        self.last_scan = LastScan()

    @property
    def is_watching(self) -> bool:
        return self._watcher is not None

    def capture(self, *, thorough: bool = False, progress: Progress | None = None, unscanned: bool = False) -> None:
        """Capture the whole tree. With `thorough`, scan every file instead of trusting the watcher.

        `unscanned` takes the files to be unchanged: see `may_skip_a_scan`.
        """
        store, clock, written = self._store, self._activity.clock(), self._store.blobs.written
        self.held.adopt()
        if is_deleted(store, self.root, self._windows):
            self._stop_watching()
            with store.transaction():
                self._attribute_all(self._scan(self.rules.outer()).only(store.index.load().names(b"")), clock)
                self._save()
        else:
            self._capture(clock, thorough, progress, unscanned)
        if store.blobs.written - written > MIB:
            store.db.shrink()  # or the write-ahead log would hold a second copy
        self.held.release_ended(self._windows)

    def _capture(self, clock: int, thorough: bool, progress: Progress | None, unscanned: bool) -> None:
        store, outer = self._store, self.rules.outer()
        rules_key = self.rules.unwatched_key(outer)
        inode = os.stat(self.root).st_ino  # moving a parent can put another folder at this path
        tracked_key = self.rules.tracked_key(outer)
        touched = self._watcher.drain() if self._watcher else set() if unscanned else None
        if (rules_key, inode) != (self._rules_key, self._root_inode):
            touched = None
        with store.transaction():
            if touched is None:
                self._start_watching()
                with self.last_scan.running():
                    changes = self._scan(outer, progress).everything()
                self._attribute_all(changes, clock)
            else:
                if tracked_key != self._tracked_key:
                    touched.update(affected_by_git_add(store.index.load()))
                self._attribute_all(self._scan(outer, progress).only(touched), clock)
                if thorough:
                    self._attribute_missed(self._scan(outer, progress).everything(watched=True), clock)
            self._save()
        if thorough or touched is None:
            self._scanned = clock
        self._rules_key, self._root_inode, self._tracked_key = rules_key, inode, tracked_key
        if self._watcher and self._watcher.exhausted:
            self._may_watch = False
            self._stop_watching()  # the user's other programs need watches too

    def capture_paths(self, paths: list[bytes]) -> None:
        """Capture these files, and make sure that the store holds their content."""
        store, outer = self._store, self.rules.outer()
        # Other rules can expose any file. Only while the call is running do we know that it was not the user's wish.
        names_rules = any(split(each)[1] in RULE_NAMES for each in paths)
        if self.rules.unwatched_key(outer) != self._rules_key or names_rules or b"" not in store.index.load().folders:
            self.capture()
        self._activity.clock()
        if self._watcher:
            self._watcher.count_afresh(paths)
        with store.transaction():
            if any(map(is_setting, paths)):
                self.git.record(self.place, self._windows)
            found = self._scan(outer).named([path for path in paths if not is_outside(path)])
            self._attribute(self.held.rescue(found, self._windows(), whole=False)[0], None)
            for path in paths:
                entry, cap = store.index.load().get(path), self.config.blob_size_cap
                fits = entry and (cap is None or entry.size <= cap) and entry.size < store.blobs.allowance()
                if entry and fits and entry.digest and not (entry.is_rescuable or store.blobs.is_intact(entry.digest)):
                    self.back_up(path)  # the stored copy is damaged or was left out, and a tool is about to change it
            self._save()

    def look_midway(self) -> None:
        """While a command runs, hold what has been saved since the last capture."""
        self.held.midway.look(self._watcher.peek() if self._watcher else None)

    def may_have_missed_a_call(self) -> bool:
        """Whether a call or job has run since the last scan of every file. The watcher may have missed its writes."""
        return self._activity.ran_since(self._scanned, self.place)

    def may_skip_a_scan(self) -> bool:
        """Whether only a scan can find changes, and all of them are the user's, however late they are found."""
        return not (self._watcher or self._windows() or self.may_have_missed_a_call())

    def finds_unchanged(self, folders: Iterable[bytes]) -> bool:
        """Whether these indexed folders hold the names that were last captured, with the same stamps."""
        index = self._store.index.load()
        known = ((self.root + b"/" + (each and each + b"/"), index.folders[each]) for each in folders)
        return all(names_in(at) == (names := old.names()) and stamps_in(at, names) == old.stamps for at, old in known)

    def look_again(self, paths: Iterable[bytes]) -> bool:
        """After a capture that trusted the watcher, look at `paths` themselves. Returns whether any had changed."""
        if self._watcher is None:
            return False
        with self._store.transaction():
            changes = self._scan(self.rules.outer()).only(path for path in paths if not is_outside(path))
            self._attribute_missed(changes, None)
            self._save()
        return bool(changes)

    def distrust(self, paths: Iterable[bytes]) -> None:
        """Have the next scan read `paths` and their neighbours again. A mapped file can change and keep its stamp."""
        index = self._store.index.load()
        with self._store.transaction():
            for path in {split(path)[0] for path in paths} & index.folders.keys():
                folder = index.folders[path]
                index.put(path, replace(folder, stamps=DISTRUSTED * len(folder.kinds())))
            self._save()

    def absorb(self, written: Mapping[bytes, Entry | None]) -> Collection[Change]:
        """Update the index for the paths that a restore wrote, and return what changed. Needs an open transaction."""
        written = {path: entry for path, entry in written.items() if not is_outside(path)}
        tops = [path for path in written if is_version_control(split(path)[1])]
        for top in tops:
            self.git.start_afresh(top)
        scan = self._scan(self.rules.outer(), None, written)
        # If an ignore file has changed, look at everything now, while we know that it was not the user who changed it.
        changes = scan.everything() if any(split(path)[1] == b".gitignore" for path in written) else scan.only(written)
        self._save()
        if tops:
            self.git.absorb()
        return [
            each
            for each in changes
            if not (hides_children(each.after) and (each.path in tops or is_folder(written.get(each.path))))
        ]

    def back_up(self, path: bytes) -> bytes:
        """Store the present content of `path`, whatever the rules and caps say, unless it is forgotten.

        Returns its digest either way.
        """
        absolute, blobs = in_full(self.root, path), self._store.blobs
        stat = os.lstat(native(absolute))
        if not self._store.forgotten.is_empty():
            digest = digest_of(read_chunks(absolute, stat))
            if blobs.keep_out_if_barred(path, digest):
                return digest
        return blobs.put_stream(read_chunks(absolute, stat))

    def close(self) -> None:
        self.held.close()
        self._stop_watching()

    def _stop_watching(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._watcher = None

    def _scan(
        self, outer: FolderRules, progress: Progress | None = None, written: Mapping[bytes, Entry | None] | None = None
    ) -> Scan:
        ingest = Ingest(self.root, self.config, self._store.blobs, progress)
        watch = self._watcher.watch if self._watcher else lambda _: None
        if (saved := self._store.db.meta("still-ignored") or b"") != self._still_ignored:
            self._still_ignored, self.rules.still_ignored = saved, set(saved.split(b"\0"))
        by_agent = written is not None or any(window.kind != "job" for window in self._windows())
        index = self._store.index.load()
        self._earlier = dict(index.folders) if by_agent else {}
        return Scan(self.root, self.config, self.rules, outer, index, ingest, watch, written or {}, by_agent)

    def _save(self) -> None:
        self._store.index.save()
        if (paths := b"\0".join(sorted(self.rules.still_ignored))) != self._still_ignored:
            self._store.db.set_meta("still-ignored", paths)
            self._still_ignored = paths

    def _windows(self) -> list[Window]:
        return self._activity.since(self._store.db.meta("seen"), self.place)

    def _attribute(
        self, changes: list[Change], clock: int | None, by_git: Mapping[bytes, GitWrite] | None = None
    ) -> None:
        """Add `changes` to the timeline under their authors.

        Pass `clock` after looking at the whole tree. Later captures then ignore the windows closed by that time.
        """
        store, windows = self._store, self._windows()
        calls = [each for each in windows if each.kind == "shell" and not each.over]
        saves = self._watcher.saves if self._watcher and clock is not None else {}
        evidence, self._earlier = Evidence(self.root, store, self._earlier, saves, self.git.earlier_commit), {}
        changes = with_origins(changes, self.place, calls, evidence)
        for author, group in attribute(changes, self.place, windows, evidence, by_git or {}).items():
            self._append(author, group)
        for each in windows if clock is not None else ():
            if each.kind == "capture-gap" and each.over and each.workspace == self.place:  # its `after_tool` failed too
                gap = Change.marker(b".", Kind.CAPTURE_GAP)
                store.timeline.append(Author("agent", Via.CAPTURE_GAP, each.session, each.turn), [gap])
        if clock is not None and (changes or any(window.over for window in windows)):
            self._store.db.set_meta("seen", clock)

    def _attribute_missed(self, changes: list[Change], clock: int | None) -> None:
        """Add the changes that only a second look found. The watcher missed them, unless they happened just now."""
        if not changes:
            return
        touched = self._watcher.peek() if self._watcher else None
        recent: list[Change] = []
        missed: list[Change] = []
        for change in changes:
            is_recent = touched is None or not touched.isdisjoint([change.path, *parents(change.path)])
            (recent if is_recent else missed).append(change)
        self._attribute(self.held.rescue(recent, self._windows(), whole=False)[0], clock)
        if missed:
            self._append(Author("uncertain", Via.UNWATCHED), missed)

    def _append(self, author: Author, changes: list[Change]) -> None:
        if author.via != Via.EDIT:  # what an edit tool writes is work, wherever it lies
            changes = mark_caches(changes, self._store.index.load(), self.rules)
        self._store.timeline.append(author, changes)

    def _attribute_all(self, changes: list[Change], clock: int) -> None:
        """Call it after a scan of the tree, which finds the nested repositories."""
        windows = self._windows()
        changes, repositories = self.held.rescue(changes, windows, whole=True)
        for top, loss in repositories.items():
            self.git.start_afresh(top)
            self._store.timeline.append(
                author_among(suspects(replace(loss[0], path=top), self.place, windows), self.place), loss
            )
        self._attribute(changes, clock, self.git.record(self.place, self._windows))

    def _start_watching(self) -> None:
        if self._watcher is None and self._may_watch:
            self._may_watch = can_watch(self.root)
            with suppress(OSError):
                self._watcher = Watcher(self.root) if self._may_watch else None
