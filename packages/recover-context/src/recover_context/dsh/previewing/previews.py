"""Answers what a rewind would do, and what can be undone. Nothing here changes a file or a session."""

from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import asdict, replace

from dsh_recovery_core import Intent, Recovery, RecoveryError, Session, Sessions
from recover_context.config import Config
from recover_context.dsh import notes
from recover_context.dsh.context import in_thread, require_on, tracked, workspaces_of
from recover_context.dsh.previewing import offers
from recover_context.dsh.previewing.losses import losses, running_jobs
from recover_context.dsh.previewing.offers import Undoable
from recover_context.dsh.previewing.relatives import relatives
from recover_context.dsh.previewing.review import needs_review
from recover_context.dsh.reading import points
from recover_context.dsh.reading.attempts import switch_to
from recover_context.dsh.reading.conversation import Conversation, read_conversation, root_session
from recover_context.dsh.reading.steps import commands_of, turn_at
from recover_context.dsh.recording.events import Captures
from recover_context.dsh.recording.record import operations_of
from recover_context.dsh.requests import NO_CHANGES, About, Objection, Preview, Question, Request, Resolved, Verb
from recover_context.engine import (
    Lineage,
    LoggedTurn,
    Notice,
    Plan,
    Point,
    Progress,
    Revert,
    Rewind,
    Switch,
    Workspace,
    Workspaces,
)


class SessionState(Struct, frozen=True):
    tracking: str
    reason: Notice | None
    undo: Undoable | None
    redo: Undoable | None
    successor: str | None  # the session that has taken this one's place
    changing: bool  # whether an operation on the session is under way
    green: points.Green | None


def state(recovery: Recovery, request: About) -> SessionState:
    """Takes no lock, so it answers during a long capture."""
    session = root_session(recovery.sessions, request.session_id)
    workspace = workspaces_of(recovery).journal_of(session.cwd)
    saved, operations = workspace.restores.all(), operations_of(recovery, workspace)
    asked_at = workspace.places.began(session.id, points.last_turn(session)) if saved else 0
    return SessionState(
        *_tracking(recovery, session),
        undo=offers.undo_offer(saved, session),
        redo=offers.redo_offer(saved, session, asked_at),
        successor=offers.successor(operations, session),
        changing=offers.is_changing(operations, session),
        green=points.green_offer(recovery, session),
    )


def _tracking(recovery: Recovery, session: Session) -> tuple[str, Notice | None]:
    try:
        require_on(recovery)
        workspace = tracked(workspaces_of(recovery), session)
    except RecoveryError as error:
        return "off", Notice(error.code, error.text)
    trouble = recovery.instance(Captures).failures.get(session.cwd or "") or workspace.tracking.shortfall
    if trouble:
        return "partial", Notice(trouble.code, trouble.text)
    return "full", None


async def preview(recovery: Recovery, request: Request, progress: Progress | None = None) -> Preview:
    request = await resolved(recovery, request)
    conversation = await current(recovery, request.session_id)
    session, point = conversation.session, request.point
    running = await is_working(recovery, session)
    if request.what == "conversation":
        if request.to is None:
            await in_thread(started_at, recovery.sessions, conversation, point)
        plan = NO_CHANGES
    else:
        workspace, target = await target_of(recovery, conversation, request)
        plan = await in_thread(workspace.previews.plan, target, request.choices, progress, working=running)
        plan = await in_thread(_for_a_person, recovery, plan)
    if isinstance(request.to, str):  # the question is that attempt's, and this session keeps all that it has
        conversation = await in_thread(read_conversation, recovery.sessions, request.to)
    known = _has(conversation, request.turn)
    moving = known and request.moves_conversation and request.to is None
    cut_at = await in_thread(started_at, recovery.sessions, conversation, point) if moving else 0
    found = Preview(
        **asdict(plan),
        running=running,
        busy=running and not await has_only_jobs(recovery, session),
        moves_conversation=request.moves_conversation,
        switch_to=request.to if isinstance(request.to, str) else None,
        turn=point.turn,
        step=point.step,
        turns=sum(each.number >= request.turn for each in conversation.turns) * request.moves_conversation,
        queued=await queued(recovery, session),
        leftovers_ticked=recovery.config(Config).cleanup_previous_artifacts
        and all(each.ticked for each in plan.leftovers),
        question=conversation.question(request.turn) if known else Question("", 0),
        jobs=await running_jobs(recovery, session),
        losses=await losses(recovery, session, cut_at) if moving else [],
        veto=await objection(recovery, session, "revert" if request.revert else "rewind", point),
    )
    return replace(found, needs_review=needs_review(found))


