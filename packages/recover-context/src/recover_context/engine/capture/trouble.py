"""Why a workspace's snapshots are incomplete, or failing. Previews, the web UI, `status` and `doctor` all say this."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec

from dsh_recovery_core import RecoveryError, write_atomic
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.index import Index
from recover_context.engine.model.files import Entry, Kind, display, hides_children, join
from recover_context.engine.store import STORE_FILE, Store
from recover_context.engine.store.space import room
from recover_context.engine.worktree.git import failure_in
from recover_context.engine.worktree.worth import places
from recover_context.errors import Code, listed, words

_FAILURE_FILE = "failure.json"
_MAX_PLACES = 3


class _Failure(msgspec.Struct):
    code: str
    message: str
    version: Literal[1] = 1


def of_snapshots(store: Store, capturer: Capturer) -> list[RecoveryError]:
    """What the latest capture could not cover, the most serious first."""
    root, config, rules, index = os.fsdecode(capturer.root), capturer.config, capturer.rules, store.index.load()
    found = [*_of_disk(store.folder), *(_git_failed(root, failure) for failure in rules.git_failures())]
    if index.past_max_files:
        paths = (path + b"/" * hides_children(entry) for path, entry in _past_max_files(index))
        found.append(Code.MAX_FILES.error(root=root, limit=config.max_files, places=_named(paths)))
    if rules.ignores(rules.in_folder(b"", {}), b"any-new-file", False):  # as in a home folder that ignores `*`
        found.append(Code.ALL_IGNORED.error(root=root))
    postponed = store.blobs.postponed() if room(store.folder) else set()
    if lacking := _holding(index, postponed, None):
        found.append(Code.DISK_SHORT.error(case="some", root=root, folder=store.folder.parent, places=_named(lacking)))
    if lacking := _holding(index, store.blobs.all_left_out(), config.blob_size_cap):
        found.append(Code.STORE_FULL.error(root=root, places=_named(lacking)))
    return found


def _past_max_files(index: Index) -> Iterator[tuple[bytes, Entry]]:
    for folder in index.folders_with(Kind.MAX_FILES):
        yield from ((join(folder, name), entry) for name, entry in index.folders[folder].of_kind(Kind.MAX_FILES))


def _holding(index: Index, digests: set[bytes], cap: int | None) -> list[bytes]:
    files = index.walk() if digests else ()
    return [path for path, entry in files if entry.digest in digests and (cap is None or entry.size <= cap)]


def _named(paths: Iterable[bytes]) -> object:
    found = places(paths)
    return listed(list(map(display, found[:_MAX_PLACES])), len(found))


def probe(root: Path, folder: Path) -> list[RecoveryError]:
    """What would make a capture fail now. It takes no lock and opens no store, so it works when nothing else does."""
    found = _of_disk(folder)
    if not all(os.access(path, os.W_OK) for path in (folder, folder / STORE_FILE) if path.exists()):
        found.append(Code.STORE_FAILED.error(case="read-only", root=root, folder=folder))
    elif failure := _read_failure(folder):
        found.append(RecoveryError(failure.code, words("failure.latest", cause=failure.message)))
    if reason := failure_in(os.fsencode(root)):
        found.append(_git_failed(str(root), reason))
    return found


class FailureNote:
    """Tells other processes that the latest capture has failed."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / _FAILURE_FILE
        self._may_exist = True  # an earlier process may have left one

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Around a capture."""
        try:
            yield
        except RecoveryError as error:
            self._may_exist = True
            with suppress(OSError):  # on a full or read-only disk, `probe` finds the cause by itself
                write_atomic(self._file, msgspec.json.encode(_Failure(error.code, error.message)))
            raise
        if self._may_exist:
            self._may_exist = False
            with suppress(OSError):
                self._file.unlink()


def _read_failure(folder: Path) -> _Failure | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((folder / _FAILURE_FILE).read_bytes(), type=_Failure)
    return None


def _of_disk(folder: Path) -> list[RecoveryError]:
    return [] if room(folder) else [Code.DISK_SHORT.error(folder=folder.parent)]


def _git_failed(root: str, reason: str) -> RecoveryError:
    return Code.GIT_FAILED.error(root=root, cause=reason)
