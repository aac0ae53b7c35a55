"""What a session can offer after an operation: to undo it, to redo it, or to go on in another session. Pure."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from dsh_recovery_core import Session
from recover_context.dsh.recording.record import in_the_way, newest_undoable, record_of
from recover_context.dsh.requests import AboutTurn, Account, Sample
from recover_context.engine import Operation


class Undoable(Struct, frozen=True, rename="camel"):
    """A rewind or revert. `rewind_id` is what the `undo` route takes, to undo it or to redo it."""

    rewind_id: str
    kind: str
    what: str
    turn: int
    at: int
    account: Account | None = None
    unasked: AboutTurn | None = None  # the rewound question, while nothing has been asked in its place
    step: int | None = None
    only: Sample | None = None  # the paths that it was limited to
    piece: bool = False
    dated: bool = False  # for a redo: the conversation has gone on since, so no bar offers it


def undo_offer(operations: Sequence[Operation], session: Session) -> Undoable | None:
    found = newest_undoable(operations, session.id)
    if found is None:
        return None
    by_id = {each.id: each for each in operations}
    return _offer(found[0], by_id[found[1]], session)


def redo_offer(operations: Sequence[Operation], session: Session, asked_at: float) -> Undoable | None:
    """Offered while an undo is the newest operation on the session. `asked_at` is when its newest turn began."""
    by_id = {each.id: each for each in operations}
    chain = [each for each in operations if session.id in record_of(each).sessions][-1:]
    while chain and chain[-1].undoes in by_id:
        chain.append(by_id[chain[-1].undoes or ""])
    if not chain or len(chain) % 2 or chain[-1].undoes:
        return None
    last = chain[0]
    # An undo with no turn is our own, after dsh refused to make the fork. There is no session to redo it in.
    usable = last.state == "done" and last.turn and record_of(last).opens == session.id
    if not usable or in_the_way(operations, last.id):
        return None
    return replace(_offer(chain[-1], last, session), dated=asked_at > last.at)


def successor(operations: Sequence[Operation], session: Session) -> str | None:
    """The session that took the place of this archived one, after any number of rewinds and undos."""
    current = session.id
    for operation in operations if session.archived else []:
        record = record_of(operation)
        if operation.state == "done" and record.leaves == current and record.opens:
            current = record.opens
    return None if current == session.id else current


def is_changing(operations: Sequence[Operation], session: Session) -> bool:
    return any(each.state != "done" and session.id in record_of(each).sessions for each in operations)


def _offer(first: Operation, last: Operation, session: Session) -> Undoable:
    """`first` is the rewind or revert. `last` is the same, or its latest undo or redo."""
    record = record_of(first)
    unused = session.id == record.opens and (session.last_turn is None or session.last_turn.inherited)
    waits = record.fork is not None and record.fork.text is None and record.step is None and unused
    unasked = AboutTurn(session_id=first.session, turn=first.turn) if waits else None
    return Undoable(
        last.id,
        first.kind,
        record.what,
        first.turn,
        int(first.at * 1000),
        record_of(last).account,
        unasked,
        record.step,
        record.only,
        record.piece,
    )
