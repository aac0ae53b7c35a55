"""Garbage collection: keeps one store within its age limit and its size cap."""

import math
import time

from msgspec import Struct
from msgspec.structs import replace

from recover_context.config import MIB, Config
from recover_context.engine.capture.ingest import Ingest
from recover_context.engine.model.changes import digests
from recover_context.engine.store import Store
from recover_context.engine.store.eviction import Inventory, choose, downloads
from recover_context.engine.upkeep import imported, rescued
from recover_context.engine.upkeep.marked import marked_contents
from recover_context.engine.worktree.committed import Head
from recover_context.engine.worktree.worth import Candidate, Ranking, is_bulk

DAY = 24 * 3600
_UNDO_KEPT_FOR = 7 * DAY
_SWEEP_INTERVAL = DAY / 4
_AGELESS = 20  # this many of the newest turns never expire by age, since the clock may be wrong


class Collected(Struct, frozen=True, rename="camel"):
    freed_bytes: int
    store_bytes: int


def collect(store: Store, config: Config, *, force: bool, keep_newest: bool = True) -> Collected:
    """Sweep if forced, if the store is over its cap, or if a sweep is due. Otherwise this costs a few queries."""
    db, now, size = store.db, time.time(), store.db.size()
    if not db.meta("collected"):
        db.set_meta("collected", now)
    due = abs(now - db.meta("collected")) > _SWEEP_INTERVAL
    has_rescued_too_much = (db.meta("rescued") or 0) > config.max_rescue_bytes
    if force or due or has_rescued_too_much or _is_over_cap(store, config.max_total_blob_bytes):
        with store.transaction():
            _sweep(store, config, now, keep_newest)
        db.shrink()
    freed = max(0, size - db.size())
    _store_postponed(store, config)
    return Collected(freed, db.size())


def _is_over_cap(store: Store, cap: int) -> bool:
    pinned = store.db.meta("pinned")
    return bool(store.db.size() - pinned > cap and _evictable_size(store) - pinned > cap // 2)


def _evictable_size(store: Store) -> int:
    return store.blobs.total_size() + sum(store.timeline.sizes().values())


def _sweep(store: Store, config: Config, now: float, keep_newest: bool) -> None:
    blobs, timeline, journal, cap = store.blobs, store.timeline, store.journal, config.max_total_blob_bytes
    starts, expiry = timeline.newest_starts(_AGELESS), now - config.retention_days * DAY
    if keep_newest and 0 < len(starts) < _AGELESS:
        expiry = -math.inf
    ageless_from = starts[-1] if keep_newest and starts else timeline.last() + 1
    imported.expire(journal, expiry)
    for name in journal.damaged():
        journal.delete(name)
    operations = journal.all()
    pins = {each.id for each in operations if each.state != "done" or each.at > now - _UNDO_KEPT_FOR}
    inventory = _inventory(
        store, pins, rescued.trim(store, config, now, set(digests(list(journal.readable_moves(pins)))))
    )
    # The index and SQLite's own pages count toward the cap too. They cannot be evicted, so they take at most half.
    overhead = min(store.db.size() - _evictable_size(store) - journal.size(pins), cap // 2)
    horizon = max(timeline.horizon(), min(timeline.last_before(expiry), ageless_from))
    is_over = inventory.weight(inventory.named(horizon), horizon) > cap - overhead
    inventory, replaceable = _valued(store, inventory, large=min(MIB, cap // 3)) if is_over else (inventory, set())
    choice = choose(inventory, horizon, starts[0] if starts else timeline.last() - 1, cap - overhead, replaceable)
    # Past a mark, the changesets stay, since a restore goes through them. Their contents go as usual.
    evicted = min([choice.horizon, *(each.place for each in store.marks.all())])
    timeline.evict(evicted, expiry, 0 if store.marks.all() else ageless_from)
    store.step_marks.evict()
    store.harms.evict()
    ageless = {each.id for each in operations[-_AGELESS:] if keep_newest}
    for each in operations:
        is_old = each.changeset <= choice.horizon if each.changeset else each.at < expiry and each.id not in ageless
        if is_old and each.id not in pins:
            journal.delete(each.id)
    store.git.evict()
    named = inventory.named(evicted)
    for digest in inventory.sizes.keys() - choice.keep:
        if digest not in named or blobs.has(digest):
            blobs.delete(digest)
        if digest in named:
            blobs.leave_out(digest)
    for digest in inventory.present - inventory.sizes.keys():  # lost to damage, but the file itself is still there
        blobs.postpone(digest)
    blobs.repack()
    pinned = sum(inventory.sizes[digest] for digest in inventory.with_bases(inventory.pinned))
    pinned += sum(size for number, size in inventory.changesets.items() if evicted < number <= choice.horizon)
    store.db.set_meta("pinned", pinned + journal.size(pins))
    store.db.set_meta("collected", now)


def _inventory(store: Store, pins: set[str], rescues: set[bytes]) -> Inventory:
    return Inventory(
        sizes=store.blobs.sizes(),
        bases=store.blobs.bases(),
        present={entry.digest for _, entry in store.index.load().walk() if entry.digest},
        last_use={digest: each.id for each in store.timeline.readable() for digest in digests(each.changes)},
        pinned=rescues | marked_contents(store) | set(digests(list(store.journal.readable_moves(pins)))),
        changesets=store.timeline.sizes(),
    )


def _valued(store: Store, inventory: Inventory, large: int) -> tuple[Inventory, set[bytes]]:
    """`inventory` with its ranks, and what can be had again: the agent's downloads, and bulk that git's HEAD has."""
    files = {path: entry for path, entry in store.index.load().walk() if inventory.sizes.get(entry.digest)}
    present = ((path, entry.digest) for path, entry in files.items())
    found = downloads(store.timeline.readable(), present, inventory.sizes, large)
    head = Head(store.workspace())
    candidates = [
        Candidate(path, entry.size, 0, head.has(path, entry.size, store.blobs.chunks(entry.digest)))
        for path, entry in files.items()
    ]
    ranking, ranks = Ranking(candidates), dict[bytes, int]()
    for file in candidates:
        digest, worth = files[file.path].digest, ranking.worth(file)
        ranks[digest] = min(worth, ranks.get(digest, worth))
        if file.committed and (is_bulk(file.path, file.size) or inventory.sizes[digest] >= large):
            found.add(digest)
    return replace(inventory, ranks=ranks), found


def _store_postponed(store: Store, config: Config) -> None:
    """Store the present files that were left out for lack of disk space or through damage, as far as they fit now."""
    waiting = store.blobs.postponed()
    if not waiting:
        return
    with store.transaction():
        store.blobs.clear_postponed()
        ingest = Ingest(store.workspace(), config, store.blobs, None)
        ingest.store((path, entry) for path, entry in store.index.load().walk() if entry.digest in waiting)
    store.db.shrink()
