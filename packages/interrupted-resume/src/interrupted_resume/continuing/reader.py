"""From dsh's logs to cases. Every call blocks, and reads only as far back as its question needs."""

import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from dsh_recovery_core import Recovery, RecoveryError, Session, Tail, shorten
from interrupted_resume.config import Config
from interrupted_resume.continuing import goals
from interrupted_resume.continuing.message import is_continuation
from interrupted_resume.rules.case import Case, DeadSubagent, Failure, Job, Prompt
from interrupted_resume.rules.decision import is_original_continuation, ruled_out
from interrupted_resume.rules.endings import Ending, ending_of

# A job may have been started many turns ago. These two limits keep the search for lost jobs cheap.
# The second also limits the search of completed turns for an empty reply or a goal.
JOB_LOOKBACK_STEPS = 50
JOB_SEARCHED_SESSIONS = 25
_CACHED_SESSIONS = 4096
_CACHED_TAILS = 64


class _History(msgspec.Struct):
    """The part of a root's log in which lost work still matters.

    dsh "reopens" a log each time that it loads the session. Once a turn has finished after a reopening, whatever was
    lost before that reopening counts as dealt with. So the history begins at the last such reopening.
    """

    begins_at: int = 0
    finished_at: int = 0  # when its last finished turn ended
    jobs_before_reopening: list[Job] = []
    jobs_since_reopening: list[Job] = []


