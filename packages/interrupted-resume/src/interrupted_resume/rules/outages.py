"""Turns that ended in an error: when they are tried again."""

from interrupted_resume.config import Config
from interrupted_resume.rules.case import Case, Failure
from interrupted_resume.rules.times import is_within
from interrupted_resume.rules.verdict import Verdict, Why

PROBE_POLL_MS = 1_000
PROBE_PATIENCE_MS = 120_000  # a probe that has been silent this long no longer holds the other sessions back


def wait_or_give_up(case: Case, failure: Failure, config: Config, now: int) -> Verdict | None:
    """None if it is time to try again."""
    if failure.retries >= len(config.error_delays_ms):
        return Verdict("skip", Why.ERRORS_PERSIST, str(failure.retries))
    delay = config.error_delays_ms[failure.retries]
    if is_within(delay, failure.at, now):
        return Verdict("defer", Why.ERROR_WAIT, failure.message, failure.at + delay)
    if case.probe_at is not None and is_within(PROBE_PATIENCE_MS, case.probe_at, now):
        return Verdict("defer", Why.OUTAGE, due_at=now + PROBE_POLL_MS)
    return None
