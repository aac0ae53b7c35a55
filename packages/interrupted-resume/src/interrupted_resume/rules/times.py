"""Waiting times, in milliseconds."""

from dsh_recovery_core import Text
from interrupted_resume.wording import words

_CLOCK_SLACK_MS = 60_000


def is_within(wait: int, since: int, now: int) -> bool:
    """Whether a wait that began at `since` is still going on.

    A start far in the future means that the clock was set back. That wait counts as over, as it could last for hours.
    """
    return since - _CLOCK_SLACK_MS <= now < since + wait


def duration(milliseconds: int) -> Text:
    """In the largest unit that divides it exactly."""
    units = ((3_600_000, "hours"), (60_000, "minutes"), (1000, "seconds"), (1, "milliseconds"))
    size, unit = next(each for each in units if milliseconds % each[0] == 0)
    return words(f"time.{unit if milliseconds else 'seconds'}", n=milliseconds // size)
