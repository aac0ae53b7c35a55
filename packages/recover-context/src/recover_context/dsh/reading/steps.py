"""The turns of a session with their steps and calls, from dsh's log. The store keeps no question or command."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from msgspec import DecodeError, Struct, json

from dsh_recovery_core import RecoveryError, Session, Sessions, shorten
from recover_context.dsh.reading.conversation import unknown_turn
from recover_context.engine import Point
from recover_context.errors import Code

_EVENTS = ("turn/start", "turn/end", "step/start", "step/end", "tool/call", "user/message", "session/end-seed")
_PATH_ARGUMENTS = ("file_path", "path")
_TELLING_ARGUMENTS = ("file_path", "command", "pattern", "query", "url", "description", "path")
_MAX_TEXT = 300


class LoggedCall(Struct, frozen=True):
    tool: str
    summary: str  # its file, command or query


class LoggedStep(Struct):
    number: int
    at: int = 0
    end_seq: int | None = None
    calls: list[LoggedCall] = []


class TurnLog(Struct):
    number: int = 0
    at: int = 0
    question: str | None = None  # None where a job, a subagent or a plugin started the turn
    ending: str | None = None  # None while it runs
    inherited: bool = False
    steps: list[LoggedStep] = []

    @property
    def last_steps(self) -> dict[int, int]:
        """Where a fork cut this turn short, if one did, as the engine takes it."""
        return {self.number: len(self.steps)} if self.ending == "forked" else {}

    def step(self, number: int) -> LoggedStep:
        if found := next((each for each in self.steps if each.number == number), None):
            return found
        if not self.steps:
            raise Code.UNKNOWN_STEP.error(case="none", turn=self.number, step=number)
        raise Code.UNKNOWN_STEP.error(turn=self.number, step=number, last=self.steps[-1].number)

    def seq_before(self, step: int) -> int:
        """Where a fork must end to keep the steps before `step`. A cut inside a step leaves made-up results."""
        return (self.step(step - 1).end_seq or 0) + 1


def turns_backwards(sessions: Sessions, session: Session) -> Iterator[TurnLog]:
    """Newest first. The log is read only as far as they are consumed."""
    turn, steps, inherited = TurnLog(), dict[int, LoggedStep](), False
    for seq, at, kind, data in sessions.numbered_events(session, *_EVENTS):
        if kind == "turn/start":
            turn.number, turn.at, turn.inherited = data["turn"], at, inherited
            turn.steps = [steps[number] for number in sorted(steps)]
            yield turn
            turn, steps = TurnLog(), {}
        elif kind == "turn/end":
            turn, steps = TurnLog(ending=(data.get("reason") or {}).get("kind", "error")), {}
        elif kind == "session/end-seed":
            inherited = inherited or bool(data.get("inherited"))
        elif kind == "user/message":
            if data["source"]["kind"] == "user":  # the earliest stays: later ones were sent while the turn ran
                turn.question = shorten(" ".join(part.get("text", "") for part in data["content"]), _MAX_TEXT)
        elif number := data.get("step"):
            step = steps.setdefault(number, LoggedStep(number))
            if kind == "step/start":
                step.at = at
            elif kind == "step/end":
                step.end_seq = seq
            else:
                step.calls.insert(0, LoggedCall(data["name"], _summary(data["arguments"], session.cwd or "")))


def turn_at(sessions: Sessions, session: Session, point: Point) -> TurnLog:
    """The turn that `point` is in. If the session has no such point, the error names those that it has."""
    numbers = []
    for turn in turns_backwards(sessions, session):
        if turn.number == point.turn:
            if point.step:
                turn.step(point.step)
            return turn
        numbers.append(turn.number)
    raise unknown_turn(point.turn, numbers)


def commands_of(sessions: Sessions, calls: Collection[str]) -> dict[str, str]:
    """What each `<session id> <call id>` ran, if a log still has it."""
    found: dict[str, str] = {}
    for session_id in {each.partition(" ")[0] for each in calls if " " in each}:
        wanted = {each for each in calls if each.startswith(f"{session_id} ")}
        with suppress(RecoveryError):
            session = sessions.get(session_id)
            for _, data in sessions.events(session, "tool/call"):
                if (call := f"{session_id} {data.get('callId')}") in wanted:
                    found[call] = _summary(data["arguments"], session.cwd or "") or data["name"]
                    wanted.remove(call)
                if not wanted:
                    break
    return found


def _summary(arguments: str, workspace: str) -> str:
    with suppress(DecodeError):  # a model can write anything there
        found = json.decode(arguments, type=dict[str, Any])
        for key in _TELLING_ARGUMENTS:
            if isinstance(text := found.get(key), str):
                return shorten(text.removeprefix(workspace + os.sep) if key in _PATH_ARGUMENTS else text, _MAX_TEXT)
    return ""
