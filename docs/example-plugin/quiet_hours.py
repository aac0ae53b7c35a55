"""An example plugin: no continuing at night, a line for the model, and a commit counts as a checkpoint."""

from datetime import datetime
from typing import Annotated

import msgspec

from dsh_recovery_core import ConfigSection, Intent, Recovery, ToolCall, ToolResult, Veto, hookimpl

Hour = Annotated[int, msgspec.Meta(ge=0, le=23)]


class Config(msgspec.Struct, frozen=True):
    from_hour: Hour = 23
    until_hour: Hour = 7
    reminder: str = "Do not deploy until a person has looked at the work."


@hookimpl
def recovery_config() -> ConfigSection:
    return ConfigSection(Config)


@hookimpl
def recovery_veto(recovery: Recovery, intent: Intent) -> Veto | None:
    config = recovery.config(Config)
    hour = datetime.fromtimestamp(recovery.now() / 1000).hour
    is_night = (hour - config.from_hour) % 24 < (config.until_hour - config.from_hour) % 24
    if intent.action == "continue" and intent.automatic and is_night:
        return Veto(f"it is night until {config.until_hour}:00", retry_in_ms=10 * 60_000)
    return None


@hookimpl
def recovery_briefing(recovery: Recovery) -> list[str]:
    return [recovery.config(Config).reminder]


@hookimpl
def recovery_classify_step(call: ToolCall, result: ToolResult) -> str | None:
    is_commit = str(call.arguments.get("command")).startswith("git commit")
    return "commit" if is_commit and result.exit_code == 0 else None
