"""CPU time of a scan, on copies of the logs that real dsh wrote. The median of five; the file cache is warm."""

import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import anyio

from dsh_recovery_core.sessions.lines import zstd
from dsh_recovery_core.testing import load_plugins
from interrupted_resume import plugin
from interrupted_resume.scanner import Scanner

CORPUS = Path(__file__).parents[2] / "integration" / "tests" / "corpus"
CUT_SESSIONS = 3


def rows(scenario):
    return [json.loads(line) for line in next((CORPUS / scenario).iterdir()).read_text().splitlines()]


def frames(last_turn, earlier_turns, answer_bytes):
    """A log's body, four events to a frame."""
    lines, minute_ago = [], int(time.time() - 60) * 1000
    for seq, row in enumerate(rows("completed")[1:] * earlier_turns + rows(last_turn)[1:]):
        padding = os.urandom(answer_bytes // 2).hex() if row["type"] == "assistant/message" else ""
        lines.append(json.dumps({**row, "seq": seq, "time": minute_ago, "padding": padding}).encode() + b"\n")
    return b"".join(zstd.compress(b"".join(lines[start : start + 4])) for start in range(0, len(lines), 4))


def fill(home, sessions, recent, turns, answer_bytes):
    cut, done = (frames(scenario, turns - 1, answer_bytes) for scenario in ("sigkill-bash", "completed"))
    header = rows("completed")[0]
    for number in range(sessions):
        log = home / "sessions" / f"--project-{number % 20}--" / f"s{number}" / "session.v4.jsonl.zstd"
        log.parent.mkdir(parents=True)
        first = json.dumps({**header, "id": f"s{number}", "cwd": str(home)}).encode() + b"\n"
        log.write_bytes(zstd.compress(first) + (cut if number < CUT_SESSIONS else done))
        if number >= recent:
            os.utime(log, (0, 0))


async def first_and_repeat(home):
    scanner = load_plugins(home, {"interrupted-resume": plugin})["interrupted-resume"].instance(Scanner)
    times = []
    for _ in range(2):
        started = time.process_time()
        found = await scanner.judge_recent(await scanner.mode())
        times.append(1000 * (time.process_time() - started))
        assert sum(each.verdict.decision == "continue" for each in found) == CUT_SESSIONS
    return times


def measure(title, *, sessions, recent, turns, answer_bytes=0):
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(scratch), sessions, recent, turns, answer_bytes)
        first, repeat = zip(*(anyio.run(first_and_repeat, Path(scratch)) for _ in range(5)), strict=True)
    print(f"{title:<44} first {statistics.median(first):4.0f} ms, later {statistics.median(repeat):4.0f} ms")


if __name__ == "__main__":
    measure("1,000 sessions, 20 recent", sessions=1000, recent=20, turns=1)
    measure("1,000 sessions of 100 turns, all recent", sessions=1000, recent=1000, turns=100)
    measure("3 cut sessions of 200 turns (3 MiB each)", sessions=3, recent=3, turns=200, answer_bytes=10_000)
    measure("3 cut sessions of 2,000 turns (30 MiB each)", sessions=3, recent=3, turns=2000, answer_bytes=10_000)
