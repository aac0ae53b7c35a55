"""Turns what the user calls a point, such as `green` or a mark's name, into a turn and a step of a session."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import asdict, replace

from dsh_recovery_core import Recovery, RecoveryError, Session, Text, printable, shorten
from recover_context.dsh.context import tracked, workspaces_of
from recover_context.dsh.reading import history
from recover_context.dsh.reading.attempts import branches, other_branch
from recover_context.dsh.reading.conversation import root_session, unknown_turn
from recover_context.dsh.reading.steps import turn_at, turns_backwards
from recover_context.dsh.requests import About, Request, Resolved
from recover_context.engine import Named, Point, parse_point
from recover_context.errors import FILES_UNAVAILABLE, Code, words


class Green(Struct, frozen=True):
    """The step whose tests last passed."""

    turn: int
    step: int
    text: Text


class MarkRow(Struct, frozen=True):
    """It stands before `turn`, or its `step`. That turn may be yet to come."""

    name: str
    at: int
    turn: int | None  # None if the mark is in another attempt
    step: int | None


class MarkRequest(About, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    point: str | None = None  # by default, the files as they are now
    remove: bool = False


def last_turn(session: Session) -> int:
    return session.last_turn.number if session.last_turn else 0


def find(recovery: Recovery, session: Session, text: str) -> Point:
    """Raises if the session has no such point."""
    given = parse_point(text)
    if given is None:
        raise Code.UNKNOWN_POINT.error(name=printable(shorten(text, 50)), hint="")
    if isinstance(given, Point):
        turn_at(recovery.sessions, session, given)
        return given
    newest = last_turn(session)
    if (given.turn or 0) > newest or (not newest and given.word in ("last", "end")):
        raise unknown_turn(given.turn or 1, list(range(1, newest + 1)))
    try:
        point = _locate(recovery, session, given)
    except RecoveryError as error:
        if error.code not in FILES_UNAVAILABLE or not (given.word == "last" or (given.turn or newest) < newest):
            raise
        return Point(given.turn + 1 if given.turn else newest)  # the conversation alone can still go there
    if point.step and point.step > len(turn_at(recovery.sessions, session, Point(point.turn)).steps):
        return Point(point.turn + 1, place=point.place)
    return point


def following(recovery: Recovery, session: Session, text: str) -> Point:
    """The turn or step that begins at a point, for those that show or revert one."""
    point = find(recovery, session, text)
    if point.turn > last_turn(session):
        raise Code.UNKNOWN_POINT.error(case="nothing-after", name=text.strip())
    return replace(point, place=None)


def resolved(recovery: Recovery, request: Request) -> Request:
    """`request`, with the turn and step that its `point` or `to` stands for."""
    session = root_session(recovery.sessions, request.session_id)
    fields = {name: value for name, value in asdict(request).items() if name in Request.__struct_fields__}
    if request.to is not None:
        branch = other_branch(workspaces_of(recovery).journal_of(session.cwd).restores.all(), session.id, request.to)
        point, fields["to"] = branch.parted or branch.began, branch.session_id
    else:
        needs_a_turn = request.revert or request.what == "conversation" or request.text is not None
        point = (following if needs_a_turn else find)(recovery, session, request.at or "")
        if point.turn > last_turn(session):  # nothing has been said since
            fields["what"] = "files"
    return replace(Resolved(**fields), turn=point.turn, step=point.step, place=point.place)


def green_offer(recovery: Recovery, session: Session) -> Green | None:
    """Offered while the tests have just begun to fail."""
    with suppress(RecoveryError):
        places, line = tracked(workspaces_of(recovery), session).places, history.lineage(recovery, session)
        if step := places.green_if_just_lost(line, cuts(recovery, session), last_turn(session)):
            return Green(step.turn, step.step or 0, words("green.offer", point=step.words))
    return None


def marks(recovery: Recovery, request: About) -> list[MarkRow]:
    session, rows = root_session(recovery.sessions, request.session_id), []
    for mark in workspaces_of(recovery).journal_of(session.cwd).places.marks():
        point = None
        with suppress(RecoveryError):
            point = find(recovery, session, mark.name)
        rows.append(MarkRow(mark.name, int(mark.at * 1000), *((point.turn, point.step) if point else (None, None))))
    return rows


def mark(recovery: Recovery, request: MarkRequest) -> Text:
    """Make or remove a mark, and say so."""
    session = root_session(recovery.sessions, request.session_id)
    places = tracked(workspaces_of(recovery), session).places
    if request.remove:
        return words("mark.removed", name=places.unmark(request.name).name)
    point = None if request.point is None or Point.is_now(request.point) else find(recovery, session, request.point)
    return words("mark.made", name=places.mark(request.name, history.lineage(recovery, session), point).name)


def cuts(recovery: Recovery, session: Session) -> dict[int, int]:
    """The session's `last_steps`. Only a fork has any, and they never change."""
    return recovery.instance(_cuts)(session.id) if session.parent_id else {}


def _cuts(recovery: Recovery) -> Callable[[str], dict[int, int]]:
    sessions = recovery.sessions
    return lru_cache(lambda session_id: history.last_steps(turns_backwards(sessions, sessions.get(session_id))))


def _locate(recovery: Recovery, session: Session, named: Named) -> Point:
    workspace = workspaces_of(recovery).journal_of(session.cwd)
    others = [each.session_id for each in branches(workspace.restores.all(), session.id)]
    line = history.lineage(recovery, session)
    return workspace.places.find(line, cuts(recovery, session), named, last_turn(session), others)
