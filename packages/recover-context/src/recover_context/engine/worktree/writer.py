"""The only code that writes in a workspace. It replaces nothing but what it expects, and never goes through a link."""

import errno
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import takewhile
from stat import S_IFMT, S_IMODE, S_IRWXU, S_ISDIR, S_ISLNK, S_ISREG, S_IWUSR

from msgspec.structs import replace

from dsh_recovery_core import RecoveryError
from recover_context.config import MIB
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import (
    Entry,
    Kind,
    Progress,
    display,
    is_folder,
    is_outside,
    join,
    parents,
    split,
)
from recover_context.engine.model.reasons import Reason
from recover_context.engine.worktree.content import digest_of, read_chunks
from recover_context.engine.worktree.disks import means_absent, native
from recover_context.engine.worktree.stamps import is_junction, stat_of
from recover_context.errors import Code, DamagedBlob

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_BATCH_FILES, _BATCH_BYTES = 64, 8 * MIB  # bound the open files, and the extra disk space
_SHARING_VIOLATION = 32
# On Windows, an open file cannot be replaced, and virus scanners and indexers open each new file for a moment.
_RETRY_PAUSES = (0.01, 0.05, 0.2, 0.75) if sys.platform == "win32" else ()


def in_order(moves: list[Change]) -> list[Change]:
    """Split `moves` into acts that are each atomic: removals from the bottom up, folders from the top down, files.

    A folder and a file cannot replace each other in one act, so such a move becomes two. A read-only folder is made
    writable at the start, and read-only again at the end.
    """
    opening, removals, others, closing = [], [], [], []
    for move in sorted(moves, key=lambda move: move.path):
        path, before, after = move.path, _opened(move.before), _opened(move.after)
        if before != move.before:
            opening.append(Change(path, move.before, before))
        if after != move.after:
            closing.append(Change(path, after, move.after))
        if after is None:
            removals.append(Change(path, before, None))
        elif before and is_folder(before) != is_folder(after):
            removals.append(Change(path, before, None))
            others.append(Change(path, None, after))
        else:
            others.append(Change(path, before, after))
    others.sort(key=lambda act: not is_folder(act.after))
    return opening + removals[::-1] + others + closing[::-1]


def _opened(entry: Entry | None) -> Entry | None:
    return replace(entry, mode=entry.mode | S_IRWXU) if entry and is_folder(entry) else entry


