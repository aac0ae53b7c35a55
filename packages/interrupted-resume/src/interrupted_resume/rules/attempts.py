"""Counting continuations, and noticing when they get nowhere."""

import hashlib
from contextlib import suppress

import msgspec

from dsh_recovery_core import OpenCall
from interrupted_resume.config import Config
from interrupted_resume.ledger import Entry
from interrupted_resume.rules.case import Case
from interrupted_resume.rules.endings import AWAITS_BACKGROUND

STREAK_LIMIT = 3  # give up after this many continuations in a row that got nowhere


def cause(case: Case) -> str:
    """What was cut, in the ledger's words: the session's own turn, or only a subagent's."""
    return "child" if case.subagents and case.ending in AWAITS_BACKGROUND else "self"


def counted(case: Case, previous: Entry | None, config: Config, now: int) -> Entry:
    """What the session's ledger entry will be once this interruption has been continued."""
    calls = sorted({_fingerprint(call) for call in case.open_calls})
    stalls = repeats = 0
    # A streak goes on while each cut turn is one that we started. A person's prompt ends it; time does not.
    if previous and previous.last_turn == case.turn - 1 and not (case.prompt and case.prompt.at > previous.at):
        # An error is no stall: `error_delays_ms` limits how often errors are retried.
        stalls = 0 if case.tail and case.tail.finished_calls else previous.stalls + (not case.failure)
        if again := [call for call in calls if call in previous.calls]:
            calls, repeats = again, previous.repeats + 1
        elif calls:
            repeats = 1
    return Entry(
        attempts=used(previous, config, now) + 1,
        last_turn=case.turn,
        at=now,
        last_cause=cause(case),
        stalls=stalls,
        repeats=repeats,
        calls=calls,
    )


def used(entry: Entry | None, config: Config, now: int) -> int:
    """The attempts that still count toward the cap."""
    return entry.attempts if entry and now - entry.at < config.attempt_reset_ms else 0


def _fingerprint(call: OpenCall) -> str:
    """Identify a call by a hash, because its arguments can hold secrets.

    The `description` argument is left out, because models reword it each time that they repeat a call.
    """
    arguments = call.arguments.encode()
    with suppress(ValueError, RecursionError):
        fields = msgspec.json.decode(arguments, type=dict[str, object])
        fields.pop("description", None)
        arguments = msgspec.json.encode(fields, order="sorted")
    return hashlib.sha256(call.name.encode() + b"\0" + arguments).hexdigest()[:16]
