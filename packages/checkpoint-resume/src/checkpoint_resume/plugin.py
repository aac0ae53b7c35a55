"""The hooks that core calls. Each one passes its work on to another module."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from checkpoint_resume.config import ORIGINAL, Config
from checkpoint_resume.handover.sources import Sources
from checkpoint_resume.handover.story import Stories
from checkpoint_resume.recording.recorder import Recorder
from checkpoint_resume.store import Store
from checkpoint_resume.surfaces import health
from checkpoint_resume.surfaces.answers import serve_terminal
from checkpoint_resume.surfaces.routes import routes
from checkpoint_resume.surfaces.slash import command
from checkpoint_resume.surfaces.tool import tool
from dsh_recovery_core import (
    Command,
    ConfigSection,
    Finding,
    Intent,
    Recovery,
    Route,
    Tool,
    ToolCall,
    ToolResult,
    hookimpl,
)

if TYPE_CHECKING:
    import click

_PRUNE_EVERY_SECONDS = 3600


@hookimpl
def recovery_config() -> ConfigSection:
    return ConfigSection(Config)


@hookimpl
async def recovery_rivals(recovery: Recovery) -> list[str]:  # async, since a tool waits for it at each checkpoint
    return [ORIGINAL] if recovery.config(Config).enabled else []


@hookimpl
async def recovery_start(recovery: Recovery) -> None:
    async def prune_regularly() -> None:
        await anyio.to_thread.run_sync(health.log_candidates, recovery)
        while not await recovery.check_off():
            await anyio.to_thread.run_sync(recovery.instance(Store).prune)
            await anyio.sleep(_PRUNE_EVERY_SECONDS)

    if not await recovery.check_off():
        recovery.spawn(prune_regularly)
        recovery.spawn(lambda: serve_terminal(recovery))


@hookimpl
async def recovery_tool_ended(recovery: Recovery, call: ToolCall, result: ToolResult) -> None:
    await recovery.instance(Recorder).call_returned(call, result)


@hookimpl
async def recovery_tests_passed(recovery: Recovery, call: ToolCall, result: ToolResult) -> bool | None:
    return await recovery.instance(Recorder).tests_passed(call, result)


@hookimpl
async def recovery_job_ended(recovery: Recovery, call: ToolCall, result: ToolResult) -> None:
    if not result.leftover_job_id:  # such a call had its result when it returned, and was judged then
        await recovery.instance(Recorder).call_ended(call, result)


@hookimpl
async def recovery_briefing(recovery: Recovery, intent: Intent) -> list[str]:
    if intent.action != "continue" or await recovery.check_off():
        return []
    [source] = await recovery.instance(Sources).load(intent.session.id)
    story = await recovery.instance(Stories).of(replace(source, language=intent.language), look=False)
    line = story.briefing
    return [line] if line else []


@hookimpl
def recovery_source_of(recovery: Recovery, session_id: str) -> str | None:
    return recovery.instance(Store).source_of(session_id)


@hookimpl
async def recovery_tools(recovery: Recovery) -> list[Tool]:
    # The original plugin's tool has the same name, so ours must be absent while that plugin is active.
    return [] if await recovery.check_off() else [tool(recovery)]


@hookimpl
def recovery_commands(recovery: Recovery) -> list[Command]:
    return [command(recovery)]


@hookimpl
def recovery_routes(recovery: Recovery) -> list[Route]:
    return routes(recovery)


@hookimpl
def recovery_ui() -> Path:
    return Path(__file__).with_name("ui")


@hookimpl
def recovery_cli(recovery: Recovery) -> list[click.Command]:
    from checkpoint_resume.surfaces.cli import checkpoints  # here, so that only the command line loads click

    return [checkpoints(recovery)]


@hookimpl
def recovery_status(recovery: Recovery) -> list[str]:
    return health.status(recovery)


@hookimpl
def recovery_doctor(recovery: Recovery) -> list[Finding]:
    return health.findings(recovery)
