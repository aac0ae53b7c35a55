"""Which processes have files of the workspace open. Other users' processes usually cannot be inspected."""

import ctypes
import os
import signal
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from stat import S_ISREG

from recover_context.engine.landmarks import database_of
from recover_context.engine.model.files import parents
from recover_context.engine.worktree import windows
from recover_context.engine.worktree.disks import keeps_folder_times, native

_VNODE_INFO, _VNODE_INFO_WORDS, _FWRITE = 1, 44, 2  # macOS's `vnode_fdinfo`, which starts with the flags of `open`


def _is_for_writing(pid: int, descriptor: int, mode: str | None) -> bool:
    """psutil tells the `mode` only on Linux. If macOS does not tell it either, the file counts as being written."""
    if mode is not None:
        return mode != "r"
    info = (ctypes.c_uint32 * _VNODE_INFO_WORDS)()
    with suppress(AttributeError):
        if ctypes.CDLL(None).proc_pidfdinfo(pid, descriptor, _VNODE_INFO, info, ctypes.sizeof(info)) > 0:
            return bool(info[0] & _FWRITE)
    return True


def _is_being_written(path: bytes) -> bool | None:
    """Whether any process has the file open for writing, or mapped so, by any name. None if that cannot be told.

    Linux refuses a lease on such a file. Asking for one takes microseconds, and listing all processes a thousand times
    as long. It is given back at once.
    """
    if sys.platform != "linux":
        return None
    import fcntl

    with suppress(OSError):  # only a regular file's owner may ask
        if S_ISREG(os.lstat(path).st_mode):
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                # A writer that came just now would be announced by SIGIO, which kills. This signal is ignored.
                fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)  # a child may share the descriptor
            except BlockingIOError:
                return True
            finally:
                os.close(descriptor)
            return False
    return None


class _ListedFiles:
    """One look at all processes but those that are `ending`. Each process is named as `pid (name)`."""

    def __init__(self, root: bytes, ours: str = "", ending: Collection[int] = ()) -> None:
        """A process that has the file `ours` open is one of our own. What that reads, it only holds for a rescue."""
        import psutil  # here, because only a preview or a restore needs it

        self._prefix = os.path.join(os.fsdecode(root), "")
        self._writing: dict[bytes, set[str]] = {}  # by path, and by each folder above it
        self._using: dict[bytes, set[str]] = {}  # the same, for any use: reading a file, or working in a folder
        for pid in filter(self._may_be_here, set(psutil.pids()).difference(ending)):
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                opened = process.open_files()
                here = (file for file in opened if file.path.startswith(self._prefix))
                files = [(file.path, _is_for_writing(pid, file.fd, getattr(file, "mode", None))) for file in here]
                if any(file.path == ours for file in opened):
                    files = [(path, writing) for path, writing in files if writing]
                for path, writing in [*files, (process.cwd(), False)]:
                    if path.startswith(self._prefix):
                        self._add(path, f"{process.pid} ({process.name()})", writing)

    def writers(self, path: bytes) -> tuple[str, ...]:
        """The processes that have `path`, or anything below it, open for writing."""
        return tuple(sorted(self._writing.get(path, ())))

    def users(self, path: bytes) -> tuple[str, ...]:
        """The processes that use the database at `path` in any way. Even a reader caches its pages."""
        return tuple(sorted(self._using.get(path, ())))

    def _may_be_here(self, pid: int) -> bool:
        """psutil examines each open file. On Linux, their names alone rule out most processes, in far less time."""
        if sys.platform != "linux":
            return True
        with suppress(OSError):
            for link in ("cwd", *(f"fd/{number}" for number in os.listdir(f"/proc/{pid}/fd"))):
                try:
                    if os.readlink(f"/proc/{pid}/{link}").startswith(self._prefix):
                        return True
                except OSError:  # that file was closed just now
                    continue
        return False

    def _add(self, absolute: str, process: str, writing: bool) -> None:
        path = os.fsencode(Path(absolute.removeprefix(self._prefix)).as_posix())
        for each in (path, *parents(path)):
            self._using.setdefault(each, set()).add(process)
            if writing:
                self._writing.setdefault(each, set()).add(process)
        self._using.setdefault(database_of(path), set()).add(process)


if sys.platform == "win32":

    class OpenFiles:
        """Asks about each file, since listing every process's files is slow on Windows, and can hang.

        Windows does not say which process it is. Most readers count as writers, because they block a replacement.
        """

        def __init__(self, root: bytes, ours: str = "", ending: Collection[int] = ()) -> None:
            self._root = root + b"/"

        def writers(self, path: bytes) -> tuple[str, ...]:
            top = native(self._root + path)
            below = (os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names)
            return ("?",) if windows.is_in_use(top) or any(map(windows.is_in_use, below)) else ()

        users = writers

else:

    class OpenFiles:
        """Lists the processes only when it has to. A writer that is not among them is `?`."""

        def __init__(self, root: bytes, ours: str = "", ending: Collection[int] = ()) -> None:
            self._root, self._ours, self._ending = root, ours, ending
            # A network disk has its own reasons to refuse a lease.
            self._has_leases = sys.platform == "linux" and keeps_folder_times(root)

        def writers(self, path: bytes) -> tuple[str, ...]:
            absolute = os.path.join(self._root, path)
            if (written := _is_being_written(absolute) if self._has_leases else None) is False:
                return ()
            named = self._listed.writers(path)
            # Asked again, since the writer may have finished meanwhile.
            return ("?",) if written and not (named or self._ending) and _is_being_written(absolute) else named

        def users(self, path: bytes) -> tuple[str, ...]:
            return self._listed.users(path)

        @cached_property
        def _listed(self) -> _ListedFiles:
            return _ListedFiles(self._root, self._ours, self._ending)
