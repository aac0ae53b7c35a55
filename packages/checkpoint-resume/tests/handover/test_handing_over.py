"""Listing, summaries, hand-over and dismissal, with a fake dsh."""

import json
import shutil
from types import SimpleNamespace

import anyio
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from support.checkpoint_bench import Bench

from checkpoint_resume import plugin
from checkpoint_resume.handover.summary import Story
from checkpoint_resume.logs.work import Work
from checkpoint_resume.store import Checkpoint
from checkpoint_resume.surfaces.answers import Request, answer, serve_terminal
from dsh_recovery_core import Intent, Veto, hookimpl
from dsh_recovery_core.testing import load_plugins

TITLE = ("session/title", {"title": "Cart"})


@pytest.fixture
def bench(dsh_home, workspace):
    """With a cut session, `s`, and a second plugin that hears claims and can veto."""

    @hookimpl
    def recovery_veto(intent):
        return Veto("it is being continued") if intent.session.id in bench.vetoed else None

    @hookimpl
    def recovery_claimed():
        bench.passing("claimed")

    bench = Bench(
        dsh_home, workspace, other=SimpleNamespace(recovery_veto=recovery_veto, recovery_claimed=recovery_claimed)
    )
    bench.vetoed = set()
    bench.turn("s", "Mend the cart", TITLE)
    bench.edits("s")
    return bench


def archive(bench, session):
    anyio.run(bench.archive, session)


def test_results_keep_the_originals_shapes(bench):
    [listed] = bench.ask("list")["candidates"]
    assert listed == {
        "sessionId": "s",
        "steps": 1,
        "lastTimestamp": bench.now,
        "lastStepType": "edit-burst",
        "lastToolName": "write",
        "lastSummaries": ["file_path=b.py | file_path=a.py"],
        "title": "Cart",
        "folder": str(bench.workspace),
        "ending": "interrupted",
        "unfinished": True,
        "summary": listed["summary"],
    }
    assert set(bench.ask("resume", "s")) == {
        "action",
        "ok",
        "sessionId",
        "newSessionId",
        "summary",
        "errorCode",
        "nextStep",
    }
    assert bench.ask("dismiss", "nobody") == {"action": "dismiss", "ok": True, "sessionId": "nobody", "errorCode": None}
    failed = bench.ask("resume", "nobody")
    assert [failed[key] for key in ("ok", "errorCode", "newSessionId", "nextStep")] == [
        False,
        "NO_CHECKPOINTS",
        None,
        None,
    ]
    assert [bench.ask(action)["errorCode"] for action in (None, ["list"], "undo")] == ["INVALID_ACTION"] * 3
    assert [bench.ask(action, " ")["errorCode"] for action in ("resume", "dismiss")] == ["MISSING_SESSION_ID"] * 2


def test_unfinished_sessions_come_first_then_the_newest(bench):
    for ending in ("error", "aborted", "completed"):
        bench.turn(ending, "Work", ending=ending)
        bench.edits(ending)
    bench.edits("no-log")
    assert [each["ending"] for each in bench.offered().values()] == [
        "stopped",
        "error",
        "interrupted",
        "unknown",
        "completed",
    ]


def test_a_cut_subagent_leaves_its_root_unfinished_until_the_next_prompt(bench):
    bench.turn("s", "Delegate", ending="completed")
    bench.turn("child", "Help", origin="subagent", parentSession="s")
    assert bench.offered()["s"]["ending"] == "interrupted"
    bench.turn("s", "Never mind", ending="completed")
    assert bench.offered()["s"]["ending"] == "completed"


def test_the_summary_has_the_last_real_task_and_its_open_todo(bench):
    def plan(*statuses):
        return ("todo/write", {"todos": [{"content": f"the {each} one", "status": each} for each in statuses]})

    bench.turn("s", "修复结账", plan("pending"), plan("completed", "pending", "in_progress"))
    for prompt in ("OK, go on!", "[自动续跑 · 由 dsh 重启触发] 上一轮被中断", "请继续吧"):
        bench.turn("s", prompt)
    assert bench.offered()["s"]["summary"] == (
        "上次会话执行到：修改了 a.py、b.py。\n任务：Mend the cart。\n后续要求：修复结账。"
        "\n下一项待办：the in_progress one。"
        "\n以上是交接时的情况，文件和测试结果此后可能已有变化。"
        '\n详情请调用 session_recovery（action 为 "details"）。用户选择从此处继续。'
    )
    bench.turn("s", "Deploy it with token=abc123")
    assert bench.offered()["s"]["summary"].splitlines()[1:-3] == [
        "Task: Mend the cart",
        "Then asked: 修复结账 → Deploy it with token=***",
        "Next todo: the in_progress one",
    ]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.builds(str.__mul__, st.text(max_size=5), st.integers(0, 300)), min_size=5, max_size=5))
