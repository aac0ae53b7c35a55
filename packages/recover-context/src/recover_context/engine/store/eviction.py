"""Decides what a store keeps under its cap. There is no IO here."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from recover_context.engine.model.changes import Changeset, Via

_HEADROOM = 0.9  # evict a little more than needed, so that the next turn does not start another sweep


class Inventory(Struct, frozen=True):
    """What a store holds. Blobs are named by their digests."""

    sizes: Mapping[bytes, int]  # the compressed size of each blob
    bases: Mapping[bytes, bytes]  # for a blob that is stored as a difference, the blob that it needs
    present: set[bytes]  # the contents of the files as they are now
    last_use: Mapping[bytes, int]  # the newest changeset that names each blob
    pinned: set[bytes]  # what undo and imported turns need
    changesets: Mapping[int, int]  # the size of each changeset's own row
    ranks: Mapping[bytes, int] = {}  # the present contents by their worth, the most valuable lowest

    def chain(self, digest: bytes) -> Iterator[bytes]:
        """The blob, its base, the base of that, and so on."""
        seen = set()
        while digest in self.sizes and digest not in seen:
            seen.add(digest)
            yield digest
            digest = self.bases.get(digest, b"")

    def with_bases(self, digests: Iterable[bytes]) -> set[bytes]:
        return {link for digest in digests for link in self.chain(digest)}

    def named(self, horizon: int) -> set[bytes]:
        """The blobs of the present files, and of the changesets after `horizon`."""
        return self.present | {digest for digest, changeset in self.last_use.items() if changeset > horizon}

    def weight(self, digests: Iterable[bytes], horizon: int) -> int:
        """What counts toward the cap: these blobs with their bases, unless pinned, and the rows after `horizon`."""
        blobs = self.with_bases(digests) - self.with_bases(self.pinned)
        rows = (size for changeset, size in self.changesets.items() if changeset > horizon)
        return sum(self.sizes[digest] for digest in blobs) + sum(rows)


class Choice(Struct, frozen=True):
    horizon: int  # the last changeset to evict
    keep: set[bytes]


def choose(inventory: Inventory, horizon: int, newest_turn: int, cap: int, replaceable: set[bytes]) -> Choice:
    """What to keep, given that the changesets up to `horizon` go anyway. Those after `newest_turn` always stay.

    Over the cap, three things go in turn, each only as far as needed: the `replaceable` blobs, the oldest changesets,
    and the remaining blobs.
    """
    wanted = inventory.named(horizon) & inventory.sizes.keys()
    if inventory.weight(wanted, horizon) > cap:
        goal, essential = int(cap * _HEADROOM), wanted - replaceable
        if (without := inventory.weight(essential, horizon)) <= cap:  # then nothing else goes, even for headroom
            goal = max(goal, without)
        horizon = _evict_oldest(inventory, essential, horizon, newest_turn, goal)
        wanted = _fill(inventory, wanted & inventory.named(horizon), replaceable, horizon, goal)
    return Choice(horizon, inventory.with_bases(wanted | inventory.pinned))


def _evict_oldest(inventory: Inventory, blobs: set[bytes], horizon: int, newest_turn: int, goal: int) -> int:
    """The first horizon at which `blobs` and the timeline fit in `goal`, or `newest_turn` if there is none."""
    excess = inventory.weight(blobs, horizon) - goal
    last_use: dict[bytes, int] = {}  # a base is in use for as long as any blob that needs it
    for digest in sorted(blobs - inventory.present, key=inventory.last_use.__getitem__):
        last_use.update(dict.fromkeys(inventory.chain(digest), inventory.last_use[digest]))
    freed = dict(inventory.changesets)
    for digest in last_use.keys() - inventory.with_bases((blobs & inventory.present) | inventory.pinned):
        freed[last_use[digest]] += inventory.sizes[digest]
    for changeset in sorted(freed):
        if excess > 0 and horizon < changeset <= newest_turn:
            horizon, excess = changeset, excess - freed[changeset]
    return horizon


def _fill(inventory: Inventory, blobs: set[bytes], replaceable: set[bytes], horizon: int, goal: int) -> set[bytes]:
    """As many of `blobs` as fit. An old version comes before a present file, which still exists in the workspace."""
    keep, room = inventory.with_bases(inventory.pinned), goal - inventory.weight([], horizon)
    present, ranks, sizes = inventory.present, inventory.ranks, inventory.sizes
    for digest in sorted(blobs, key=lambda d: (d in replaceable, d in present, ranks.get(d, 0), sizes[d], d)):
        missing = set(inventory.chain(digest)) - keep
        size = sum(inventory.sizes[link] for link in missing)
        if size <= room:
            keep |= missing
            room -= size
    return keep


def downloads(
    changesets: Iterable[Changeset], files: Iterable[tuple[bytes, bytes]], sizes: Mapping[bytes, int], large: int
) -> set[bytes]:
    """The contents that the agent brought in bulk: at least `large` bytes at once, in files that it created itself.

    `files` are the present paths with their digests. Content that was ever in anyone else's file is not included,
    so a file of the user's stays theirs when the agent moves or copies it.
    """
    created: set[bytes] = set()  # the paths that the agent created, and that nobody else has changed since
    bulk: set[bytes] = set()
    others: set[bytes] = set()
    for changeset in changesets:
        by_agent = changeset.author.kind == "agent" or changeset.author.via == Via.BACKGROUND_JOB
        brought = set()
        for change in changeset.changes:
            if change.before and change.path not in created:
                others.add(change.before.digest)
            if change.after and by_agent and (change.before is None or change.path in created):
                created.add(change.path)
                brought.add(change.after.digest)
            else:
                created.discard(change.path)
        if sum(sizes.get(digest, 0) for digest in brought) >= large:
            bulk |= brought
    return bulk - others - {digest for path, digest in files if path not in created}
