"""Finds the session that a person named."""

from anyio import to_thread

from checkpoint_resume.errors import Code
from checkpoint_resume.store import Store
from dsh_recovery_core import Recovery, RecoveryError


async def complete_id(recovery: Recovery, typed: str, folder: str | None = None) -> str:
    """As `Sessions.resolve`, but sessions with checkpoints are tried first, because their logs may be gone."""
    stored = await to_thread.run_sync(recovery.instance(Store).session_ids)
    if typed in stored:
        return typed
    start = typed.strip().lower()
    matches = [each for each in stored if start and each.lower().startswith((start, f"session-{start}"))]
    if len(matches) > 1 and start != "last":
        raise Code.AMBIGUOUS_ID.error(n=len(matches), typed=typed)
    try:
        session = await to_thread.run_sync(recovery.sessions.resolve, typed, folder)
    except RecoveryError as error:
        if matches and start != "last":
            return matches[0]
        if error.code == "not-found":
            raise Code.NO_CHECKPOINTS.error("unknown", typed=typed) from None
        raise
    return session.id
