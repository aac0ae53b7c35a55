"""Starts other programs so that they, and whatever they start, end with the operation, even if we are killed."""

import errno
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE
from typing import Any

_PATIENCE_SECONDS = 60


def find_program(name: str) -> str:
    """Never one in the current folder, which may be the workspace. Windows would look there first."""
    file = name + ".exe" if sys.platform == "win32" else name
    for path in (os.path.join(folder, file) for folder in os.get_exec_path() if os.path.isabs(folder)):
        if os.access(path, os.X_OK) and os.path.isfile(path):
            return path
    raise FileNotFoundError(errno.ENOENT, f"{name} is not installed")


def output_of(
    command: Sequence[str], environment: Mapping[str, str], feed: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """Run `command` to its end. Raises `OSError` or `subprocess.TimeoutExpired`."""
    with running(command, env=environment, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        output, errors = process.communicate(feed, _PATIENCE_SECONDS)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


if sys.platform == "win32":
    import psutil

    from recover_context.engine.worktree import windows

    _SUSPENDED = 4  # so that it starts nothing before it is in the job

    @contextmanager
    def running(command: str | Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        with subprocess.Popen(command, creationflags=_SUSPENDED, **options) as process:
            try:
                with windows.job_for(process.pid):
                    psutil.Process(process.pid).resume()
                    yield process
            finally:
                process.kill()

else:
    import signal
    import threading
    from contextlib import suppress

    class _Keeper:
        """A shell that kills the process groups on its last line once its input closes, as it does when we die.

        Only Linux can send a signal at a parent's death, and that misses the child's own children.
        """

        _SCRIPT = 'while read line; do groups=$line; done; for each in $groups; do kill -s KILL -- "-$each"; done'

        def __init__(self) -> None:
            self._lock, self._groups = threading.Lock(), set[int]()
            self._shell: subprocess.Popen[bytes] | None = None

        def update(self, *, add: int = 0, remove: int = 0) -> None:
            with self._lock:
                self._groups = (self._groups | {add}) - {remove, 0}
                if self._shell is None or self._shell.poll() is not None:
                    apart: dict[str, Any] = {"cwd": "/", "env": {}, "start_new_session": True}
                    command = ["/bin/sh", "-c", self._SCRIPT]
                    self._shell = subprocess.Popen(command, 0, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, **apart)
                assert self._shell.stdin
                self._shell.stdin.write(" ".join(map(str, self._groups)).encode() + b"\n")

    _keeper = _Keeper()

    @contextmanager
    def running(command: str | Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        """As `subprocess.Popen`, but the end of the block kills the program's whole process group."""
        group: dict[str, Any] = {} if options.get("start_new_session") else {"process_group": 0}
        _keeper.update()  # it must be there first
        with subprocess.Popen(command, **group, **options) as process:
            try:
                _keeper.update(add=process.pid)
                yield process
            finally:
                with suppress(OSError):  # nothing is left of the group
                    os.killpg(process.pid, signal.SIGKILL)
                _keeper.update(remove=process.pid)
                process.wait()