class Writer:
    def __init__(self, root: bytes, content: Callable[[bytes], Iterable[bytes]], operation: str) -> None:
        """`content` gives the stored bytes for a digest."""
        self._root = root + b"/"
        self._content = content
        self._operation = operation.encode()
        self._staged: dict[bytes, bytes] = {}  # by path, the temporary files that are written and synced already
        self._reached: bytes | None = None  # the folder that the present act has found to be reachable
        self._way = lru_cache(1)(lambda folder: [self._at(each) for each in parents(folder + b"/")][::-1])
        self._relinked: dict[tuple[int, int, Entry], bytes] = {}  # by a replaced file's inode and new state
        self._begun: int | None = None  # how many acts of `write` may have changed something

    def write(self, moves: list[Change], progress: Progress | None) -> dict[bytes, Reason]:
        """Carry out `moves`. Returns the paths that were skipped because of a running program, each with the reason.

        A build watcher rewrites its output as soon as a source goes back. That must not stop the restore, so a path
        that the agent never named may be skipped. If any other path has changed, this raises.
        """
        acts = in_order(moves)
        acts_on = Counter(act.path for act in acts)
        skippable = {move.path for move in moves if not move.named and acts_on[move.path] == 1}
        skipped: dict[bytes, Reason] = {}
        self._begun = 0
        for done, act in enumerate(acts, 1):
            if _writes_content(act) and act.path not in self._staged:
                self._stage(acts[done - 1 : done - 1 + _BATCH_FILES])
            self._begun, performed = done, False
            try:
                performed = self._perform_patiently(act)
                # The capture that follows reads what was written.
                as_planned = self._holds(act.path, act.after, reading=not performed)
                if act.path in self._staged:  # it was not needed after all
                    self._remove_temporary(act.path)
            except OSError as error:
                if act.after is None and acts_on[act.path] == 1 and is_folder(act.before) and _is_busy(error):
                    skipped[act.path] = Reason.IN_USE
                    skippable.update(folder for folder in parents(act.path) if acts_on[folder] == 1)
                    continue
                if not (performed or is_folder(act.after)):  # a folder may have been made before the failure
                    self._begun -= 1
                raise _failure(act.path, error) from error
            if act.path in skippable:
                if not (performed or as_planned):
                    skipped[act.path] = Reason.CHANGED_MEANWHILE
                    skippable.update(folder for folder in parents(act.path) if acts_on[folder] == 1)
            elif not performed:
                raise Code.PLAN_CHANGED.error(case="writing", path=display(act.path))
            elif not as_planned:
                raise Code.WRITE_FAILED.error(case="differs", path=display(act.path))
            if progress:
                progress("write", done, len(acts))
        self._sync_folders(acts)
        return skipped

    def roll_back(self, moves: list[Change]) -> None:
        """Take back as much of `write` as happened. A path that someone has changed since is left alone.

        If a file fails, the others are still put back, and then this raises.
        """
        acts = in_order(moves)
        for act in acts:
            self._remove_temporary(act.path)
        for folder in {split(act.path)[0] for act in acts}:  # release 0.1.0 had one name for all of a folder's
            self._remove(join(folder, b".recover-context-%s.tmp" % self._operation))
        failure = None
        for act in reversed(acts[: self._begun]):
            if self._chmod_is_to_come(act):
                continue
            if failure and is_folder(act.after):  # the next try may need this folder as it is, for the file that failed
                continue
            try:
                self._perform_patiently(Change(act.path, act.after, act.before))
            except DamagedBlob:  # trying again would not help, and would block the workspace for good
                self._remove_temporary(act.path)
            except OSError as error:
                failure = failure or error
                self._remove_temporary(act.path)
        if failure:
            raise failure
        self._sync_folders(acts)

    def finds(self, path: bytes, entry: Entry | None, *, reading: bool = True) -> bool:
        """Whether `path` is seen to be as `entry` says. Without `reading`, its content is taken on trust."""
        self._reached = None
        with suppress(OSError):
            return self._holds(path, entry, reading=reading)
        return False

    def _chmod_is_to_come(self, act: Change) -> bool:
        """Whether `act` is a folder's chmod that never ran. Reversing that on another user's folder always fails."""
        if not (is_folder(act.before) and act.after and is_folder(act.after)):
            return False
        stat = self._lstat(act.path)
        return stat is None or not _has_mode(stat, act.after.mode) or act.before == act.after

    def _at(self, path: bytes) -> bytes:
        return native(path if is_outside(path) else self._root + path)

    def _temporary(self, path: bytes) -> bytes:
        """Where the new content of `path` is written first. Recovery after a crash works out the same name."""
        folder, name = split(path)
        return join(folder, b".recover-context-%s-%s.tmp" % (self._operation, digest_of([name])[:8].hex().encode()))

    def _remove_temporary(self, path: bytes) -> None:
        self._staged.pop(path, None)
        self._remove(self._temporary(path))

    def _remove(self, path: bytes) -> None:
        self._reached = None
        if self._lstat(path):
            _delete(self._at(path))

    def _stage(self, acts: list[Change]) -> None:
        """Write the temporary files for the first of `acts`. Syncing many together is far quicker than one by one."""
        room, opened, path = _BATCH_BYTES, dict[bytes, tuple[bytes, int]](), b""
        self._reached = None
        try:
            for act in takewhile(_writes_content, acts):
                path, after = act.path, act.after
                if not after or (room := room - after.size) < 0 or not self._is_reachable(path):
                    break
                temporary = self._at(self._temporary(path))
                opened[path] = temporary, self._filled(temporary, after)
            for path, (temporary, descriptor) in opened.items():
                os.fsync(descriptor)
                self._staged[path] = temporary
        except OSError as error:
            raise _failure(path, error) from error
        finally:
            for _, descriptor in opened.values():
                os.close(descriptor)

    def _filled(self, temporary: bytes, after: Entry) -> int:
        """Make the file `temporary`, and return its descriptor."""
        descriptor = os.open(temporary, _CREATE, 0o600)
        try:
            for chunk in self._content(after.digest):
                while chunk:
                    chunk = chunk[os.write(descriptor, chunk) :]
            if sys.platform == "linux":  # this starts the writing to the disk, so that `fsync` has less to wait for
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        except BaseException:
            os.close(descriptor)
            raise
        return descriptor

    def _perform_patiently(self, act: Change) -> bool:
        for pause in _RETRY_PAUSES:
            with suppress(PermissionError):
                return self._perform(act)
            time.sleep(pause)
            self._remove_temporary(act.path)
        return self._perform(act)

    def _perform(self, act: Change) -> bool:
        """Carry out `act`. If the path is not as `act.before` says, do nothing and return False."""
        before, after = act.before, act.after
        self._reached = None
        if not self._is_reachable(act.path):
            return False
        if after and not is_folder(after) and not _changes_only_mode(act):
            return self._replace(act, after)
        if not self._holds(act.path, before):
            return False
        path = self._at(act.path)
        if after is None and is_folder(before):
            if os.listdir(path):
                return False
            os.rmdir(path)
        elif after is None:
            _delete(path)
        else:
            if before is None:
                os.mkdir(path, S_IMODE(after.mode))
                _set_owner(path, None)
            os.chmod(path, S_IMODE(after.mode))
        return True

    def _replace(self, act: Change, after: Entry) -> bool:
        path, checked = self._at(act.path), self._lstat(act.path)
        if not _is_as(path, checked, act.before):
            return False
        temporary = self._staged.get(act.path) or self._at(self._temporary(act.path))
        inode = (checked.st_dev, checked.st_ino, after) if checked else None
        if inode and (twin := self._relinked.get(inode)) and self._holds(twin, after):
            self._remove_temporary(act.path)
            os.link(self._at(twin), temporary)  # these names were one file, and stay one
        elif S_ISLNK(after.mode):
            os.symlink(b"".join(self._content(after.digest)), temporary)
        else:
            if act.path not in self._staged:
                descriptor = self._filled(temporary, after)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
            if inode and checked and checked.st_nlink > 1:
                self._relinked[inode] = act.path
        _set_owner(temporary, checked)
        if not S_ISLNK(after.mode):
            os.chmod(temporary, S_IMODE(after.mode))  # a chown after it would clear the setuid bit
        # An ignored file has no digest, so its mtime identifies it. On Windows, Python cannot set a link's.
        if after.mtime and (not S_ISLNK(after.mode) or os.utime in os.supports_follow_symlinks):
            os.utime(temporary, ns=(after.mtime, after.mtime), follow_symlinks=not S_ISLNK(after.mode))
        if _version(self._lstat(act.path)) != _version(checked):
            self._remove_temporary(act.path)
            return False
        with _writable(path):
            os.replace(temporary, path)
        self._staged.pop(act.path, None)
        return True

    def _is_reachable(self, path: bytes) -> bool:
        """Whether only real folders lead to `path`."""
        if (parent := split(path)[0]) == self._reached:
            return True
        for folder in self._way(parent):
            try:
                stat = os.lstat(folder)
            except OSError as error:
                if means_absent(error):
                    return False
                raise
            if not S_ISDIR(stat.st_mode) or is_junction(stat):
                return False
        self._reached = parent
        return True

    def _lstat(self, path: bytes) -> os.stat_result | None:
        try:
            return stat_of(self._at(path)) if self._is_reachable(path) else None
        except OSError as error:
            if means_absent(error):
                return None
            raise

    def _holds(self, path: bytes, entry: Entry | None, *, reading: bool = True) -> bool:
        return _is_as(self._at(path), self._lstat(path), entry, reading=reading)

    def _sync_folders(self, acts: list[Change]) -> None:
        for folder in {split(act.path)[0] for act in acts}:
            sync_path(self._at(folder))
        if sys.platform == "darwin" and acts:
            import fcntl

            # On macOS, fsync leaves the data in the drive's cache. One full sync covers all that was synced before it.
            sync_path(self._root, lambda descriptor: fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC))


