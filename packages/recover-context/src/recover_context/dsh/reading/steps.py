"""The turns of a session with their steps and calls, from dsh's log. The store keeps no question or command."""

import os
import re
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
_BAD_EXIT = re.compile(r"\[(exit code: -?[1-9]|timed out after |killed by )[^\]]*\]\s*$")  # dsh's last line


class LoggedCall(Struct, frozen=True, omit_defaults=True):
    tool: str
    summary: str  # its file, command or query
    failed: bool = False


class Steering(Struct, frozen=True, rename="camel"):
    """A message that the user sent while the turn ran."""

    after_step: int
    text: str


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
    steering: list[Steering] = []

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


def turns_backwards(sessions: Sessions, session: Session, *, results: bool = False) -> Iterator[TurnLog]:
    """Newest first. The log is read only as far as they are consumed. `results`, the bulk of it, tell what failed."""
    turn, steps, inherited = TurnLog(), dict[int, LoggedStep](), False
    said, failed = list[tuple[int, str]](), set[str]()
    for seq, at, kind, data in sessions.numbered_events(session, *_EVENTS, *["tool/result"] * results):
        if kind == "turn/start":
            turn.number, turn.at, turn.inherited = data["turn"], at, inherited
            turn.steps = [steps[number] for number in sorted(steps)]
            turn.question = said.pop()[1] if said else None  # the earliest
            turn.steering = [Steering(_steps_ended(turn, sent), text) for sent, text in reversed(said)]
            yield turn
            turn, steps = TurnLog(), {}
            said.clear()
        elif kind == "turn/end":
            turn, steps = TurnLog(ending=(data.get("reason") or {}).get("kind", "error")), {}
            said.clear()
        elif kind == "tool/result":
            if _has_failed(message := data.get("message") or {}):
                failed.add(f"{data.get('turn')} {data.get('step')} {message.get('toolCallId')}")
        elif kind == "session/end-seed":
            inherited = inherited or bool(data.get("inherited"))
        elif kind == "user/message":
            if data["source"]["kind"] == "user":
                said.append((seq, shorten(" ".join(part.get("text", "") for part in data["content"]), _MAX_TEXT)))
        elif number := data.get("step"):
            step = steps.setdefault(number, LoggedStep(number))
            if kind == "step/start":
                step.at = at
            elif kind == "step/end":
                step.end_seq = seq
            else:
                summary = _summary(data["arguments"], session.cwd or "")
                has_failed = f"{data.get('turn')} {number} {data.get('callId')}" in failed
                step.calls.insert(0, LoggedCall(data["name"], summary, has_failed))


def _steps_ended(turn: TurnLog, seq: int) -> int:
    return max((each.number for each in turn.steps if each.end_seq is not None and each.end_seq < seq), default=0)


def _has_failed(result: dict[str, Any]) -> bool:
    endings = (part.get("text", "")[-200:] for part in result.get("content", [])[-1:])
    return bool(result.get("isError")) or any(map(_BAD_EXIT.search, endings))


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