class Reader:
    def __init__(self, recovery: Recovery) -> None:
        self._recovery = recovery
        self._sessions = recovery.sessions
        # A `Session` value changes whenever its log does, so a cache keyed by it never goes stale.
        self._history = lru_cache(_CACHED_SESSIONS)(self._read_history)
        self._tail = lru_cache(_CACHED_TAILS)(self._sessions.tail)
        self._failure = lru_cache(_CACHED_SESSIONS)(self._read_failure)
        self._logged_prompt = lru_cache(_CACHED_TAILS)(self._read_logged_prompt)
        self._damage = lru_cache(_CACHED_SESSIONS)(self._sessions.damage)
        self._goal = lru_cache(_CACHED_SESSIONS)(self._read_goal)
        self._is_empty = lru_cache(_CACHED_SESSIONS)(self._sessions.is_reply_empty)

    @property
    def _config(self) -> Config:
        return self._recovery.config(Config)

    def recent(self, since: int) -> list[Session]:
        """The sessions written to since then. The ancestors of a recent subagent are included, however old."""
        found = self._sessions.all(since=since)
        known = {session.id for session in found}
        for session in found:  # the list grows as parents are added, so grandparents are found too
            if session.is_subagent and session.parent_id and session.parent_id not in known:
                known.add(session.parent_id)
                try:
                    found.append(self._sessions.get(session.parent_id))
                except RecoveryError:
                    continue  # the parent was deleted
        return found

    def cases(
        self, wanted: Sequence[Session], among: Sequence[Session], loaded: Mapping[str, bool], for_program: bool
    ) -> list[Case]:
        """A case for each `wanted` session. Its subagents are looked for in `among`. `loaded` is `Host.loaded()`."""
        children = defaultdict(list)
        for session in among:
            if session.is_subagent:
                children[session.parent_id].append(session)
        cases, roots, config = [], 0, self._config
        for root in wanted:
            roots += not root.is_subagent
            closely = roots <= JOB_SEARCHED_SESSIONS or config.continue_after_jobs or config.continue_after_errors
            family = [root]
            for parent in family:
                if not parent.last_turn or parent.last_turn.cause != "user":
                    family += [child for child in children[parent.id] if child is not root]
            known = Case(
                session=root,
                ending=ending_of(root.last_turn),
                for_program=for_program,
                running=loaded.get(root.id, False),
                unsaved=_is_live_here(root, loaded),
            )
            try:
                cases.append(self._complete(known, family[1:], loaded, closely))
            except RecoveryError as error:
                cases.append(Case(session=replace(root, problem=error.message.rstrip("."))))
        if config.continue_after_errors and any(case.failure for case in cases):
            probe_at = max((each.last_event_at for each in among if self._is_probe(each, loaded)), default=None)
            cases = [replace(case, probe_at=probe_at) for case in cases]
        return cases

    def _complete(self, case: Case, subagents: list[Session], loaded: Mapping[str, bool], closely: bool) -> Case:
        """Add the facts that take more reading, as far as they can matter."""
        root = case.session
        if ruled_out(case) or case.unsaved:
            return case
        case = self._with_ending(case, loaded, closely)
        if case.damage:
            return replace(case, claim=self._recovery.handled(root))
        is_unfinished = case.ending != Ending.COMPLETED
        cut = [child for child in subagents if child.is_cut and not _is_live_here(child, loaded)]
        if not (is_unfinished or cut or closely):
            return case
        if (is_unfinished or cut) and self._is_held_elsewhere([root, *cut], loaded):
            return replace(case, held=True)

        cut_times = [self._cut_at(child) for child in cut]
        history = self._history(root, min(cut_times, default=math.inf))
        dead = [child for child, at in zip(cut, cut_times, strict=True) if _is_unanswered(child, at, history)]
        jobs = history.jobs_before_reopening + ([] if root.id in loaded else history.jobs_since_reopening)
        if not (is_unfinished or dead or jobs):
            return case
        if not is_unfinished and self._is_held_elsewhere([root], loaded):
            return replace(case, held=True)
        tail = self._tail(root)
        return replace(
            case,
            subagents=[DeadSubagent(each, self._tail(each).open_calls, self._recovery.handled(each)) for each in dead],
            jobs=jobs,
            has_goal=self._goal(root, last_turn_only=False) is not None,
            folder_exists=root.cwd is None or os.path.isdir(root.cwd),
            prompt=self._human_prompt(root, tail),
            tail=tail,
            claim=self._recovery.handled(root),
        )

    def _with_ending(self, case: Case, loaded: Mapping[str, bool], closely: bool) -> Case:
        """Add what the turn's last event does not show."""
        root = case.session
        # Only a crash is likely to have damaged the log, and finding out means reading all of it.
        if (root.damaged or root.is_cut) and root.id not in loaded and (damage := self._damage(root)):
            return replace(case, ending=Ending.DAMAGED, damage=damage)
        if root.last_turn and root.last_turn.ending == "error" and case.ending != Ending.FORKED:
            return replace(case, failure=self._failure(root))
        if case.ending != Ending.COMPLETED or not closely:
            return case
        goal = None if case.for_program else self._goal(root, last_turn_only=True)  # a program's dsh exits anyway
        if goal == "reopened" or (goal and root.id not in loaded):
            return replace(case, ending=Ending.GOAL)
        return replace(case, ending=Ending.EMPTY) if not goal and self._is_empty(root) else case

    def _read_goal(self, root: Session, *, last_turn_only: bool) -> goals.GoalState:
        return goals.goal_state(self._sessions.events(root, *goals.EVENTS), last_turn_only=last_turn_only)

    def _is_held_elsewhere(self, sessions: list[Session], loaded: Mapping[str, bool]) -> bool:
        return any(session.id not in loaded and self._sessions.is_held(session) for session in sessions)

    def _is_probe(self, session: Session, loaded: Mapping[str, bool]) -> bool:
        """Whether it is running again after an error, in any dsh, and the model has not answered it yet."""
        with suppress(RecoveryError):  # a damaged log is reported in that session's own case
            return self._sessions.is_running(session, loaded) and self._failure(session) is not None
        return False

    def _read_failure(self, session: Session) -> Failure | None:
        """The newest error, unless the model has answered or a person has written or pressed dsh's Continue since.

        The retries are counted in the log, so that the count survives a restart and a lost ledger.
        """
        errors = []
        for at, kind, data in self._sessions.timed_events(session, "turn/end", "assistant/message", "user/message"):
            match kind, data:
                case "turn/end", {"reason": {"kind": "error"} as reason}:
                    errors.append((at, reason.get("error") or {}))
                case ("assistant/message", _) | ("user/message", {"source": {"kind": "user" | "retry"}}):
                    break
        if not errors:
            return None
        at, error = errors[0]
        message = shorten(str(error.get("message") or "unknown"), 200).rstrip(".")
        return Failure(str(error.get("code")), message, at, retries=len(errors) - 1)

    def _cut_at(self, child: Session) -> int:
        """When the subagent last worked. Its last event may be later, if somebody has opened it since."""
        marks = self._sessions.timed_events(child, "turn/start", "step/start", "step/end", "turn/end")
        return next((at for at, _, _ in marks), child.last_event_at)

    def _read_history(self, root: Session, at_least_back_to: float) -> _History:
        history = _History()
        jobs, settled, steps = history.jobs_since_reopening, set(), 0
        types = "session/end-seed", "turn/end", "turn/start", "step/start", "job/registered", "job/settled"
        for at, kind, data in self._sessions.timed_events(root, *types):
            match kind, data:
                case "session/end-seed", _ if history.finished_at or data.get("inherited"):
                    history.begins_at = at
                    break
                case "session/end-seed", _:
                    jobs = history.jobs_before_reopening
                case "turn/end", {"reason": {"kind": "interrupted"} | {"reason": {"kind": "disposed"}}}:
                    pass
                case "turn/end", _:
                    history.finished_at = history.finished_at or at
                case "turn/start" | "step/start", _:
                    steps += 1
                    if steps >= JOB_LOOKBACK_STEPS and at < at_least_back_to:
                        break
                case "job/settled", {"jobId": str(job)}:
                    settled.add(job)
                case "job/registered", {"jobId": str(job), "label": str(label)} if job not in settled:
                    call = data.get("toolCall")
                    jobs.append(Job(label, call.get("callId") if isinstance(call, dict) else None))
        return history

    def _human_prompt(self, root: Session, tail: Tail) -> Prompt | None:
        last = tail.last_prompt
        prompt = Prompt(last.text, last.at) if last and _is_from_a_person(root, last.text, last.request_id) else None
        if not (prompt and self._recovery.now() - prompt.at <= self._config.prompt_window_ms):
            prompt = self._logged_prompt(root) or prompt
        return prompt and replace(prompt, at=max(prompt.at, tail.retried_at))

    def _read_logged_prompt(self, root: Session) -> Prompt | None:
        """The last thing that a person asked for. `/goal` counts, because it starts work without a message."""
        for at, kind, data in self._sessions.timed_events(root, "user/message", "command/run"):
            match kind, data:
                case "command/run", {"name": "goal", "args": str(text)} if text.strip():
                    return Prompt(text, at)
                case "user/message", {"source": {"kind": "user"} as source, "content": list(parts)}:
                    text = "".join(str(part.get("text", "")) for part in parts if isinstance(part, dict))
                    if _is_from_a_person(root, text, source.get("rpcId")):
                        return Prompt(text, at)
        return None


def _is_from_a_person(root: Session, text: str, request_id: object) -> bool:
    """dsh logs two kinds of continuation as a person's: dsh-interrupted-resume's, and ours from an SDK program."""
    return not is_original_continuation(request_id) and not (root.preset is None and is_continuation(text))


def _is_live_here(session: Session, loaded: Mapping[str, bool]) -> bool:
    """Whether our dsh is running its turn, or has ended that turn and not yet saved the end.

    Unlike `Sessions.is_running`, this does not probe the lock: a probe that failed would make a finished turn look cut.
    """
    is_open = session.last_turn is not None and session.last_turn.is_open
    return session.id in loaded and (loaded[session.id] or is_open)


def _is_unanswered(child: Session, cut_at: int, history: _History) -> bool:
    """Whether the root has yet to deal with this subagent's death. The subagent's own log never changes again."""
    was_disposed = child.last_turn is not None and child.last_turn.cause == "disposed"
    return cut_at >= (max(history.finished_at, history.begins_at) if was_disposed else history.begins_at)
