"""The plugins side by side in real dsh: each interruption is dealt with once, by one of them."""

import json
import os
import subprocess
from datetime import datetime

import pytest
from support.core_helpers import OUR_PLUGINS, bash, write
from support.manual import ROOT

from dsh_recovery_core.testing import make_environment, script

AT_ONCE = "[interrupted-resume]\nstartup_delay_ms = 0\nstagger_ms = 0\nquiet_ms = 0\n"
COUNTING_DOWN = AT_ONCE.replace("quiet_ms = 0", "quiet_ms = 3_600_000")


def crash_during(dsh, folder, *names):
    """Kill dsh while a session per name, each in its own folder, has written two files and is thinking."""
    sessions = {}
    for name in names:
        (folder / name).mkdir()
        dsh.model.when(f"Task {name}", write(f"{name}-1.txt"), write(f"{name}-2.txt"), {"hang": True})
        sessions[name] = dsh.create_session(folder / name)
        dsh.prompt(sessions[name], f"Task {name}")
    dsh.wait_for(lambda: all(len(dsh.model.asked(f"Task {name}")) == 3 for name in names))
    dsh.kill()
    return sessions


def continuations(model):
    """Each request that carried an automatic message: the task that it belongs to, and the message."""
    return [
        (next(text for text in model.texts(request) if text.startswith("Task")).split()[1], text)
        for request in model.requests
        for text in model.texts(request)
        if text.startswith("[Auto-resume")
    ]


def offered(dsh):
    return {each["sessionId"] for each in dsh.call("checkpoint-resume/list")["candidates"]}


def verdicts(dsh):
    return {each["sessionId"]: each for each in json.loads(dsh.cli("interrupted", "scan", "--json").stdout)}


def test_what_was_handed_over_is_no_leftover(dsh, workspace):
    dsh.install().start()
    session = dsh.create_session(workspace)
    dsh.ask(session, script(write("feature.py"), write("build.log")))
    for _ in range(2):
        session = dsh.call("checkpoint-resume/resume", sessionId=session)["newSessionId"]
        dsh.ask(session, "Go on")
    assert dsh.call("recover-context/preview", sessionId=session, turn=1)["leftovers"] == []
    dsh.call("recover-context/rewind", sessionId=session, turn=1, leftovers=["feature.py"])
    assert (workspace / "feature.py").exists()


def restart_until_scanned(dsh, config):
    log = dsh.home / "interrupted-resume" / "resume.log"
    dsh.kill()
    log.unlink(missing_ok=True)
    dsh.configure(config).start()
    dsh.wait_for(lambda: log.exists() and "scan" in log.read_text(encoding="utf-8"))


def test_only_what_nobody_dealt_with_is_continued(dsh, model, workspace):
    dsh.configure(COUNTING_DOWN).install().start()
    ids = crash_during(dsh, workspace, "handed", "dismissed", "skipped", "rewound", "plain", "by-terminal")
    assert "dsh is not running" in dsh.cli("checkpoints", "resume", ids["by-terminal"]).stdout

    dsh.start()
    [handed] = dsh.wait_for(lambda: dsh.call("checkpoint-resume/list")["handedOver"])
    assert handed["sessionId"] == ids["by-terminal"]
    assert offered(dsh) == set()
    refusal = dsh.post("/api/checkpoint-resume/resume", {"sessionId": ids["handed"]})
    assert b"about to be continued" in refusal.body
    fresh = dsh.call("checkpoint-resume/resume", sessionId=ids["handed"], force=True)["newSessionId"]
    assert "handed over" in dsh.cli("interrupted", "continue", ids["handed"]).stderr
    dsh.call("checkpoint-resume/dismiss", sessionId=ids["dismissed"])
    dsh.call("interrupted-resume/skip", sessionId=ids["skipped"])
    dsh.call("recover-context/rewind", sessionId=ids["rewound"], turn=1)
    assert os.listdir(workspace / "rewound") == []
    assert offered(dsh) == {ids["skipped"]}

    restart_until_scanned(dsh, AT_ONCE + "max_attempts_per_session = 0\n")
    assert offered(dsh) == {ids["skipped"], ids["plain"]}, "one that was given up on is offered"
    assert continuations(model) == []

    restart_until_scanned(dsh, AT_ONCE)
    dsh.wait_for(lambda: continuations(model))
    dsh.wait_idle(ids["plain"])
    restart_until_scanned(dsh, AT_ONCE)
    assert {each["decision"] for each in verdicts(dsh).values()} == {"skip"}
    ((task, message),) = continuations(model)
    assert task == "plain"
    assert "interrupted turn: plain-1.txt, plain-2.txt" in message, "recover-context's briefing"
    assert "edited plain-1.txt, plain-2.txt" in message, "checkpoint-resume's briefing"

    dsh.ask(fresh, "Go on.")
    assert any("handed-2.txt" in text for text in model.texts())

    # A session that a rewind made has no checkpoints, and is handed over with the turns that it kept.
    for name in ("kept", "undone"):
        model.when(f"Write {name}", write(f"{name}.txt"))
        dsh.ask(fresh, f"Write {name}")
    fork = dsh.call("recover-context/rewind", sessionId=fresh, turn=3)["newSessionId"]
    summary = dsh.call("checkpoint-resume/resume", sessionId=fork)["summary"]
    assert "edited handed-1.txt, handed-2.txt, kept.txt\nTask: Task handed\nThen asked: Write kept\n" in summary
    assert dsh.run_tool(fork, "session_recovery", action="details")["sessionId"] == ids["handed"]


