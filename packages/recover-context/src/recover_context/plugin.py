"""The hooks. The event hooks are async so that one with nothing to do costs no thread."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_recovery_core import (
    Command,
    ConfigSection,
    Finding,
    Intent,
    LiveSession,
    Recovery,
    Route,
    Session,
    Tool,
    ToolCall,
    ToolResult,
    hookimpl,
)
from recover_context.config import NAME, Config
from recover_context.dsh.context import in_thread, workspaces_of
from recover_context.dsh.operations import housekeeping
from recover_context.dsh.previewing import previews
from recover_context.dsh.reading import history
from recover_context.dsh.reading.freshness import Freshness
from recover_context.dsh.recording.events import Captures
from recover_context.surfaces import health, routes, slash, tool

if TYPE_CHECKING:
    import click


@hookimpl
def recovery_config() -> ConfigSection:
    return ConfigSection(Config, beneath=f"storages/{NAME}/config.json")


@hookimpl
def recovery_rivals() -> list[str]:
    return ["dsh-recover-context"]


@hookimpl
def recovery_routes(recovery: Recovery) -> list[Route]:
    return routes.routes(recovery)


@hookimpl
async def recovery_commands(recovery: Recovery) -> list[Command]:
    return [] if await recovery.check_off() else [slash.command(recovery)]


@hookimpl
async def recovery_tools(recovery: Recovery) -> list[Tool]:
    return [] if await recovery.check_off() else [tool.tool(recovery)]


@hookimpl
def recovery_cli(recovery: Recovery) -> list["click.Command"]:
    from recover_context.surfaces.cli import files

    return [files(recovery)]


@hookimpl
def recovery_status(recovery: Recovery) -> list[str]:
    return health.status(recovery)


@hookimpl
def recovery_doctor(recovery: Recovery) -> list[Finding]:
    return health.findings(recovery)


@hookimpl
async def recovery_ui(recovery: Recovery) -> Path | None:
    return None if recovery.off else Path(__file__).parent / "ui"


@hookimpl
def recovery_briefing(recovery: Recovery, intent: Intent) -> list[str]:
    return [] if recovery.off else previews.briefing(recovery, intent)


@hookimpl
def recovery_changed_files(recovery: Recovery, session: Session) -> list[str]:
    if recovery.off:
        return []
    recovery.instance(previews.CutTurns).capture(session)
    return history.changed_files(recovery, session)


@hookimpl
def recovery_files_changed(recovery: Recovery, session: Session, since: int, look: bool) -> bool | None:
    return None if recovery.off else recovery.instance(Freshness).changed_since(session, since, look)


@hookimpl
async def recovery_timeout(recovery: Recovery) -> float:
    return recovery.config(Config).barrier_timeout_ms / 1000


@hookimpl
async def recovery_start(recovery: Recovery) -> None:
    recovery.spawn(partial(housekeeping.keep_house, recovery))  # even when off: nothing stays half done


@hookimpl
async def recovery_stop(recovery: Recovery) -> None:
    await in_thread(workspaces_of(recovery).close)


@hookimpl
async def recovery_session_opened(recovery: Recovery, session: LiveSession) -> None:
    await recovery.rival()  # dsh loads and unloads plugins while it runs
    if captures := _captures(recovery):
        recovery.spawn(partial(housekeeping.catch_up_on, recovery, session))
        await captures.session_opened(session)


@hookimpl
async def recovery_turn_started(recovery: Recovery, session: LiveSession) -> None:
    if captures := _captures(recovery):
        recovery.spawn(partial(housekeeping.catch_up_on, recovery, session))
        await captures.turn_started(session)


@hookimpl
async def recovery_turn_ended(recovery: Recovery, session: LiveSession) -> None:
    if captures := _captures(recovery):
        await captures.turn_ended(session)


@hookimpl
async def recovery_before_tool(recovery: Recovery, call: ToolCall) -> None:
    if captures := _captures(recovery):
        await captures.before_tool(call)


@hookimpl
async def recovery_approval_asked(recovery: Recovery, call: ToolCall) -> None:
    if captures := _captures(recovery):
        await captures.approval_asked(call)


@hookimpl
async def recovery_approved(recovery: Recovery, call: ToolCall) -> None:
    if captures := _captures(recovery):
        await captures.approved(call)


@hookimpl
async def recovery_tool_ended(recovery: Recovery, call: ToolCall, result: ToolResult) -> None:
    if captures := _captures(recovery):
        await captures.tool_ended(call, result)


@hookimpl
async def recovery_job_ended(recovery: Recovery, call: ToolCall, result: ToolResult) -> None:
    if captures := _captures(recovery):
        await captures.job_ended(call, result)


def _captures(recovery: Recovery) -> Captures | None:
    return None if recovery.off else recovery.instance(Captures)
