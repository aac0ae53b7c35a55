"""What the plugin derives from core's `Recovery`: its workspaces, and whether it may act."""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar

import anyio

from dsh_recovery_core import Recovery, RecoveryError, Session
from recover_context.config import NAME, Config
from recover_context.engine import Workspace, Workspaces
from recover_context.errors import Code

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run blocking work, such as any call to the engine."""
    return await anyio.to_thread.run_sync(partial(work, *args, **kwargs))


def workspaces_of(recovery: Recovery) -> Workspaces:
    return recovery.instance(_open_workspaces)


def tracked(workspaces: Workspaces, session: Session) -> Workspace:
    """The session's workspace. Raises if its files are not tracked."""
    if session.cwd is None:
        raise Code.WORKSPACE_MISSING.error(case="none")
    return workspaces.get(session.cwd)


def why_off(recovery: Recovery) -> RecoveryError | None:
    """Why nothing is recorded or rewound inside dsh, in words."""
    if recovery.off is None:
        return None
    if rival := recovery.off.rival:
        return Code.RIVAL.error(rival=rival)
    return Code.DISABLED.error()


def require_on(recovery: Recovery) -> None:
    if error := why_off(recovery):
        raise error


async def moves_conversations(recovery: Recovery) -> bool:
    """False on the command line, and in the sdk and headless profiles."""
    return recovery.in_dsh and await recovery.host.ready()


def _open_workspaces(recovery: Recovery) -> Workspaces:
    return Workspaces(recovery.home / "storages" / NAME, recovery.config(Config), private=[recovery.home])
