"""git's part of a restore: it gathers the facts for the planner, and has `worktree/git_state/` write the result."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from dsh_recovery_core import RecoveryError
from recover_context.engine.model import git as moves
from recover_context.engine.model.files import Entry, is_folder, within
from recover_context.engine.model.git import GitChange, GitState, Pair
from recover_context.engine.model.plans import Passage
from recover_context.engine.model.reasons import GitReason
from recover_context.engine.store import Store, space
from recover_context.engine.worktree.content import digest_of, read_chunks
from recover_context.engine.worktree.git import GitFailed, Repository, top_of
from recover_context.engine.worktree.git_state import asking, extras, locks, pushes
from recover_context.engine.worktree.git_state.writing import GitMoved, GitWriter, draft_folder, remove_drafts
from recover_context.engine.worktree.scratch import ScratchTree
from recover_context.engine.worktree.unindexed import walk
from recover_context.errors import Code

Repositories = dict[bytes, Repository]
_NOT_ASKED = (b".git/lfs/", b".git/modules/")  # and may be large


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

    @contextmanager
    def copy_of(self, members: Mapping[bytes, Entry]) -> Iterator["CopiedRepository"]:
        remove_drafts(self._store.folder)
        with draft_folder(self._store.folder) as folder:
            yield CopiedRepository(self._store, self._repositories, members, Path(folder).resolve())


class CopiedRepository(PresentRepositories):
    """Implements `plan.CopiedGit`. If no copy can be made in `folder`, git does not answer."""

    def __init__(self, store: Store, others: Repositories, members: Mapping[bytes, Entry], folder: Path) -> None:
        super().__init__(store, {at: each for at, each in others.items() if at})
        self._members = {path: each for path, each in members.items() if not path.startswith(_NOT_ASKED)}
        self._top, self._state = os.fsencode(folder), None
        fits = sum(each.size for each in self._members.values()) < space.room(folder)
        if not fits or ScratchTree(folder).move_to(self._members, store.blobs.chunks):
            return
        copy = Repository(self._top, self._top)
        if copy.own == copy.common == os.path.join(self._top, b".git"):  # its files can name another repository
            with suppress(GitFailed):
                self._state, self._repositories[b""] = asking.read_state(copy), copy

    def state(self, folder: bytes) -> GitState | None:
        return super().state(folder) if folder else self._state

    def changed_by(self, move: GitChange) -> dict[bytes, Entry | None] | None:
        with suppress(GitFailed, OSError, RecoveryError):
            GitWriter(self._repositories[b""], self._store.folder, "lost").write_in_copy(move)
            found = {b".git" + below: entry for below, entry in walk(self._top + b"/.git")}
            changed = {path: self._stored(path, entry) for path, entry in found.items() if self._is_new(path, entry)}
            return {**dict.fromkeys(self._members.keys() - found.keys()), **changed}
        return None

    def _is_new(self, path: bytes, entry: Entry) -> bool:
        known = self._members.get(path)
        if known is None or is_folder(known) or is_folder(entry):
            return known is None or is_folder(known) != is_folder(entry)
        if within(path, b".git/objects"):  # they never change
            return False
        return (known.mode, known.digest) != (entry.mode, digest_of(self._chunks(path)))

    def _stored(self, path: bytes, entry: Entry) -> Entry:
        return entry if is_folder(entry) else replace(entry, digest=self._store.blobs.put_stream(self._chunks(path)))

    def _chunks(self, path: bytes) -> Iterator[bytes]:
        return read_chunks(self._top + b"/" + path, os.lstat(self._top + b"/" + path))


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
