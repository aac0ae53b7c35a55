"""git's part of a restore: it gathers the facts for the planner, and has `worktree/git_state/` write the result."""

import os
from collections.abc import Mapping
from contextlib import suppress

from recover_context.engine.model import git as moves
from recover_context.engine.model.files import within
from recover_context.engine.model.git import GitChange, GitState, Pair
from recover_context.engine.model.plans import Passage
from recover_context.engine.model.reasons import GitReason
from recover_context.engine.store import Store
from recover_context.engine.worktree.git import GitFailed, Repository, top_of
from recover_context.engine.worktree.git_state import asking, extras, locks, pushes
from recover_context.engine.worktree.git_state.writing import GitMoved, GitWriter
from recover_context.errors import Code

Repositories = dict[bytes, Repository]


class PresentRepositories:
    """Implements `plan.PresentGit`."""

    def __init__(self, store: Store, repositories: Repositories) -> None:
        self._store, self._repositories = store, repositories

    def state(self, folder: bytes) -> GitState | None:
        return self._store.git.state(folder)

    def index_entries(self, paths: set[bytes]) -> Mapping[bytes, bytes] | None:
        repository, now = self._repositories.get(b""), self.state(b"")
        with suppress(GitFailed):
            return asking.index_entries(repository.top, now, paths) if repository and now else None
        return None

    def extras(self) -> Mapping[bytes, bytes] | None:
        with suppress(GitFailed, OSError, KeyError):
            return extras.read(self._repositories[b""])
        return None

    def hindrances(self, move: GitChange) -> set[GitReason]:
        repository = self._repositories[b""]
        top, prefix = repository.top, repository.prefix
        is_another = move.place not in (b"", asking.place_of(repository))
        needed_locks = locks.needed(repository, move)
        try:
            found = {
                GitReason.PRUNED: is_another or not asking.still_has(top, moves.needed_objects(move)),
                GitReason.SHARED: asking.is_shared(repository),
                GitReason.PUSHED: pushes.any_pushed(top, move),
                GitReason.SPARSE: asking.is_sparse(top, move.index),
                GitReason.LOCKED: any(os.path.exists(repository.common + b"/" + lock) for lock in needed_locks),
                GitReason.OUTSIDE: prefix and not all(within(path, prefix) for path in move.index),
            }
        except GitFailed:
            return {GitReason.GIT_FAILED}
        return {reason for reason, holds in found.items() if holds}

    def passage(self, folder: bytes, name: bytes, commits: Pair) -> Passage | None:
        with suppress(GitFailed, KeyError):
            return asking.passage(self._repositories[folder].top, name, *commits)
        return None


def write(store: Store, repositories: Repositories, move: GitChange, operation: str) -> None:
    """The journal learns of `move` only once it is sure to be written, so a rollback takes back nobody else's work."""

    def announce() -> None:
        with store.transaction():
            store.git.set_move(operation, move)

    try:
        GitWriter(repositories[b""], store.folder, operation).write(move, announce)
    except GitMoved as error:
        raise Code.PLAN_CHANGED.error(case="git") from error
    except (GitFailed, OSError) as error:
        raise Code.WRITE_FAILED.error(case="git", cause=error) from error


def roll_back(store: Store, root: bytes, operation: str) -> None:
    if top := top_of(root):
        GitWriter(Repository(top, root), store.folder, operation).roll_back(store.git.move(operation))
