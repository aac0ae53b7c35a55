"""Adds changes of git's state to the timeline, as part of a capture. It writes nothing in the user's repository."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from recover_context.config import Config
from recover_context.engine.capture.authors import BRIEF_SECONDS, GitWrite, author_among
from recover_context.engine.capture.git_authors import git_author, git_commands, settings_author
from recover_context.engine.model.calls import Window
from recover_context.engine.model.changes import Author
from recover_context.engine.model.files import join, split, within
from recover_context.engine.model.git import (
    BRANCHES,
    HEAD,
    GitChange,
    GitState,
    difference,
    is_open_command,
    position,
    work_added,
    work_dropped,
)
from recover_context.engine.model.git_extras import (
    CONFIG,
    HOOK,
    OPEN,
    REMOTE,
    SETTINGS,
    ExtraChanges,
    Extras,
    changed_extras,
    fingerprints,
    of_kind,
    without_secrets,
)
from recover_context.engine.store import Store
from recover_context.engine.worktree.git import GitFailed, Repository
from recover_context.engine.worktree.git_state import asking, extras, pushes
from recover_context.engine.worktree.git_state.noticing import Noticer
from recover_context.engine.worktree.rules import Rules


class GitRecorder:
    """Follows the workspace's repository, and those nested in it. Its methods need an open transaction."""

    def __init__(self, store: Store, rules: Rules, config: Config) -> None:
        self._store, self._rules = store, rules
        self._may_keep_secrets = config.rescue_ignored
        self._extras: Extras = {}  # of the workspace's own repository, as last seen. They stay in memory until harmed.
        self._noticers: dict[bytes, Noticer] | None = None
        self.earlier_commit = b""  # the one that was checked out before the latest `record`

    def record(self, workspace: bytes, windows: Callable[[], list[Window]]) -> dict[bytes, GitWrite]:
        """`windows` gives what was running. Returns the files that came with a move of `HEAD` or of the stash."""
        written: dict[bytes, GitWrite] = {}
        self.earlier_commit = b"HEAD"
        for folder, repository, old, new, changed in self._look():
            running, author = windows(), None
            if not folder:
                self.earlier_commit = old.commit
            if change := _change(folder, repository, old, new, changed):
                author, sure = git_author(change, workspace, running, partial(_subjects, repository, change.made))
                self._add(author, replace(change, sure=sure))
                # A commit writes no file, so what the agent commits may still be the user's edit.
                if author.kind != "agent" or any(each.reading.git_rewrites_tree for each in running):
                    moved = _in_workspace(folder, repository, change.index) if old.commit != new.commit else []
                    paths = [*moved, *(path for each in change.stashed_paths.values() for path in each)]
                    written |= dict.fromkeys(paths, GitWrite(author, _last_write(repository, running)))
            if settings := of_kind(changed, CONFIG, HOOK, REMOTE):
                self._add_settings(
                    GitChange(start=position(new), extras=settings, place=new.place), author, workspace, running
                )
        self._add_pushes(workspace, windows())
        return written

    def _add(self, author: Author, change: GitChange) -> None:
        self._store.git.add(self._store.timeline.append(author, []), change)

    def _add_settings(self, change: GitChange, mover: Author | None, workspace: bytes, running: list[Window]) -> None:
        """The user's own are never taken back, and so are not stored."""
        author = settings_author(change.extras, mover, workspace, running)
        if not self._may_keep_secrets or any(map(self._store.forgotten.has_path, SETTINGS)):
            change = replace(change, extras=without_secrets(change.extras))
        if author.kind != "user":
            self._add(author, replace(change, sure=author.kind == "agent"))

    def _add_pushes(self, workspace: bytes, running: list[Window]) -> None:
        for call in (each for each in running if each.ended):
            for arguments in git_commands(call, "push"):
                repository, state = self._rules.repositories().get(b""), self._store.git.state(b"")
                with suppress(GitFailed):
                    if repository and state and (sent := pushes.unfollowed(repository.top, state, arguments)):
                        self._add(author_among([call], workspace), GitChange(start=position(state), pushed=sent))

    def start_afresh(self, top: bytes) -> None:
        """Another repository has taken the place of the one at `top`. No change leads from the one to the other."""
        folder, name = split(top)
        if name == b".git":
            self._store.git.set_state(folder, None)
            if self._noticers:
                self._noticers = {at: each for at, each in self._noticers.items() if at != folder} or None

    def absorb(self) -> None:
        """Take note of the state that a restore has written, without recording it as anyone's change."""
        for _ in self._look():
            pass

    def _look(self) -> Iterator[tuple[bytes, Repository, GitState, GitState, ExtraChanges]]:
        """Save the state of each repository that may have changed, and yield it with the state saved before."""
        history = self._store.git
        for folder, noticer in self._current().items():
            if not noticer.may_have_changed():
                continue
            old, new, remembered = history.state(folder), None, self._extras
            try:
                new = self._read(folder, noticer.repository)
            except (
                GitFailed,
                OSError,
            ) as error:  # the old state is forgotten, or its changes would go to a later author
                logging.getLogger("recover-context").info("git's state is not recorded: %s", error)
            if new != old:
                history.set_state(folder, new)
                if old and new:
                    has_extras = not folder and old.place == new.place
                    changed = changed_extras(old.fingerprints, remembered, self._extras) if has_extras else {}
                    yield folder, noticer.repository, old, new, changed

    def _read(self, folder: bytes, repository: Repository) -> GitState:
        state = asking.read_state(repository)
        if folder:  # a nested repository is never put back
            return state
        self._extras = extras.read(repository)
        return replace(state, fingerprints=fingerprints(self._extras))

    def _current(self) -> dict[bytes, Noticer]:
        repositories, known = self._rules.repositories(), self._noticers
        if known is None or repositories != {folder: each.repository for folder, each in known.items()}:
            for gone in self._store.git.repositories() - repositories.keys():
                self._store.git.set_state(gone, None)
            kept = {each.repository: each for each in (known or {}).values()}
            known = self._noticers = {folder: kept.get(each) or Noticer(each) for folder, each in repositories.items()}
        return known


def _change(folder: bytes, repository: Repository, old: GitState, new: GitState, changed: ExtraChanges) -> GitChange:
    top, staged = repository.top, new.staged
    if old.commit != new.commit:
        staged = old.staged  # if git has pruned the old commit already, nothing can go back to it anyway
        with suppress(GitFailed):
            staged = asking.staged_against(top, old.commit)
    change = difference(old, new, staged)
    if any(map(is_open_command, old.refs | new.refs)):  # otherwise these files are only what a finished one has left
        change = replace(change, extras=of_kind(changed, OPEN), place=new.place)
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
    stashes = {each: _stashed_paths(folder, repository, each) for each in work_added(change) + work_dropped(change)}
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
