"""Why the plugin refuses a request. Programs see these codes, so they never change."""

from enum import StrEnum

from dsh_recovery_core import RecoveryError
from interrupted_resume.wording import words


class Refusal(StrEnum):
    ALREADY_CONTINUED = "already-continued"
    HANDED_OVER = "handed-over"
    MOVED_ON = "moved-on"
    NEWER_FORMAT = "newer-format"
    NOT_RESUMABLE = "not-resumable"
    NOT_RUNNING = "not-running"
    TIMEOUT = "timeout"
    UNREADABLE_LEDGER = "unreadable-ledger"
    VETOED = "vetoed"

    def error(self, **params: object) -> RecoveryError:
        return RecoveryError(
            self.value, words(f"error.{self}", **params), status=504 if self is Refusal.TIMEOUT else 409
        )
