"""Cross-process locks. The operating system holds them, so a kill frees them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.state.paths import private_dir


@contextmanager
def file_lock(path: Path, *, timeout: float = 30.0) -> Iterator[None]:
    """Exclude every other holder of `path`, in this process or another. Not re-entrant.

    Blocks for up to `timeout` seconds (0: one try), then raises `RecoveryError` with code `busy`.
    """
    private_dir(path.parent)
    lock = filelock.FileLock(path, mode=0o600, thread_local=False)
    try:
        lock.acquire(timeout=timeout, poll_interval=0.005)
    except filelock.Timeout:
        raise RecoveryError("busy", f"Another operation holds {path}. Try again when it has finished.") from None
    try:
        yield
    finally:
        lock.release()
