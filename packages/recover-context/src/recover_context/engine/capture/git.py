"""Adds changes of git's state to the timeline, as part of a capture. It writes nothing in the user's repository."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from recover_context.engine.model.changes import Author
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

    def record(self, author: Callable[[], tuple[Author, bool]]) -> None:
        """`author` says who was at work since the last capture, and whether their command named git."""
        for folder, repository, old, new in self._look():
            if old and (change := _change(folder, repository, old, new)):
                who, ran_git = author()
                self._store.git.add(self._store.timeline.append(who, []), replace(change, ran_git=ran_git))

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


def _stashed_paths(folder: bytes, repository: Repository, stash: bytes) -> list[bytes]:
    """As paths of the workspace. `..` stands for any that lie outside it."""
    try:
        paths = asking.stashed_paths(repository.top, stash)
    except GitFailed:
        return [b"."]
    if prefix := repository.prefix:
        return sorted({path[len(prefix) + 1 :] if within(path, prefix) else b".." for path in paths})
    return [join(folder, path) for path in paths]
