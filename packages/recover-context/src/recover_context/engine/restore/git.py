"""git's part of a restore: it gathers the facts for the planner, and has `worktree/git_state/` write the result."""

from collections.abc import Mapping
from contextlib import suppress

from recover_context.engine.model import git as moves
from recover_context.engine.model.files import (
    within,
)
from recover_context.engine.model.git import (
    GitChange,
    GitState,
    Pair,
)
from recover_context.engine.model.reasons import GitReason
from recover_context.engine.store import Store
from recover_context.engine.worktree.git import GitFailed, Repository, top_of
from recover_context.engine.worktree.git_state import asking, writing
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

    def hindrances(self, move: GitChange) -> set[GitReason]:
        repository = self._repositories[b""]
        top, prefix = repository.top, repository.prefix
        try:
            found = {
                GitReason.PRUNED: not asking.still_has(top, moves.needed_objects(move)),
                GitReason.SHARED: asking.is_shared(top),
                GitReason.PUSHED: asking.any_pushed(top, set(move.made)),
                GitReason.SPARSE: asking.is_sparse(top, move.index),
                GitReason.LOCKED: asking.is_locked(repository, move.refs),
                GitReason.OUTSIDE: prefix and not all(within(path, prefix) for path in move.index),
            }
        except GitFailed:
            return {GitReason.GIT_FAILED}
        return {reason for reason, holds in found.items() if holds}

    def distance(self, folder: bytes, commits: Pair) -> tuple[int, int]:
        repository = self._repositories.get(folder)
        return asking.distance(repository.top, *commits) if repository else (0, 0)


def write(repositories: Repositories, move: GitChange, operation: str) -> None:
    try:
        writing.write(repositories[b""].top, move, f"restore {operation}")
    except GitFailed as error:
        raise Code.WRITE_FAILED.error(f"git's state could not be put back, so nothing was changed. {error}") from error


def roll_back(root: bytes, move: GitChange, operation: str) -> None:
    """Take back as much of `move` as was written. Raises `GitFailed`."""
    if (top := top_of(root)) is None:
        return
    repository = Repository(top, root)
    now = asking.read_state(repository)
    back = moves.roll_back(move, now, asking.index_entries(repository.top, now, move.index))
    # If git has pruned the old state since a crash, waiting will not help.
    if back and asking.still_has(repository.top, moves.needed_objects(back)):
        writing.write(repository.top, back, f"roll back {operation}")
