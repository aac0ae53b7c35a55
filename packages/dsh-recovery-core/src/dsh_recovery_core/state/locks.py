"""Cross-process locks. The operating system holds them, so they are released even if the holder is killed."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dsh_recovery_core.catalogue import words
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.state.paths import private_dir

_POLL_SECONDS = 0.005

# We lock by hand because recover-context takes a lock before and after every tool call, for a capture of about 1 ms.
# Taking and releasing a free lock costs 0.02 ms here and 0.26 ms with filelock 4.7 (medians of 5,000 on Linux).
if sys.platform == "win32":
    import msvcrt

    def _take(descriptor: int) -> bool:
        with suppress(PermissionError):
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            return True
        return False

    def _give_back(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _take(descriptor: int) -> bool:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False

    def _give_back(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def file_lock(path: Path, *, timeout: float = 30.0) -> Iterator[None]:
    """Exclude every other holder of `path`, in this process or another. Not re-entrant.

    Blocks for up to `timeout` seconds (0: one try), then raises `RecoveryError` with code `busy`.
    """
    deadline = time.monotonic() + timeout
    while True:
        # Opened anew for each try, since the holder may delete the file or its folder.
        descriptor = os.open(private_dir(path.parent) / path.name, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            if _take(descriptor):
                try:
                    yield
                finally:
                    _give_back(descriptor)
                return
        finally:
            os.close(descriptor)
        if time.monotonic() >= deadline:
            raise RecoveryError("busy", words("error.busy.file", path=path))
        time.sleep(_POLL_SECONDS)