def _for_a_person(recovery: Recovery, plan: Plan) -> Plan:
    """Add what the engine does not know: each question's command, and whether leftovers may start ticked."""
    commands = commands_of(recovery.sessions, [each.id for each in plan.questions])
    cleans_up = recovery.config(Config).cleanup_previous_artifacts
    return replace(
        plan,
        questions=[replace(each, command=commands.get(each.id)) for each in plan.questions],
        leftovers=[replace(each, ticked=each.ticked and cleans_up) for each in plan.leftovers],
    )


async def resolved(recovery: Recovery, request: Request) -> Request:
    """`request`, checked, and with a turn."""
    if not isinstance(request, Resolved):
        request.check()
    if request.turn:
        return request
    await up_to_date(recovery, request.session_id)
    return await in_thread(points.resolved, recovery, request)


async def find_target(recovery: Recovery, request: Request) -> tuple[Workspace, Rewind | Revert | Switch]:
    """What the engine needs to give the diffs of a request."""
    request = await resolved(recovery, request)
    return await target_of(recovery, await current(recovery, request.session_id), request)


def briefing(recovery: Recovery, intent: Intent) -> list[str]:
    session = intent.session
    if session.last_turn and session.is_cut:
        with suppress(RecoveryError):  # with no snapshot there is nothing to say
            paths = tracked(workspaces_of(recovery), session).history.changed_in_turn(
                Lineage(session.id), session.last_turn.number
            )
            return [notes.sentence("cut", intent.language, paths)] if paths else []
    return []


class CutTurns:
    """What a call changed just before a crash is in no snapshot until the next capture. This makes that capture."""

    def __init__(self, recovery: Recovery) -> None:
        self._recovery = recovery
        self._captured: set[Session] = set()  # an open tab asks every few seconds

    def capture(self, session: Session) -> None:
        if session.last_turn and session.is_cut and session not in self._captured:
            with suppress(RecoveryError):
                workspace = tracked(workspaces_of(self._recovery), session)
                if workspace.access.folder.is_dir() and not workspace.access.is_busy():  # make no store, and never wait
                    workspace.history.changed_in_turn(Lineage(session.id), session.last_turn.number)
                    self._captured.add(session)


async def current(recovery: Recovery, session_id: str) -> Conversation:
    await up_to_date(recovery, session_id)
    return await in_thread(read_conversation, recovery.sessions, session_id)


async def up_to_date(recovery: Recovery, session_id: str) -> None:
    """Wait for the session's log and its captures."""
    if recovery.in_dsh:
        require_on(recovery)
        await recovery.host.flush(session_id)
        await recovery.caught_up(session_id)


def restorable_turns(workspaces: Workspaces, conversation: Conversation) -> dict[int, LoggedTurn]:
    turns, owner = tracked(workspaces, conversation.session).history.turns(), conversation.lineage.owner
    return {each.turn: each for each in turns if each.restorable and each.session == owner(each.turn)}


