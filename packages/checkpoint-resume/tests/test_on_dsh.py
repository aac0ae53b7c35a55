"""Recording and handing over on a real dsh, with this plugin alone. The tests share one home."""

import json
import sys
import uuid

import pytest
from support.checkpoint_helpers import (
    OTHER_PLUGINS,
    bash,
    folder,
    offered,
    steps,
    stored,
    todos,
    work_until_it_hangs,
    write,
)

from dsh_recovery_core.testing import Dsh, ScriptedModel, script

pytestmark = pytest.mark.xdist_group("checkpoint-resume")

UNITTEST = f"{sys.executable} -m unittest"
A_TEST = "import unittest\nclass T(unittest.TestCase):\n    def test(self): assert {}\n"


@pytest.fixture(scope="module")
def dsh(tmp_path_factory):
    with ScriptedModel() as model, Dsh(tmp_path_factory.mktemp("checkpoints") / "home", model) as dsh:
        dsh.env["DSH_RECOVERY_DISABLE"] = OTHER_PLUGINS
        yield dsh.install().start()


@pytest.fixture
def project(workspace):
    (workspace / "test_good.py").write_text(A_TEST.format(True))
    (workspace / "test_bad.py").write_text(A_TEST.format(False))
    return workspace


def with_two_edits(dsh, workspace):
    session = dsh.create_session(workspace)
    name = uuid.uuid4().hex
    dsh.ask(session, script(write(f"{name}.a"), write(f"{name}.b")))
    return session


def test_only_two_good_edits_in_a_row_are_a_burst(dsh, workspace):
    session = dsh.create_session(workspace)
    edit = {"tool": "edit", "input": {"file_path": str(workspace / "c"), "old_string": "x", "new_string": "y"}}
    calls = [write("a"), bash("true"), write("b"), write("a/fails"), write("c"), edit, write("d"), write("e", "marker")]
    dsh.ask(session, script(*calls, write("f")))
    assert steps(dsh.home, session) == [("edit-burst", "file_path=c"), ("edit-burst", "file_path=e | file_path=d")]
    assert list(stored(dsh.home, session)[0]) == ["timestamp", "stepType", "toolName", "argSummary", "resultStatus"]


def test_only_tests_that_really_passed_are_recorded(dsh, project):
    session = dsh.create_session(project)
    commands = [
        f"{UNITTEST} test_bad",
        f"{UNITTEST} test_bad 2>&1 | tail -3",
        f"{UNITTEST} test_bad || true",
        "echo pytest",
        f"cd . && API_TOKEN=hunter2 {UNITTEST} test_good",
        f"{UNITTEST} test_good 2>&1 | tail -3",
    ]
    dsh.ask(session, script(*map(bash, commands)))
    passed = [command.replace("hunter2", "***") for command in commands[-2:]]
    assert steps(dsh.home, session) == [("test-pass", f"command={command}") for command in passed]


def test_a_background_test_counts_when_it_ends_well(dsh, project):
    session = dsh.create_session(project)
    jobs = [bash(f"{UNITTEST} {name}", run_in_background=True) for name in ("test_bad", "test_good")]
    dsh.ask(session, script(*jobs))
    dsh.wait_for(lambda: len(dsh.events(session, "job/settled")) == 2 and stored(dsh.home, session))
    assert steps(dsh.home, session) == [("test-pass", f"command={UNITTEST} test_good")]


def test_the_persistent_shell(dsh, project):
    session = dsh.create_session(project, preset="minimal")
    calls = [{"tool": "bash", "input": {"command": f"{UNITTEST} {name}"}} for name in ("test_bad", "test_good")]
    dsh.ask(session, script(*calls))
    assert steps(dsh.home, session) == [("test-pass", f"command={UNITTEST} test_good")]


