"""Keeps rescued content within its own allowance, and for a week. It does not count toward the store's cap."""

from msgspec.structs import replace

from recover_context.config import Config
from recover_context.engine.model.files import is_outside
from recover_context.engine.store import Store
from recover_context.folder_roles import Role, role_of

KEPT_FOR = 7 * 24 * 3600


def trim(store: Store, config: Config, now: float, for_undo: set[bytes]) -> set[bytes]:
    """Drop what is too old or does not fit, and return the rest. Needs an open transaction.

    Work stays before build output, and a repository or a small file before a large one.
    """
    index, times, sizes = store.index.load(), store.timeline.times(), store.blobs.sizes()
    present = [(path, entry) for path, entry in index.walk() if entry.digest]
    ordinary = {entry.digest for _, entry in present if not entry.is_rescuable}
    found: dict[bytes, tuple[bool, int, float]] = {}  # sorts the most valuable first
    for changeset in store.timeline.readable():
        for change in changeset.changes:
            for entry in (each for each in (change.before, change.after) if each and each.digest):
                if entry.is_rescuable or is_outside(change.path) or change.is_midway:
                    role = role_of(change.path, ignored=not is_outside(change.path))
                    size = 0 if role is Role.VERSION_CONTROL else entry.size.bit_length()
                    found[entry.digest] = role in (Role.BUILD_OUTPUT, Role.LOG), size, -times[changeset.id]
                else:
                    ordinary.add(entry.digest)
    kept, room = set(), config.max_rescue_bytes
    rescued = {digest for digest in found.keys() - ordinary - for_undo if store.blobs.has(digest)}
    for digest in sorted(rescued, key=found.__getitem__):
        if -found[digest][2] > now - KEPT_FOR and sizes[digest] <= room:
            kept.add(digest)
            room -= sizes[digest]
    dropped = rescued - kept - set(store.blobs.bases().values())
    for digest in dropped:
        store.blobs.delete(digest)
        store.blobs.leave_out(digest)
    for path, entry in present:
        if entry.digest in dropped:
            index.set_entry(path, replace(entry, digest=b""))
    store.index.save()
    store.db.set_meta("rescued", config.max_rescue_bytes - room)
    return kept