async def target_of(
    recovery: Recovery, conversation: Conversation, request: Request
) -> tuple[Workspace, Rewind | Revert | Switch]:
    if isinstance(request.to, str):
        workspace = await in_thread(tracked, workspaces_of(recovery), conversation.session)
        return workspace, switch_to(await in_thread(workspace.restores.all), request.to)
    turn, step, only = request.turn, request.point.step, request.only
    place = request.point.place
    if step or not (place is not None or _has(conversation, turn - 1)):  # a snapshot may follow the last turn
        await in_thread(started_at, recovery.sessions, conversation, request.point)
    workspace = await in_thread(tracked, workspaces_of(recovery), conversation.session)
    if request.revert:
        return workspace, Revert(conversation.lineage, turn, step, only, request.change)
    last_turn = conversation.turns[-1].number if conversation.turns else 0
    first = conversation.is_first_question(turn) and not (step or only) and place is None
    spared = await _without_leftovers(recovery, workspace, conversation.session) if first else frozenset[str]()
    stopping = request.moves_conversation and recovery.in_dsh and await is_working(recovery, conversation.session)
    running = await in_thread(recovery.sessions.processes, conversation.session) if stopping else []
    target = Rewind(conversation.lineage, turn, request.scope, first, spared, last_turn, step, only, place)
    return workspace, replace(target, stops=frozenset(process.pid for process in running))


def started_at(sessions: Sessions, conversation: Conversation, point: Point) -> int:
    """When that turn or step began. Raises if the conversation has no such point."""
    turn = conversation.turn(point.turn)
    return turn_at(sessions, conversation.session, point).step(point.step).at if point.step else turn.started_at


async def is_working(recovery: Recovery, session: Session) -> bool:
    """Whether a turn, job or subagent of the session is running. For a session in another dsh, only its logs tell."""
    if await recovery.held_elsewhere(session):
        family = [session, *await in_thread(recovery.sessions.subagents, session)]
        return any(recovery.sessions.is_running(each) for each in family)
    return recovery.in_dsh and bool(await recovery.host.activity(session.id))


async def has_only_jobs(recovery: Recovery, session: Session) -> bool:
    """A background job, such as a dev server, may run for days. A restore does not wait for it."""
    return recovery.in_dsh and set(await recovery.host.activity(session.id)) == {"job"}


async def queued(recovery: Recovery, session: Session) -> int:
    return sum(message.source == "user" for message in (await in_thread(recovery.sessions.tail, session)).inbox)


async def objection(recovery: Recovery, session: Session, operation: Verb, point: Point) -> Objection | None:
    language = recovery.reader_language or "en"
    intent = Intent("rewind", session, language=language, operation=operation, turn=point.turn, step=point.step)
    veto = await recovery.veto(intent)
    return Objection(veto.plugin, veto.reason) if veto else None


async def changed_since(recovery: Recovery, conversation: Conversation, point: Point) -> Callable[[], list[str]]:
    """A function that lists the files which the conversation changed from `point` on. It lists `.` if nobody knows."""
    try:
        request = Request(session_id=conversation.session.id, turn=point.turn, step=point.step)
        workspace, target = await target_of(recovery, conversation, request)
    except RecoveryError:
        return lambda: ["."]

    def paths() -> list[str]:
        try:
            plan = workspace.previews.plan(target)
        except RecoveryError:
            return ["."]
        return notes.files(plan.changes) + notes.not_taken_back(plan)

    return paths


def _has(conversation: Conversation, turn: int) -> bool:
    return any(each.number == turn for each in conversation.turns)


async def _without_leftovers(recovery: Recovery, workspace: Workspace, session: Session) -> frozenset[str]:
    """The workspace's sessions that are working, or are related to this one."""
    sessions = recovery.sessions
    known = {turn.session for turn in await in_thread(workspace.history.turns)}
    held = await in_thread(lambda: [each for each in sessions.all() if each.id in known and sessions.is_held(each)])
    busy = [each.id for each in held if await is_working(recovery, each)]
    return frozenset([*busy, *await relatives(recovery, workspace, session.id, known)])
