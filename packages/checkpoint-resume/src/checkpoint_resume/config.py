"""The `[checkpoint-resume]` section of recovery.toml."""

from pathlib import Path
from typing import Annotated

import msgspec

from dsh_recovery_core import Catalogue

NAME = "checkpoint-resume"
ORIGINAL = "@liuhange/dsh-session-recovery"  # the JavaScript plugin that this one replaces

words = Catalogue(Path(__file__).parent)


class Config(msgspec.Struct, frozen=True):
    enabled: bool = True
    test_commands: tuple[Annotated[str, msgspec.Meta(pattern=r"\S")], ...] = ()
    max_checkpoints: Annotated[int, msgspec.Meta(ge=1, le=500)] = 50
    max_age_ms: Annotated[int, msgspec.Meta(ge=1)] = 24 * 3_600_000
