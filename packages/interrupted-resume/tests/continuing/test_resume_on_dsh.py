"""The whole plugin inside real dsh."""

import json
from contextlib import suppress

import psutil
import pytest
from support.resume_helpers import NO_RETRIES

from dsh_recovery_core import RecoveryError
from dsh_recovery_core.setup.log_check import open_in_dsh
from dsh_recovery_core.testing import DshError, script

RIVAL = "dsh-client-auto-continue"
HANG = {"hang": True}
NO_WAITING = "[interrupted-resume]\nstartup_delay_ms = 0\nquiet_ms = 0\nstagger_ms = 0\n"


@pytest.fixture
def alone(dsh):
    dsh.env["DSH_RECOVERY_DISABLE"] = "checkpoint-resume,recover-context"
    return dsh.install()


def begin(dsh, folder, words, *steps):
    """A session whose model has been asked for the last of `steps`."""
    session = dsh.create_session(folder)
    dsh.prompt(session, f"{words} {script(*steps)}")
    dsh.wait_for(lambda: len(dsh.model.asked(words)) >= len(steps), words)
    return session


def subagent(words, *steps):
    return {"tool": "subagent", "input": {"description": "Help", "prompt": f"{words} {script(*steps)}"}}


def told(dsh, session):
    """The continuations in a session's history."""
    messages = dsh.events(session, "user/message")
    return [each["content"][0]["text"] for each in messages if each["source"]["kind"] == "interrupted-resume"]


def continued(dsh, session):
    dsh.wait_for(lambda: told(dsh, session), "a continuation")
    dsh.wait_idle(session)
    [text] = told(dsh, session)
    assert dsh.model.asked(text)
    return text


def decisions(dsh):
    return {each["sessionId"]: each for each in dsh.get("/api/interrupted-resume/status").json()["decisions"]}


def test_after_a_kill_each_cut_session_goes_on_once_and_no_other(alone, model, workspace):
    dsh = alone.configure(NO_WAITING).start()
    shell = {"command": "echo $$ > pid; exec sleep 300", "description": "Wait"}
    in_call = begin(dsh, workspace, "Deploy it.", {"tool": "bash", "input": shell})
    queued = begin(dsh, workspace, "修复解析器", HANG)
    dsh.prompt(queued, "然后写测试")
    parent = begin(dsh, workspace, "Delegate.", subagent("Dig.", HANG), {"text": "Under way."})
    stopped = begin(dsh, workspace, "Never mind.", HANG)
    dsh.rpc("session/cancel", request={"sessionId": stopped})
    failed = begin(dsh, workspace, "Fail.", {"status": 401})
    for session in (parent, stopped, failed):
        dsh.wait_idle(session)
    [child] = dsh.sessions.subagents(dsh.sessions.get(parent))
    dsh.wait_for(lambda: dsh.sessions.get(child.id).last_turn and dsh.sessions.tail(dsh.sessions.get(queued)).inbox)
    pid = dsh.wait_for(lambda: (workspace / "pid").exists() and (workspace / "pid").read_text().strip())
    orphan = psutil.Process(int(pid))
    try:
        assert {each["decision"] for each in decisions(dsh).values()} == {"skip"}
        dsh.kill()
        scan = json.loads(dsh.cli("interrupted", "scan", "--json").stdout)
        assert {each["sessionId"] for each in scan if each["decision"] == "continue"} == {in_call, queued, parent}
        dsh.start()
        text = continued(dsh, in_call)
    finally:
        with suppress(psutil.NoSuchProcess):
            orphan.kill()

    assert text.startswith("[Auto-resume] dsh crashed or was shut down during turn 1.")
    assert text.count("exec sleep 300") == 1
    assert f"- pid {pid}: sleep 300" in text
    assert child.id in continued(dsh, parent)
    chinese = continued(dsh, queued)
    assert chinese.startswith("[自动续跑]")
    texts = model.texts(model.asked("然后写测试")[0])
    assert texts.index(chinese) < texts.index("然后写测试")
    assert "error" in decisions(dsh)[failed]["reason"]

    # Neither a new Python side nor a damaged ledger brings a second one.
    (dsh.home / "interrupted-resume" / "ledger.json").write_text("{")
    psutil.Process(dsh.bridge()["sidecarPid"]).kill()
    log = dsh.home / "interrupted-resume" / "resume.log"
    dsh.wait_for(lambda: "scan: 0 to continue" in log.read_text().partition("set aside")[2], "another scan")
    counts = [len(told(dsh, session)) for session in (in_call, queued, parent, stopped, failed, child.id)]
    assert counts == [1, 1, 1, 0, 0, 0]


def test_a_rate_limit_is_tried_again_and_given_up_but_a_bad_key_is_not(alone, model, workspace):
    (alone.home / "cordis.patch.yml").write_text(NO_RETRIES)
    dsh = alone.configure(NO_WAITING + "continue_after_errors = true\nerror_delays_ms = [100, 200]\n").start()
    model.when("[Auto-resume] Turn 1 ended early, in an error (SERVER)", {"text": "Back again."})
    model.when("[Auto-resume", {"status": 429})
    down, limited, bad_key = (begin(dsh, workspace, f"Get {code}.", {"status": code}) for code in (503, 429, 401))
    assert "(SERVER)" in continued(dsh, down)
    dsh.wait_for(lambda: decisions(dsh)[limited]["code"] == "errors-persist", "it to give up")
    assert [len(told(dsh, session)) for session in (down, limited, bad_key)] == [1, 2, 0]
    assert len(model.asked("Get 429.")) == 3