def test_a_summary_keeps_its_frame_and_every_part_within_the_limit(texts):
    *steps, task, todo = (f"part{number} {text}" for number, text in enumerate(texts))
    checkpoints = [
        Checkpoint(timestamp=0, step_type="step", tool_name="", arg_summary=each) for each in ["dropped", *steps]
    ]
    for language, closing in (("en", "\nThe user chose to continue from here."), ("zh", "。用户选择从此处继续。")):
        summary = Story(checkpoints, language, texts, [], Work(), [task], todo).summary
        assert len(summary) <= 500
        assert summary.endswith(closing)
        assert all(f"part{number}" in summary for number in (0, 3, 4))
        assert "dropped" not in summary


@pytest.mark.parametrize("used", [False, True], ids=["unused", "used"])
@pytest.mark.parametrize("point", ["begun", "created", "renamed", "noted", "claimed"])
def test_a_hand_over_is_safe_to_repeat_after_a_crash(bench, point, used):
    def crash(reached):
        if reached == point:
            raise KeyboardInterrupt

    bench.passing = crash
    with pytest.raises((KeyboardInterrupt, BaseExceptionGroup)):
        bench.ask("resume", "s")
    assert "s" in bench.offered()
    made, noted = [name for name in bench.logs if name != "s"], bench.notes()
    for name in made if used else ():
        bench.turn(name, "Something", ending="completed")

    bench.passing = lambda point: None
    resumed = bench.ask("resume", "s")
    assert bench.notes() == [resumed["newSessionId"]]
    if made:  # adopted, unless the user took it for other work before it had the summary
        assert (made == [resumed["newSessionId"]]) == bool(noted or not used)
    assert (bench.claimed("s"), bench.offered()) == ("hand-over", {})
    assert bench.ask("resume", "s") == resumed


def test_requests_side_by_side_make_one_session(bench):
    async def race():
        async with anyio.create_task_group() as group:
            for _ in range(3):
                group.start_soon(answer, bench.recovery, "resume", Request("s"))

    anyio.run(race)
    [new] = bench.notes()
    assert [(each["newSessionId"], each["title"]) for each in bench.ask("list")["waiting"]] == [(new, "Cart")]
    assert bench.recovery.sessions.title(bench.recovery.sessions.get(new)) == "Cart (resumed)"


def test_a_new_checkpoint_or_an_archived_successor_allows_another_hand_over(bench):
    first = bench.ask("resume", "s")["newSessionId"]
    archive(bench, first)
    assert bench.ask("list")["waiting"] == []
    second = bench.ask("resume", "s")["newSessionId"]
    bench.edits("s")
    assert [(each["newSessionId"], each["sessionId"]) for each in bench.ask("list")["waiting"]] == [(second, "s")]
    assert len({first, second, bench.ask("resume", "s")["newSessionId"]}) == 3


def test_dismissing_a_waiting_hand_over_archives_it_unless_it_has_begun(bench):
    unused = bench.ask("resume", "s")["newSessionId"]
    assert bench.ask("dismiss", new_session_id=unused)["ok"]
    assert bench.recovery.sessions.get(unused).archived
    assert (bench.offered()["s"]["unfinished"], bench.ask("list")["handedOver"], bench.claimed("s")) == (
        True,
        [],
        "skip",
    )

    used = bench.ask("resume", "s")["newSessionId"]
    bench.turn(used, "Go on")
    bench.log("blank")
    for session, code in ((used, "ALREADY_STARTED"), ("blank", "INVALID_SESSION_ID")):
        assert bench.ask("dismiss", new_session_id=session)["errorCode"] == code
        assert not bench.recovery.sessions.get(session).archived


def test_a_dismissal_can_be_undone(bench):
    bench.work("no-checkpoint", "Add notes", "a.md", ("ls", 0, ""), "b.md", ending=None)
    for session in ("s", "no-checkpoint"):
        bench.ask("dismiss", session)
        assert session not in bench.offered()
        bench.ask("dismiss", session, undo=True)
        assert (session in bench.offered(), bench.claimed(session)) == (True, "skip")


