"""What every `files` command needs."""

from contextlib import suppress

import anyio
import click

from dsh_recovery_core import Recovery, RecoveryError
from recover_context.dsh.context import workspaces_of
from recover_context.dsh.operations.catch_up import catch_up


def opened() -> Recovery:
    """The plugin's `Recovery`, for a command that changes nothing."""
    context = click.get_current_context()
    recovery: Recovery = context.obj
    context.call_on_close(workspaces_of(recovery).close)
    return recovery


def caught_up() -> Recovery:
    """The plugin's `Recovery`, after ending any operation that a killed command left unfinished.

    A store that is busy or broken is passed over, since the command may be about another workspace.
    """
    recovery = opened()
    for workspace in workspaces_of(recovery).stored():
        with suppress(RecoveryError, OSError):
            if not workspace.access.is_busy():
                anyio.run(catch_up, recovery, workspace)
    return recovery
