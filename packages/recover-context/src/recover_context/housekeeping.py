"""What runs in the background inside dsh: finishing what a crash cut short, and giving back what lies idle."""

from contextlib import suppress

import anyio

from dsh_recovery_core import LiveSession, RecoveryError
from recover_context.rewinding.settling import catch_up
from recover_context.service import Service, in_thread

_ROUND_SECONDS = 60
_IDLE_SECONDS = 600
_ROUNDS_PER_SWEEP = 6 * 60


async def keep_house(service: Service) -> None:
    rounds = 0
    while True:
        for workspace in await in_thread(service.workspaces.stored):
            await catch_up(service, workspace)
            if rounds % _ROUNDS_PER_SWEEP == 1:  # a workspace that nobody works in has no turn's end to do this
                with suppress(RecoveryError):
                    await in_thread(workspace.gc)
        await in_thread(service.workspaces.release, _IDLE_SECONDS)
        await anyio.sleep(_ROUND_SECONDS)
        rounds += 1


async def catch_up_on(service: Service, session: LiveSession) -> None:
    """The command line, or another dsh, may have acted on the session since it was last heard of."""
    await catch_up(service, await in_thread(service.workspaces.journal_of, session.workspace), session.root_id)
