"""Tells the other plugins of an operation, through `recovery_restored`."""

from contextlib import suppress

from dsh_recovery_core import Recovery, RecoveryError, Restored
from recover_context.dsh.context import in_thread
from recover_context.dsh.recording.record import operations_of, record_of
from recover_context.engine import Workspace


async def announce(recovery: Recovery, workspace: Workspace, name: str) -> None:
    """Call it after releasing the leases."""
    for operation in await in_thread(operations_of, recovery, workspace):
        if operation.id != name or operation.kind == "import" or not (record := record_of(operation)).sessions:
            continue
        paths: list[str] = []
        with suppress(RecoveryError):  # the operation stands, even if the store has failed since
            paths = await in_thread(workspace.restores.changed_paths, name) if operation.changeset else []
        kind = "rewind" if operation.kind == "switch" else operation.kind
        await recovery.restored(
            Restored(
                id=name,
                kind="restore" if kind == "rewind" and not recovery.in_dsh else kind,
                session_id=record.sessions[0],
                new_session_id=record.opens if record.needs_dsh else None,
                workspace=str(workspace.root),
                turn=operation.turn,
                step=record.step,
                paths=tuple(paths),
            )
        )
