"""What is recorded, and how it is stored."""

import json
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import anyio
import pytest
from support.checkpoint_bench import HOUR, START, Bench
from support.checkpoint_helpers import folder, steps, stored
from support.platform_limits import needs

from checkpoint_resume import plugin
from checkpoint_resume.config import ORIGINAL
from checkpoint_resume.masking import excerpt
from checkpoint_resume.store import Checkpoint
from dsh_recovery_core import LiveSession, RecoveryError, ToolCall, ToolResult, hookimpl

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def bench(dsh_home, workspace):
    return Bench(dsh_home, workspace)


def step(text="x", at=START):
    return Checkpoint(timestamp=at, step_type="edit-burst", tool_name="write", arg_summary=text)


@pytest.mark.parametrize(
    ("tool", "command", "counts"),
    [
        ("MultiEdit", None, True),
        ("mcp__fs__writeTextFile", None, True),
        ("str_replace_editor", "create", True),
        ("str_replace_editor", "view", False),
        ("todo_write", None, False),
    ],
)
def test_which_tools_edit(bench, tool, command, counts):
    for _ in range(2):
        bench.call("s", tool, {"path": "a", "command": command})
    assert steps(bench.home, "s") == [("edit-burst", "file_path=a")] * counts


def test_agents_working_side_by_side_keep_their_own_counts(bench):
    bench.edits("s", "a", agent="one")
    bench.call("s", "read", {}, agent="two")
    bench.edits("s", "b", agent="one", cwd=str(bench.workspace / "src"))
    assert steps(bench.home, "s") == [("edit-burst", "file_path=src/b | file_path=a")]


def test_a_summary_of_arguments_is_short_and_holds_no_file_content(bench):
    bench.call("s", "bash", {"command": "pytest -k " + "测😀" * 200}, exit_code=0)
    bench.call("s", "bash", {"command": "cat > .env <<E\nmarker\nE\npytest -q"}, exit_code=0)
    bench.call("s", "pwsh", {"command": r"& .\venv\Scripts\pytest.exe"}, exit_code=0)
    long, script, windows = (summary for _, summary in steps(bench.home, "s"))
    assert (len(long), long[-1]) == (200, "…")
    assert (script, windows) == ("command=pytest -q", r"command=& .\venv\Scripts\pytest.exe")


@pytest.mark.parametrize(
    "text",
    [
        "DB_PASSWORD='{} two' pytest",
        "AWS_SECRET_ACCESS_KEY={} pytest",
        '$env:API_KEY = "{}"; pytest',
        "pytest --api-token {}",
        "pytest --password={}",
        "curl -H 'Authorization: Bearer {}'",
        "curl -u me:{} x",
        "URL=postgres://me:{}@db/x",
        '{{"apiKey": "{}"}}',
        "use sk-{}0123456789abcdef",
        "-----BEGIN RSA PRIVATE KEY-----\n{}",
    ],
)
def test_obvious_secrets_are_masked(text):
    masked = excerpt(text.format("hunter2"), 200)
    assert "hunter2" not in masked
    assert "***" in masked


@pytest.mark.parametrize(
    "text",
    [
        "pytest test_token.py::test_password -k secret",
        "cargo test token::parse",
        "Add bearer authentication and a password reset",
    ],
)
def test_ordinary_text_is_not_masked(text):
    assert excerpt(text, 200) == text


def test_the_config_and_other_plugins_add_steps(dsh_home, workspace):
    @hookimpl
    def recovery_classify_step(call):
        return "deploy" if call.name == "ship" else None

    other = SimpleNamespace(recovery_classify_step=recovery_classify_step)
    bench = Bench(dsh_home, workspace, '[checkpoint-resume]\ntest_commands = ["make check"]', other=other)
    bench.call("s", "bash", {"command": "make check"}, exit_code=0)
    bench.call("s", "ship", {"to": "staging", "content": "marker"})
    bench.call("s", "ship", {"query": "live"}, is_error=True)
    where = LiveSession(id="s", root_id="s", turn=1, workspace=str(workspace))
    call = ToolCall(id="call", name="ship", arguments={"to": "staging"}, session=where)
    anyio.run(plugin.recovery_job_ended, bench.recovery, call, ToolResult(leftover_job_id="left running"))
    assert [line["stepType"] for line in stored(dsh_home, "s")] == ["test-pass", "deploy", "deploy"]
    assert (
        'deploy ({"to": "staging"}); failed: query=live; tests passed (make check)' in bench.offered()["s"]["summary"]
    )


@pytest.mark.parametrize(("enabled", "active", "reason"), [("false", [], "enabled"), ("true", [ORIGINAL], ORIGINAL)])
def test_off_or_beside_the_original_it_does_nothing_and_says_why(dsh_home, workspace, enabled, active, reason):
    bench = Bench(dsh_home, workspace, f"[checkpoint-resume]\nenabled = {enabled}")
    bench.active = active
    bench.edits("s")
    assert reason in bench.ask("dismiss", "s")["message"]
    assert not folder(dsh_home).exists()


