"""Runs in the background inside dsh. It ends what a crash cut short, and frees what idle workspaces hold."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from dsh_recovery_core import LiveSession, Recovery, RecoveryError
from recover_context.dsh.context import in_thread, workspaces_of
from recover_context.dsh.operations.catch_up import catch_up
from recover_context.engine import Workspace, Workspaces

_ROUND_SECONDS = 60
_IDLE_SECONDS = 600
_UNUSED_SECONDS = 24 * 3600
_GC_WAIT_SECONDS = 30  # after this, a slow gc goes on alone and the next store has its turn


async def keep_house(recovery: Recovery) -> None:
    workspaces = workspaces_of(recovery)
    checked: dict[Workspace, float] = {}  # each store's write time when it was last found with nothing unfinished
    for round_ in itertools.count():
        stores: list[tuple[Workspace, float]] = []
        with _tried_again_later(recovery):
            stores = await in_thread(_free_stores, workspaces)
        for workspace, written in stores:
            with _tried_again_later(recovery):
                await in_thread(workspace.tracking.settle)
            with _tried_again_later(recovery):
                if checked.get(workspace) != written and await catch_up(recovery, workspace):
                    checked[workspace] = written
        # gc normally runs when a turn ends, which never happens in an unused workspace.
        for workspace, written in stores:
            if round_ % 60 == 1 and time.time() - written > _UNUSED_SECONDS and not recovery.off:
                with _tried_again_later(recovery), anyio.move_on_after(_GC_WAIT_SECONDS):
                    await anyio.to_thread.run_sync(workspace.upkeep.tidy, abandon_on_cancel=True)
        with _tried_again_later(recovery):
            await in_thread(workspaces.release, _IDLE_SECONDS)
        await anyio.sleep(_ROUND_SECONDS)


async def catch_up_on(recovery: Recovery, session: LiveSession) -> None:
    """The command line, or another dsh, may have acted on the session since we last heard of it."""
    await catch_up(recovery, await in_thread(workspaces_of(recovery).journal_of, session.workspace), session.root_id)


def _free_stores(workspaces: Workspaces) -> list[tuple[Workspace, float]]:
    """The stores that nobody is using now, each with the time of its last write. Waiting for one would delay all."""
    return [(each, each.upkeep.last_written()) for each in workspaces.stored() if not each.access.is_busy()]


@contextmanager
def _tried_again_later(recovery: Recovery) -> Iterator[None]:
    """Nothing restarts this loop, so no failure may end it."""
    try:
        yield
    except (RecoveryError, OSError) as error:
        recovery.log.warning("housekeeping failed, and will be tried again: %s", error)
    except Exception:
        recovery.log.exception("housekeeping failed, and will be tried again")
