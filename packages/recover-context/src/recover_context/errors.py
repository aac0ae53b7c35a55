"""Every error code of recover-context. Codes are public: routes and the UI pass them on."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from dsh_recovery_core import Catalogue, RecoveryError, printable

words = Catalogue(Path(__file__).parent)
"""Every text of recover-context, from `messages/`."""


def listed(paths: Sequence[str], count: int) -> object:
    """A parameter for a text: `paths`, and how many more of `count` there are."""
    names = [words("workspace") if path == "." else printable(path) for path in paths]
    return words("list.more", names=names, n=count - len(paths)) if count > len(paths) else names


class Code(StrEnum):
    # The request
    BAD_CONFIG = "bad-config"
    BAD_REQUEST = "bad-request"
    UNKNOWN_ATTEMPT = "unknown-attempt"
    UNKNOWN_PATH = "unknown-path"
    UNKNOWN_POINT = "unknown-point"
    UNKNOWN_REWIND = "unknown-rewind"
    UNKNOWN_STEP = "unknown-step"
    UNKNOWN_TURN = "unknown-turn"
    NOT_FOUND = "not-found"
    # The plan
    CONFLICT = "conflict"
    PLAN_CHANGED = "plan-changed"
    # The workspace
    UNTRACKED_HOME = "untracked-home"
    UNTRACKED_ROOT = "untracked-root"
    UNTRACKED_STATE = "untracked-state"
    WORKSPACE_MISSING = "workspace-missing"
    WRITE_FAILED = "write-failed"
    ROLLBACK_FAILED = "rollback-failed"
    # Why snapshots are incomplete
    ALL_IGNORED = "all-ignored"
    DISK_SHORT = "disk-short"
    GIT_FAILED = "git-failed"
    MAX_FILES = "max-files"
    STORE_FULL = "store-full"
    # The store
    NO_SNAPSHOT = "no-snapshot"
    SNAPSHOT_DAMAGED = "snapshot-damaged"
    SNAPSHOT_EXPIRED = "snapshot-expired"
    STORE_DAMAGED = "store-damaged"
    STORE_FAILED = "store-failed"
    STORE_NEWER = "store-newer"
    # The operation
    ALREADY_APPLIED = "already-applied"
    ALREADY_UNDONE = "already-undone"
    INTERRUPTED = "interrupted"
    REWOUND_AGAIN = "rewound-again"
    UNFINISHED = "unfinished"
    BISECT_FAILED = "bisect-failed"
    # The session
    ARCHIVED = "archived"
    BUSY = "busy"
    HELD_ELSEWHERE = "held-elsewhere"
    ORPHANS = "orphans"
    SUBAGENT = "subagent"
    UNSUPPORTED = "unsupported"
    VETOED = "vetoed"
    # The plugin
    DISABLED = "disabled"
    RIVAL = "rival"

    def error(self, sentence: str = "", /, *, case: str = "", **params: object) -> RecoveryError:
        """Its text is `error.<code>` in `messages/` or, for a code with several, `error.<code>.<case>`."""
        text = words(f"error.{self}.{case}" if case else f"error.{self}", **params)
        return RecoveryError(self.value, sentence or text, status=_HTTP_STATUS.get(self, 409))


_HTTP_STATUS = {
    **dict.fromkeys([Code.BAD_CONFIG, Code.BAD_REQUEST], 400),
    **dict.fromkeys([Code.UNKNOWN_PATH, Code.UNKNOWN_REWIND, Code.UNKNOWN_STEP, Code.UNKNOWN_TURN], 404),
    **dict.fromkeys([Code.UNKNOWN_ATTEMPT, Code.UNKNOWN_POINT], 404),
    **dict.fromkeys([Code.ROLLBACK_FAILED, Code.STORE_FAILED, Code.UNFINISHED], 500),
    **dict.fromkeys([Code.DISABLED, Code.RIVAL], 503),
}

FILES_UNAVAILABLE = frozenset(
    {
        Code.NO_SNAPSHOT,
        Code.SNAPSHOT_DAMAGED,
        Code.SNAPSHOT_EXPIRED,
        Code.STORE_DAMAGED,
        Code.STORE_FAILED,
        Code.UNTRACKED_HOME,
        Code.UNTRACKED_ROOT,
        Code.UNTRACKED_STATE,
        Code.WORKSPACE_MISSING,
    }
)
"""The files cannot be rewound, but the conversation alone still can."""

STORE_TROUBLE = frozenset({Code.STORE_DAMAGED, Code.STORE_FAILED, Code.STORE_NEWER})
"""The store could not be read or written."""


class DamagedBlob(RecoveryError):
    """Stored content is missing, or does not have its hash."""

    def __init__(self) -> None:
        super().__init__(Code.SNAPSHOT_DAMAGED.value, words("error.snapshot-damaged"))
