"""Every refusal that this plugin makes."""

from enum import StrEnum

from checkpoint_resume.config import words
from dsh_recovery_core import Off, RecoveryError


class Code(StrEnum):
    """The tool and the routes give these in upper case, as the original plugin did: `NO_CHECKPOINTS`."""

    # Bad input
    AMBIGUOUS_ID = "ambiguous-id"
    BAD_REQUEST = "bad-request"
    INVALID_ACTION = "invalid-action"
    INVALID_SESSION_ID = "invalid-session-id"
    MISSING_SESSION_ID = "missing-session-id"
    # The state of the session
    ALREADY_STARTED = "already-started"
    FOLDER_GONE = "folder-gone"
    LOG_GONE = "log-gone"
    NO_CHECKPOINTS = "no-checkpoints"
    NOT_HANDED_OVER = "not-handed-over"
    SESSION_ARCHIVED = "session-archived"
    SESSION_RUNNING = "session-running"
    VETOED = "vetoed"
    # The state of dsh or of this plugin
    NO_SESSIONS_SERVICE = "no-sessions-service"
    PLUGIN_OFF = "plugin-off"
    # The stored files
    NEWER_FORMAT = "newer-format"
    STORAGE_FAILED = "storage-failed"
    UNREADABLE_FILE = "unreadable-file"

    def error(self, case: str = "", **params: object) -> RecoveryError:
        """Its text is `error.<code>` in the catalogue, or `error.<code>.<case>`."""
        status = {Code.BAD_REQUEST: 400, Code.INVALID_SESSION_ID: 400, Code.NO_CHECKPOINTS: 404}.get(self, 409)
        return RecoveryError(self, words(f"error.{self}.{case}".rstrip("."), **params), status=status)


def off_error(off: Off) -> RecoveryError:
    return Code.PLUGIN_OFF.error("rival", rival=off.rival) if off.rival else Code.PLUGIN_OFF.error()


def wire_code(error: RecoveryError) -> str:
    """The `errorCode` of the tool and the routes. It covers core's and dsh's codes too."""
    return error.code.upper().replace("-", "_").replace("/", "_")
