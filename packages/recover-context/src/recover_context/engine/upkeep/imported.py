"""Restore points imported from dsh-recover-context.

A point records no authors, modes or links, and a file that it does not list may still have existed. Each point is a
journal row in the state `imported`, which protects its content from gc. The row's moves are the changes since the
session's previous point.
"""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from recover_context.engine.model.changes import Author, Change, Changeset, Via
from recover_context.engine.model.files import Entry, Kind, same
from recover_context.engine.model.targets import Lineage
from recover_context.engine.store import Store
from recover_context.engine.store.journal import Journal, Operation
from recover_context.errors import DamagedBlob

_UNSEEN = Entry(Kind.UNSEEN)
_SINCE = Author("uncertain", Via.IMPORT)


class ImportedPoint(Struct, frozen=True):
    """The files as they stood after `turn`."""

    turn: int
    at: float
    files: dict[bytes, Entry]
    content: Callable[[bytes], Iterable[bytes]]  # by digest; may be wrong or empty


def save(store: Store, session: str, points: Iterable[ImportedPoint]) -> tuple[int, int]:
    """Replace the session's points with these, oldest first. Returns the numbers of points and of missing versions."""
    count, missing, previous = 0, set(), dict[bytes, Entry]()
    with store.transaction():
        for earlier in _points(store.journal, session):
            store.journal.delete(earlier.id)
        for point in points:
            sides = ((path, previous.get(path), point.files.get(path)) for path in previous | point.files)
            moves = [Change(*side) for side in sides if not same(*side[1:])]
            for digest, path in {m.after.digest: m.path for m in moves if m.after and m.after.digest}.items():
                if store.blobs.keep_out_if_barred(path, digest):
                    continue
                if not store.blobs.has(digest) and store.blobs.put_stream(point.content(digest)) != digest:
                    store.blobs.leave_out(digest)
                    missing.add(digest)
            row = Operation(
                id=f"import:{session}:{point.turn}",
                kind="import",
                state="imported",
                at=time.time(),
                session=session,
                turn=point.turn,
            ).with_payload(point.at)
            store.journal.save(row, "")
            store.journal.set_moves(row.id, moves)
            count, previous = count + 1, point.files
    return count, len(missing)


def expire(journal: Journal, oldest: float) -> None:
    """Delete the points that are too old, and those of a session that has a damaged one."""
    broken = _broken_sessions(journal)
    for point in _points(journal):
        if point.at < oldest or point.session in broken:
            journal.delete(point.id)


def _broken_sessions(journal: Journal) -> set[str]:
    """Each point builds on the one before it, so one damaged point makes a session's others unusable."""
    return {name[len("import:") : name.rindex(":")] for name in journal.damaged() if name.startswith("import:")}


def turns(journal: Journal) -> Iterator[tuple[str, int, float, int]]:
    """For each turn that follows a point: its session, number and start time, and how many files it changed."""
    points = {(point.session, point.turn): point for point in _points(journal)}
    broken = _broken_sessions(journal) if points else set()
    points = {key: point for key, point in points.items() if point.session not in broken}
    for (session, turn), point in points.items():
        following = points.get((session, turn + 1))
        yield session, turn + 1, point.payload_as(float), len(journal.moves(following.id)) if following else 0


def history(store: Store, lineage: Lineage, turn: int) -> list[Changeset] | None:
    """The changesets that lead from before `turn` to the present. None if there is no point just before `turn`.

    What changed from one point to the next counts as the agent's. Any other difference is uncertain.
    """
    points = {(point.session, point.turn): point.id for point in _points(store.journal)}
    owner, index = lineage.owner(turn), store.index.load()
    if (owner, turn - 1) not in points:
        return None
    if not _broken_sessions(store.journal).isdisjoint([lineage.session, *dict(lineage.ancestors)]):
        raise DamagedBlob

    def in_present_mode(path: bytes, entry: Entry | None) -> Entry | None:
        now = index.get(path)
        return replace(entry, mode=now.mode) if entry and now and now.kind is Kind.FILE else entry

    goal: dict[bytes, Entry | None] = {}
    for number in sorted(number for session, number in points if session == owner and number < turn):
        goal |= {move.path: move.after for move in store.journal.moves(points[owner, number])}
    then_and_now = ((path, in_present_mode(path, entry), index.get(path)) for path, entry in goal.items())
    differing = [Change(path, then, now) for path, then, now in then_and_now if _differs(then, now)]
    changesets = [Changeset(0, _SINCE, differing)]
    for number in itertools.takewhile(lambda n: (lineage.owner(n), n) in points, itertools.count(turn)):
        changes = [
            Change(
                move.path, in_present_mode(move.path, move.before) or _UNSEEN, in_present_mode(move.path, move.after)
            )
            for move in store.journal.moves(points[lineage.owner(number), number])
            if move.before or index.get(move.path)
        ]
        changesets.append(Changeset(-number, Author("agent", Via.IMPORT, lineage.owner(number), number), changes))
    return changesets


def _differs(then: Entry | None, now: Entry | None) -> bool:
    return then is not None and not then.opaque and not (now and now.opaque) and not same(then, now)


def _points(journal: Journal, session: str | None = None) -> list[Operation]:
    return [point for point, _ in journal.in_state("imported") if session in (None, point.session)]
