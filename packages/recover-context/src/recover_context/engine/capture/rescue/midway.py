"""Holds the versions that files pass through while a command runs, and stores those that do not outlive it.

Such a version may be the user's save or the command's own draft. Looking changes neither the index nor the timeline,
so whose the lasting changes are is judged as if nobody had looked.
"""

import copy
import logging
import os
import re
from pathlib import Path
from stat import S_ISREG

from msgspec import Struct
from msgspec.structs import replace

from recover_context.config import MIB, Config
from recover_context.engine.capture.authors import author_among, checks_out, is_brief, suspects, was_reset
from recover_context.engine.capture.rescue.copies import InMemory
from recover_context.engine.capture.rescue.storing import Storing
from recover_context.engine.index import Index
from recover_context.engine.model.calls import Window
from recover_context.engine.model.changes import Author, Change, Whose
from recover_context.engine.model.files import Entry, Kind, in_full, is_folder, same, split, within
from recover_context.engine.store import Store
from recover_context.engine.worktree.committed import Head, known_to_git
from recover_context.engine.worktree.content import digest_of, read_start
from recover_context.engine.worktree.databases import is_database
from recover_context.engine.worktree.rules import Rules
from recover_context.engine.worktree.scan import Scan, Wanted, stat_entry

MAX_VERSIONS = 200
_MAX_PER_FILE = 3
_MAX_FILE, _MAX_BYTES = 8 * MIB, 32 * MIB
_EDITORS_OWN = re.compile(rb"\..*\.sw[a-p]|.*~|#.*#|~\$.*|\.~lock\..*")


class _Version(Struct, frozen=True):
    path: bytes
    entry: Entry
    content: bytes
    crowd: int  # how many files had changed at the same look. A person saves few at once.


class _Unread:
    """Lets a scan say what has changed without reading it."""

    def read(self, files: list[Wanted]) -> list[Entry | None]:
        return [stat_entry(Kind.IGNORED if each.ignored else Kind.FILE, each.stat) for each in files]

    def finish(self) -> None:
        pass


