"""Ends the operations that a crash, or the command line, left unfinished."""

from contextlib import AsyncExitStack, suppress

from dsh_recovery_core import Recovery, RecoveryError
from recover_context.dsh.context import in_thread, moves_conversations
from recover_context.dsh.operations import sessions
from recover_context.dsh.operations.announce import announce
from recover_context.dsh.operations.rewind import roll_back, roll_forward
from recover_context.dsh.recording.record import Journalled, record_of
from recover_context.engine import Operation, Restores, Workspace
from recover_context.errors import Code


async def catch_up(recovery: Recovery, workspace: Workspace, session_id: str | None = None) -> bool:
    """End what is unfinished in `workspace`, and tell `session_id` of restores that it has not heard of.

    Returns whether nothing was unfinished.
    """
    restores = workspace.restores
    operations = await in_thread(restores.all)
    finished = all(operation.state == "done" for operation in operations)
    unfinished = [] if finished else await in_thread(restores.unfinished)
    for operation in reversed(unfinished):  # newest first: an undo comes before the rewind that it takes back
        try:
            if await _end(recovery, restores, operation) and not record_of(operation).announced:
                await announce(recovery, workspace, operation.id)
        except RecoveryError as error:
            if error.code not in (Code.BUSY, Code.UNKNOWN_REWIND):  # someone else is ending it, or has done so
                recovery.log.warning("rewind %s is still unfinished: %s", operation.id, error.message)
    with suppress(RecoveryError):  # a note stays in its record until it has been delivered
        for operation in operations if session_id else []:
            if operation.state == "done" and record_of(operation).opens == session_id:
                await sessions.tell(recovery, Journalled(restores, operation))
    return finished


async def _end(recovery: Recovery, restores: Restores, operation: Operation) -> bool:
    """Returns whether it completed the operation."""
    record = record_of(operation)
    if record.needs_dsh and not await moves_conversations(recovery):
        return False
    async with AsyncExitStack() as leases:
        for session_id in record.sessions:
            await leases.enter_async_context(recovery.lease(session_id, wait=0))
        operation = await in_thread(restores.get, operation.id)  # it may have moved on before we had the leases
        entry = Journalled(restores, operation)
        if operation.state == "done":
            return False
        if operation.state == "begun":
            await roll_back(recovery, entry)
        elif operation.undone_by:
            await entry.finish()
        else:
            await roll_forward(recovery, entry, after_crash=True)
        outcome = "rolled back" if operation.state == "begun" else "completed"
        recovery.log.info("rewind %s had been cut short, and is now %s", operation.id, outcome)
        return operation.state != "begun" and not operation.undone_by
