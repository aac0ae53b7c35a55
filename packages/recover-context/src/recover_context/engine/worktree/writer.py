"""The only code that writes in a workspace. It replaces nothing but what it expects, and never goes through a link."""

import errno
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import count, takewhile
from stat import S_IFMT, S_IMODE, S_IRWXU, S_ISDIR, S_ISLNK, S_ISREG, S_IWUSR
from typing import TypeVar

from msgspec.structs import replace

from dsh_recovery_core import RecoveryError
from recover_context.config import MIB
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import Entry, Kind, Progress, display, in_full, is_folder, join, parents, split
from recover_context.engine.model.reasons import Reason
from recover_context.engine.worktree.content import digest_of, read_chunks
from recover_context.engine.worktree.disks import means_absent, native
from recover_context.engine.worktree.stamps import is_junction, stat_of
from recover_context.engine.worktree.unindexed import names_in
from recover_context.errors import Code, DamagedBlob

T = TypeVar("T")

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
        self._root = root
        self._content = content
        self._prefix = b".recover-context-" + operation.encode()
        self._drafts: set[bytes] = set()  # the folders that hold temporary files
        self._numbers = count()
        self._staged: dict[bytes, bytes] = {}  # by path, the temporary files that are written and synced already
        self._reached: bytes | None = None  # the folder that the present act has found to be reachable
        self._way = lru_cache(1)(lambda folder: [self._at(each) for each in parents(folder + b"/")][::-1])
        self._relinked: dict[tuple[int, int, Entry], bytes] = {}  # by a replaced file's inode and new state
        self._performed: list[Change] | None = None  # the acts of `write` that may have changed something

    def write(self, moves: list[Change], progress: Progress | None) -> dict[bytes, Reason]:
        """Carry out `moves`. Returns the paths that were skipped because of a running program, each with the reason.

        A build watcher rewrites its output as soon as a source goes back. That must not stop the restore, so a path
        that the agent never named may be skipped. If any other path has changed, this raises.
        """
        acts = in_order(moves)
        acts_on = Counter(act.path for act in acts)
        skippable = {move.path for move in moves if not move.named and acts_on[move.path] == 1}
        skipped: dict[bytes, Reason] = {}
        self._performed = []
        for done, act in enumerate(acts, 1):
            if _writes_content(act) and act.path not in self._staged:
                self._stage(acts[done - 1 : done - 1 + _BATCH_FILES])
            try:
                if performed := _patiently(partial(self._perform, act)):
                    self._performed.append(act)
                # The capture that follows reads what was written.
                as_planned = self._holds(act.path, act.after, reading=not performed)
            except OSError as error:
                if act.after is None and acts_on[act.path] == 1 and is_folder(act.before) and _is_busy(error):
                    skipped[act.path] = Reason.IN_USE
                    skippable.update(folder for folder in parents(act.path) if acts_on[folder] == 1)
                    continue
                if is_folder(act.after):  # it may have been made before the failure
                    self._performed.append(act)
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
        self._clear_drafts()
        self._sync_folders(acts)
        return skipped

    def roll_back(self, moves: list[Change]) -> None:
        """Take back as much of `write` as happened. A path that someone has changed since is left alone.

        If a file fails, the others are still put back, and then this raises.
        """
        acts, failure = in_order(moves), None
        self._clear_drafts()
        for folder in {split(act.path)[0] for act in acts} if self._performed is None else ():  # after a crash
            for name in names_in(self._at(folder)):
                if name.startswith(self._prefix) and name.endswith(b".tmp"):
                    self._remove(join(folder, name))
        for act in reversed(acts if self._performed is None else self._performed):
            if self._chmod_is_to_come(act):
                continue
            if failure and is_folder(act.after):  # the next try may need this folder as it is, for the file that failed
                continue
            try:
                _patiently(partial(self._perform, Change(act.path, act.after, act.before)))
            except DamagedBlob:  # trying again would not help, and would block the workspace for good
                self._clear_drafts()
            except OSError as error:
                failure = failure or error
                self._clear_drafts()
        self._clear_drafts()
        if failure:
            raise failure
        self._sync_folders(acts)

    def finds(self, path: bytes, entry: Entry | None) -> bool | None:
        """Whether `path` is as `entry` says. None if it cannot be read."""
        self._reached = None
        with suppress(OSError):
            return self._holds(path, entry)
        return None

    def _chmod_is_to_come(self, act: Change) -> bool:
        """Whether `act` is a folder's chmod that never ran. Reversing that on another user's folder always fails."""
        if not (is_folder(act.before) and act.after and is_folder(act.after)):
            return False
        stat = self._lstat(act.path)
        return stat is None or not _has_mode(stat, act.after.mode) or act.before == act.after

    def _at(self, path: bytes) -> bytes:
        return native(in_full(self._root, path))

    def _temporary(self, path: bytes) -> bytes:
        """An unused name, under which the new content of `path` is written first.

        It lies below the target's own folder, so it is on the same file system and inherits the same permissions. git
        passes over anything called `.git`, so a `git add -A` meanwhile neither stages it nor misses it later.
        """
        top = join(split(path)[0], self._prefix + b"-new.tmp")
        if top not in self._drafts:
            os.mkdir(self._at(top), 0o755)
            self._drafts.add(top)
            os.mkdir(self._at(top + b"/.git"), 0o755)
        return self._at(b"%s/.git/%d" % (top, next(self._numbers)))

    def _clear_drafts(self) -> None:
        self._staged.clear()
        for top in self._drafts:
            try:
                _patiently(partial(self._remove, top))
            except OSError as error:
                raise _failure(top, error) from error
        self._drafts.clear()

    def _remove(self, path: bytes) -> None:
        self._reached = None
        if self._lstat(path):
            delete_all(in_full(self._root, path))

    def _stage(self, acts: list[Change]) -> None:
        """Write the temporary files for the first of `acts`. Syncing many together is far quicker than one by one."""
        room, opened, path = _BATCH_BYTES, dict[bytes, tuple[bytes, int]](), b""
        self._clear_drafts()
        self._reached = None
        try:
            for act in takewhile(_writes_content, acts):
                path, after = act.path, act.after
                if not after or (room := room - after.size) < 0 or not self._is_reachable(path):
                    break
                temporary = self._temporary(path)
                opened[path] = temporary, self._filled(temporary, after)
            if sys.platform == "linux":  # this starts the writing to the disk, so that `fsync` has less to wait for
                for _, descriptor in opened.values():
                    os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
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
        except BaseException:
            os.close(descriptor)
            raise
        return descriptor

    def _perform(self, act: Change) -> bool:
        """Carry out `act`. If the path is not as `act.before` says, do nothing and return False."""
        before, after = act.before, act.after
        if is_folder(before) or is_folder(after):  # it may have to be empty, or become read-only
            self._clear_drafts()
        self._reached = None
        if not self._is_reachable(act.path):
            return False
        if after and not is_folder(after) and not _changes_only_mode(act):
            return self._replace(act, after)
        path, checked = self._at(act.path), self._lstat(act.path)
        if not _is_as(path, checked, before):
            return False
        if not is_folder(before) and _version(self._lstat(act.path)) != _version(checked):  # saved while it was read
            return False
        if after is None and is_folder(before):
            if os.listdir(path):
                return False
            os.rmdir(path)
        elif after is None:
            _delete(path)
        else:
            if before is None:
                os.mkdir(path, S_IMODE(after.mode))
                _set_owner(path, None, path)
            os.chmod(path, S_IMODE(after.mode))
        return True

    def _replace(self, act: Change, after: Entry) -> bool:
        # That a path is still absent needs only the last look, below.
        path, checked = self._at(act.path), self._lstat(act.path) if act.before else None
        if not _is_as(path, checked, act.before):
            return False
        inode = (checked.st_dev, checked.st_ino, after) if checked else None
        if inode and (twin := self._relinked.get(inode)) and self._holds(twin, after):
            os.link(self._at(twin), temporary := self._temporary(act.path))  # these names were one file, and stay one
        elif S_ISLNK(after.mode):
            os.symlink(b"".join(self._content(after.digest)), temporary := self._temporary(act.path))
        else:
            if not (temporary := self._staged.get(act.path, b"")):
                descriptor = self._filled(temporary := self._temporary(act.path), after)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
                self._staged[act.path] = temporary
            if inode and checked and checked.st_nlink > 1:
                self._relinked[inode] = act.path
        _set_owner(temporary, checked, path)
        if not S_ISLNK(after.mode):
            os.chmod(temporary, S_IMODE(after.mode))  # a chown after it would clear the setuid bit
        # An ignored file has no digest, so its mtime identifies it. On Windows, Python cannot set a link's.
        if after.mtime and (not S_ISLNK(after.mode) or os.utime in os.supports_follow_symlinks):
            os.utime(temporary, ns=(after.mtime, after.mtime), follow_symlinks=not S_ISLNK(after.mode))
        if _version(self._lstat(act.path)) != _version(checked):
            return False
        with _writable(path):
            os.replace(temporary, path)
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


def _patiently(action: Callable[[], T]) -> T:
    for pause in _RETRY_PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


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


def _set_owner(made: bytes, replaced: os.stat_result | None, target: bytes) -> None:
    """When running as root, give `made` the owner of the file that it replaces, or else of the target's folder."""
    if sys.platform != "win32" and os.geteuid() == 0:
        owner = replaced or os.stat(os.path.dirname(target))
        os.lchown(made, owner.st_uid, owner.st_gid)


def delete_all(path: bytes) -> None:
    """Unlike `shutil.rmtree`, it copes with Windows' read-only files."""
    if S_ISDIR((stat := os.lstat(native(path))).st_mode) and not is_junction(stat):
        for name in os.listdir(native(path)):
            delete_all(path + b"/" + name)
        os.rmdir(native(path))
    else:
        _delete(native(path))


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
