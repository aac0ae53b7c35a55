"""The workspace lock. Whoever holds it finds an open store, and no half-written restore."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from msgspec import DecodeError

from dsh_recovery_core import RecoveryError, file_lock, write_atomic
from recover_context.engine.store import ROOT_FILE, STORE_FILE, Store
from recover_context.engine.store.activity import Activity
from recover_context.engine.store.database import DatabaseError, is_damage
from recover_context.engine.store.salvage import finish_salvage, salvage
from recover_context.engine.worktree.spelling import portable, real_path
from recover_context.errors import Code, DamagedBlob

_LOCK_TIMEOUT = 600  # seconds; the holder may be making the first capture of a huge tree
# These errors are raised between transactions, so the store can stay open.
# After any other, the index in memory may hold changes that were rolled back on the disk.
_CLEAN_REFUSALS = {
    Code.CONFLICT,
    Code.PLAN_CHANGED,
    Code.NO_SNAPSHOT,
    Code.SNAPSHOT_EXPIRED,
    Code.UNKNOWN_REWIND,
    Code.UNKNOWN_PATH,
}


class _Closing(Protocol):
    def close(self) -> None: ...


T = TypeVar("T")
C = TypeVar("C", bound=_Closing)


def recorded_root(folder: Path) -> Path | None:
    """The workspace that the store in `folder` belongs to. None if there is no store, or it does not say."""
    try:
        recorded = (folder / ROOT_FILE).read_bytes()
    except OSError:
        return None
    return Path(os.fsdecode(recorded)) if os.path.isabs(recorded) and b"\0" not in recorded else None


class Access(Generic[C]):
    """Opens one workspace's store when it is needed, and lets one thread of one process use it at a time."""

    def __init__(
        self,
        root: Path,
        folder: Path,
        activity: Activity,
        make: Callable[[Store], C],
        roll_back: Callable[[Store, bytes], object],
    ) -> None:
        """`make` gives the capturer, which lives as long as the store is open."""
        self.root, self.folder, self._activity, self._make, self._roll_back = root, folder, activity, make, roll_back
        self._mutex = threading.Lock()
        self._opened: tuple[Store, C] | None = None
        self._last_used = 0.0

    @contextmanager
    def locked(self, timeout: float = _LOCK_TIMEOUT, *, keep_caches: bool = False) -> Iterator[tuple[Store, C]]:
        """Hold the lock. Every failure inside comes out as a `RecoveryError`.

        The store's caches take megabytes, so `keep_caches` is only for the many short uses within a turn.
        """
        if not self._mutex.acquire(timeout=timeout):
            raise Code.BUSY.error(case="store", root=self.root)
        try:
            with self._explaining(), file_lock(self.folder / "lock", timeout=timeout), self._closing_on_failure():
                store, capturer = self._open()
                self._roll_back(store, os.fsencode(self.root))
                yield store, capturer
                if not keep_caches:
                    with suppress(DatabaseError):  # the caller may have closed the store, to replace it
                        store.drop_caches()
        finally:
            self._last_used = time.monotonic()
            self._mutex.release()

    @contextmanager
    def reading(self) -> Iterator[Store]:
        """The store as it is at this moment. This takes no lock, and never creates, upgrades or repairs the store."""
        with self._explaining(), closing(Store(self.folder, read_only=True)) as store:
            yield store

    def is_busy(self) -> bool:
        """Whether someone holds the lock now. A lock that cannot be tried is not busy: using the store says why."""
        try:
            with suppress(OSError), file_lock(self.folder / "lock", timeout=0):
                pass
        except RecoveryError:
            return True
        return False

    def record(
        self, action: Callable[[Store, C], T], timeout: float = _LOCK_TIMEOUT, *, keep_caches: bool = False
    ) -> T:
        """Run `action` under the lock. If the store turns out to be damaged, run it once more on the repaired store."""
        try:
            with self.locked(timeout, keep_caches=keep_caches) as opened:
                return action(*opened)
        except RecoveryError as error:
            if error.code != Code.STORE_DAMAGED:
                raise
        with self.locked(timeout) as opened:
            return action(*opened)

    def release(self, idle_for: float | None = None) -> None:
        """Free the watches and the memory until the next use. With `idle_for`, only after that many idle seconds.

        A workspace is never idle while a tool call runs in it, since the call may yet destroy a file that is held.
        """
        if self._mutex.acquire(blocking=idle_for is None):
            try:
                if idle_for is None or self._is_idle(idle_for):
                    self._close()
            finally:
                self._mutex.release()

    def _is_idle(self, seconds: float) -> bool:
        unused = time.monotonic() - self._last_used >= seconds
        return unused and not self._activity.has_call_in(portable(self.root))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except DecodeError as error:
            raise DamagedBlob from error
        except (OSError, DatabaseError) as error:
            if is_damage(error):
                raise Code.STORE_DAMAGED.error(root=self.root, cause=error) from error
            raise Code.STORE_FAILED.error(root=self.root, cause=error) from error

    @contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if not (isinstance(error, RecoveryError) and error.code in _CLEAN_REFUSALS):
                self._close()
            if not is_damage(error):
                raise
            salvage(self.folder / STORE_FILE)
            raise Code.STORE_DAMAGED.error(case="salvaged", root=self.root, cause=error) from error

    def _open(self) -> tuple[Store, C]:
        if self._opened and not self._opened[0].db.is_current():
            self._close()
        if self._opened is None:
            recorded = recorded_root(self.folder)
            if recorded is None or (recorded != self.root and real_path(recorded) == self.root):
                write_atomic(self.folder / ROOT_FILE, os.fsencode(self.root))  # the workspace is new, or has moved
            finish_salvage(self.folder / STORE_FILE)
            store = Store(self.folder)
            self._opened = store, self._make(store)
        return self._opened

    def _close(self) -> None:
        opened, self._opened = self._opened, None
        for each in reversed(opened or ()):
            each.close()
