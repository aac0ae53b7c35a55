"""What was decided about a session, and why."""

from enum import StrEnum
from typing import Literal

import msgspec

from dsh_recovery_core import Text
from interrupted_resume.wording import words


class Why(StrEnum):
    """The reason for a verdict. The routes send its value as `code`, and its text is `why.<value>`."""

    UNREADABLE = "unreadable"
    SUBAGENT = "subagent"
    OLD_FORMAT = "old-format"
    NO_TURN = "no-turn"
    ARCHIVED = "archived"
    OTHER_PROFILE = "other-profile"
    RUNNING = "running"
    FORK = "fork"
    STOPPED = "stopped"
    ERROR = "error"
    ENDED = "ended"
    HELD = "held"
    COMPLETED = "completed"
    FOLDER_GONE = "folder-gone"
    SKIPPED = "skipped"
    CLAIMED = "claimed"
    ORIGINAL = "original"
    JOBS = "jobs"
    NO_PROMPT = "no-prompt"
    OLD_PROMPT = "old-prompt"
    CAP = "cap"
    NO_PROGRESS = "no-progress"
    SAME_CALL = "same-call"
    VETOED = "vetoed"
    REFUSED = "refused"
    OFF = "off"
    UNSAVED = "unsaved"
    QUIET = "quiet"
    CUT = "cut"
    SUBAGENT_CUT = "subagent-cut"
    JOB_CUT = "job-cut"
    RETRY = "retry"
    PASSING_ERROR = "passing-error"
    ERROR_WAIT = "error-wait"
    OUTAGE = "outage"
    ERRORS_PERSIST = "errors-persist"
    GOAL_CUT = "goal-cut"
    EMPTY = "empty"
    OUTPUT_LIMIT = "output-limit"
    OVERFLOW = "overflow"
    DAMAGED = "damaged"


class Verdict(msgspec.Struct, frozen=True):
    decision: Literal["continue", "defer", "skip"]
    code: Why
    detail: str | Text = ""
    due_at: int | None = None  # when a deferred session is to be judged again
    values: dict[str, str | int] = {}  # further parameters of its text

    @property
    def reason(self) -> Text:
        return words(f"why.{self.code}", detail=self.detail, **self.values)
