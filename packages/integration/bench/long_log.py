"""`checkpoint-resume/details` on the log of a very long session, against only decoding that log."""

import fcntl
import json
import random
import statistics
import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from measuring import MIB, Figure, cpu_time, peak_resident, reset_peak
from trees import Tree

from dsh_recovery_core.sessions.lines import zstd
from dsh_recovery_core.testing import Dsh, ScriptedModel

_TURNS, _TURN_BYTES = 1100, 273_000
# Commands that run no test. Most name one all the same, as real ones do.
_OTHER_COMMANDS = (
    "git grep -n name_{turn} tests",
    "sed -n '{turn},+40p' tests/test_{name}",
    "nl -ba django/{name} | head -n {turn}",
    "cd tests && grep -rn 'def test_{turn}' . 2>&1 | tail -20",
    "cat <<'EOF' > try_{turn}.py\nimport django\nassert django.check()\nEOF\npython try_{turn}.py",
    'python -c "import django; print({turn})"',
    "git diff HEAD~{turn} -- tests/test_{name}",
    "python {name} --case {turn}",
    "rm test_{turn}.py && ls tests",
    "pnpm --filter part-{turn} build 2>&1 | tail -15",
)


class _Shape(NamedTuple):
    pasted: int = 0  # the bytes that the user pasted in a turn
    rounds: int = 2  # of five calls, in a turn
    tests_every: int = 1  # turns
    is_running: bool = False


_SHAPES = {
    "tool output": _Shape(),
    "commands, with few tests": _Shape(rounds=3, tests_every=100),
    "pasted text": _Shape(pasted=240_000, rounds=1),
    "running, with tool output": _Shape(is_running=True),
}

Event = tuple[str, dict]