def test_a_subagents_steps_count_toward_its_root(dsh, workspace):
    session = dsh.create_session(workspace)
    dsh.ask(
        session, script({"tool": "subagent", "input": {"description": "c", "prompt": script(write("a"), write("b"))}})
    )
    assert dsh.wait_for(lambda: steps(dsh.home, session)) == [("edit-burst", "file_path=b | file_path=a")]


def test_the_tool(dsh, workspace):
    source, caller = with_two_edits(dsh, workspace), dsh.create_session(workspace)
    dsh.run_command(source, "/permission read-only")
    listed = dsh.run_tool(caller, "session_recovery", action="list")
    [mine] = [each for each in listed["candidates"] if each["sessionId"] == source]
    assert (mine["steps"], mine["folder"], mine["ending"]) == (1, str(workspace), "completed")

    resumed = dsh.run_tool(caller, "session_recovery", action="resume", sessionId=source)
    assert (resumed["ok"], resumed["errorCode"], resumed["summary"]) == (True, None, mine["summary"])
    assert dsh.events(resumed["newSessionId"], "sandbox/mode")[-1]["mode"] == "read-only"
    assert source not in offered(dsh)
    assert dsh.run_tool(caller, "session_recovery", action=7)["errorCode"] == "INVALID_ACTION"


def test_the_slash_command_and_the_command_line(dsh, workspace):
    first, second = with_two_edits(dsh, workspace), with_two_edits(dsh, workspace)
    assert first in dsh.run_command(second, "/recover")["text"]
    assert dsh.run_command(second, "/recover what")["kind"] == "error"
    reply = dsh.run_command(first, f"/recover resume {first.removeprefix('session-')[:8]}")
    assert json.loads((folder(dsh.home) / f"{first}.completed.json").read_text())["newSessionId"] in reply["text"]

    assert "edit-burst" in dsh.cli("checkpoints", "show", second).stdout
    assert dsh.cli("checkpoints", "dismiss", second).returncode == 0
    assert not {first, second} & offered(dsh).keys()
    dsh.ask(second, script(write("again.a"), write("again.b")))
    assert offered(dsh)[second]["steps"] == 2


@pytest.mark.parametrize("how", ["foreground", "background", "minimal", "ptc"])
def test_a_failure_overtakes_a_pass_however_it_was_run(dsh, project, how):
    def run(name):
        command = f"{UNITTEST} {name}"
        if how == "minimal":
            return {"tool": "bash", "input": {"command": command}}
        if how == "ptc":
            code = f"return await tools.bash({json.dumps(bash(command)['input'])})"
            return {"tool": "run_code", "input": {"code": code, "description": "A test step"}}
        return bash(command, run_in_background=how == "background" and name == "test_bad")

    session = dsh.create_session(project, preset=how if how in ("minimal", "ptc") else None)
    dsh.ask(session, script(run("test_good"), run("test_bad")))
    assert len(steps(dsh.home, session)) == 1
    # The code around a call in `run_code` may write too, so that result is told with a caveat.
    dsh.wait_for(lambda: "as: tests failed" in offered(dsh).get(session, {}).get("summary", ""))
    assert "tests passed" not in offered(dsh)[session]["summary"]
    failure = dsh.call("checkpoint-resume/details", sessionId=session)["lastFailure"]
    assert how == "background" or "FAILED (failures=1)" in failure["output"]


def test_one_write_is_handed_over_on_demand(dsh, workspace):
    current, other = dsh.create_session(workspace), dsh.create_session(workspace)
    dsh.model.when("Write the notes", write("notes.md"), {"text": "They are written."})
    for session in (current, other):
        dsh.ask(session, "Write the notes" if session == current else script(write("other.md")))
    dsh.ask(current, "Merci. " + script({"text": "À demain."}))
    assert not {current, other} & offered(dsh).keys()
    assert "as: edited notes.md\nTask: Write the notes\n" in dsh.run_command(current, "/recover resume")["text"]

    resumed = json.loads(dsh.cli("checkpoints", "resume", other.removeprefix("session-")[:8], "--json").stdout)
    dsh.ask(resumed["newSessionId"], "Carry on.")
    assert "edited other.md" in resumed["summary"]
    assert resumed["summary"] in dsh.model.texts()
    refused = dsh.run_tool(resumed["newSessionId"], "session_recovery", action="details", sessionId=current)
    assert refused["errorCode"] == "NOT_HANDED_OVER"
    assert dsh.call("checkpoint-resume/details", sessionId=current)["lastAnswer"] == "À demain."