def test_the_newest_fifty_stay_for_their_owner_alone(bench):
    for number in range(55):
        bench.store.append("s", step(str(number)))
    assert [summary for _, summary in steps(bench.home, "s")] == [str(number) for number in range(5, 55)]
    needs("file modes")
    assert stat.S_IMODE((folder(bench.home) / "s.jsonl").stat().st_mode) == 0o600


def test_writers_side_by_side_lose_nothing(dsh_home, workspace):
    stores = [Bench(dsh_home, workspace).store for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: stores[number % 4].append("s", step(str(number))), range(24)))
    assert sorted(int(summary) for _, summary in steps(dsh_home, "s")) == list(range(24))


def test_old_records_are_neither_listed_nor_kept(bench):
    bench.store.append("old", step())
    bench.store.mark("old")
    bench.store.append("mixed", step("early"))
    bench.store.append("mixed", step("late", START + 2 * HOUR))
    bench.store.append("ahead", step(at=START + 99 * HOUR))
    (folder(bench.home) / "theirs.jsonl").write_text('{"not": "ours"}\n')
    bench.now += 25 * HOUR
    assert {name: each["lastSummaries"] for name, each in bench.offered().items()} == {"mixed": ["late"]}
    bench.store.prune()
    assert steps(bench.home, "mixed") == [("edit-burst", "late")]
    assert sorted(path.name for path in folder(bench.home).glob("[!.]*")) == [
        "ahead.jsonl",
        "mixed.jsonl",
        "theirs.jsonl",
    ]


def test_the_samples_open_in_place(dsh_home, workspace, tmp_path, monkeypatch):
    chosen = shutil.copytree(SAMPLES, tmp_path / "检查 点")
    monkeypatch.setenv("DSH_RECOVERY_DIR", str(chosen))
    bench = Bench(dsh_home, workspace)
    assert bench.offered() == {}
    assert bench.store.marker("session-v1").new_session_id == "session-next"
    for marker in chosen.glob("*.completed.json"):
        marker.unlink()
    assert [each["summary"].splitlines()[0].partition(": ")[2] for each in bench.offered().values()] == [
        "edited src/cart.py; tests failed (npm test)",
        "edited login.html, 登录.css; commit (git commit -m Login)",
    ]


def test_damaged_lines_are_skipped_and_any_marker_counts(bench):
    first, second, _ = (SAMPLES / "session-original.jsonl").read_bytes().splitlines()
    damage = [b"", b"\xff{", b"[]", b'{"timestamp": "x"}', b'{"a":' + b"[" * 9999]
    folder(bench.home).mkdir(parents=True)
    (folder(bench.home) / "s.jsonl").write_bytes(b"\r\n".join([b"\xef\xbb\xbf" + first, *damage, second, first[:40]]))
    assert bench.offered()["s"]["steps"] == 2
    (folder(bench.home) / "s.completed.json").touch()
    assert bench.offered() == {}
    bench.edits("s")
    assert bench.offered()["s"]["steps"] == len(stored(bench.home, "s")) == 3


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("s.jsonl", json.dumps({"version": 2}), "newer release"),
        ("s.completed.json", json.dumps({"version": 2}), "newer release"),
        ("s.jsonl", " " * (2 << 20), "1 MiB"),
    ],
    ids=range(3),
)
def test_a_newer_or_oversized_file_is_refused_untouched(bench, name, content, reason):
    bench.edits("s")
    bench.edits("other")
    (path := folder(bench.home) / name).write_text(content)
    with pytest.raises(RecoveryError, match=reason):
        bench.edits("s")
    listed = bench.ask("list")
    assert (listed["count"], reason in listed["withheld"][0]["reason"]) == (1, True)
    assert reason in bench.ask("resume", "s")["message"]
    assert reason in plugin.recovery_doctor(bench.recovery)[0].text
    bench.now += 25 * HOUR
    bench.store.prune()
    assert path.read_text() == content


def test_ids_stay_in_the_folder_and_apart(bench):
    names = ["../up", "..", "a/b", "a_b", "a%2Fb", "会话一", "会话二"]
    for name in names:
        bench.edits(name)
    assert sorted(bench.offered()) == sorted(names)
    assert all(bench.ask("dismiss", name)["ok"] for name in names)
    assert {path.parent for path in bench.home.rglob("*.json*")} == {folder(bench.home)}
    assert bench.ask("dismiss", "x" * 300)["errorCode"] == "INVALID_SESSION_ID"


def test_a_folder_that_cannot_be_used_is_named(bench):
    folder(bench.home).parent.mkdir(parents=True)
    folder(bench.home).touch()
    assert repr(str(folder(bench.home)))[1:-1] in bench.ask("list")["message"]
    assert plugin.recovery_doctor(bench.recovery)[0].level == "problem"
    with pytest.raises(RecoveryError, match="checkpoint folder failed"):
        plugin.recovery_status(bench.recovery)


def test_a_relative_folder_is_the_same_wherever_the_process_started(dsh_home, workspace, monkeypatch):
    monkeypatch.setenv("DSH_RECOVERY_DIR", "checkpoints")
    monkeypatch.chdir(workspace)
    Bench(dsh_home, workspace).edits("s")
    assert (dsh_home / "checkpoints" / "s.jsonl").exists()
