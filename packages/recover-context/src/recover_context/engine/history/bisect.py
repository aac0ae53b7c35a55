"""Finds the change after which a command starts to fail. The command runs in a scratch tree, never in the workspace."""

import os
import time
from collections.abc import Callable, Collection, Container, Mapping
from itertools import groupby
from pathlib import Path

from msgspec import Struct

from recover_context.engine.access import Access
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.history.changes import FileChange, file_changes, is_among
from recover_context.engine.history.trees import split_writable, tree_after
from recover_context.engine.model.changes import Changeset, by_path, not_reversed
from recover_context.engine.model.files import Kind, Progress, display, parents
from recover_context.engine.model.git import HEAD, GitChange, work_added, work_dropped
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Lineage
from recover_context.engine.points import Locator, Point, reachable_turns
from recover_context.engine.worktree.scratch import ScratchTree
from recover_context.errors import Code
from recover_context.folder_roles import Role, role_of


class Suspect(Struct, frozen=True):
    """One step of the agent's, or what someone else changed between two steps."""

    author: str  # `agent` for this conversation's; otherwise `user`, `uncertain`, `other-session` or `rewind`
    point: Point | None  # the step itself; for anyone else, the agent's step before it, if there is one
    last: int  # its last changeset
    files: list[FileChange]


class Bisection:
    """The suspects of one conversation, and a scratch tree that can show the files after any number of them."""

    def __init__(self, access: Access[Capturer], scratch: Path, copies: Collection[bytes]) -> None:
        """The `copies`, and the installed packages, are taken as they are now, and stay the same at every point."""
        self._access, self._copies = access, [*copies]
        self._tree = ScratchTree(scratch, stands_for=access.root)
        self._start, self._moved_at = 0, 0.0
        self.suspects: list[Suspect] = []
        self.detours: set[int] = set()  # the numbers of suspects after which the work was set aside
        self.missing: dict[str, Reason] = {}  # what the scratch tree has lacked at some point

    def begin(self, lineage: Lineage, last_steps: Mapping[int, int], since: Point | None) -> Point:
        """Returns the point that it starts from: `since`, or else the oldest turn that has a snapshot."""
        with self._access.reading() as store:
            locator = Locator(store, lineage, last_steps)
            turns = reachable_turns(store.timeline, lineage)
            since = since or Point(turns[0].turn if turns else 1)
            self._start = locator.start(since)
            found = _suspects(locator, list(store.timeline.changesets(self._start)))
            in_git = {number: store.git.change(number) for number in store.git.changesets() if number > self._start}
            unentered = store.index.load().of_kind(Kind.NEVER_ENTERED)
            packages = [path for path in unentered if role_of(path, ignored=True) is Role.DEPENDENCIES]
        self._copies += [path for path in packages if not self._is_copied(path)]
        self._copies = [path for path in self._copies if not any(each in self._copies for each in parents(path))]
        self.suspects = [each for each in found if any(map(self._matters, each.files))]
        away = _detours(in_git)
        self.detours = {n for n, each in enumerate(self.suspects, 1) if any(each.last in span for span in away)}
        return since

    def copy_in(self) -> None:
        for path in self._copies:
            self._tree.copy_in(self._access.root / os.fsdecode(path), path)

    def move_to(self, count: int, progress: Progress | None = None) -> None:
        """Show the files as they were after the first `count` suspects."""
        # Python's bytecode cache, among others, takes a file of the same size and second to be unchanged.
        time.sleep(min(1, max(0, int(self._moved_at) + 1.02 - time.time())))
        with self._access.reading() as store:
            changeset = self.suspects[count - 1].last if count else self._start
            if changeset < store.timeline.horizon():
                raise Code.SNAPSHOT_EXPIRED.error(case="meanwhile")
            tree = {path: each for path, each in tree_after(store, changeset).items() if not self._is_copied(path)}
            writable, left = split_writable(store.blobs, tree)
            failed = self._tree.move_to(writable, store.blobs.chunks, progress)
        self._moved_at = time.time()
        self.missing |= {display(path): why for path, why in left.items()}
        for path, cause in failed.items():
            raise Code.WRITE_FAILED.error(case="scratch", path=display(path), cause=cause)

    def _is_copied(self, path: bytes) -> bool:
        return bool(self._copies) and is_among(path, self._copies)

    def _matters(self, change: FileChange) -> bool:
        """Whether the scratch tree can show it."""
        is_stored = any(each and not each.opaque for each in (change.before, change.after))
        return is_stored and not change.ignored and not self._is_copied(change.path)


def search(count: int, passes: Callable[[int], bool | None], detours: Container[int] = ()) -> range:
    """The indexes of the suspects that can be the first bad one: just one, unless `passes` skipped points with None.

    `passes(n)` tests the files after `n` suspects. It is known to be true for 0, and false for `count`.
    A pass during a detour says nothing of the work, so those are tested only once nothing else is left.
    """
    good, bad, skipped = 0, count, set[int]()
    while untested := [n for n in range(good + 1, bad) if n not in skipped]:
        untested = [n for n in untested if n not in detours] or untested
        middle = untested[len(untested) // 2]
        verdict = passes(middle)
        if verdict is None:
            skipped.add(middle)
        elif verdict:
            good = middle
        else:
            bad = middle
    return range(good, bad)


def _detours(changes: Mapping[int, GitChange]) -> list[range]:
    """The changesets between a stash and its pop, or between leaving a branch and coming back to it."""
    found, since = [], dict[bytes, int]()
    for number, change in sorted(changes.items()):
        left, reached = change.refs.get(HEAD, (b"", b""))
        found += [range(since.pop(each), number) for each in (*work_dropped(change), reached) if each in since]
        since |= dict.fromkeys(filter(None, [*work_added(change), left]), number)
    return found


def _suspects(locator: Locator, changesets: list[Changeset]) -> list[Suspect]:
    found: list[Suspect] = []
    previous = None
    for point, run in groupby(changesets, locator.made_at):
        stretch = list(run)
        if point:
            found.append(Suspect("agent", point, stretch[-1].id, file_changes(stretch)))
            previous = point
            continue
        # An attempt that was rewound may have failed and is gone again, so the search must not stop inside it.
        whole = any(each.author.kind == "rewind" for each in stretch)
        for group in [stretch] if whole else [list(same) for _, same in groupby(stretch, _author)]:
            files = file_changes(group)
            found.append(Suspect(_blamed(group, files), previous, group[-1].id, files))
    return found


def _author(changeset: Changeset) -> str:
    return "other-session" if changeset.author.kind == "agent" else changeset.author.kind


def _blamed(changesets: list[Changeset], files: list[FileChange]) -> str:
    """Who made `files`. A rewind is blamed only if nobody else's change is left."""
    histories = by_path(changesets)
    authors = {_author(each) for file in files if not file.ignored for each, _ in not_reversed(histories[file.path])}
    authors = authors - {"rewind"} or {"rewind"}
    return authors.pop() if len(authors) == 1 else "uncertain"
