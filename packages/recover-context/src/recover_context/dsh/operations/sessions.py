"""The conversation's part of an operation: what is asked of dsh. Each function can be repeated after a crash."""

from contextlib import suppress

from dsh_recovery_core import Recovery, RecoveryError, Sessions
from recover_context.config import NAME
from recover_context.dsh.context import in_thread
from recover_context.dsh.previewing.losses import for_fork
from recover_context.dsh.recording.record import Fork, Journalled, Record, Told
from recover_context.engine import Operation


async def belongings(recovery: Recovery, session_id: str) -> dict[str, object] | None:
    """What archiving the session would discard; None if it is archived already."""
    session = await in_thread(recovery.sessions.get, session_id)
    return None if session.archived else await recovery.host.belongings(session_id)


async def claim(recovery: Recovery, record: Record) -> None:
    """Mark the session's last turn as handled, so that no plugin continues a turn which the user has rewound."""
    sessions = recovery.sessions
    with suppress(RecoveryError, OSError):  # with no log or no disk, nothing can be continued either
        session = await in_thread(sessions.get, record.sessions[0] if record.sessions else "")
        cut = [each for each in await in_thread(sessions.subagents, session) if each.is_cut]
        own = [session] if session.id == record.leaves or session.is_cut else []
        await recovery.claim("rewind", session, own + cut)


async def branch(recovery: Recovery, entry: Journalled, fork: Fork, *, after_crash: bool) -> None:
    """For a rewind: make the new session, move the belongings to it, leave the note, and ask the new question."""
    host, operation, made = recovery.host, entry.operation, entry.record.opens
    if made is None:
        made = await in_thread(_unrecorded_fork, recovery.sessions, operation) if after_crash else None
        made = made or await host.fork(operation.session, before_seq=fork.before_seq)
        await entry.update(opens=made)
    await host.prepare_fork(made, source_id=operation.session, title=fork.title)
    source = await in_thread(recovery.sessions.get, operation.session)
    moved = await in_thread(for_fork, recovery.sessions, source, fork.cut_at, entry.record.left_behind or {})
    if any(moved.values()):
        await host.unarchive(made, moved)  # the fork is not archived, so this only gives it the belongings
    # The note is not cleared from the record: a crash at the start of the new turn can lose it from dsh's inbox.
    if entry.record.note:
        await host.note(made, entry.record.note, source=NAME, key=operation.id)
    if fork.text is not None:
        await host.ask(made, fork.text, key=operation.id, attachments=fork.attachments, time_zone=fork.time_zone)


async def swap(recovery: Recovery, entry: Journalled) -> None:
    """For an undo: archive one session, and bring the other back."""
    record = entry.record
    if leaves := record.leaves:  # archived by now, unless the undo came from the command line
        if record.left_behind is None and (found := await belongings(recovery, leaves)) is not None:
            await entry.update(left_behind=found)
        await recovery.host.archive(leaves)
    if record.opens and record.brings_back is not None:
        await recovery.host.unarchive(record.opens, record.brings_back)


async def tell(recovery: Recovery, entry: Journalled) -> None:
    """Leave the record's note for the model, and mark it as told."""
    record = entry.record
    if record.note and record.opens and recovery.in_dsh:
        await recovery.host.note(record.opens, record.note, source=NAME, key=entry.operation.id)
        await entry.update(note="", told=Told(record.note, recovery.now()))


def _unrecorded_fork(sessions: Sessions, operation: Operation) -> str | None:
    """The fork that was made just before a crash. A fork that has had a turn of its own is the user's."""
    for session in sessions.all():
        unused = session.last_turn is None or session.last_turn.inherited
        child = session.parent_id == operation.session and not (session.is_subagent or session.archived)
        if child and unused and session.created_at >= int(operation.at * 1000):
            return session.id
    return None
