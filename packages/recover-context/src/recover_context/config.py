"""The `[recover-context]` section of the config file."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from recover_context.folder_roles import IGNORED_NAMES

NAME = "recover-context"
MIB = 1 << 20
Size = Annotated[int, Meta(ge=0)]
Count = Annotated[int, Meta(ge=1)]
# Patterns that were typed as paths. Each would match nothing, so that a secret would be stored without a word.
_AS_A_PATH = {
    r"^!?(\.\.?|~|[A-Za-z]:)[/\\]": "Write it from the workspace down, as in `/conf/key.pem`",
    r"\\[\w.]|[\b\t\f\r\n]": "Separate folders with /, since a backslash is an escape",
}


class Config(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What is tracked, and how much is kept. Sizes are in bytes; a given list replaces the default."""

    enabled: bool = True
    enable_gitignore: bool = True
    ignore_names: tuple[str, ...] = IGNORED_NAMES
    ignore_patterns: tuple[str, ...] = ("*.pyc", "*.pyo", "*.log", "*.tmp", "*.swp")
    rescue_ignored: bool = True  # store an ignored file when the agent changes or deletes it
    max_rescue_bytes: Size = 2048 * MIB  # for such content, on top of `max_total_blob_bytes`
    always_store: tuple[str, ...] = ()  # patterns that are stored although they are ignored
    never_store: tuple[str, ...] = ()  # patterns that are stored in no case
    track_size_cap: Size = 100 * MIB  # larger files get size and mtime only
    blob_size_cap: Size | None = None  # larger files are hashed, but their content is not kept
    max_files: Count = 100_000
    max_total_blob_bytes: Size = 512 * MIB
    io_concurrency: Count = 8
    cleanup_previous_artifacts: bool = True
    retention_days: Count = 30
    barrier_timeout_ms: Annotated[int, Meta(ge=1, le=86_400_000)] = 30_000  # dsh fires a far longer timer at once

    def __post_init__(self) -> None:
        for pattern in (*self.ignore_patterns, *self.always_store, *self.never_store):
            for mistake, cure in _AS_A_PATH.items():
                if re.search(mistake, pattern):
                    raise ValueError(f"{pattern[:80]!r} looks like a path. {cure}")
        for name in self.ignore_names:
            if re.search(r"[/\\*]", name):
                raise ValueError(f"{name[:80]!r} is not a name. Put a path or a pattern in `ignore_patterns`")
