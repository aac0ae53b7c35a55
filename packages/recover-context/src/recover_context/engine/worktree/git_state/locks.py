"""Takes git's own lock files, so that no git can write between our look at the old values and our last write.

Each lock holds the operation's name. After a crash, that tells ours from those of a git that is running.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from stat import S_ISREG

from recover_context.engine.model.files import split
from recover_context.engine.model.git import GitChange
from recover_context.engine.worktree.content import read_start
from recover_context.engine.worktree.disks import native
from recover_context.engine.worktree.git import GitFailed, Repository
from recover_context.engine.worktree.git_state import extras
from recover_context.engine.worktree.git_state.files import walk
from recover_context.engine.worktree.writer import delete_all, sync_path

_PATIENCE_SECONDS = 2  # an editor's `git status` holds the index for a moment
_NEVER_WRITTEN = {b"lfs", b"modules", b"objects", b"rr-cache"}  # and too large to search


def needed(repository: Repository, move: GitChange) -> list[bytes]:
    """The lock files for `move`, as paths in the common folder. The index's also keeps out commits and stashes."""
    own = repository.own_prefix
    if os.path.isdir(repository.common + b"/reftable"):
        names = [own + b"index", own + b"reftable/tables.list", b"reftable/tables.list"]
    else:
        names = [own + b"index", own + b"HEAD", b"packed-refs", b"refs/stash", *extras.ref_files(repository, move)]
    if extras.config_in(move.extras):
        names.append(b"config")
    return [name + b".lock" for name in dict.fromkeys(names)]


@contextmanager
def holding(root: bytes, locks: Iterable[bytes], operation: str) -> Iterator[None]:
    mark = _mark(operation)
    try:
        # Links to a flushed file: a lock then never exists without its content, even after a power cut.
        original = root + b"/" + mark + b".tmp"
        _create(original, mark)
        sync_path(original)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for lock in locks:
            while not _take(native(root + b"/" + lock), original, mark):
                if time.monotonic() > deadline:
                    raise GitFailed(f"another git holds {os.fsdecode(lock)}")
                time.sleep(0.02)
        yield
    finally:
        release(root, operation)


def release(root: bytes, operation: str, below: bytes = b"") -> None:
    """Remove the operation's locks and temporary files, for good."""
    mark, folders = _mark(operation), set()
    for name, stat in walk(root, [below] if below else set(os.listdir(root)) - _NEVER_WRITTEN):
        path = root + b"/" + name
        is_lock = name.endswith(b".lock") and S_ISREG(stat.st_mode)
        if split(name)[1].startswith(mark) or (is_lock and read_start(path, len(mark) + 1) == mark):
            delete_all(path)
            folders.add(split(path)[0])
    for folder in folders:
        sync_path(folder)


def _take(path: bytes, original: bytes, mark: bytes) -> bool:
    # A ref without a folder has no file either, and the writer notices if one appears.
    with suppress(FileNotFoundError, NotADirectoryError):
        try:
            try:
                os.link(original, path)
            except OSError:  # the file system may have no hard links
                _create(path, mark)
        except FileExistsError:
            return read_start(path, len(mark) + 1) == mark  # names that differ only in case can share a lock
    return True


def _create(path: bytes, content: bytes) -> None:
    with open(path, "xb") as file:
        file.write(content)


def _mark(operation: str) -> bytes:
    """The writer's temporary files start with this too."""
    return b".recover-context-" + operation.encode()
