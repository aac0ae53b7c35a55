"""Each way that a turn can end: what a person is offered, and what happens by itself."""

from enum import StrEnum
from typing import Literal, NamedTuple

from dsh_recovery_core import LastTurn
from interrupted_resume.config import Config
from interrupted_resume.rules.verdict import Why

# The errors that dsh itself retries or offers to. Any other would only happen again.
_PASSING = frozenset({"EMPTY_RESPONSE", "RATE_LIMIT", "SERVER", "STREAM_CLOSED", "TIMEOUT", "TRANSPORT"})
_OVERFLOW = "CONTEXT_WINDOW_EXCEEDED"


class Ending(StrEnum):
    """The banner's headline is `ending.<value>` in the catalogue, and the model is told `model.<value>`."""

    COMPLETED = "completed"
    CUT = "cut"  # by a crash or a shutdown
    GOAL = "goal"  # it completed, and a crash came before its goal's next round
    EMPTY = "empty"  # it completed with a reply that had no text
    OUTPUT_LIMIT = "output-limit"
    PASSING_ERROR = "passing-error"
    LASTING_ERROR = "lasting-error"
    OVERFLOW = "overflow"
    STOPPED = "stopped"
    BLOCKED = "blocked"  # a hook refused a step
    FORKED = "forked"  # a fork copied it unfinished
    OTHER = "other"  # cancelled by a hook or a parent, or an ending of a newer dsh
    DAMAGED = "damaged"  # whatever it was, dsh cannot open the log


class Row(NamedTuple):
    by_hand: Literal["continue", "hand-over"] | None
    by_itself: Literal["always", "never", "if-asked"]  # `continue_after_errors` asks
    why: Why


TABLE = {
    Ending.COMPLETED: Row(None, "never", Why.COMPLETED),
    Ending.CUT: Row("continue", "always", Why.CUT),
    Ending.GOAL: Row("continue", "always", Why.GOAL_CUT),
    Ending.EMPTY: Row("continue", "if-asked", Why.EMPTY),
    Ending.OUTPUT_LIMIT: Row("continue", "if-asked", Why.OUTPUT_LIMIT),
    Ending.PASSING_ERROR: Row("continue", "if-asked", Why.ERROR),
    Ending.LASTING_ERROR: Row("continue", "never", Why.ERROR),
    Ending.OVERFLOW: Row("hand-over", "never", Why.OVERFLOW),
    Ending.STOPPED: Row("continue", "never", Why.STOPPED),
    Ending.BLOCKED: Row("continue", "never", Why.ENDED),
    Ending.FORKED: Row("continue", "never", Why.FORK),
    Ending.OTHER: Row("continue", "never", Why.ENDED),
    Ending.DAMAGED: Row("hand-over", "never", Why.DAMAGED),
}
# After these, subagents and jobs run on, and the model expects their reports. So it is told if a crash cuts them.
AWAITS_BACKGROUND = (Ending.COMPLETED, Ending.EMPTY, Ending.OUTPUT_LIMIT)


def ending_of(turn: LastTurn | None) -> Ending:
    """As far as the turn's last event shows. The reader finds `GOAL`, `EMPTY` and `DAMAGED`."""
    match turn:
        case None | LastTurn(ending="completed"):
            return Ending.COMPLETED
        case LastTurn(inherited=True) | LastTurn(ending="forked"):
            return Ending.FORKED
        case LastTurn(ending="interrupted") | LastTurn(cause="disposed"):
            return Ending.CUT
        case LastTurn(cause="user"):
            return Ending.STOPPED
        case LastTurn(ending="error", error_code=code) if code == _OVERFLOW:
            return Ending.OVERFLOW
        case LastTurn(ending="error", error_code=code):
            return Ending.PASSING_ERROR if code in _PASSING else Ending.LASTING_ERROR
        case _:
            return {"max-tokens": Ending.OUTPUT_LIMIT, "blocked": Ending.BLOCKED}.get(turn.ending, Ending.OTHER)


def goes_on_by_itself(ending: Ending, config: Config) -> bool:
    when = TABLE[ending].by_itself
    return when == "always" or (when == "if-asked" and config.continue_after_errors)
