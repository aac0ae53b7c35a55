"""Whether to continue a session: pure functions of a case, the ledger, the config and the time."""

from typing import Literal

from dsh_recovery_core import Claim, Veto, shorten
from interrupted_resume.config import NAME, Config
from interrupted_resume.ledger import Ledger
from interrupted_resume.rules import attempts, outages
from interrupted_resume.rules.case import Case
from interrupted_resume.rules.endings import AWAITS_BACKGROUND, TABLE, Ending, goes_on_by_itself
from interrupted_resume.rules.times import duration, is_within
from interrupted_resume.rules.verdict import Verdict, Why

RESUMABLE_FORMAT = 4
_SAVE_MS = 500  # dsh writes its log at most 200 ms late


def decide(case: Case, ledger: Ledger, config: Config, now: int, booted_at: int = 0) -> Verdict:
    """`booted_at` is when our dsh started. Outside dsh there is no such time."""
    if refusal := _not_to_be_judged(case) or _only_by_hand(case, config) or obstacle(case):
        return refusal
    cause = _cause(case, ledger, config)
    if cause.decision == "skip":
        return cause
    if refusal := _too_old(case, config, now) or _given_up(case, ledger, config, now):
        return refusal
    quiet = _not_yet_quiet(case, config, now, booted_at)
    if case.failure and not is_ours(case.claim) and (wait := outages.wait_or_give_up(case, case.failure, config, now)):
        return quiet if quiet and wait.due_at and wait.due_at < (quiet.due_at or 0) else wait
    return quiet or cause


def obstacle(case: Case) -> Verdict | None:
    """Why the session cannot be continued even if a person asks. None if it can."""
    if verdict := _not_to_be_judged(case):
        return verdict
    if case.held:
        return _skip(Why.HELD)
    if TABLE[case.ending].by_hand != "continue" and not _lost_background_work(case):
        return _of_ending(case, "skip")
    return None if case.folder_exists else _skip(Why.FOLDER_GONE, case.session.cwd)


def ruled_out(case: Case) -> Verdict | None:
    """The obstacles that show in the log's header and last turn, which are cheap to read."""
    session, turn = case.session, case.session.last_turn
    rules = [
        (session.problem, Why.UNREADABLE, session.problem),
        (session.is_subagent, Why.SUBAGENT, ""),
        (session.format < RESUMABLE_FORMAT, Why.OLD_FORMAT, session.format),
        (case.running, Why.RUNNING, ""),
        (turn is None, Why.NO_TURN, ""),
        (session.archived, Why.ARCHIVED, ""),
        (session.preset is None and not case.for_program, Why.OTHER_PROFILE, ""),
        (turn and turn.inherited and turn.ending == "completed", Why.FORK, ""),
    ]
    return next((_skip(code, detail) for applies, code, detail in rules if applies), None)


def after_veto(verdict: Verdict, veto: Veto | None, now: int) -> Verdict:
    """Apply another plugin's objection. If both defer the session, the later time wins."""
    if veto is None:
        return verdict
    objection = shorten(str(veto.reason), 300).rstrip(".。")
    detail = f"{veto.plugin} objects: {objection}"
    values: dict[str, str | int] = {"plugin": veto.plugin, "objection": objection}
    if veto.retry_in_ms is None:
        return Verdict("skip", Why.VETOED, detail, values=values)
    due_at = now + veto.retry_in_ms
    return verdict if due_at < (verdict.due_at or 0) else Verdict("defer", Why.VETOED, detail, due_at, values)


def is_ours(claim: Claim | None) -> bool:
    return claim is not None and (claim.plugin, claim.action) == (NAME, "continue")


def is_original_continuation(request_id: object) -> bool:
    """Whether dsh-interrupted-resume, the plugin that this one replaces, sent the prompt with this id."""
    return isinstance(request_id, str) and request_id.startswith("continue-after-interrupted-")


def _not_to_be_judged(case: Case) -> Verdict | None:
    saving = Verdict("defer", Why.UNSAVED, due_at=case.session.last_event_at + _SAVE_MS)
    return ruled_out(case) or (saving if case.unsaved else None)


def _only_by_hand(case: Case, config: Config) -> Verdict | None:
    if case.ending == Ending.COMPLETED or goes_on_by_itself(case.ending, config) or _lost_background_work(case):
        return None
    return _of_ending(case, "skip")