def test_a_vetoed_session_is_not_offered_but_can_be_forced(bench):
    bench.vetoed = {"s"}
    listed = bench.ask("list")
    assert (listed["candidates"], listed["withheld"][0]["reason"]) == ([], "other: it is being continued")
    assert (bench.ask("resume", "s")["errorCode"], bench.notes(), bench.claimed("s")) == ("VETOED", [], None)
    assert bench.ask("resume", "s", force=True)["ok"]


def test_other_refusals_change_nothing(bench):
    shutil.rmtree(bench.workspace)
    assert bench.ask("resume", "s")["errorCode"] == "FOLDER_GONE"
    archive(bench, "s")
    assert (bench.ask("resume", "s", force=True)["errorCode"], bench.offered()) == ("SESSION_ARCHIVED", {})
    bench.can_open = False
    assert bench.ask("resume", "s")["errorCode"] == "NO_SESSIONS_SERVICE"
    assert (list(bench.logs), bench.claimed("s"), bench.store.marker("s")) == (["s"], None, None)


def test_without_its_log_a_session_resumes_only_beside_a_caller(bench):
    bench.edits("no-log")
    assert bench.ask("resume", "no-log")["errorCode"] == "LOG_GONE"
    assert bench.ask("resume", "no-log", caller="s")["ok"]


def test_a_closing_thanks_does_not_change_the_language(bench):
    bench.turn("s", "修复结账", ending="completed")
    bench.turn("s", "thanks", ending="completed")
    assert bench.offered()["s"]["summary"].startswith("上次会话执行到：")


def test_the_title_and_a_refusal_are_in_the_readers_language(bench):
    new = bench.ask("resume", "s", language="zh")["newSessionId"]
    assert bench.recovery.sessions.title(bench.recovery.sessions.get(new)) == "Cart（续）"
    assert bench.ask("resume", "nobody", language="zh")["message"].startswith("没有可交接的内容")


def test_the_slash_command_gives_times_that_hold_in_any_zone(bench):
    bench.now += 5 * 60_000
    [command] = plugin.recovery_commands(bench.recovery)
    assert "Cart (Interrupted, 5 min ago)" in anyio.run(command.handler, "", None)


def test_a_continuation_is_briefed(bench):
    intent = Intent("continue", bench.recovery.sessions.get("s"))
    assert anyio.run(bench.recovery.briefing, intent) == ["Work so far: edited a.py, b.py"]
    for _ in range(2):
        bench.call("s", "bash", {"command": "pytest " + "long/" * 50}, exit_code=0)
    bench.edits("s", "newest.py", "newest.py")
    [line] = anyio.run(bench.recovery.briefing, intent)
    assert len(line) <= 300
    assert "newest.py; tests last passed before later edits (pytest long/" in line


def test_the_command_line(bench):
    def run(*arguments):
        return CliRunner().invoke(plugin.recovery_cli(bench.recovery)[0], arguments)

    for name in ("session-ab1", "session-ab2"):
        bench.turn(name, "Work \x1b[2J", ("session/title", {"title": "[red]\x1b[2J"}))
        bench.edits(name)
    assert json.loads(run("list", "--json").output) == bench.ask("list")
    assert json.loads(run("show", "AB1", "--json").output)["checkpoints"][0]["stepType"] == "edit-burst"
    for output in (run("list").output, run("show", "ab1").output):
        assert r"[red]\x1b[2J" in output
        assert "\x1b" not in output
    assert [run("dismiss", typed).exception.code for typed in ("ab", "zz")] == ["ambiguous-id", "no-checkpoints"]
    assert run("dismiss", "ab1").exit_code == 0
    assert (bench.claimed("session-ab1"), list(bench.offered())) == ("dismiss", ["session-ab2", "s"])


def test_the_command_line_lists_what_the_running_dsh_offers(bench, dsh_home):
    """Only inside dsh does a plugin know that it is about to continue a session."""
    bench.vetoed = {"s"}
    terminal = load_plugins(dsh_home, {"checkpoint-resume": plugin}, clock=lambda: bench.now)["checkpoint-resume"]

    def listed():
        return json.loads(CliRunner().invoke(plugin.recovery_cli(terminal)[0], ["list", "--json"]).output)

    async def with_dsh_up():
        async with anyio.create_task_group() as group:
            group.start_soon(serve_terminal, bench.recovery)
            await anyio.sleep(0.3)
            found = await anyio.to_thread.run_sync(listed)
            group.cancel_scope.cancel()
        return found

    assert listed()["count"] == 1
    found = anyio.run(with_dsh_up)
    assert (found["count"], [each["code"] for each in found["withheld"]]) == (0, ["VETOED"])
