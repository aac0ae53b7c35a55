"""The four things that a user can ask for. Each takes the leases, writes an `Order`, and hands it to `rewind.py`."""

import dataclasses
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from dsh_recovery_core import Language, Recovery, Session, Sessions, shorten
from recover_context.dsh import notes
from recover_context.dsh.context import in_thread, workspaces_of
from recover_context.dsh.operations.announce import announce
from recover_context.dsh.operations.catch_up import catch_up
from recover_context.dsh.operations.guards import check_free, journal_of, leased
from recover_context.dsh.operations.repeats import once
from recover_context.dsh.operations.rewind import Order, carry_out
from recover_context.dsh.previewing.losses import running_jobs
from recover_context.dsh.previewing.previews import changed_since, current, is_working, resolved, target_of
from recover_context.dsh.previewing.review import sample
from recover_context.dsh.previewing.undo_preview import target_of_undo
from recover_context.dsh.reading.attempts import belongings_of
from recover_context.dsh.reading.conversation import Conversation
from recover_context.dsh.reading.steps import turn_at
from recover_context.dsh.recording.record import Fork, Record, notes_after, point_of, record_of, undoable
from recover_context.dsh.requests import Outcome, Request, UndoRequest
from recover_context.engine import Operation, Plan, Point, Progress, Switch, Workspace
from recover_context.errors import Code


async def go_back(recovery: Recovery, request: Request, progress: Progress | None = None) -> Outcome:
    """Rewind, revert or switch."""

    async def act() -> Outcome:
        action = _revert if request.revert else _rewind if request.to is None else _switch
        return await action(recovery, await resolved(recovery, request), progress)

    return await _serve(recovery, await journal_of(recovery, request.session_id), request.request_id, act)


async def undo(recovery: Recovery, request: UndoRequest, progress: Progress | None = None) -> Outcome:
    workspace = await in_thread(workspaces_of(recovery).of_operation, request.rewind_id)
    return await _serve(recovery, workspace, request.request_id, partial(_undo, recovery, workspace, request, progress))


async def _serve(
    recovery: Recovery, workspace: Workspace, request_id: str | None, act: Callable[[], Awaitable[Outcome]]
) -> Outcome:
    async def act_and_announce() -> Outcome:
        outcome = await act()
        await announce(recovery, workspace, outcome.rewind_id)
        return outcome

    return await once(recovery, workspace, request_id, act_and_announce)


async def _rewind(recovery: Recovery, request: Request, progress: Progress | None) -> Outcome:
    source, turn, moving = request.session_id, request.turn, request.moves_conversation
    point = request.point
    async with leased(recovery, [source], "rewind", point, force=request.force) as workspace:
        conversation = await current(recovery, source)
        language = recovery.language(request.text or conversation.last_prompt)
        record, target = _on_files(request, point), None
        missed: list[str] = []
        if moving:
            earlier = await in_thread(workspace.restores.all)
            titled_in = request.language or recovery.reader_language or language
            fork = await in_thread(_fork, recovery.sessions, earlier, conversation, request, titled_in)
            has_images = request.adds_images or any(each.get("type") == "image" for each in fork.attachments)
            if has_images and recovery.in_dsh and not await recovery.host.reads_images(source):
                raise Code.BAD_REQUEST.error(case="images")
            missed = notes_after(earlier, {source, *dict(conversation.lineage.ancestors)}, point, fork.cut_at)
            record = Record(what=request.what, step=point.step, leaves=source, fork=fork)
        if request.what == "conversation":
            changed_files = await changed_since(recovery, conversation, point)
        else:
            workspace, target = await target_of(recovery, conversation, request)

        def note(plan: Plan) -> str:
            if not moving:
                return notes.taken_back("rewound", language, plan, point)
            staying = notes.not_taken_back(plan) if target else changed_files()
            left = notes.left(language, [*staying, *workspace.places.kept_of_step(conversation.lineage, point)])
            return "\n".join(filter(None, [*missed, left]))

        order = Order(
            workspace=workspace,
            kind="rewind",
            session=source,
            turn=turn,
            record=record,
            target=target,
            choices=request.choices,
            plan_id=request.plan_id,
            note=note,
            progress=progress,
        )
        outcome = await _run(recovery, order, conversation.session, language, request.request_id)
    if not moving:
        return outcome
    question = None if point.step else conversation.question(turn)  # inside a turn, the question stays asked
    return replace(outcome, new_session_id=outcome.session_id, question=question)


async def _revert(recovery: Recovery, request: Request, progress: Progress | None) -> Outcome:
    point = request.point
    async with leased(recovery, [request.session_id], "revert", point, force=request.force):
        conversation = await current(recovery, request.session_id)
        language = recovery.language(conversation.last_prompt)
        workspace, target = await target_of(recovery, conversation, request)
        order = Order(
            workspace=workspace,
            kind="revert",
            session=request.session_id,
            turn=request.turn,
            record=_on_files(request, point),
            target=target,
            choices=request.choices,
            plan_id=request.plan_id,
            note=lambda plan: notes.taken_back("part" if request.change else "reverted", language, plan, point),
            progress=progress,
        )
        return await _run(recovery, order, conversation.session, language, request.request_id)


