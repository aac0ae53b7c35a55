"""Answers what an undo would do to the files, and besides. Nothing here changes a file or a session."""

from dsh_recovery_core import Recovery
from recover_context.dsh import notes
from recover_context.dsh.context import in_thread, workspaces_of
from recover_context.dsh.previewing import previews
from recover_context.dsh.previewing.losses import running_jobs
from recover_context.dsh.recording.record import point_of, record_of, undoable
from recover_context.dsh.requests import NO_CHANGES, UndoPreview, UndoRequest
from recover_context.engine import Choices, Plan, Point, Progress, Undo

_NAMED = 20


async def preview_undo(
    recovery: Recovery, request: UndoRequest, progress: Progress | None = None
) -> tuple[Plan, UndoPreview]:
    workspace = await in_thread(workspaces_of(recovery).of_operation, request.rewind_id)
    undone = await in_thread(undoable, workspace.restores, request.rewind_id)
    done = record_of(undone)
    conversation = await previews.current(recovery, done.reversed().sessions[0])
    session = conversation.session
    choices = Choices(on_conflict=request.on_conflict)
    plan = (
        await in_thread(workspace.previews.plan, Undo(undone.id), choices, progress) if undone.changeset else NO_CHANGES
    )
    later = conversation.turns_since(undone.at) if done.needs_dsh else []
    staying: list[str] = []
    if later:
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
        running=running,
        queued=queued,
        jobs=await running_jobs(recovery, session) if running else [],
        veto=veto,
        needs_review=bool(len(later) > asked_again or staying or plan.conflicts or running or queued or veto),
    )