def details(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    """CPU times. Each round has a new log, and so finds nothing cached."""
    with ScriptedModel() as model, Dsh(scratch / "home", model, timeout=600) as dsh:
        sidecar = dsh.install().start().bridge()["sidecarPid"]
        for shape in _SHAPES:
            short, long = (_measure(dsh, sidecar, shape, turns, min(repeats, 3)) for turns in (_TURNS // 10, _TURNS))
            seconds, decoding, peak = long
            yield Figure(f"`details` of {_TURNS:,} turns and 300 MB: {shape}", seconds, "s")
            yield Figure("Against decoding that log", seconds / decoding, "× as long", at_most=2)
            yield Figure("The sidecar's peak", peak / MIB, "MiB", at_most=100)
            yield Figure("Time against a tenth of the turns", seconds / short[0], "× as long", at_most=10)
            yield Figure("Peak against a tenth of the turns", peak / short[2], "× as much", at_most=10)


def _measure(dsh: Dsh, sidecar: int, shape: str, turns: int, repeats: int) -> list[float]:
    rounds = []
    for number in range(repeats):
        session_id = f"{shape[0]}-{turns}-{number}"
        log = write(dsh.home, session_id, shape, turns)
        reset_peak(sidecar)
        start = cpu_time(sidecar)
        with log.with_name("session.lock").open("w") as lock:
            if _SHAPES[shape].is_running:  # as another dsh would hold it
                fcntl.flock(lock, fcntl.LOCK_EX)
            found = dsh.call("checkpoint-resume/details", sessionId=session_id)
        rounds.append((cpu_time(sidecar) - start, _decoding_time(log), peak_resident(sidecar)))
        if len(found["requests"]) + found["requestsLeftOut"] != turns or not found["changedFiles"]:
            raise SystemExit("The details do not cover the whole log.")
        if (found["ending"] == "running") != _SHAPES[shape].is_running:
            raise SystemExit(f"The session counts as {found['ending']}.")
        log.unlink()
    return [statistics.median(each) for each in zip(*rounds, strict=True)]


def _decoding_time(log: Path) -> float:
    """The least that reading every event can cost: one pass forwards, which keeps nothing."""
    start = time.process_time()
    with zstd.open(log) as lines:
        for line in lines:
            msgspec.json.decode(line)
    return time.process_time() - start


def write(home: Path, session_id: str, shape: str, turns: int) -> Path:
    """One frame for each batch of events, as in dsh. A crash cuts its last call. The text is Python's own source."""
    (folder := home / "project").mkdir(parents=True, exist_ok=True)
    for number in range(200):
        (folder / f"module_{number}.py").touch()
    log = home / "sessions" / f"--{str(folder).strip('/').replace('/', '-')}--" / session_id / "session.v4.jsonl.zstd"
    log.parent.mkdir(parents=True)
    began = 1_700_000_000_000
    header = {"type": "session", "version": 4, "id": session_id, "createdAt": began, "cwd": str(folder)}
    agent, seq, encode = _Agent(_SHAPES[shape]), 0, msgspec.json.Encoder().encode_lines
    with log.open("wb") as file:
        file.write(zstd.compress(encode([{**header, "isSeeded": False, "agentPreset": "standard"}])))
        for batch in (batch for turn in range(1, turns + 1) for batch in agent.turn(turn, is_cut=turn == turns)):
            rows = [{"type": k, "seq": n, "time": began + n, "data": d} for n, (k, d) in enumerate(batch, seq)]
            file.write(zstd.compress(encode(rows), 1))
            seq += len(rows)
    return log


class _Agent:
    def __init__(self, shape: _Shape) -> None:
        self._pasted, self._rounds, self._tests_every = shape.pasted, shape.rounds, shape.tests_every
        self._random = random.Random(0)
        library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        self._source = "".join(path.read_text(encoding="utf-8") for path in library)

    def turn(self, turn: int, is_cut: bool) -> Iterator[list[Event]]:
        prompt = {"id": f"m{turn}", "source": {"kind": "user"}, **_said(f"Fix {turn}. {self._text(self._pasted / 2)}")}
        queue = {"target": "next-turn", "start": 0}
        yield [("agent/inbox/spliced", {**queue, "inserted": [prompt]}), ("turn/start", {"turn": turn})]
        yield [("agent/inbox/spliced", {**queue, "removedCount": 1, "inserted": []}), ("user/message", prompt)]
        if turn == 1:
            yield [("session/title", {"title": "A long session"})]
        calls = [call for _ in range(self._rounds) for call in self._calls(turn)]
        for step, (name, arguments, output) in enumerate(calls, 1):
            at, call_id, typed = {"turn": turn, "step": step}, f"c{turn}-{step}", json.dumps(arguments)
            asked = {"content": [{"type": "tool-call", "id": call_id, "name": name, "arguments": typed}]}
            call = {**at, "callId": call_id, "name": name, "arguments": typed}
            result = {"source": {"kind": "tool", "callId": call_id}, "isError": False, **_said(output)}
            yield [("step/start", at), ("assistant/message", {**at, "message": asked}), ("tool/call", call)]
            if is_cut and step == len(calls):
                return
            yield [("tool/result", {**at, "message": result}), ("step/end", at)]
        end = {"turn": turn, "reason": {"kind": "completed"}}
        yield [("assistant/message", {"turn": turn, "message": _said("Fixed.")}), ("turn/end", end)]

    def _calls(self, turn: int) -> Iterator[tuple[str, dict, str]]:
        name = f"module_{self._random.randrange(200)}.py"
        size = ((_TURN_BYTES - self._pasted) / self._rounds - 8000) / 4
        report = "3 passed in 0.2s" if turn % 3 else "1 failed in 0.2s\n[exit code: 1]"
        look, attempt, check = (each.format(name=name, turn=turn) for each in self._random.sample(_OTHER_COMMANDS, 3))
        check, report = (check, "") if turn % self._tests_every else (f"pytest {name}", report)
        yield "read", {"file_path": name}, self._text(size)
        yield "bash", {"command": look, "description": "Look"}, self._text(size)
        yield "edit", {"file_path": name, "old_string": self._text(300), "new_string": self._text(500)}, "Edited."
        yield "bash", {"command": attempt, "description": "Try"}, self._text(size)
        yield "bash", {"command": check, "description": "Check"}, f"{self._text(size)}\n{report}"

    def _text(self, size: float) -> str:
        start = self._random.randrange(len(self._source) - int(size))
        return self._source[start : start + int(size / 1.04)]  # JSON's escapes add the rest


def _said(text: str) -> dict:
    return {"content": [{"type": "text", "text": text}]}