async def _switch(recovery: Recovery, request: Request, progress: Progress | None) -> Outcome:
    source, other = request.session_id, str(request.to)
    async with leased(recovery, [source, other], "rewind", request.point, force=request.force) as workspace:
        conversation = await current(recovery, source)
        if conversation.session.archived:
            raise Code.ARCHIVED.error()
        if await is_working(recovery, await in_thread(recovery.sessions.get, other)):
            raise Code.BUSY.error(case="attempt")
        language = recovery.language(conversation.last_prompt)
        belongings = belongings_of(await in_thread(workspace.restores.all), other)
        target = None if request.what == "conversation" else (await target_of(recovery, conversation, request))[1]
        order = Order(
            workspace=workspace,
            kind="switch",
            session=source,
            turn=request.turn,
            record=Record(what=request.what, step=request.step, leaves=source, opens=other, brings_back=belongings),
            target=target,
            choices=request.choices,
            plan_id=request.plan_id,
            note=lambda plan: notes.left(language, notes.not_taken_back(plan) if target else ["."]),
            progress=progress,
        )
        outcome = await _run(recovery, order, conversation.session, language, request.request_id)
    return replace(outcome, new_session_id=other)


async def _undo(recovery: Recovery, workspace: Workspace, request: UndoRequest, progress: Progress | None) -> Outcome:
    await catch_up(recovery, workspace)
    undone = await in_thread(undoable, workspace.restores, request.rewind_id)
    record = record_of(undone).reversed()
    async with leased(recovery, record.sessions, "undo", point_of(undone), force=request.force):
        undone = await in_thread(undoable, workspace.restores, request.rewind_id)  # again, now that we hold the leases
        conversation = await current(recovery, record.sessions[0])
        language = recovery.language(conversation.last_prompt)
        later_turns = conversation.turns_since(undone.at)
        changed_files: Callable[[], list[str]] = list
        is_archiving = bool(later_turns) and record.needs_dsh
        target = await in_thread(target_of_undo, recovery, undone, conversation.session, is_archiving)
        if is_archiving and not isinstance(target, Switch):  # the files of those turns stay
            changed_files = await changed_since(recovery, conversation, Point(later_turns[0]))

        def note(plan: Plan) -> str:
            if not record.needs_dsh:
                return notes.sentence("undone", language, notes.files(plan.changes))
            return notes.left(language, {*changed_files(), *notes.not_taken_back(plan)} - notes.fully_restored(plan))

        order = Order(
            workspace=workspace,
            kind="undo",
            session=undone.session,
            turn=undone.turn,
            undoes=undone.id,
            record=record,
            target=target,
            choices=request.choices,
            plan_id=request.plan_id,
            note=note,
            progress=progress,
        )
        return await _run(recovery, order, conversation.session, language, request.request_id)


async def _run(
    recovery: Recovery, order: Order, session: Session, language: Language, request_id: str | None
) -> Outcome:
    working = await check_free(recovery, order.record, session)
    # From the command line, the conversation's part is left to dsh, which must not announce the operation again.
    record = replace(order.record, request_id=request_id, announced=not recovery.in_dsh)

    def note(plan: Plan) -> str:
        told = notes.with_installs(order.note(plan), language, plan)
        return notes.with_git(told, language, plan, conversation_moves=record.needs_dsh)

    outcome = await carry_out(recovery, dataclasses.replace(order, record=record, note=note), session, working=working)
    return outcome if record.leaves else replace(outcome, jobs=await running_jobs(recovery, session))


def _on_files(request: Request, point: Point) -> Record:
    """The record of an operation that leaves the conversation as it is."""
    only = sample(request.only) if request.only else None
    return Record(step=point.step, only=only, piece=request.change is not None, opens=request.session_id)


def _fork(
    sessions: Sessions, earlier: list[Operation], conversation: Conversation, request: Request, language: Language
) -> Fork:
    point, turn = request.point, conversation.turn(request.turn)
    before_seq, cut_at = turn.start_seq, turn.started_at
    if point.step:
        log = turn_at(sessions, conversation.session, point)
        before_seq, cut_at = log.seq_before(point.step), log.step(point.step).at
    asking = request.text is not None and point.step is None  # in place of the question
    attachments = conversation.attachments(request.turn) if asking and request.keep_attachments else []
    attachments = [part for index, part in enumerate(attachments) if index not in request.drop_attachments]
    if request.text is not None and not (request.text.strip() or attachments):
        raise Code.BAD_REQUEST.error(case="empty")
    title = sessions.title(conversation.session) or shorten(conversation.last_prompt, 40)
    taken = [fork.title for each in earlier if (fork := record_of(each).fork)]
    return Fork(
        before_seq=before_seq,
        title=notes.fork_title(title, taken, language),
        text=request.text,
        attachments=attachments,
        time_zone=request.time_zone,
        cut_at=cut_at,
    )
