"""Carries out a request once, however often it is sent. A caller that lost the answer sends its `requestId` again."""

from collections import defaultdict
from collections.abc import Awaitable, Callable

import anyio

from dsh_recovery_core import Recovery
from recover_context.dsh.context import in_thread
from recover_context.dsh.operations.catch_up import catch_up
from recover_context.dsh.operations.guards import journal_of
from recover_context.dsh.recording.memory_journal import MemoryJournal
from recover_context.dsh.recording.record import operations_of, record_of
from recover_context.dsh.requests import Outcome
from recover_context.engine import Operation, Workspace
from recover_context.errors import Code

_CATCH_UP_SECONDS = 60


async def once(
    recovery: Recovery, workspace: Workspace, request_id: str | None, act: Callable[[], Awaitable[Outcome]]
) -> Outcome:
    if request_id is None:
        return await act()
    async with recovery.instance(_locks)[workspace]:  # the first copy of the request may still be at work
        await catch_up(recovery, workspace)
        for operation in await in_thread(operations_of, recovery, workspace):
            if record_of(operation).request_id == request_id:
                return _answer_again(operation, undoable=operation not in recovery.instance(MemoryJournal).all())
        return await act()


async def since_a_crash(recovery: Recovery, session_id: str, sent_at: int) -> Outcome:
    """What became of a request that had no id, and whose process died. Raises unless it was carried out."""
    workspace = await journal_of(recovery, session_id)
    await catch_up(recovery, workspace)
    async with recovery.lease(session_id, wait=_CATCH_UP_SECONDS):  # housekeeping may be the one that is ending it
        for operation in await in_thread(operations_of, recovery, workspace):
            if operation.at * 1000 >= sent_at and session_id in record_of(operation).sessions:
                return _answer_again(operation, undoable=True)
    archived = (await in_thread(recovery.sessions.get, session_id)).archived  # its intent was only in memory
    raise Code.INTERRUPTED.error(case="archived" if archived else "crash")


def _locks(_: Recovery) -> defaultdict[Workspace, anyio.Lock]:
    return defaultdict(anyio.Lock)


def _answer_again(operation: Operation, *, undoable: bool) -> Outcome:
    """The journal does not keep an outcome's lists, so they count as omitted."""
    if operation.state != "done":
        raise Code.UNFINISHED.error(id=operation.id)
    if operation.undone_by:
        raise Code.ALREADY_UNDONE.error(id=operation.id, by=operation.undone_by)
    record = record_of(operation)
    return Outcome(
        rewind_id=operation.id,
        session_id=record.opens or operation.session,
        new_session_id=record.opens if record.fork or operation.kind == "switch" else None,
        changes=[],
        kept=[],
        not_restorable=[],
        omitted={name: count for name, count in record.account.listed.items() if count} if record.account else {},
        account=record.account,
        undoable=undoable,
    )