def sync_path(path: bytes, sync: Callable[[int], object] | None = None) -> None:
    with suppress(OSError):  # it may be gone, and some systems cannot sync a folder
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
        try:
            (sync or os.fsync)(descriptor)
        finally:
            os.close(descriptor)


def _is_as(path: bytes, stat: os.stat_result | None, entry: Entry | None, *, reading: bool = True) -> bool:
    """Whether what has this `stat` is as `entry` says. Without `reading`, its content is taken on trust."""
    if stat is None or entry is None:
        return stat is None and entry is None
    if is_folder(entry):
        return S_ISDIR(stat.st_mode)
    links = S_ISLNK(stat.st_mode) and S_ISLNK(entry.mode)  # a link's permissions cannot be set
    # Only an ignored file is compared by size. Any other may have shrunk while it was read, and has its digest.
    resized = entry.kind is Kind.IGNORED and stat.st_size != entry.size
    if resized or not (links or _has_mode(stat, entry.mode)):
        return False
    return not (reading or links) or digest_of(read_chunks(path, stat)) == entry.digest


def _has_mode(stat: os.stat_result, mode: int) -> bool:
    if sys.platform == "win32":  # which stores only whether a file is read-only, and makes up the other bits
        return (S_IFMT(stat.st_mode), stat.st_mode & S_IWUSR) == (S_IFMT(mode), mode & S_IWUSR)
    return stat.st_mode == mode