@pytest.mark.parametrize("absent", OUR_PLUGINS.split(","))
def test_any_two_work_without_the_third(dsh, model, workspace, absent):
    dsh.env["DSH_RECOVERY_DISABLE"] = absent
    config = "" if absent == "interrupted-resume" else AT_ONCE
    session = crash_during(dsh.configure(config).install().start(), workspace, "cut")["cut"]
    dsh.start()
    if absent != "interrupted-resume":
        ((_, message),) = dsh.wait_for(lambda: continuations(model))
        dsh.wait_idle(session)
        assert ("interrupted turn: cut-1.txt" in message) == (absent != "recover-context")
        assert ("edited cut-1.txt" in message) == (absent != "checkpoint-resume")
    if absent != "checkpoint-resume":
        assert offered(dsh) == {session}
    if absent != "recover-context":
        fork = dsh.call("recover-context/rewind", sessionId=session, turn=1)["newSessionId"]
        dsh.ask(fork, "Something else")
        assert os.listdir(workspace / "cut") == []
        assert not any(text.startswith(("Task cut", "[Auto-resume")) for text in model.texts())
    assert dsh.bridge()["faults"] == {}


def test_the_example_plugin_takes_part_by_its_entry_point(dsh, model, workspace, tmp_path):
    dsh.python = make_environment(tmp_path / "env", {})
    install = ["pip", "install", "--quiet", "--no-deps", "--python", dsh.python, ROOT / "docs" / "example-plugin"]
    subprocess.run([os.environ.get("UV", "uv"), *install], check=True)
    hour = datetime.now().hour
    night = f"[quiet-hours]\nfrom_hour = {(hour - 1) % 24}\nuntil_hour = {(hour + 2) % 24}\n"
    day = f"[quiet-hours]\nfrom_hour = {(hour + 2) % 24}\nuntil_hour = {(hour + 3) % 24}\nreminder = 'Mind the gap.'\n"

    session = dsh.configure(AT_ONCE + night).install().start().create_session(workspace)
    subprocess.run("git init -q && git config user.name t && git config user.email t@t", shell=True, cwd=workspace)
    dsh.prompt(session, "Task commit " + script(bash("git commit --allow-empty -m first"), {"hang": True}))
    dsh.wait_for(lambda: len(model.requests) == 2)
    restart_until_scanned(dsh, AT_ONCE + night)
    assert verdicts(dsh)[session]["decision"] == "defer"
    assert "quiet-hours objects: it is night" in verdicts(dsh)[session]["reason"]
    assert continuations(model) == []
    record = json.loads((dsh.home / "profiles" / "web" / "recovery" / f"{session}.jsonl").read_text())
    assert record["stepType"] == "commit"

    restart_until_scanned(dsh, AT_ONCE + day)
    ((_, message),) = dsh.wait_for(lambda: continuations(model))
    assert "Mind the gap." in message


def test_a_hand_over_names_a_shells_files_and_history_shows_test_results(dsh, model, workspace):
    (workspace / "test_it.py").write_text(
        "import unittest\nclass T(unittest.TestCase):\n  def test(_): open('made-2')\n"
    )
    source = dsh.configure(COUNTING_DOWN).install().start().create_session(workspace)
    tests = bash("python -m unittest")
    dsh.ask(source, "Go. " + script(tests, bash("touch made-$((1 + 1))"), tests))
    [turn] = dsh.call("recover-context/history", sessionId=source)["turns"]
    assert [step["tests"] for step in turn["steps"]] == ["failed", None, "passed", None]
    assert not turn["testsOutdated"]

    def is_outdated():
        in_details = dsh.call("checkpoint-resume/details", sessionId=source)["lastTest"].get("outdated", False)
        return in_details, dsh.call("recover-context/history", sessionId=source)["turns"][0]["testsOutdated"]

    (workspace / "by-hand.py").touch()
    assert is_outdated() == (True, True)
    (workspace / "by-hand.py").unlink()
    assert is_outdated() == (False, False)

    # A script after the tests matters only if it changes a file.
    scripts = (bash(f"python -m unittest && python -c '{code}'") for code in ("pass", 'open("made-2", "w").write("x")'))
    dsh.ask(source, script(*scripts))
    turn = max(dsh.call("recover-context/history", sessionId=source)["turns"], key=lambda each: each["turn"])
    assert [step["tests"] for step in turn["steps"]] == ["passed", None, None]

    # This command is still running when dsh dies, and ends when dsh has gone.
    model.when("Deploy it", bash("touch made-$((1 + 2)); while echo deploying; do sleep 0.2; done"))
    dsh.prompt(source, "Deploy it")
    dsh.wait_for(lambda: (workspace / "made-3").exists())
    dsh.kill()
    new = dsh.start().call("checkpoint-resume/resume", sessionId=source, force=True)["newSessionId"]
    details = dsh.run_tool(new, "session_recovery", action="details")
    [summary] = [text for text in model.texts() if text.startswith("The previous session")]
    assert details["changedFiles"] == ["made-2", "made-3"]
    assert "as: edited made-2, made-3; tests last passed before later edits" in summary
    assert "outcome unknown: bash (touch made-$((1 + 2));" in summary
    assert [call["tool"] for call in details["unfinishedCalls"]] == ["bash"]
