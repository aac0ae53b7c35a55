"""Every hook. A plugin is a module of `@hookimpl` functions, named in the entry-point group `dsh_recovery`.

An implementation takes only the arguments it needs. It may be async, or sync, in which case it runs in a thread.
If it raises or misses its deadline, that is logged under its plugin's name, and the other plugins still run.

The plugins' implementations of one hook run concurrently. Those marked `tryfirst` run before the rest, and those
marked `trylast` after. A wrapper, or a plugin's second implementation of a hook, is never called; `doctor` says so.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

from dsh_recovery_core.claims import Claim
from dsh_recovery_core.config import ConfigSection
from dsh_recovery_core.plugins.recovery import Recovery
from dsh_recovery_core.plugins.values import (
    Command,
    Finding,
    Intent,
    LiveSession,
    Restored,
    Route,
    Tool,
    ToolCall,
    ToolResult,
    Veto,
)
from dsh_recovery_core.sessions.facts import Session

if TYPE_CHECKING:
    import click  # the sidecar never needs click, and starts faster without it

GROUP = "dsh_recovery"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)

# What a plugin adds


@hookspec
def recovery_config() -> ConfigSection | None:
    """The plugin's section of `recovery.toml`. Must be sync. A mistake in the section keeps the plugin off."""


@hookspec
def recovery_tools(recovery: Recovery) -> Sequence[Tool] | None:
    """Tools for the model."""


@hookspec
def recovery_commands(recovery: Recovery) -> Sequence[Command] | None:
    """Slash commands."""


@hookspec
def recovery_routes(recovery: Recovery) -> Sequence[Route] | None:
    """HTTP routes."""


@hookspec
def recovery_ui(recovery: Recovery) -> Path | None:
    """A folder of ES modules for the browser. Its `index.js` exports `activate(kit)`."""


@hookspec
def recovery_cli(recovery: Recovery) -> Sequence[click.Command] | None:
    """Subcommands of `dsh-recovery`. They run without dsh, even if the plugin's config has a mistake."""


@hookspec
def recovery_rivals(recovery: Recovery) -> Sequence[str] | None:
    """Package names of dsh plugins that this one must not run beside: see `Recovery.rival`."""


@hookspec
def recovery_status(recovery: Recovery) -> Sequence[str] | None:
    """Lines for `dsh-recovery status`."""


@hookspec
def recovery_doctor(recovery: Recovery) -> Sequence[Finding] | None:
    """Findings for `dsh-recovery doctor`."""


# What happens in dsh. A plugin gets the events of one root session in order, one at a time.


@hookspec
def recovery_timeout(recovery: Recovery) -> float | None:
    """How many seconds this plugin may spend on one event, and so make a tool wait. The default is 5."""


@hookspec
def recovery_start(recovery: Recovery) -> None:
    """The sidecar has started, with dsh or after its own crash. Use `Recovery.spawn` for long work."""


@hookspec
def recovery_stop(recovery: Recovery) -> None:
    """dsh is shutting down, or has died. The hook has about a second."""


@hookspec
def recovery_session_opened(recovery: Recovery, session: LiveSession) -> None:
    """A root session was created, forked or loaded."""


@hookspec
def recovery_turn_started(recovery: Recovery, session: LiveSession) -> None:
    """A root session began turn `session.turn`. The first tool waits for this hook; the model does not."""


@hookspec
def recovery_turn_ended(recovery: Recovery, session: LiveSession, ending: str) -> None:
    """A root session's turn ended: `completed`, `aborted`, `error` and so on. Jobs and subagents may continue."""


@hookspec
def recovery_before_tool(recovery: Recovery, call: ToolCall) -> None:
    """A tool is about to run, and waits for this hook.

    If the hook misses its deadline, tools in that workspace stop waiting for it until it meets a deadline again.
    """


@hookspec
def recovery_approval_asked(recovery: Recovery, call: ToolCall) -> None:
    """The call now waits for the user's approval."""


@hookspec
def recovery_approved(recovery: Recovery, call: ToolCall) -> None:
    """The user allowed the call. The tool waits for this hook, as it does for `recovery_before_tool`."""


@hookspec
def recovery_after_tool(recovery: Recovery, call: ToolCall, result: ToolResult) -> None:
    """A tool returned, and the turn waits for this hook. `recovery_before_tool` may not have run for this call."""


@hookspec
def recovery_tool_ended(recovery: Recovery, call: ToolCall, result: ToolResult) -> None:
    """As `recovery_after_tool`, but the model thinks meanwhile. The next tool and the turn's end wait for it."""


@hookspec
def recovery_job_ended(recovery: Recovery, call: ToolCall, result: ToolResult) -> None:
    """The job that `call` left running has ended. `result` has its `job_id` or `leftover_job_id`."""


# Cooperation


@hookspec
def recovery_veto(recovery: Recovery, intent: Intent) -> Veto | None:
    """Deny or defer what a plugin is about to do. A user can override the veto.

    If the hook raises or misses its deadline, an automatic action is deferred.
    """


@hookspec
def recovery_claimed(recovery: Recovery, claim: Claim) -> None:
    """A plugin in this process has taken charge of an interruption."""


@hookspec
def recovery_restored(recovery: Recovery, operation: Restored) -> None:
    """A rewind, revert, undo or restore has finished. On the command line, `recovery.in_dsh` is false."""


@hookspec
def recovery_changed_files(recovery: Recovery, session: Session) -> Sequence[str] | None:
    """The files that a root session and its subagents have changed, relative to its workspace, oldest change first.

    An open tab asks every few seconds about each session on offer, so keep it quick.
    """


@hookspec
def recovery_source_of(recovery: Recovery, session_id: str) -> str | None:
    """The id of the session whose work this one carries on without being its fork, as after a hand-over."""


@hookspec
def recovery_files_changed(recovery: Recovery, session: Session, since: int, look: bool) -> bool | None:
    """Whether anyone has changed the files of a root session's workspace after the time `since`.

    None if that is not known. Without `look`, an open tab is asking, and an answer that is some seconds old will do.
    """


@hookspec
def recovery_briefing(recovery: Recovery, intent: Intent) -> Sequence[str] | None:
    """Lines to add to what the model is told, in `intent.language`."""


@hookspec
def recovery_tests_passed(recovery: Recovery, call: ToolCall, result: ToolResult) -> bool | None:
    """Whether the tests that a finished command ran passed. None if it ran none, or if that is in doubt."""


@hookspec
def recovery_classify_step(recovery: Recovery, call: ToolCall, result: ToolResult) -> str | None:
    """Make the finished call a checkpoint, by returning a name for its kind, such as `commit`."""