def _writes_content(act: Change) -> bool:
    return bool(act.after and S_ISREG(act.after.mode) and not _changes_only_mode(act))


def _changes_only_mode(act: Change) -> bool:
    old, new = act.before, act.after
    return bool(
        old and new and (old.digest, old.mtime) == (new.digest, new.mtime) and S_ISREG(old.mode) and S_ISREG(new.mode)
    )


def _version(stat: os.stat_result | None) -> tuple[int, ...] | None:
    return stat and (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def _is_busy(error: OSError) -> bool:
    """Windows cannot remove a program's current folder, and no system can remove a mount point."""
    return error.errno == errno.EBUSY or getattr(error, "winerror", None) == _SHARING_VIOLATION


def _failure(path: bytes, error: OSError) -> RecoveryError:
    return Code.WRITE_FAILED.error(path=display(path), cause=error.strerror)


def _set_owner(path: bytes, replaced: os.stat_result | None) -> None:
    """When running as root, give `path` the owner of the file that it replaces, or else of its folder."""
    if sys.platform != "win32" and os.geteuid() == 0:
        owner = replaced or os.stat(os.path.dirname(path))
        os.lchown(path, owner.st_uid, owner.st_gid)


def _delete(path: bytes) -> None:
    with _writable(path):
        os.unlink(path)


@contextmanager
def _writable(path: bytes) -> Iterator[None]:
    """On Windows, a read-only file can be neither deleted nor replaced. It is read-only again if the block fails."""
    read_only = sys.platform == "win32" and os.path.lexists(path) and not os.lstat(path).st_mode & S_IWUSR
    if read_only:
        os.chmod(path, 0o666)
    try:
        yield
    except OSError:
        if read_only:
            os.chmod(path, 0o444)
        raise
