"""The hooks through which core calls this plugin."""

from pathlib import Path
from typing import TYPE_CHECKING

from dsh_recovery_core import ConfigSection, Finding, Intent, Recovery, Route, Veto, hookimpl
from interrupted_resume.config import Config
from interrupted_resume.continuing.scanner import Scanner
from interrupted_resume.continuing.scheduler import Scheduler
from interrupted_resume.surfaces import health, terminal
from interrupted_resume.surfaces.routes import routes
from interrupted_resume.wording import words

if TYPE_CHECKING:
    import click


@hookimpl
def recovery_config() -> ConfigSection:
    return ConfigSection(Config)


@hookimpl
def recovery_rivals(recovery: Recovery) -> list[str]:
    config = recovery.config(Config)
    return config.rivals if config.enabled else []


@hookimpl
async def recovery_start(recovery: Recovery) -> None:
    recovery.spawn(recovery.instance(Scheduler).run)
    recovery.spawn(lambda: terminal.serve(recovery))


@hookimpl
async def recovery_stop(recovery: Recovery) -> None:
    recovery.instance(Scheduler).stop()


@hookimpl
async def recovery_turn_ended(recovery: Recovery, ending: str) -> None:
    if ending == "error":
        recovery.instance(Scheduler).note_failed_turn()


@hookimpl
async def recovery_veto(recovery: Recovery, intent: Intent) -> Veto | None:
    """Refuse to hand over a session that is about to be continued. Two sessions would then do the same task."""
    if intent.action != "hand-over" or not recovery.in_dsh:
        return None
    scanner = recovery.instance(Scanner)
    mode = await scanner.mode()
    if mode.state != "running":
        return None
    found = await scanner.judge(intent.session.id, mode)
    if found.verdict.decision == "skip" or found.case.unsaved:
        return None
    return Veto(words("veto").say(intent.language))


@hookimpl
async def recovery_routes(recovery: Recovery) -> list[Route]:
    return await routes(recovery)


@hookimpl
def recovery_ui() -> Path:
    return Path(__file__).with_name("ui")


@hookimpl
def recovery_cli(recovery: Recovery) -> "list[click.Command]":
    from interrupted_resume.surfaces.cli import commands  # here, because the sidecar never needs click

    return commands(recovery)


@hookimpl
async def recovery_status(recovery: Recovery) -> list[str]:
    return await health.status(recovery)


@hookimpl
def recovery_doctor(recovery: Recovery) -> list[Finding]:
    return health.doctor(recovery)
