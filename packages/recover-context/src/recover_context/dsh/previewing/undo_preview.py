"""Answers what an undo would do to the files, and besides. Nothing here changes a file or a session."""

from contextlib import suppress

from dsh_recovery_core import Recovery, RecoveryError, Session
from recover_context.dsh import notes
from recover_context.dsh.context import in_thread, tracked, workspaces_of
from recover_context.dsh.previewing import previews
from recover_context.dsh.previewing.losses import running_jobs
from recover_context.dsh.reading.attempts import switch_to
from recover_context.dsh.recording.record import point_of, record_of, undoable
from recover_context.dsh.requests import NO_CHANGES, UndoPreview, UndoRequest
from recover_context.engine import Operation, Plan, Point, Progress, Reason, Switch, Undo

_NAMED = 20


def target_of_undo(
    recovery: Recovery, undone: Operation, session: Session, has_later_turns: bool
) -> Switch | Undo | None:
    """An undo that archives later turns of `session` is a switch, for as long as the snapshots allow one."""
    if has_later_turns and (back_to := record_of(undone).leaves):
        with suppress(RecoveryError):
            workspace = tracked(workspaces_of(recovery), session)
            switch = switch_to(workspace.restores.all(), back_to)
            workspace.places.check(switch)
            return switch
    return Undo(undone.id) if undone.changeset else None


async def preview_undo(
    recovery: Recovery, request: UndoRequest, progress: Progress | None = None
) -> tuple[Plan, UndoPreview]:
    workspace = await in_thread(workspaces_of(recovery).of_operation, request.rewind_id)
    undone = await in_thread(undoable, workspace.restores, request.rewind_id)
    done = record_of(undone)
    conversation = await previews.current(recovery, done.reversed().sessions[0])
    session = conversation.session
    later = conversation.turns_since(undone.at) if done.needs_dsh else []
    target = await in_thread(target_of_undo, recovery, undone, session, bool(later))
    plan = await in_thread(workspace.previews.plan, target, request.choices, progress) if target else NO_CHANGES
    staying: list[str] = []
    if isinstance(target, Switch):
        staying = sorted({*notes.not_taken_back(plan)} - {item.path for item in plan.conflicts})
        staying += [".git"] * any(not item.put_back for item in plan.git)
    elif later:
        changed = await in_thread(await previews.changed_since(recovery, conversation, Point(later[0])))
        staying = sorted({*changed} - notes.fully_restored(plan) - {item.path for item in plan.conflicts})
    # Only an undo that moves the conversation stops the session, and empties its queue.
    running = done.needs_dsh and await previews.is_working(recovery, session)
    queued = await previews.queued(recovery, session) if done.needs_dsh else 0
    veto = await previews.objection(recovery, session, "undo", point_of(undone))
    asked_again = done.fork is not None and done.fork.text is not None  # that turn is part of the edit being undone
    return plan, UndoPreview(
        later_turns=len(later),
        staying=staying[:_NAMED],
        staying_count=len(staying),
        conflicts=[item.path for item in plan.conflicts[:_NAMED]],
        conflict_count=len(plan.conflicts),
        unsure=[item.path for item in plan.conflicts[:_NAMED] if item.reason is Reason.UNSURE],
        switch_to=target.to if isinstance(target, Switch) else None,
        running=running,
        queued=queued,
        jobs=await running_jobs(recovery, session) if running else [],
        veto=veto,
        needs_review=bool(len(later) > asked_again or staying or plan.conflicts or running or queued or veto),
    )
