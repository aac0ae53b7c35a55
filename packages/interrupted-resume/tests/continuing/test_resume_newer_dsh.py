"""Logs as dsh 0.2.2 and later write them. These are imitated from its source: no such dsh has been run."""

import json
import os
from pathlib import Path

from support.resume_helpers import Bench

from dsh_recovery_core.sessions import replay
from dsh_recovery_core.sessions.rows import rows_backwards
from dsh_recovery_core.testing import write_log

RETRIES = Path(__file__).parents[1] / "samples" / "imitated-retries.jsonl"


def test_dshs_own_continue_is_a_persons_act_with_no_text(tmp_path):
    """The prompt is 13 hours old. Since then the user has pressed Continue twice, and the stream broke each time."""
    header, *events = map(json.loads, RETRIES.read_text(encoding="utf-8").splitlines())
    bench = Bench(tmp_path)
    bench.now = events[-1]["time"]
    path = write_log(tmp_path, map(json.dumps, [{**header, "cwd": str(tmp_path)}, *events]))
    os.utime(path, (bench.now / 1000,) * 2)
    assert bench.boot("continue_after_errors = true", after=0).verdict("retried")["dueInMs"] == 60_000
    bench.now += 60_000
    [text] = bench.scan()
    assert text.startswith("[自动续跑] 第 3 轮因错误（STREAM_CLOSED）")


def test_a_patch_that_was_cut_is_named_with_all_its_files(tmp_path):
    bench = Bench(tmp_path)
    patch = "*** Begin Patch\n*** Add File: a.py\n" + "+pass\n" * 200 + "*** Delete File: b.py\n*** End Patch"
    bench.log().ask().add("tool/call", callId="p", name="apply_patch", arguments=json.dumps({"input": patch}))
    assert bench.boot().scan()[0].endswith("in part or not at all:\n- apply_patch a.py, b.py")


def test_a_subagents_log_is_read_back_only_to_its_last_task(tmp_path):
    log = Bench(tmp_path).child("c").ask(kind="agent-message").end().ask(kind="agent-message").call("make")
    with log.path.open("rb") as file:
        rows = rows_backwards(file, False)
        assert [call.name for call in replay.tail(rows).open_calls] == ["bash"]
        assert next(rows, None) is not None


def test_a_side_conversation_is_an_ordinary_session_and_a_chat_app_is_not_its_user(tmp_path):
    bench = Bench(tmp_path)
    bench.log("side", origin="side").ask()
    bench.log("relayed").ask(kind="im")
    assert (bench.boot().code("side"), bench.code("relayed")) == ("cut", "no-prompt")
