"""interrupted-resume's scan against dsh's own reader, on copies of logs that real dsh wrote."""

import json
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import anyio
import msgspec
from measuring import Figure
from trees import Tree

from dsh_recovery_core.sessions.lines import zstd
from dsh_recovery_core.setup.patch import WEB_FIX
from dsh_recovery_core.setup.runtime import find_dsh
from dsh_recovery_core.testing import Dsh, ScriptedModel, load_plugins, script
from interrupted_resume import plugin
from interrupted_resume.continuing.scanner import Scanner

_SESSIONS, _CUT = 1000, 3

Rows = list[dict]


def sessions(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    done, cut = _record(scratch / "originals")
    home = _fill(scratch / "many", [cut] * _CUT + [done] * (_SESSIONS - _CUT))
    ours, theirs = _scan_time(home, repeats), _dsh_time(home)
    yield Figure(f"dsh's `list` and `inspect` of {_SESSIONS:,} sessions", theirs, "s")
    yield Figure("Start-up scan of them, all recent", ours * 1000, "ms")
    yield Figure("Against dsh", theirs / ours, "× as fast", at_least=50)
    for turns in (100, 1000):
        home = _fill(scratch / f"long-{turns}", [[cut[0], *done[1:] * turns, *cut[1:]]] * _CUT)
        size = next(home.rglob("*.zstd")).stat().st_size >> 20
        yield Figure(f"Scan of {_CUT} cut sessions of {size} MiB each", _scan_time(home, repeats) * 1000, "ms")


def _scan_time(home: Path, repeats: int) -> float:
    async def first_scan() -> float:
        scanner = load_plugins(home, {"interrupted-resume": plugin})["interrupted-resume"].instance(Scanner)
        start = time.perf_counter()
        found = await scanner.judge_recent(await scanner.mode())
        if sum(each.verdict.decision == "continue" for each in found) != _CUT:
            raise SystemExit("The scan did not find the cut sessions.")
        return time.perf_counter() - start

    return statistics.median(anyio.run(first_scan) for _ in range(repeats))


def _dsh_time(home: Path) -> float:
    """Once only, since dsh then has them in memory."""
    result, patch = home / "result.json", home / "patch.yml"
    row = {"id": "timer", "name": str(Path(__file__).with_name("inspect_all.mjs")), "config": {"file": str(result)}}
    patch.write_text(f"{WEB_FIX.read_text()}- {json.dumps({'insert': [row]})}\n")
    with ScriptedModel() as model, Dsh(home, model, timeout=300) as dsh:
        dsh.start(command=(find_dsh(), "web", "--patch", str(patch)), wait=False)
        timing = json.loads(dsh.wait_for(lambda: result.exists() and result.read_text()))
    if timing.get("inspected") != _SESSIONS:
        raise SystemExit(f"dsh did not read every session: {timing}")
    return timing["seconds"]


def _record(home: Path) -> list[Rows]:
    """The log of a finished turn, and that of one which was killed after a tool call."""
    with ScriptedModel() as model, Dsh(home, model) as dsh:
        dsh.start(command=(find_dsh(), "web", "--patch", str(WEB_FIX)), wait=False)
        done, cut = dsh.create_session(home), dsh.create_session(home)
        look = {"tool": "bash", "input": {"command": "ls", "description": "Look"}}
        dsh.ask(done, script(look))
        dsh.prompt(cut, script(look, {"hang": True}))
        dsh.wait_for(lambda: len(model.requests) == 4)
        time.sleep(1)
    logs = (Path(dsh.sessions.get(session).log).read_bytes() for session in (done, cut))
    return [[json.loads(line) for line in zstd.decompress(log).splitlines()] for log in logs]


def _fill(home: Path, logs: list[Rows]) -> Path:
    for number, (header, *events) in enumerate(logs):
        (folder := home / f"project-{number % 20}").mkdir(parents=True, exist_ok=True)
        project = f"--{str(folder).strip('/').replace('/', '-')}--"
        (log := home / "sessions" / project / f"s{number}" / "session.v4.jsonl.zstd").parent.mkdir(parents=True)
        rows = [{**header, "id": f"s{number}", "cwd": str(folder)}]
        for seq, event in enumerate(events):
            named = {"sessionId": f"s{number}"} if "sessionId" in event["data"] else {}
            rows.append({**event, "seq": seq, "time": event["time"] - 60_000, "data": event["data"] | named})
        frames = [rows[:1], *(rows[start : start + 4] for start in range(1, len(rows), 4))]
        log.write_bytes(b"".join(zstd.compress(msgspec.json.Encoder().encode_lines(frame)) for frame in frames))
    return home
