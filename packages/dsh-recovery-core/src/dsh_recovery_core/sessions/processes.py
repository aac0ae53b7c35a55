"""What the operating system knows about a session: whether a dsh has it open, and what it left running."""

import os
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from dsh_recovery_core.sessions.facts import Process

if sys.platform == "win32":
    import ctypes
    import hashlib

    def is_locked(lock: Path) -> bool:
        """On Windows dsh locks with a named semaphore, which exists only while a process has it open."""
        name = "Local\\dsh-session-lock-" + hashlib.sha256(str(lock).lower().encode()).hexdigest()
        synchronize = 0x00100000
        handle = ctypes.windll.kernel32.OpenSemaphoreW(synchronize, False, name)
        if handle:
            ctypes.windll.kernel32.CloseHandle(handle)
        return bool(handle)

elif sys.platform == "darwin":
    import fcntl
    import struct

    _FLOCK = struct.Struct("qqihh")  # start, length, pid, type, whence

    def is_locked(lock: Path) -> bool:
        """On macOS, F_GETLK reports a `flock` too. It takes no lock, so it cannot get in dsh's way."""
        try:
            with lock.open("rb") as file:
                found = fcntl.fcntl(file, fcntl.F_GETLK, _FLOCK.pack(0, 0, 0, fcntl.F_RDLCK, os.SEEK_SET))
        except FileNotFoundError:
            return False
        return bool(_FLOCK.unpack(found)[3] != fcntl.F_UNLCK)

else:
    import fcntl

    def is_locked(lock: Path) -> bool:
        try:
            with lock.open("rb") as file:
                # Testing a free lock takes it for an instant, which could make dsh fail to open the session.
                # Linux lists the locks that are held, so look there first.
                inode = os.fstat(file.fileno()).st_ino
                if sys.platform == "linux" and f":{inode} " not in Path("/proc/locks").read_text():
                    return False
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False


def agent_of(environment: Mapping[str, str]) -> str | None:
    """The session whose agent started a process. The user's Terminal panel names a session too, but no `DSH_SHELL`."""
    return environment.get("DSH_SESSION_ID") if environment.get("DSH_SHELL") == "1" else None


def started_for(session_ids: Collection[str]) -> list[tuple[int, Process]]:
    """The processes that these sessions' agents started, each with its start time."""
    import psutil

    found = []
    for process in psutil.process_iter():
        try:
            if process.pid != os.getpid() and agent_of(process.environ()) in session_ids:
                command = os.fsencode(" ".join(process.cmdline())).decode(errors="replace")
                found.append((int(process.create_time() * 1000), Process(pid=process.pid, command=command)))
        except (psutil.Error, OSError):
            continue  # gone, or another user's
    return found