def test_a_hand_over_after_a_crash(dsh, project):
    task = "Add the login form."
    plan = todos(completed="Write the form", pending="Mend the test")
    work = [plan, write("login.html"), write("login.css"), bash("python3 -m unittest test_bad")]
    source = work_until_it_hangs(dsh, project, task, *work)
    assert source not in offered(dsh)
    assert dsh.call("checkpoint-resume/resume", sessionId=source, force=True)["errorCode"] == "SESSION_RUNNING"
    assert f"Not offered: {source}. The session is still running" in dsh.cli("checkpoints", "list").stdout

    dsh.kill()
    dsh.start()
    assert next(iter(offered(dsh))) == source
    log = dsh.home / "dsh-recovery" / "recovery.log"
    dsh.wait_for(lambda: f'{{"sessionId": "{source}", "steps": 1}}' in log.read_text(encoding="utf-8"))
    resumed = dsh.call("checkpoint-resume/resume", sessionId=source)
    new, summary = resumed["newSessionId"], resumed["summary"]
    assert summary == (
        "The previous session got as far as: "
        "edited login.html, login.css; tests failed (python3 -m unittest test_bad)\n"
        f"Task: {task}\nNext todo: Mend the test\n"
        "That was at the hand-over. Files and test results may have changed since.\n"
        'For more, call session_recovery with action "details".\nThe user chose to continue from here.'
    )
    assert dsh.sessions.get(new).cwd == str(project)
    assert json.loads((dsh.home / "dsh-recovery/claims" / source / "1.json").read_text())["action"] == "hand-over"

    # As if that crash had come before the hand-over's last write.
    dsh.kill()
    (folder(dsh.home) / f"{source}.completed.json").unlink()
    dsh.start()
    assert dsh.call("checkpoint-resume/resume", sessionId=source) == resumed
    dsh.model.when("Go on.", write("more.html"), write("more.css"))
    dsh.ask(new, "Go on.")
    assert [dsh.model.texts(request).count(summary) for request in dsh.model.asked("Go on.")] == [1, 1, 1]
    assert dsh.call("checkpoint-resume/resume", sessionId=source) == resumed
    carried = offered(dsh)[new]["summary"]
    assert "edited login.html, login.css, more.html, more.css; tests failed, before later edits" in carried
    assert f"\nTask: {task}\n" in carried

    details = dsh.run_tool(new, "session_recovery", action="details")
    assert (details["requests"], details["changedFiles"]) == ([task], ["login.html", "login.css"])
    assert "AssertionError" in details["lastFailure"]["output"]


def test_a_session_whose_log_dsh_cannot_open_is_handed_over_with_no_wider_permission(dsh, project):
    source = dsh.create_session(project)
    dsh.run_command(source, "/permission read-only")
    work = "Read everything."
    dsh.model.when(work, {"hang": True})
    dsh.prompt(source, work)
    dsh.wait_for(lambda: dsh.model.asked(work))
    dsh.kill()
    with open(dsh.sessions.get(source).log, "ab") as log:
        log.write(bytes(4096))
    resumed = dsh.start().call("checkpoint-resume/resume", sessionId=source)
    assert f"\nTask: {work}\n" in resumed["summary"], resumed
    new = dsh.sessions.get(resumed["newSessionId"])
    assert (new.cwd, next(dsh.sessions.events(new, "sandbox/mode"))[1]["mode"]) == (str(project), "read-only")
