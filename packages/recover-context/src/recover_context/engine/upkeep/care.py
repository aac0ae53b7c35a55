"""Looks after one store: its size, its garbage, and damage to it."""

import os
import time
from contextlib import suppress

from msgspec import Struct

from recover_context.config import Config
from recover_context.engine.access import Access
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.model.changes import digests
from recover_context.engine.model.files import Progress, display
from recover_context.engine.store import ROOT_FILE, STORE_FILE, Store
from recover_context.engine.store.database import skipping_damage
from recover_context.engine.store.salvage import salvage
from recover_context.engine.upkeep.gc import DAY, Collected, collect
from recover_context.engine.upkeep.marked import marked_contents

_WAIT_SECONDS = 2  # for the lock. Upkeep visits every store in turn, so a busy one must not hold up the others.


class Verified(Struct, frozen=True):
    blobs: int
    problems: list[str]


class Usage(Struct, frozen=True):
    content_bytes: int
    timeline_bytes: int
    versions: int
    turns: int
    marks: int
    marked_bytes: int


class Upkeep:
    def __init__(self, access: Access[Capturer], config: Config) -> None:
        self._access, self._config = access, config

    def gc(self, *, force: bool = False) -> Collected:
        return self._access.record(lambda store, _: collect(store, self._config, force=force))

    def tidy(self) -> Collected:
        """A full gc. It also deletes a store that is older than `retention_days` and has nothing left to keep."""
        try:
            return self._access.record(lambda store, _: self._tidy(store), timeout=_WAIT_SECONDS)
        finally:
            self._access.release(idle_for=0)

    def _tidy(self, store: Store) -> Collected:
        exists = os.path.isdir(self._access.root)
        collected = collect(store, self._config, force=True, keep_newest=exists)
        root_file = store.folder / ROOT_FILE
        is_old = time.time() - root_file.stat().st_mtime > self._config.retention_days * DAY
        has_history = store.timeline.turns() or store.journal.all() or store.marks.all()
        if not is_old or has_history or (exists and not store.forgotten.is_empty()):
            return collected
        store.close()
        (store.folder / STORE_FILE).unlink()
        root_file.unlink()
        return Collected(collected.freed_bytes + collected.store_bytes, 0)

    def repair(self) -> None:
        """Rebuild a damaged database, and write off the damaged versions. The next gc stores present files again."""

        def check_file(store: Store, _: object) -> None:
            if store.db.integrity_problems():
                store.close()
                salvage(store.db.path)

        def write_off(store: Store, _: object) -> None:
            held = store.blobs.listing()
            bad = {digest for digest, is_stored in held.items() if is_stored and not store.blobs.is_intact(digest)}
            present = {entry.digest for _, entry in store.index.load().walk()}
            with store.transaction():
                for digest in bad | (_names(store, []).keys() - held.keys()):
                    store.blobs.delete(digest)
                    (store.blobs.postpone if digest in present else store.blobs.leave_out)(digest)
                store.index.save()

        for stage in (check_file, write_off):
            self._access.record(stage, timeout=_WAIT_SECONDS)

    def last_written(self) -> float:
        times = [0.0]
        for suffix in ("", "-wal"):
            with suppress(OSError):
                times.append(os.path.getmtime(self._access.folder / (STORE_FILE + suffix)))
        return max(times)

    def bytes_on_disk(self) -> int:
        """The size of everything in the store's folder, with its log and any damaged store that was set aside."""
        total = 0
        for file in self._access.folder.rglob("*"):
            with suppress(OSError):
                total += file.stat().st_size
        return total

    def usage(self) -> Usage:
        with self._access.reading() as store:
            blobs, timeline = store.blobs, store.timeline
            kept = sum(mark.started >= timeline.horizon() for mark in timeline.turns())
            sizes = blobs.sizes() if (marked := marked_contents(store)) else {}
            marks = len(store.marks.all()), sum(sizes.get(digest, 0) for digest in marked)
            return Usage(
                blobs.total_size(), sum(timeline.sizes().values()), sum(blobs.listing().values()), kept, *marks
            )

    def verify(self, progress: Progress | None = None) -> Verified:
        """Check the database, every row, and every blob against its hash. This changes nothing."""
        held: dict[bytes, bool] = {}
        with self._access.reading() as store:
            problems = [f"database: {line}" for line in store.db.integrity_problems()]
            with skipping_damage():  # the line above has reported it
                damaged: list[int] = []
                held, names = store.blobs.listing(), _names(store, damaged)
                problems += [f"damaged: changeset {number}, which earlier turns need" for number in damaged]
                problems += [f"damaged: the record of {name}" for name in store.journal.damaged()]
                problems += [f"damaged: git's part of {name}" for name in store.git.damaged()]
                problems += [f"damaged: the index of {display(path or b'.')}" for path in store.index.lost]
                problems += [f"missing: a version of {display(path)}" for key, path in names.items() if key not in held]
                for done, (digest, is_stored) in enumerate(held.items(), 1):
                    if is_stored and not store.blobs.is_intact(digest):
                        problems.append(f"damaged: a version of {display(names.get(digest, b'a file'))}")
                    if progress:
                        progress("verify", done, len(held))
        return Verified(len(held), problems)


def _names(store: Store, damaged: list[int]) -> dict[bytes, bytes]:
    """A path for each digest that the index, the timeline or the journal names."""
    names = {entry.digest: path for path, entry in store.index.load().walk() if entry.digest}
    changes = [change for changeset in store.timeline.readable(damaged) for change in changeset.changes]
    changes += store.journal.readable_moves()
    return names | {digest: change.path for change in changes for digest in digests([change])}