def _lost_background_work(case: Case) -> bool:
    return case.ending in AWAITS_BACKGROUND and bool(case.subagents or case.jobs)


def _of_ending(case: Case, decision: Literal["continue", "skip"]) -> Verdict:
    why, turn = TABLE[case.ending].why, case.session.last_turn
    if why == Why.DAMAGED:
        return Verdict(decision, why, values={"session": case.session.id})
    if case.failure:
        return Verdict(decision, Why.PASSING_ERROR if decision == "continue" else why, case.failure.message)
    return Verdict(decision, why, turn.ending if turn and why == Why.ENDED else "")


def _cause(case: Case, ledger: Ledger, config: Config) -> Verdict:
    """What was cut, as a reason to continue. A skip if somebody has already dealt with the interruption."""
    if is_ours(case.claim):
        # A message that arrives starts a new turn. The turn that we claimed is still the last, so ours did not.
        return Verdict("continue", Why.RETRY)
    if case.claim:
        return _claimed(case.claim)
    entry = ledger.sessions.get(case.session.id)
    is_waiting = case.tail and any(is_original_continuation(message.request_id) for message in case.tail.inbox)
    if is_waiting or (entry and entry.covers(case.turn, attempts.cause(case))):
        return _skip(Why.ORIGINAL)
    if goes_on_by_itself(case.ending, config):
        return _of_ending(case, "continue")
    if fresh := [c.session.id for c in case.subagents if not (c.claim or ledger.child_handled.get(c.session.id))]:
        return Verdict("continue", Why.SUBAGENT_CUT, shorten(", ".join(fresh), 200))
    if case.subagents:
        claim = case.subagents[0].claim
        return _claimed(claim) if claim else _skip(Why.ORIGINAL)
    jobs = shorten("; ".join(job.label for job in case.jobs), 200)
    is_wanted = (
        config.continue_after_jobs and not case.for_program
    )  # a program's dsh ends its jobs when it exits anyway
    return Verdict("continue", Why.JOB_CUT, jobs) if is_wanted else _skip(Why.JOBS, jobs)


def _claimed(claim: Claim) -> Verdict:
    if claim.action == "skip":
        return _skip(Why.SKIPPED)
    return Verdict("skip", Why.CLAIMED, f"{claim.plugin}: {claim.action}")


def _too_old(case: Case, config: Config, now: int) -> Verdict | None:
    if case.for_program:
        return None  # the program is still waiting for its result, however long the job has run
    if case.prompt is None:
        return _skip(Why.NO_PROMPT)
    window = config.prompt_window_ms
    is_old = now - case.prompt.at > window
    return Verdict("skip", Why.OLD_PROMPT, duration(window), values={"ms": window}) if is_old else None


def _not_yet_quiet(case: Case, config: Config, now: int, booted_at: int) -> Verdict | None:
    """The quiet time also counts from boot, so that a person who restarts dsh has time to press Skip."""
    if case.for_program:
        return None  # nobody is watching; its caller waits for leftover commands instead
    # After an error, `error_delays_ms` takes the place of the time since the last event.
    events = [] if case.failure else [session.last_event_at for session in case.cut_sessions]
    quiet = config.quiet_ms
    starts = [since for since in (booted_at, *events) if is_within(quiet, since, now)]
    return Verdict("defer", Why.QUIET, duration(quiet), max(starts) + quiet, {"ms": quiet}) if starts else None


def _given_up(case: Case, ledger: Ledger, config: Config, now: int) -> Verdict | None:
    if is_ours(case.claim):
        return None  # this attempt passed the limits when it was first made
    entry = attempts.counted(case, ledger.sessions.get(case.session.id), config, now)
    if entry.stalls >= attempts.STREAK_LIMIT:
        return _skip(Why.NO_PROGRESS, entry.stalls)
    if entry.repeats >= attempts.STREAK_LIMIT:
        return _skip(Why.SAME_CALL, entry.repeats)
    return _skip(Why.CAP, entry.attempts - 1) if entry.attempts > config.max_attempts_per_session else None


def _skip(code: Why, detail: object = "") -> Verdict:
    return Verdict("skip", code, str(detail))
