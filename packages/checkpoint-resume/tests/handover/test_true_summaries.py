"""What a hand-over says of a session, in its summary and its details, and which sessions can be handed over."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import anyio
import pytest
from click.testing import CliRunner
from support.checkpoint_bench import HOUR, Bench, said
from support.checkpoint_helpers import folder

from checkpoint_resume import plugin
from dsh_recovery_core import Intent, hookimpl
from dsh_recovery_core.sessions import catalog

PASS = ("pytest -q", 0, "3 passed in 0.1s")
FAIL = ("pytest -q", 1, "E  assert total == 3\n1 failed, 2 passed in 0.1s")
BEFORE_EDITS = "tests last passed before later edits"


@pytest.fixture
def bench(dsh_home, workspace):
    """With a second plugin, which reports the files in `bench.seen`, and says `bench.changed` of any time."""

    @hookimpl
    def recovery_changed_files():
        bench.touch(*bench.seen)
        return bench.seen

    @hookimpl
    def recovery_files_changed():
        return bench.changed

    other = SimpleNamespace(
        recovery_changed_files=recovery_changed_files, recovery_files_changed=recovery_files_changed
    )
    bench = Bench(dsh_home, workspace, other=other)
    bench.seen, bench.changed = [], None
    return bench


def summary(bench, session="s"):
    resumed = bench.ask("resume", session)
    assert resumed["ok"], resumed
    assert len(resumed["summary"]) <= 500
    return resumed["summary"]


def test_a_later_failure_takes_the_place_of_a_pass_and_a_goodbye_is_no_task(bench):
    bench.work("s", "Add discounts to the cart", "cart.py", "prices.py", PASS, "tax.py", FAIL)
    bench.work("s", "thanks, that's all for today")
    assert summary(bench) == (
        "The previous session got as far as: edited cart.py, prices.py, tax.py; tests failed (pytest -q)\n"
        "Task: Add discounts to the cart\n"
        "That was at the hand-over. Files and test results may have changed since.\n"
        'For more, call session_recovery with action "details".\n'
        "The user chose to continue from here."
    )
    briefing = anyio.run(bench.recovery.briefing, Intent("continue", bench.recovery.sessions.get("s")))
    assert briefing == ["Work so far: edited cart.py, prices.py, tax.py; tests failed (pytest -q)"]


def test_a_later_pass_takes_the_place_of_a_failure(bench):
    bench.work("s", "Mend it", FAIL, "a.py", PASS)
    assert summary(bench).splitlines()[0].endswith("as: edited a.py; tests passed (pytest -q)")


def test_the_last_test_is_named_although_later_checkpoints_pushed_it_out(bench):
    bench.work("s", "Mend it", PASS, *"abcdef")
    assert f"as: edited a, b, c, d, e, f; {BEFORE_EDITS} (pytest -q)\n" in summary(bench)


@pytest.mark.parametrize(
    ("later", "words"),
    [
        ("b.py", BEFORE_EDITS),
        (("sed -i s/a/b/ a.py", 0, ""), "tests last passed before other commands ran"),
        (("git diff | head", 0, ""), "tests passed"),
    ],
)
def test_a_pass_does_not_vouch_for_later_changes(bench, later, words):
    bench.work("s", "Mend it", PASS, "a.py", PASS, later)
    first_line = summary(bench).splitlines()[0]
    assert first_line.endswith(f"{words} (pytest -q)")
    assert ("tests passed" in first_line) == (words == "tests passed")
    assert bench.ask("details", "s")["lastTest"].get("outdated", False) == (words != "tests passed")


@pytest.mark.parametrize(
    ("failing", "passing", "resolved"),
    [
        ("npm test", "pytest -q", False),
        ("pytest", "pytest tests/test_a.py", False),
        ("pytest", "pytest -k cart", False),
        ("pytest tests/test_ab.py", "pytest tests/test_a", False),
        ("cd api && pytest", "cd web && pytest", False),
        ("npm run test:e2e", "npm test", False),
        ("go test ./...", "go test", False),
        ("pytest -x --tb short", "uv run python -m pytest -q 2>&1", True),
        ("pytest tests/test_a.py::test_b -k cart", "pytest ./tests/", True),
        ("cd . && pytest a.py", "pytest -n 2", True),
        ("npm test -- cart.test.js", "pytest && npm run test", True),
        ("go test ./cart", "go test ./...", True),
        ("pytest tests/test_a.py", "make test", True),
        ("cd web && npx vitest run a.test.ts", "npm test", True),
        ("pytest", "npm test", False),
        ("pytest", "make test-unit", False),
        ("pytest", "cd web && make test", False),
    ],
)
def test_a_failure_stands_until_the_same_tests_pass(bench, failing, passing, resolved):
    bench.work("s", "Mend it", (failing, 1, "it broke"), (passing, 0, ""))
    told = summary(bench)
    assert ("tests passed" in told, f"tests failed, unresolved ({failing})" in told) == (resolved, not resolved)
    assert f"({passing})" in told
    failures = bench.ask("details", "s")["unresolvedFailures"]
    assert [(each["command"], each["output"][:8]) for each in failures] == ([] if resolved else [(failing, "it broke")])


RUFF = "a.py:1:8: F401 `os` imported but unused\nFound 2 errors."
ESLINT = "  1:7  error  'a' is never used\n\n✖ 1 problem (1 error, 0 warnings)\nnpm error code 1"


@pytest.mark.parametrize(
    ("command", "exit_code", "output", "passed"),
    [
        ("ruff check . && pytest", 1, RUFF, None),
        ("flake8 && pytest", 1, "a.py:1:1: F401 'os' imported but unused", None),
        ("npm run lint && npm test", 1, ESLINT, None),
        ("npm test", 1, ESLINT, None),
        ("nox", 1, f"{RUFF}\nnox > Session lint failed.", None),
        ("pytest", 127, "bash: pytest: command not found", None),
        ("pytest && ruff check", 1, f"{PASS[2]}\n{RUFF}", True),
        ("python -m pytest", 1, "/usr/bin/python: No module named pytest", None),
        ("npm test", 1, 'npm error Missing script: "test"', None),
        ("uv run pytest", 2, "error: Failed to spawn: `pytest`", None),
        ("pytest; mypy . | tail", 0, f"{PASS[2]}\nFound 3 errors in 1 file", True),
        ("ruff check; pytest", 1, f"{RUFF}\n{FAIL[2]}", False),
        ("ruff check && pytest", 2, "All checks passed!\n1 error in 0.12s", False),
        ("source env/bin/activate && pytest && ruff check", 4, "ImportError while loading conftest", False),
    ],
)
def test_a_linters_failure_is_not_the_tests(bench, command, exit_code, output, passed):
    bench.work("s", "Mend it", "a.py", (command, exit_code, output))
    told = summary(bench)
    assert ("passed" in told, "tests failed" in told) == (passed is True, passed is False)


@pytest.mark.parametrize("reopened", [False, True])
def test_the_calls_that_a_crash_cut_are_named(bench, reopened):
    def called(name, **arguments):
        return ("tool/call", {"callId": name, "name": name, "arguments": json.dumps(arguments)})

    bench.work("s", "Ship it", "a.py", PASS, ending=None)
    bench.log("s", called("bash", command="TOKEN=hunter2 make deploy"), called("pwsh", command="never approved"))
    bench.log("s", ("approval/asked", {"id": "ask", "callId": "pwsh"}))
    write = called("write", file_path="b.py", content="private")
    bench.turn("child", "Help", write, origin="subagent", parentSession="s")
    if reopened:
        message = {"source": {"kind": "tool", "callId": "bash"}, "isError": True}
        bench.log("s", ("tool/result", {"message": message, "error": {"code": "TOOL_OUTCOME_UNKNOWN"}}))
        bench.log("s", ("turn/end", {"turn": 1, "reason": {"kind": "interrupted"}}))
    assert "as: edited a.py; tests last passed before other commands ran (pytest -q)\n" in summary(bench)
    assert "\nCut off, outcome unknown: bash (TOKEN=*** make deploy); write (b.py)\n" in summary(bench)
    assert bench.ask("details", "s")["unfinishedCalls"] == [
        {"tool": "bash", "input": "TOKEN=*** make deploy"},
        {"tool": "write", "input": "b.py"},
    ]


def test_follow_ups_do_not_push_the_task_out(bench):
    bench.work("s", "Hello!")
    bench.work("s", "Can you add discount codes?")
    bench.work("s", "Ten percent", "cart.py")
    bench.work("s", "also reject old ones", "codes.py")
    assert "\nTask: Can you add discount codes?\nThen asked: Ten percent → also reject old ones\n" in summary(bench)

    new = bench.ask("resume", "s")
    bench.log(new["newSessionId"], ("user/message", said(new["summary"], "checkpoint-resume")))
    for number in range(30):
        bench.work(new["newSessionId"], f"and change {number}", "cart.py")
    told = summary(bench, new["newSessionId"])
    assert "\nTask: Can you add discount codes?\nThen asked: … → and change " in told
    assert " → and change 29\n" in told


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Why does checkout crash on an empty cart?", "ok, fix it"),
        ("帮我写一个 Lisp 解释器，先给出方案", "按这个方案做"),
    ],
)
def test_the_first_message_is_the_task_whatever_its_words(bench, first, second):
    bench.work("s", first)
    bench.work("s", second, "a.py")
    told = summary(bench)
    assert 0 < told.index(first) < told.index(second)


def test_three_passes_are_told_once(bench):
    bench.work("s", "Mend it", "a.py", "b.py", PASS, "c.py", PASS, "a.py", PASS)
    assert summary(bench).splitlines()[0].endswith("as: edited b.py, c.py, a.py; tests passed (pytest -q)")


@pytest.mark.parametrize(
    ("later", "changed", "words"),
    [
        (("git status", 0, ""), True, BEFORE_EDITS),  # by hand, or by a rewind
        (("python check.py", 0, ""), False, "tests passed"),
        (("pytest -q && sed -i s/a/b/ a.py", 0, PASS[2]), False, BEFORE_EDITS),
        (("git stash && pytest -q && git stash pop", 0, PASS[2]), None, "tests last passed before other commands ran"),
        (("pytest -q | grep -c ERROR", 0, "2"), False, "tests last passed before other commands ran"),
        (("pytest -q 2>&1 | tee /tmp/log", 0, PASS[2]), None, "tests passed"),
    ],
)
def test_a_result_holds_for_the_files_that_it_ran_on(bench, later, changed, words):
    bench.seen, bench.changed = ["a.py"], changed
    bench.work("s", "Mend it", "a.py", PASS, later)
    assert f"as: edited a.py; {words} (" in summary(bench)


def test_files_that_are_gone_or_were_taken_back_are_not_named(bench):
    bench.work("s", "Mend it", "kept.py", "gone.py", "rewound.py")
    (bench.workspace / "gone.py").unlink()
    assert bench.ask("details", "s")["changedFiles"] == ["kept.py", "rewound.py"]
    bench.seen, bench.changed = ["kept.py"], True
    assert bench.ask("details", "s")["changedFiles"] == ["kept.py"]


def test_a_chain_of_hand_overs_carries_the_task_the_files_and_the_failure(bench):
    bench.work("s", "Add tax", "tax.py", FAIL)
    first = bench.ask("resume", "s")
    new = first["newSessionId"]
    bench.log(new, ("user/message", said(first["summary"], "checkpoint-resume")))
    bench.work("s", "Something else, after the hand-over", PASS)
    bench.work(new, "Document it", "README.md")
    assert (
        "as: edited tax.py, README.md; tests failed, before later edits (pytest -q)\n"
        "Task: Add tax\nThen asked: Document it\n"
    ) in summary(bench, new)


def test_an_overflowed_session_that_only_read_is_handed_over(bench):
    reason = {"kind": "error", "error": {"code": "CONTEXT_WINDOW_EXCEEDED", "message": "too long"}}
    bench.turn("s", "Read the whole code base", ("turn/end", {"turn": 1, "reason": reason}))
    assert list(bench.offered()) == ["s"]
    assert "as: no file changed\nTask: Read the whole code base\n" in summary(bench)
    assert bench.offered() == {}


@pytest.mark.parametrize("word", ["long ", "很长的"])
def test_a_crowded_summary_keeps_its_warnings_whole(bench, word):
    long = word * 99
    runs = [(f"npm test {long}", 1, "no"), (f"cargo test {long}", 1, "no"), (f"pytest {long}", 0, "")]
    bench.work("s", f"First {long}", *runs)
    bench.work("s", f"Second {long}", *(f"{number}{long}" for number in range(6)), ending=None)
    todo = ("todo/write", {"todos": [{"content": long, "status": "pending"}]})
    bench.log("s", todo, ("tool/call", {"callId": "c", "name": "bash", "arguments": json.dumps({"command": long})}))
    english = ["tests failed, unresolved (cargo", f"{BEFORE_EDITS} (pytest", "outcome unknown: bash"]
    chinese = ["测试失败，尚未解决（cargo", "测试通过后又改过文件（pytest", "结果未知：bash"]
    told = summary(bench)
    assert [each for each in ("First", "Second", *(english if word == "long " else chinese)) if each not in told] == []


@pytest.mark.parametrize(
    ("command", "exit_code", "output", "failed"),
    [
        ("pytest | tail -3", 0, "1 failed, 2 passed in 0.1s", True),
        ("cd api && uv run pytest", 2, "ImportError", True),
        ("pytest --cov", 1, "3 passed in 0.1s", True),
        ("pytest && git push", 1, "3 passed in 0.1s\nrejected", False),
        ("pytest > log; grep x log", 1, "", False),
        ("grep -r pytest .", 1, "", False),
        ("cat old-pytest.log", 0, "1 failed in 0.1s", False),
    ],
)
def test_which_commands_are_a_failing_test(bench, command, exit_code, output, failed):
    bench.work("s", "Mend it", PASS, (command, exit_code, output))
    told = summary(bench)
    assert ("tests failed" in told, "passed" in told) == (failed, not failed)


@pytest.mark.parametrize(
    ("prompt", "actions", "ending", "is_task"),
    [
        ("Why does it fail?", [("git diff | head", 0, "")], "completed", True),
        ("Thanks, that’s all for today!", [], None, False),
        ("谢谢，今天就到这里", [], None, False),
        ("yes, go ahead", ["b.py"], "completed", False),
        ("Rename it", [("sed -i s/a/b/ a.py && pytest", 0, "")], "completed", True),
        ("Note it", [("echo a >> NOTES", 0, "")], "completed", True),
        ("Thanks, now add tax", [], None, True),
    ],
)
def test_which_later_prompt_joins_the_task(bench, prompt, actions, ending, is_task):
    bench.work("s", "Add discounts", "a.py")
    bench.work("s", prompt, *actions, ending=ending)
    found = bench.ask("details", "s")
    assert (found["task"], found["latestRequest"]) == ("Add discounts", prompt if is_task else None)


def test_files_that_do_not_fit_are_counted(bench):
    bench.seen = ["by_shell.py", "src/module_0.py"]
    bench.work("s", "Split it " * 80, *(f"src/module_{number}.py" for number in range(30)))
    named, _, rest = summary(bench).splitlines()[0].partition("edited ")[2].partition(" and ")
    assert named.endswith("src/module_29.py")
    assert len(named.split(", ")) + int(rest.removesuffix(" more")) == 31


def test_a_subagents_edits_and_tests_count(bench):
    bench.work("s", "Delegate", "a.py", PASS)
    bench.work("child", "Help", "b.py", FAIL, origin="subagent", parentSession="s")
    told = summary(bench)
    assert "as: edited a.py, b.py; tests failed (pytest -q)\nTask: Delegate\n" in told
    assert bench.ask("resume", "child")["errorCode"] == "NO_CHECKPOINTS"


def test_any_session_that_changed_a_file_can_be_handed_over_but_only_recent_ones_are_offered(bench):
    bench.work("friday", "Add tax", "a.py", "b.py", PASS)
    bench.now += 72 * HOUR
    bench.store.prune()
    bench.work("one-write", "Add notes", "notes.md", ending=None)
    bench.work("talk", "What is a cart?")
    assert list(bench.offered()) == ["one-write"]
    assert "as: edited a.py, b.py; tests passed (pytest -q)\nTask: Add tax\n" in summary(bench, "friday")
    assert "as: edited notes.md\nTask: Add notes\n" in summary(bench, "one-write")
    assert bench.claimed("one-write") == "hand-over"
    assert bench.ask("resume", "talk")["errorCode"] == "NO_CHECKPOINTS"
    bench.seen = ["by_shell.py"]
    assert "as: edited by_shell.py\n" in summary(bench, "talk")


def test_another_turn_makes_a_new_hand_over_even_without_a_checkpoint(bench):
    bench.work("s", "Add tax", "a.py", PASS)
    first = bench.ask("resume", "s")
    assert bench.ask("resume", "s") == first
    bench.work("s", "Add more", "b.py", FAIL)
    second = bench.ask("resume", "s")
    assert "tests failed" in second["summary"]
    assert bench.ask("list")["handedOver"] == [{"sessionId": "s", "newSessionId": second["newSessionId"]}]
    assert bench.notes() == [first["newSessionId"], second["newSessionId"]]
    assert [each["newSessionId"] for each in bench.ask("list")["waiting"]] == [second["newSessionId"]]


def test_the_details_are_word_for_word_and_masked(bench):
    request = "Add discounts:\n\n  - 10% from  three items\n  API_KEY  =  hunter2"
    bench.work("s", request, "cart.py", ("pytest", 1, "\x1b[31mpassword:\x1b[0m hunter2\n1 failed in 0.1s"), PASS)
    todos = [{"content": status, "status": status} for status in ("completed", "pending", "in_progress")]
    answer = {"message": {"content": [{"type": "text", "text": "Use token=hunter2\nBye"}]}}
    bench.turn("s", "thanks", ("todo/write", {"todos": todos}), ("assistant/message", answer), ending="completed")
    bench.log("s", ("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [said("Then deploy")]}))
    found = bench.ask("details", "s")
    assert "hunter2" not in json.dumps(found)
    assert found["requests"] == [request.replace("hunter2", "***"), "thanks"]
    assert (found["queuedRequests"], found["openTodos"]) == (["Then deploy"], [todos[2], todos[1]])
    assert (found["changedFiles"], found["lastAnswer"]) == (["cart.py"], "Use token=***\nBye")
    assert (found["lastTest"]["command"], found["lastTest"]["passed"]) == ("pytest -q", True)
    assert found["lastFailure"]["output"].startswith("password: ***\n1 failed in 0.1s")


@pytest.mark.parametrize("is_running", [False, True])
def test_a_long_conversation_keeps_its_first_and_latest_requests_and_is_read_once(bench, monkeypatch, is_running):
    monkeypatch.setattr(catalog.Sessions, "is_running", lambda *_: is_running)
    for number in range(60):
        bench.turn("s", f"Step {number}", ("assistant/message", {"message": said("Done.")}), ending="completed")
    whole_readings, read = [], catalog.rows_backwards

    def counted(*arguments):
        yield from read(*arguments)
        whole_readings.append(1)

    monkeypatch.setattr(catalog, "rows_backwards", counted)
    found = bench.ask("details", "s")
    assert found["requests"] == [f"Step {number}" for number in (0, *range(11, 60))]
    assert (found["task"], found["latestRequest"], found["requestsLeftOut"]) == ("Step 0", "Step 59", 10)
    assert (len(whole_readings), found["ending"] == "running") == (1, is_running)


def test_the_details_are_bounded_and_say_what_they_left_out(bench):
    for number in range(8):
        bench.turn("s", f"{number} " + "long " * 2000, ending="completed")
    bench.work("s", "Last", ("pytest", 1, "noise\n" * 9999 + "the end"))
    bench.seen = [f"file{number}" for number in range(500)]
    found = bench.ask("details", "s")
    assert len(json.dumps(found)) < 25_000
    assert [text[0] for text in found["requests"]] == ["0", "6", "7", "L"]
    assert (found["requestsLeftOut"], len(found["changedFiles"]) + found["filesLeftOut"]) == (5, 500)
    assert "the end" in found["lastFailure"]["output"]


def test_the_model_gets_the_details_of_what_it_was_handed_and_no_others(bench):
    for name in ("s", "private"):
        bench.work(name, f"Task of {name}", "a.py")
    second = bench.ask("resume", "s")["newSessionId"]
    bench.work(second, "Go on", "b.py")
    third = bench.ask("resume", second)["newSessionId"]
    bench.log("fork", parentSession=third)
    bench.now += 72 * HOUR
    bench.store.prune()
    for caller in (third, "fork"):
        latest = bench.ask("details", caller=caller)
        assert (latest["sessionId"], latest["earlierSessionId"]) == (second, "s")
        assert bench.ask("details", "s", caller=caller)["requests"] == ["Task of s"]
    for session, caller in (("private", third), (third, second), ("s", "private"), (None, "private")):
        refused = bench.ask("details", session, caller=caller)
        assert (refused["errorCode"], "requests" in refused) == ("NOT_HANDED_OVER", False)
    assert bench.ask("details")["errorCode"] == "MISSING_SESSION_ID"


def test_the_sample_link_opens(bench):
    shutil.copytree(Path(__file__).parents[1] / "samples", folder(bench.home))
    bench.work("session-v1", "Add a login form", "login.html")
    assert bench.ask("details", caller="session-next")["requests"] == ["Add a login form"]


def test_resuming_from_a_terminal_waits_for_dsh_to_start(bench, monkeypatch):
    def run(*arguments):
        return CliRunner().invoke(plugin.recovery_cli(bench.recovery)[0], arguments)

    bench.work("talk", "Hello")
    bench.work("s", "Add notes", "notes.md", ending=None)
    monkeypatch.chdir(bench.workspace)
    assert run("resume", "talk").exception.code == "no-checkpoints"
    assert "edited notes.md" in run("show", "last").output
    asked = json.loads(run("resume", "last", "--json").output)
    assert (asked["ok"], asked["newSessionId"], bench.notes(), bench.claimed("s")) == (True, None, [], "hand-over")
    assert "dsh is not running" in asked["nextStep"]


def test_a_waiting_summary_says_when_it_was_true(bench):
    bench.work("s", "Mend it", "a.py", PASS)
    assert "\nThat was at the hand-over. Files and test results may have changed since.\n" in summary(bench)


@pytest.mark.parametrize("how", ["removed", "rewound"])
def test_work_that_is_no_longer_there_is_not_told_as_no_work(bench, how):
    bench.work("s", "Mend it", "a.py", "b.py")
    bench.changed = True if how == "rewound" else None
    for name in ("a.py", "b.py") if how == "removed" else ():
        (bench.workspace / name).unlink()
    assert "as: worked on files that have since been removed or reverted\n" in summary(bench)


def stashed(run):
    return (f"git stash -q && {run[0]}; git stash pop -q", 0, run[2])


@pytest.mark.parametrize(
    ("actions", "words"),
    [
        ([FAIL, stashed(PASS)], "tests failed"),
        ([FAIL, ("git stash push -u", 0, ""), PASS, ("git stash apply", 0, "")], "tests failed"),
        ([FAIL, ("git switch main && pytest -q; git checkout -", 0, PASS[2])], "tests failed"),
        ([PASS, stashed(FAIL)], "tests passed"),
        ([FAIL, PASS, stashed(PASS)], "tests passed"),
        ([FAIL, ("git stash", 0, ""), PASS], "tests passed"),
        ([FAIL, ("git stash; git stash pop", 0, ""), PASS, ("git stash; git stash pop", 0, "")], "tests passed"),
    ],
)
def test_a_run_while_the_work_was_put_aside_says_nothing_of_the_work(bench, actions, words):
    bench.seen, bench.changed = ["a.py"], False
    bench.work("s", "Mend it", "a.py", *actions)
    assert summary(bench).splitlines()[0].endswith(f"as: edited a.py; {words} (pytest -q)")


def test_a_session_that_ended_with_an_empty_reply_is_unfinished(bench):
    for name, text in (("empty", " "), ("answered", "Done.")):
        bench.work(name, "Add notes", "notes.md", ending=None)
        reply = ("assistant/message", {"message": {"content": [{"type": "text", "text": text}]}})
        bench.log(name, reply, ("turn/end", {"turn": 1, "reason": {"kind": "completed"}}))
    assert [(name, each["ending"], each["unfinished"]) for name, each in bench.offered().items()] == [
        ("empty", "empty", True)
    ]


@pytest.mark.parametrize(("where", "words"), [("middle", "is missing"), ("end", "may be missing")])
def test_a_damaged_session_is_offered_as_such_and_its_summary_says_so(bench, where, words):
    for number in range(3):
        bench.work("s", f"Step {number}", f"{number}.py", ("ls", 0, ""))
    bench.store.folder.joinpath("s.jsonl").unlink(missing_ok=True)
    assert bench.offered() == {}
    log = Path(bench.recovery.sessions.get("s").log)
    data = log.read_bytes()
    at = len(data) // 2
    log.write_bytes(data[:at] + bytes(200) + data[at + 200 :] if where == "middle" else data + bytes(4096) + b"\n")
    assert (bench.offered()["s"]["ending"], bench.offered()["s"]["unfinished"]) == ("damaged", True)
    assert f"\nIts log is damaged, so part of the history {words}.\n" in summary(bench)
    assert bench.offered() == {}
