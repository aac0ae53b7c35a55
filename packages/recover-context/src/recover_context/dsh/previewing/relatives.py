"""Finds the sessions that belong to the same piece of work. What they made is no leftover."""

from collections.abc import Iterable

from dsh_recovery_core import Recovery
from recover_context.dsh.context import in_thread
from recover_context.dsh.recording.record import record_of
from recover_context.engine import Workspace


async def relatives(recovery: Recovery, workspace: Workspace, session_id: str, among: Iterable[str]) -> set[str]:
    """Those that began in the same session as this one, through any chain of forks, rewinds and hand-overs."""
    parents = await in_thread(_parents, recovery, workspace)

    async def beginning(current: str) -> str:
        seen = {current}
        while (earlier := parents.get(current) or await recovery.source_of(current)) and earlier not in seen:
            parents[current], current = earlier, earlier
            seen.add(current)
        return current

    own = await beginning(session_id)
    return {each for each in among if await beginning(each) == own}


def _parents(recovery: Recovery, workspace: Workspace) -> dict[str, str]:
    """The journal still knows a rewind whose session's log is gone."""
    records = ((each.session, record_of(each)) for each in workspace.restores.all())
    rewound = {record.opens: session for session, record in records if record.fork and record.opens}
    return rewound | {each.id: each.parent_id for each in recovery.sessions.all() if each.parent_id}
