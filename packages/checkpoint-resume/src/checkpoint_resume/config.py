"""The `[checkpoint-resume]` section, and whether the plugin may act."""

from typing import Annotated

import msgspec

from dsh_recovery_core import Recovery

NAME = "checkpoint-resume"
ORIGINAL = "@liuhange/dsh-session-recovery"


class Config(msgspec.Struct, frozen=True):
    enabled: bool = True
    test_commands: tuple[Annotated[str, msgspec.Meta(pattern=r"\S")], ...] = ()
    max_checkpoints: Annotated[int, msgspec.Meta(ge=1, le=500)] = 50
    max_age_ms: Annotated[int, msgspec.Meta(ge=1)] = 24 * 3_600_000


async def why_off(recovery: Recovery) -> str | None:
    if not recovery.config(Config).enabled:
        return f"{NAME} is off: `enabled` is false in recovery.toml."
    if rival := await recovery.rival():
        return f"{NAME} is standing down, because {rival} is active. Remove one of the two."
    return None
