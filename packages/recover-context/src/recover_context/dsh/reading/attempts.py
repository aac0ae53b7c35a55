"""The attempts of a conversation: the sessions that parted from one another at rewinds. The journal knows them."""

from collections.abc import Sequence

from msgspec import Struct

from dsh_recovery_core import printable, shorten
from recover_context.dsh.recording.record import Record, point_of, record_of
from recover_context.engine import Operation, Point, Switch, spans
from recover_context.errors import Code


class Branch(Struct, frozen=True):
    """An attempt, as one of the sessions sees it."""

    number: int  # from 1, in the order in which they began
    session_id: str
    began: Point  # where it left its parent. For the first, where the earliest of its forks left it.
    parted: Point | None  # where it first differs from the session; None for the session itself
    at: int  # when they parted


def branches(operations: Sequence[Operation], session_id: str) -> list[Branch]:
    """Empty if the conversation was never rewound."""
    rewinds = [(each, record.opens) for each in operations if (record := record_of(each)).fork and record.opens]
    partings: dict[str, Operation | None] = {session_id: None}
    reached = [session_id]
    for current in reached:
        for rewind, fork in rewinds:
            other = {rewind.session: fork, fork: rewind.session}.get(current)
            if other and other not in partings:
                on_the_way = filter(None, [rewind, partings[current]])
                partings[other] = min(on_the_way, key=lambda each: point_of(each).order)
                reached.append(other)
    forks = {fork: point_of(rewind) for rewind, fork in rewinds if fork in partings}
    if not forks:
        return []
    first = next(each for each in reached if each not in forks)
    left_first = (point_of(rewind) for rewind, _ in rewinds if rewind.session == first)
    began = {first: min(left_first, key=lambda each: each.order), **forks}
    return [
        Branch(number, name, began[name], *((point_of(at), int(at.at * 1000)) if at else (None, 0)))
        for number, (name, at) in enumerate(((name, partings[name]) for name in began), 1)
    ]


def other_branch(operations: Sequence[Operation], session_id: str, wanted: int | str) -> Branch:
    """The attempt with this number or session id. Raises unless it is another attempt of the session."""
    found = branches(operations, session_id)
    if not found:
        raise Code.UNKNOWN_ATTEMPT.error(case="none")
    branch = next((each for each in found if wanted in (each.number, each.session_id)), None)
    if branch and branch.parted:
        return branch
    others = spans(each.number for each in found if each.parted)
    name = printable(shorten(str(wanted), 60))
    raise Code.UNKNOWN_ATTEMPT.error(case="current" if branch else "", attempt=name, others=others)


def switch_to(operations: Sequence[Operation], session_id: str) -> Switch:
    attempts = tuple(each.session_id for each in branches(operations, session_id))
    opened_by = (each.id for each in operations if each.state == "done" and _opens_whole(record_of(each), session_id))
    return Switch(session_id, attempts, tuple(opened_by))


def _opens_whole(record: Record, session_id: str) -> bool:
    """A return that left git behind does not count, so the next one can still bring the attempt's commits."""
    left_git = record.leaves and not record.fork and record.account and record.account.git
    return record.opens == session_id and not left_git


def belongings_of(operations: Sequence[Operation], session_id: str) -> dict[str, object]:
    """What the session had when it was last archived."""
    left = (record_of(each) for each in reversed(operations) if each.state == "done")
    return next((each.left_behind for each in left if each.leaves == session_id), None) or {}
