"""Rebuilds a session's tool calls from its log, in the form that `recovery_tool_ended` receives them."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from checkpoint_resume.logs.messages import text_of
from dsh_recovery_core import LiveSession, OpenCall, Session, ToolCall, ToolResult

CUT_OFF = "\0"  # stands for the output of a call that never ended, and so may have changed files
PATCH_STOPPED = "Patch stopped after "  # starts the result of a patch that was half applied, which is no error
_MAX_OUTPUT = 8192
_EXIT_CODE = re.compile(r"exit code:? (-?\d+)")
# What dsh adds to the end of a shell command's output. It adds nothing after an exit with 0.
_ENDING = re.compile(
    r"\[(?:exit code: |Command finished with |timed out after |killed by |stopped: |shell )[^\]]*\]\s*$"
)
MOVES = ("working-directory/change", "workspace-root/change")  # dsh 0.2.3 renamed it
EVENTS = ("tool/call", "tool/result", "tool/ptc-dispatch", "job/registered", "job/settled")

Event = tuple[int, str, dict[str, Any]]


class Place(NamedTuple):
    """Where a session or subagent made its calls."""

    session: Session
    root_id: str
    workspace: str | None
    moves: Sequence[tuple[int, str]]  # newest first

    def at(self, time: float, turn: int = 0) -> LiveSession:
        cwd = next((folder for moved_at, folder in self.moves if moved_at < time), self.session.cwd)
        return LiveSession(id=self.session.id, root_id=self.root_id, turn=turn, workspace=self.workspace, cwd=cwd)


class Finished(NamedTuple):
    call: ToolCall
    result: ToolResult
    started_at: int
    ended_at: int


class _Result(NamedTuple):
    at: int
    is_error: bool
    text: str


class _Job(NamedTuple):
    id: str
    ended_at: int | None = None
    exit_code: int | None = None


def finished_calls(events: Iterable[Event], place: Place) -> Iterator[Finished]:
    """Newest first, as the `EVENTS` come."""
    # The log is read backwards, so a call's result and its job come before the call itself.
    results: dict[str, _Result] = {}
    jobs = _Jobs()
    for at, kind, data in events:
        if kind.startswith("job/"):
            jobs.note(at, kind, data)
            continue
        if kind == "tool/result":
            message = data.get("message", {})
            results[message.get("source", {}).get("callId")] = _result(at, message)
            continue
        # A call made inside `run_code` is one `tool/ptc-dispatch` event, which holds its result too.
        call_id = data.get("callId") or data.get("subCallId", "")
        result = results.pop(call_id, None) if kind == "tool/call" else _result(at, data)
        if result:
            where = place.at(at, data.get("turn", 0))
            call = ToolCall.from_log(call_id, data.get("name", ""), data.get("arguments"), where)
            yield jobs.finish(call, result, at)


def unfinished_calls(open_calls: Iterable[OpenCall], place: Place) -> list[ToolCall]:
    """Those that were running where the log ends. One that waited for the user has done nothing, and is left out."""
    running = (each for each in open_calls if not each.awaiting_approval and each.name != "ask_user_question")
    return [ToolCall.from_log(each.id, each.name, each.arguments, place.at(math.inf)) for each in running]


class _Jobs:
    """dsh runs most shell commands as jobs. A job can end long after its call has returned."""

    def __init__(self) -> None:
        self._by_call: dict[str, _Job] = {}
        self._outputs: dict[str, str] = {}  # by job id: what the model read of it, with `job_output`

    def note(self, at: int, kind: str, data: dict[str, Any]) -> None:
        job = _Job(data.get("jobId", ""))
        if kind == "job/settled":
            job = _Job(job.id, at, _exit_code(data.get("detail") or ""))
        self._by_call.setdefault((data.get("toolCall") or {}).get("callId", ""), job)

    def finish(self, call: ToolCall, result: _Result, started_at: int) -> Finished:
        if call.name == "job_output":
            job_id = str(call.arguments.get("job_id"))
            self._outputs[job_id] = f"{result.text}\n{self._outputs.get(job_id, '')}"[-_MAX_OUTPUT:]
        if job := self._by_call.pop(call.id, None):
            exit_code, ended_at = job.exit_code, max(result.at, job.ended_at or 0)
            output = f"{result.text}\n{self._outputs.pop(job.id, '')}".rstrip()[-_MAX_OUTPUT:]
        else:
            ending = _ENDING.search(result.text[-200:])
            exit_code, ended_at, output = _exit_code(ending[0]) if ending else 0, result.at, result.text
        finished = ToolResult(is_error=result.is_error, exit_code=exit_code, output=output)
        return Finished(call, finished, started_at, ended_at)


def _result(at: int, message: dict[str, Any]) -> _Result:
    text = text_of(message)
    kept = text[:_MAX_OUTPUT] if text.startswith(PATCH_STOPPED) else text[-_MAX_OUTPUT:]
    return _Result(at, bool(message.get("isError")), kept)


def _exit_code(text: str) -> int | None:
    found = _EXIT_CODE.search(text)
    return int(found[1]) if found else None
