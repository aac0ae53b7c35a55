"""interrupted-resume's scan against dsh's own reader, on copies of logs that real dsh wrote."""

import json
import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import anyio
from measuring import Figure
from trees import Tree

from dsh_recovery_core.sessions.lines import zstd
from dsh_recovery_core.setup.patch import WEB_FIX
from dsh_recovery_core.setup.runtime import find_dsh
from dsh_recovery_core.testing import Dsh, ScriptedModel, load_plugins
from interrupted_resume import plugin
from interrupted_resume.scanner import Scanner

_CORPUS = Path(__file__).parents[1] / "tests" / "corpus"
_SESSIONS, _CUT = 1000, 3


def sessions(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    home = _fill(scratch / "many", _SESSIONS, turns=1)
    ours, theirs = _scan_time(home, repeats), _dsh_time(home)
    yield Figure(f"dsh's `list` and `inspect` of {_SESSIONS:,} sessions", theirs, "s")
    yield Figure("Start-up scan of them, all recent", ours * 1000, "ms")
    yield Figure("Against dsh", theirs / ours, "× as fast", at_least=50)
    for turns in (200, 2000):
        home = _fill(scratch / f"long-{turns}", _CUT, turns, answer_bytes=10_000)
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


def _fill(home: Path, count: int, turns: int, answer_bytes: int = 0) -> Path:
    header = _rows("completed")[0]
    for number in range(count):
        (folder := home / f"project-{number % 20}").mkdir(parents=True, exist_ok=True)
        project = f"--{str(folder).strip('/').replace('/', '-')}--"
        (log := home / "sessions" / project / f"s{number}" / "session.v4.jsonl.zstd").parent.mkdir(parents=True)
        first = json.dumps({**header, "id": f"s{number}", "cwd": str(folder)}).encode() + b"\n"
        last_turn = "sigkill-bash" if number < _CUT else "completed"
        log.write_bytes(zstd.compress(first) + _body(f"s{number}", last_turn, turns - 1, answer_bytes))
    return home


def _body(session: str, last_turn: str, earlier_turns: int, answer_bytes: int) -> bytes:
    """A log without its header, four events to a frame."""
    lines, minute_ago = [], int(time.time() - 60) * 1000
    for seq, row in enumerate(_rows("completed")[1:] * earlier_turns + _rows(last_turn)[1:]):
        row = {**row, "seq": seq, "time": minute_ago}
        if "sessionId" in row["data"]:
            row["data"] = {**row["data"], "sessionId": session}
        if answer_bytes and row["type"] == "assistant/message":
            row["padding"] = os.urandom(answer_bytes // 2).hex()
        lines.append(json.dumps(row).encode() + b"\n")
    return b"".join(zstd.compress(b"".join(lines[start : start + 4])) for start in range(0, len(lines), 4))


def _rows(scenario: str) -> list[dict]:
    return [json.loads(line) for line in next((_CORPUS / scenario).iterdir()).read_text().splitlines()]
