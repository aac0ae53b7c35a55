"""The only code that writes in the user's repository. It touches no working file.

Under git's own locks it checks the old values, has git make the new files in a draft, and puts those in place. Each
goes in whole and flushed, so git can read the repository after a crash at any instant, and a rollback starts from that.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from recover_context.engine.model.git import (
    GitChange,
    GitState,
    Values,
    changes_stash,
    needed_objects,
    roll_back,
    still_applies,
)
from recover_context.engine.worktree.git import GitFailed, Repository
from recover_context.engine.worktree.git_state import asking, extras, files, locks
from recover_context.engine.worktree.git_state.drafting import Draft
from recover_context.engine.worktree.git_state.files import File, Files

_DRAFTS = "git-draft-"
_Changes = dict[bytes, tuple[File | None, File | None]]


class GitMoved(GitFailed):
    """Someone has changed what a move starts from. Nothing was written."""


def draft_folder(scratch: Path) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=_DRAFTS, dir=scratch)


def remove_drafts(scratch: Path) -> None:
    """Those that a crash has left. Call it under the workspace's lock."""
    for draft in scratch.glob(_DRAFTS + "*"):
        shutil.rmtree(draft, ignore_errors=True)


class GitWriter:
    """Its methods raise `GitFailed`, `OSError` or the workspace writer's errors. `scratch` is a folder of ours."""

    def __init__(self, repository: Repository, scratch: Path, operation: str) -> None:
        self._repository, self._scratch, self._operation = repository, scratch, operation
        self._root = repository.common

    def write(self, move: GitChange, announce: Callable[[], None]) -> None:
        """Take git from the `before` side of `move` to its `after` side. `announce` comes before the first write."""
        with self._locked(move) as present:
            if not still_applies(move, *present):
                raise GitMoved
            stages = self._drafted(move, "restore", changes_stash(move))
            announce()
            self._put_in_place(stages)

    def write_in_copy(self, move: GitChange) -> None:
        """As `write`, in a repository of our own, which needs neither locks nor flushed objects."""
        self._replace(self._drafted(move, "restore", changes_stash(move)))

    def roll_back(self, move: GitChange | None) -> None:
        """Clean up after a `write` that was cut short, and take back as much of the announced `move` as it wrote."""
        remove_drafts(self._scratch)
        if not os.path.isdir(self._root):
            return
        locks.release(self._root, self._operation)
        if move is None:
            return
        with self._locked(move) as present:
            back = roll_back(move, *present)
            # If git has pruned the old state since a crash, waiting will not help.
            if asking.still_has(self._repository.top, needed_objects(back)):
                self._put_in_place(self._drafted(back, "roll back", changes_stash(move)))

    @contextmanager
    def _locked(self, move: GitChange) -> Iterator[tuple[GitState, Values, Values]]:
        with locks.holding(self._root, locks.needed(self._repository, move), self._operation):
            now = asking.read_state(self._repository)
            entries = asking.index_entries(self._repository.top, now, move.index)
            yield now, entries, extras.read(self._repository) if move.extras else {}

    def _drafted(self, move: GitChange, why: str, with_stash: bool) -> list[_Changes]:
        with draft_folder(self._scratch) as folder:
            draft = Draft(self._repository, os.fsencode(folder), move)
            after = draft.carry_out(f"recover-context: {why} {self._operation}", with_stash=with_stash)
        return [
            *_in_stages(_differences(self._root, draft.before, after)),
            extras.files_in(self._repository, move.extras),
        ]

    def _put_in_place(self, stages: list[_Changes]) -> None:
        files.flush_new_objects(self._root)
        self._replace(stages)

    def _replace(self, stages: list[_Changes]) -> None:
        for stage in stages:
            for name, (before, _) in stage.items():
                if before is None and os.path.isdir(self._root + b"/" + name):
                    self._make_way(name)
            files.replace_files(self._root, stage, self._operation)

    def _make_way(self, name: bytes) -> None:
        """Remove the empty folders that deleted branches such as `a/b` leave where the branch `a` belongs."""
        locks.release(self._root, self._operation, below=name)
        for folder, _, _ in os.walk(self._root + b"/" + name, topdown=False):
            os.rmdir(folder)


def _differences(root: bytes, before: Files, after: Files) -> _Changes:
    """A file keeps its permissions, and a new one gets those of `HEAD`: a group may share the repository."""
    usual = File(os.stat(root + b"/HEAD").st_mode)
    after = {name: File(before.get(name, usual).mode, file.content) for name, file in after.items()}
    return {name: (before.get(name), after.get(name)) for name in before | after if before.get(name) != after.get(name)}


def _in_stages(changes: _Changes) -> list[_Changes]:
    """In an order that never leaves a ref at a third value, or a list that names a missing file."""

    def stage(name: bytes, after: File | None) -> int:
        if name.endswith((b"packed-refs", b"reftable/tables.list")):  # or a deleted branch would show its packed value
            return 1
        if after is None:
            return 2
        if name.startswith(b"objects/") or b"/reftable/" in b"/" + name:
            return 0
        return 4 if name.startswith(b"logs/") else 3

    return [{name: pair for name, pair in changes.items() if stage(name, pair[1]) == number} for number in range(5)]