def test_a_goal_and_a_repaired_log_go_on_after_a_power_cut(alone, model, workspace):
    dsh = alone.configure(NO_WAITING).start()
    model.when("<goal_round>", HANG)
    goal = {"tool": "create_goal", "input": {"objective": "Ship it"}}
    driven = begin(dsh, workspace, "Keep at it.", goal, {"text": "Under way."})
    hurt = begin(dsh, workspace, "Think.", HANG)
    dsh.wait_for(lambda: model.asked("Round: 1/"), "the first round")
    dsh.kill()
    with open(dsh.sessions.get(hurt).log, "ab") as log:
        log.write(bytes(4096))
    dsh.start()
    dsh.wait_for(lambda: model.asked("Round: 2/"), "the goal's next round")
    assert len(told(dsh, driven)) == 1

    assert (decisions(dsh)[hurt]["code"], told(dsh, hurt)) == ("damaged", [])
    with pytest.raises(RecoveryError, match="dsh still cannot read the log"):
        open_in_dsh(dsh.sessions.get(hurt))
    assert "dsh can read the log again" in dsh.cli("repair", hurt, "--yes").stdout
    with suppress(DshError):  # a scan may have come first
        dsh.call("interrupted-resume/continue", sessionId=hurt, turn=1)
    continued(dsh, hurt)


def add_rival(dsh, name):
    """An empty dsh plugin of that name. Returns the patch file that loads it."""
    profile = dsh.home / "profiles" / "web"
    (package := profile / "node_modules" / name).mkdir(parents=True)
    (package / "package.json").write_text(json.dumps({"name": name, "type": "module", "main": "index.js"}))
    (package / "index.js").write_text("export function apply() {}")
    (patch := profile / "cordis.patch.yml").write_text(json.dumps([{"insert": [{"id": "rival", "name": name}]}]))
    return patch


def test_after_a_shutdown_it_gives_way_to_a_rival_and_then_to_a_person(alone, workspace):
    dsh = alone.configure("[interrupted-resume]\nstartup_delay_ms = 0\nquiet_ms = 3600000\n").start()
    first, second = (begin(dsh, workspace, words, HANG) for words in ("First.", "Second."))
    parent = begin(dsh, workspace, "Delegate.", subagent("Dig.", HANG), {"text": "Under way."})
    dsh.wait_idle(parent)
    dsh.wait_for(lambda: any(text.startswith("Dig.") for each in dsh.model.requests for text in dsh.model.texts(each)))
    dsh.stop()
    patch = add_rival(dsh, RIVAL)
    dsh.start()
    log = dsh.home / "interrupted-resume" / "resume.log"
    dsh.wait_for(lambda: f"standing down: {RIVAL} is active" in log.read_text(), "the log to name the rival")
    assert RIVAL in decisions(dsh)[first]["reason"]
    assert f"interrupted-resume stands down, because {RIVAL} is active" in dsh.cli("doctor").stdout
    assert f"interrupted-resume is standing down beside {RIVAL}" in dsh.cli("status").stdout

    patch.write_text("[]")  # dsh unloads it without a restart
    dsh.wait_for(lambda: decisions(dsh)[first]["code"] != "off", "the rival to go")
    assert [decisions(dsh)[session]["decision"] for session in (first, second, parent)] == ["defer"] * 3

    assert dsh.call("interrupted-resume/continue", sessionId=first, turn=1)["delivery"] == "sent"
    continued(dsh, first)
    dsh.call("interrupted-resume/skip", sessionId=second)
    assert (decisions(dsh)[second]["reason"], told(dsh, second)) == ("the user skipped it", [])
    for body, code in [
        ({"sessionId": first, "turn": 1}, "moved-on"),
        ({"sessionId": first}, "not-resumable"),
        ({"sessionId": "../.."}, "not-found"),
        ({"sessionId": 7}, "bad-request"),
    ]:
        with pytest.raises(DshError, match=code):
            dsh.call("interrupted-resume/continue", **body)
    assert dsh.post("/api/interrupted-resume/status").status == 405
    assert len(told(dsh, first)) == 1


def test_the_original_keeps_its_status_route(alone):
    add_rival(alone, "dsh-interrupted-resume")
    dsh = alone.start()
    overview = dsh.get("/api/interrupted-resume/overview").json()
    assert (overview["state"], overview["rival"]) == ("standing-down", "dsh-interrupted-resume")
    assert dsh.get("/api/interrupted-resume/status").status == 404


def test_a_dsh_that_keeps_sessions_in_sqlite_is_refused_with_the_reason(alone):
    add_rival(alone, "@deepseek-ai/dsh-session-persistence-sqlite")  # imitated by an empty package of that name
    turned_off = alone.start().wait_for(lambda: alone.bridge()["turnedOff"], "the check")
    assert set(turned_off) == {"recording", "continuing", "hand-over", "rewind"}
    assert "keeps its sessions in SQLite" in turned_off["continuing"]
