"""Adds changes of git's state to the timeline, as part of a capture. It writes nothing in the user's repository."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from recover_context.engine.capture.authors import BRIEF_SECONDS, GitWrite
from recover_context.engine.capture.git_authors import git_author
from recover_context.engine.model.calls import Window
from recover_context.engine.model.files import join, within
from recover_context.engine.model.git import BRANCHES, HEAD, GitChange, GitState, added, difference, dropped
from recover_context.engine.store import Store
from recover_context.engine.worktree.git import GitFailed, Repository
from recover_context.engine.worktree.git_state import asking
from recover_context.engine.worktree.git_state.noticing import Noticer
from recover_context.engine.worktree.rules import Rules


class GitRecorder:
    """Follows the workspace's repository, and those nested in it. Its methods need an open transaction."""

    def __init__(self, store: Store, rules: Rules) -> None:
        self._store, self._rules = store, rules
        self._noticers: dict[bytes, Noticer] | None = None

    def record(self, workspace: bytes, windows: Callable[[], list[Window]]) -> dict[bytes, GitWrite]:
        """`windows` gives what was running. Returns the files that came with a move of `HEAD` or of the stash."""
        written: dict[bytes, GitWrite] = {}
        for folder, repository, old, new in self._look():
            if old and (change := _change(folder, repository, old, new)):
                running = windows()
                author, sure = git_author(change, workspace, running, partial(_subjects, repository, change.made))
                self._store.git.add(self._store.timeline.append(author, []), replace(change, sure=sure))
                # A commit writes no file, so what the agent commits may still be the user's edit.
                if author.kind != "agent" or any(each.reading.git_rewrites_tree for each in running):
                    moved = _in_workspace(folder, repository, change.index) if old.commit != new.commit else []
                    paths = [*moved, *(path for each in change.stashed_paths.values() for path in each)]
                    written |= dict.fromkeys(paths, GitWrite(author, _last_write(repository, running)))
        return written

    def absorb(self) -> None:
        """Take note of the state that a restore has written, without recording it as anyone's change."""
        for _ in self._look():
            pass

    def _look(self) -> Iterator[tuple[bytes, Repository, GitState | None, GitState]]:
        """Save the state of each repository that may have changed, and yield it with the state saved before."""
        history = self._store.git
        for folder, noticer in self._current().items():
            if not noticer.may_have_changed():
                continue
            old, new = history.state(folder), None
            try:
                new = asking.read_state(noticer.repository)
            except GitFailed as error:  # the old state is forgotten, or its changes would go to a later author
                logging.getLogger("recover-context").info("git's state is not recorded: %s", error)
            if new != old:
                history.set_state(folder, new)
                if new:
                    yield folder, noticer.repository, old, new

    def _current(self) -> dict[bytes, Noticer]:
        repositories, known = self._rules.repositories(), self._noticers
        if known is None or repositories != {folder: each.repository for folder, each in known.items()}:
            for gone in self._store.git.repositories() - repositories.keys():
                self._store.git.set_state(gone, None)
            kept = {each.repository: each for each in (known or {}).values()}
            known = self._noticers = {folder: kept.get(each) or Noticer(each) for folder, each in repositories.items()}
        return known


def _change(folder: bytes, repository: Repository, old: GitState, new: GitState) -> GitChange:
    top, staged = repository.top, new.staged
    if old.commit != new.commit:
        staged = old.staged  # if git has pruned the old commit already, nothing can go back to it anyway
        with suppress(GitFailed):
            staged = asking.staged_against(top, old.commit)
    change = difference(old, new, staged)
    moved = {name: after for name, (_, after) in change.refs.items() if after and name.startswith(BRANCHES)}
    moved = {name: commit for name, commit in moved.items() if name not in change.elsewhere}
    if new.commit not in (old.commit, b""):
        moved[HEAD] = new.commit
    made: list[bytes] = []
    if moved and not folder:
        known = {commit for name, commit in old.refs.items() if name.startswith(BRANCHES)} | {old.commit}
        made = list(moved.values())
        with suppress(GitFailed):
            made = asking.commits_made(top, moved, known - {b""})
    stashes = {each.commit: _stashed_paths(folder, repository, each.commit) for each in added(change) + dropped(change)}
    return replace(change, repository=folder, made=made, stashed_paths=stashes)


def _subjects(repository: Repository, commits: list[bytes]) -> list[str] | None:
    with suppress(GitFailed):
        return asking.subjects(repository.top, commits) if commits else []
    return None


def _last_write(repository: Repository, running: list[Window]) -> float:
    """git writes the files before it logs a move of `HEAD`."""
    moments = [each.began + BRIEF_SECONDS for each in running]
    with suppress(OSError):
        moments.append(os.stat(repository.own + b"/logs/HEAD").st_mtime)
    return max(moments, default=0)


def _stashed_paths(folder: bytes, repository: Repository, stash: bytes) -> list[bytes]:
    try:
        return _in_workspace(folder, repository, asking.stashed_paths(repository.top, stash))
    except GitFailed:
        return [b"."]


def _in_workspace(folder: bytes, repository: Repository, paths: Iterable[bytes]) -> list[bytes]:
    """`..` stands for any path of the repository that lies outside the workspace."""
    if prefix := repository.prefix:
        return sorted({path[len(prefix) + 1 :] if within(path, prefix) else b".." for path in paths})
    return [join(folder, path) for path in paths]