class Midway:
    def __init__(self, place: bytes, store: Store, rules: Rules, config: Config) -> None:
        self._place, self._store, self._rules, self._config = place, store, rules, config
        self._root = os.fsencode(Path(os.fsdecode(place)))  # as the system spells it
        self._seen: tuple[Index, Rules] | None = None  # copies, as of the last look
        self._held: list[_Version] = []  # oldest first

    def look(self, touched: set[bytes] | None) -> None:
        """`touched` is what a watcher has reported since the last capture. With None, the whole tree is scanned."""
        if touched is not None and not touched:
            return
        if self._seen is None:
            self._seen = self._store.index.load().copy(), copy.copy(self._rules)
            self._seen[1].still_ignored = set(self._rules.still_ignored)
        (index, rules), self._seen = self._seen, None  # a scan that fails leaves the index half updated
        try:
            scan = Scan(self._root, self._config, rules, rules.outer(), index, _Unread(), lambda _: None, {}, True)
            changes = scan.everything() if touched is None else scan.only(touched)
            self._hold({c.path: c.after for c in changes if c.after and self._may_be_work(c.path, c.after, index)})
            self._seen = index, rules
        except Exception as error:  # if it got out, the store would close, and let go of all that is held
            logging.getLogger("recover-context").debug("A look during a command failed: %s", type(error).__name__)

    def record(self, changes: list[Change], windows: list[Window], *, whole: bool) -> list[Change]:
        """Call it after a scan, and before its `changes` join the timeline. Returns those that it has not added."""
        self._seen = None
        if not self._held:
            return changes
        found = {each.path: each for each in changes}
        due = [each for each in self._held if whole or each.path in found]
        self._held = [each for each in self._held if not (whole or each.path in found)]
        lasting = {each.after.digest for each in changes if each.after}
        newest, storing = {each.path: each for each in due}, Storing(self._store, self._config)
        there, back = dict[Author, list[Change]](), dict[Author, list[Change]]()
        state = self._store.git.state(b"")  # still as before the command, which may have committed the user's save
        head, added = Head(self._root, state.commit if state else b""), set()
        for version in due:
            path, entry, now = version.path, version.entry, self._store.index.load().get(version.path)
            change = found.get(path) or Change(path, now, now)
            calls = [each for each in suspects(change, self._place, windows) if each.kind != "edit"]
            is_left = entry.digest in lasting or read_start(in_full(self._place, path), entry.size) == version.content
            if not calls or is_left or same(entry, change.before):
                continue
            if not storing.put_all({path: InMemory(entry, (version.content,))}):
                self._store.blobs.leave_out(entry.digest)
            author = author_among(calls, self._place)
            is_last = author.kind == "agent" and newest[path] is version
            if is_last and self._was_thrown_away(change, found, calls, head):
                there.setdefault(author, []).append(Change(path, change.before, entry, whose=Whose.UNSURE))
                # A deletion is left to the capture, which keeps it together with that of its folder.
                back.setdefault(author, []).append(
                    Change(path, entry, change.after or change.before, whose=Whose.AGENT)
                )
                added |= {path} if change.after else set()
            else:
                there.setdefault(author, []).append(Change(path, entry, entry))
        for author, group in (*there.items(), *back.items()):
            self._store.timeline.append(author, group)
        return [each for each in changes if each.path not in added]

    def _was_thrown_away(self, change: Change, found: dict[bytes, Change], calls: list[Window], head: Head) -> bool:
        """Whether it went as a command's own drafts seldom do. Then the user is asked whose it was."""
        path = in_full(self._place, change.path)
        targets = (target for call in calls for target in call.targets if target.how != "delete" and not target.late)
        if all(map(is_brief, calls)) or any(each.matches(path) for each in targets):
            return False
        if same(change.before, change.after) and change.after:
            return any(checks_out(each, path) for each in calls)
        if change.after:
            return was_reset(change, self._place, calls, head)
        if change.before:
            return bool(change.before.digest)
        if any(each.only_untracked and within(path, each.path) for call in calls for each in call.targets):
            return True  # `git clean`
        if folder := found.get(split(change.path)[0]):
            return is_folder(folder.before) and not folder.after
        return bool(found) and not self._store.index.load().names(b"")  # the whole workspace went

    def _may_be_work(self, path: bytes, entry: Entry, index: Index) -> bool:
        if entry.kind is Kind.IGNORED:  # one that was there before, such as `.env`
            if not (self._config.rescue_ignored and (old := self._store.index.load().get(path)) and old.is_rescuable):
                return False
        elif entry.kind is not Kind.FILE:
            return False
        is_file = S_ISREG(entry.mode) and 0 < entry.size <= _MAX_FILE
        return is_file and not (index.is_output(path) or _EDITORS_OWN.fullmatch(split(path)[1]))

    def _hold(self, files: dict[bytes, Entry]) -> None:
        index, room, new = self._store.index.load(), _MAX_BYTES, []
        for path in sorted(files, key=lambda each: (index.get(each) is None, files[each].size))[:MAX_VERSIONS]:
            entry, absolute = files[path], in_full(self._place, path)
            if entry.size <= room and not is_database(absolute, entry.size) and (held := InMemory.of(absolute, entry)):
                room, content = room - entry.size, b"".join(held.pieces)
                entry = replace(entry, digest=digest_of([content]), mtime=entry.mtime * entry.is_rescuable)
                new += [] if same(entry, index.get(path)) else [_Version(path, entry, content, len(files))]
        # git had these before we saw them, so they came from a stash or another branch.
        from_git = known_to_git(self._root, [each.content for each in new]) if self._rules.repository else ()
        for version in (each for each in new if each.content not in from_git):
            earlier = [each for each in self._held if each.path == version.path]
            differing = [each for each in earlier if not version.content.startswith(each.content)]
            others = [each for each in self._held if each.path != version.path]
            self._held = [*others, *differing[1 - _MAX_PER_FILE :], version]
        while len(self._held) > MAX_VERSIONS or sum(each.entry.size for each in self._held) > _MAX_BYTES:
            self._held.remove(max(self._held, key=lambda each: (each.crowd, each.entry.size)))
