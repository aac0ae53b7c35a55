"""The checks that come before any operation on a session. A refusal here has changed nothing."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from dsh_recovery_core import Recovery, Session, shorten
from recover_context.dsh.context import in_thread, moves_conversations, require_on, workspaces_of
from recover_context.dsh.operations.catch_up import catch_up
from recover_context.dsh.previewing.previews import has_only_jobs, is_working, objection
from recover_context.dsh.reading.conversation import root_session
from recover_context.dsh.recording.record import Record
from recover_context.dsh.requests import Verb
from recover_context.engine import Point, Workspace
from recover_context.errors import Code


async def journal_of(recovery: Recovery, session_id: str) -> Workspace:
    """The workspace whose journal keeps the session's operations."""
    if recovery.in_dsh:
        require_on(recovery)
    session = await in_thread(root_session, recovery.sessions, session_id)
    return await in_thread(workspaces_of(recovery).journal_of, session.cwd)


@asynccontextmanager
async def leased(
    recovery: Recovery, session_ids: list[str], operation: Verb, point: Point, *, force: bool
) -> AsyncIterator[Workspace]:
    """Hold the leases of these sessions, unless a plugin objects. Yields the first session's workspace."""
    workspace = await journal_of(recovery, session_ids[0])
    sessions = [await in_thread(root_session, recovery.sessions, name) for name in session_ids]
    if not force and (veto := await objection(recovery, sessions[0], operation, point)):
        raise Code.VETOED.error(plugin=veto.plugin, reason=veto.reason)
    await catch_up(recovery, workspace)
    async with AsyncExitStack() as leases:
        for session in sessions:
            await leases.enter_async_context(recovery.lease(session.id))
        if not force and (orphans := await in_thread(recovery.sessions.orphans, sessions[0])):
            named = [f"{each.pid} ({shorten(each.command, 60)})" for each in orphans[:5]]
            raise Code.ORPHANS.error(processes=named)
        yield workspace


async def check_free(recovery: Recovery, record: Record, session: Session) -> bool:
    """Raise unless the session can be acted on. Returns whether it is working, and so may still change files."""
    if recovery.in_dsh and record.needs_dsh and not await moves_conversations(recovery):
        raise Code.UNSUPPORTED.error()
    if record.needs_dsh or recovery.in_dsh:
        for name in record.sessions:
            if await recovery.held_elsewhere(await in_thread(recovery.sessions.get, name)):
                raise Code.HELD_ELSEWHERE.error(session=name)
    if record.fork and session.archived:
        raise Code.ARCHIVED.error()
    working = await is_working(recovery, session)
    if working and not record.leaves and not await has_only_jobs(recovery, session):
        raise Code.BUSY.error(case="working")
    return working
