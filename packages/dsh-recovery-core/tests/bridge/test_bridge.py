"""Hooks, routes and every `Host` call, on one real dsh."""

import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support.core_helpers import OUR_PLUGINS, PROBE, bash, heard, host, write

from dsh_recovery_core.testing import Dsh, DshError, ScriptedModel, make_environment, script

pytestmark = pytest.mark.xdist_group("bridge")

GIT_SETTINGS = {
    "GIT_CONFIG_COUNT": "3",
    "GIT_CONFIG_KEY_0": "http.extraHeader",
    "GIT_CONFIG_VALUE_0": "X-Pass: s3cret",
    "GIT_CONFIG_KEY_1": "url.https://me:s3cret@git.example/.insteadOf",
    "GIT_CONFIG_VALUE_1": "https://git.example/",
    "GIT_CONFIG_KEY_2": "safe.directory",
    "GIT_CONFIG_VALUE_2": "/srv/keys",
    "GIT_CONFIG_PARAMETERS": r"'http.extraheader'='it'\''s s3cret' 'user.name'='O'\''Neil J' 'core.sshCommand=s3cret'",
}


@pytest.fixture(scope="module")
def dsh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bridge")
    with ScriptedModel() as model, Dsh(folder / "home", model) as dsh:
        dsh.python = make_environment(folder / "env", {"probe": PROBE})
        dsh.env |= {"DSH_RECOVERY_DISABLE": OUR_PLUGINS, "MY_TOKEN": "s3cret", "MY_COLOUR": "blue", **GIT_SETTINGS}
        yield dsh.install().start()


@pytest.fixture
def session(dsh, workspace):
    return dsh.create_session(workspace)


def unique(label):
    return f"{label} {uuid.uuid4().hex}"


def test_a_turn_is_heard_in_order_without_file_contents(dsh, session, workspace):
    dsh.ask(session, script(write("a.txt", "x" + "😀" * 9000), bash("echo out; exit 3"), write("a.txt/no")))
    dsh.wait_for(lambda: heard(dsh, session, "ended"))
    events = heard(dsh, session)
    assert [each["hook"] for each in events] == ["opened", "started", *["before", "after"] * 3, "ended"]
    where = {"id": session, "rootId": session, "turn": 1, "workspace": str(workspace), "cwd": str(workspace)}
    assert events[2]["call"]["session"] == where | {"step": 1}
    assert len(events[2]["call"]["arguments"]["content"]) <= 4096
    assert [each["call"]["cut"] for each in heard(dsh, session, "before")] == [["content"], [], []]
    assert not events[4]["call"]["inPersistentShell"]
    wrote, ran, failed = (each["result"] for each in heard(dsh, session, "after"))
    no_job = {"jobId": None, "leftoverJobId": None}
    assert events[2]["call"]["at"] <= wrote.pop("at") <= events[4]["call"]["at"] <= time.time() * 1000
    assert wrote == {"isError": False, "exitCode": None, "output": "", "releasedEarly": False, **no_job}
    assert (ran["isError"], ran["exitCode"], ran["output"]) == (False, 3, "out\n")
    assert failed["isError"]
    assert events[-1]["ending"] == "completed"


@pytest.mark.parametrize("answer", [{"text": "done"}, {"status": 400}])
def test_the_model_thinks_during_tool_ended_but_the_turn_does_not_end(dsh, session, tmp_path, answer):
    gate, mark = tmp_path / "gate", unique("think")
    dsh.prompt(session, mark + script(bash(f": block {gate}"), answer))
    dsh.wait_for(lambda: len(dsh.model.asked(mark)) == 2 and list(tmp_path.glob("gate-*")))
    time.sleep(0.5)
    assert not list(dsh.sessions.timed_events(dsh.sessions.get(session), "turn/end"))
    gate.touch()
    dsh.wait_for(lambda: heard(dsh, session, "ended"))


def test_only_background_jobs_are_reported_and_after_their_call(dsh, session):
    dsh.ask(session, script(bash("true"), bash("echo quick; exit 4", run_in_background=True)))
    [job] = dsh.wait_for(lambda: heard(dsh, session, "job"))
    assert (job["result"]["exitCode"], job["result"]["output"]) == (4, "quick\n")
    assert [each["hook"] for each in heard(dsh, session, "after", "job")] == ["after", "after", "job"]


def test_the_persistent_shell_gives_exit_codes(dsh, workspace):
    session = dsh.create_session(workspace, preset="minimal")
    dsh.ask(session, script(*({"tool": "bash", "input": {"command": line}} for line in ("true", "(exit 2)"))))
    assert [each["result"]["exitCode"] for each in heard(dsh, session, "after")] == [0, 2]
    assert all(each["call"]["inPersistentShell"] for each in heard(dsh, session, "before"))


def test_a_long_command_arrives_whole_and_a_huge_one_is_marked_as_cut(dsh, session):
    long, huge = (f"true #{'x' * size}" for size in (100_000, 1_100_000))
    dsh.model.when("Run long commands", bash(long), bash(huge))
    dsh.ask(session, "Run long commands")
    whole, cut = (each["call"] for each in heard(dsh, session, "before"))
    assert (whole["arguments"]["command"], whole["cut"], cut["cut"]) == (long, [], ["command"])


def test_a_subagents_calls_carry_its_root(dsh, session):
    dsh.ask(session, script({"tool": "subagent", "input": {"description": "c", "prompt": script(write("c.txt"))}}))
    [call] = dsh.wait_for(lambda: [e["call"] for e in heard(dsh, session, "after") if e["call"]["name"] == "write"])
    assert call["session"]["id"] != session


def test_tools_and_commands(dsh, session):
    assert dsh.run_tool(session, "probe", word="你好") == {"word": "你好", "in": session}
    assert dsh.run_command(session, "/probe  loud") == {"kind": "success", "text": "LOUD"}
    assert dsh.run_command(session, "/refuse that") == {"kind": "error", "text": "Not that."}


def test_routes_are_behind_dshs_authentication(dsh):
    for path in ("/api/probe/heard", "/api/dsh-recovery/status", "/api/dsh-recovery/ui/core/kit.js"):
        assert dsh.get(path).status == 200
        assert dsh.get(path, headers={"cookie": ""}).status == 401
    assert dsh.post("/api/probe/echo", {"text": "a"}, headers={"origin": "http://other.example"}).status == 403


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"text": 1}', b'{"other":' + b"[" * 100_000], ids=range(4))
def test_a_bad_body_is_refused(dsh, body):
    reply = dsh.post("/api/probe/echo", body)
    assert (reply.status, reply.json()["error"]["code"]) == (400, "bad-request")


def test_a_wrong_method_is_refused(dsh):
    assert dsh.post("/api/probe/heard").status == 405


def test_a_large_body_is_refused_before_it_is_sent(dsh):
    reply = dsh.post("/api/probe/echo", b"{", headers={"content-length": str(5 << 20)})
    assert (reply.status, "4 MiB" in reply.json()["error"]["message"]) == (413, True)
    assert dsh.call("probe/echo", text="x" * (3 << 20)) == "x" * (3 << 20)


def test_the_sidecar_gets_no_credentials(dsh):
    sidecar = psutil.Process(dsh.bridge()["sidecarPid"])
    assert "-I" in sidecar.cmdline()
    assert sidecar.environ()["MY_COLOUR"] == "blue"
    assert not {"MY_TOKEN", "DEEPSEEK_API_KEY"} & set(sidecar.environ())


def test_git_works_in_the_sidecar_with_its_settings_but_no_credentials(dsh):
    environment = psutil.Process(dsh.bridge()["sidecarPid"]).environ()
    settings = subprocess.check_output(["git", "config", "--list", "--show-scope"], env=environment, text=True)
    passed = [line.removeprefix("command\t") for line in settings.splitlines() if line.startswith("command")]
    assert passed == ["safe.directory=/srv/keys", "user.name=O'Neil J"]
    assert "s3cret" not in str(environment)


def test_many_blocked_threads_do_not_starve_other_work(dsh, session, tmp_path):
    gate, count = tmp_path / "gate", 45  # anyio allows 40 threads by default
    with ThreadPoolExecutor(count) as pool:
        try:
            for _ in range(count):
                pool.submit(dsh.call, "probe/block-a-thread", text=str(gate))
            dsh.wait_for(lambda: len(list(tmp_path.glob("gate-*"))) >= 40)
            assert dsh.call("probe/echo", text="hello") == "hello"
            dsh.ask(session, script(write("a.txt")))
            assert heard(dsh, session, "after")[0]["result"]["releasedEarly"] is False
        finally:
            gate.touch()


def test_calls_in_flight_get_their_answers_after_a_stall(dsh, session, tmp_path):
    gate = tmp_path / "gate"
    with ThreadPoolExecutor() as pool:
        try:
            command = pool.submit(dsh.run_command, session, f"/block {gate}")
            dsh.wait_for(lambda: list(tmp_path.glob("gate-*")))
            route = pool.submit(dsh.call, "probe/block-everything", text=str(gate))
            dsh.wait_for(lambda: dsh.bridge()["state"] == "frozen")
        finally:
            gate.touch()
            dsh.wait_for(lambda: dsh.bridge()["state"] == "running")
    assert (route.result(), command.result()) == ("passed", {"kind": "success", "text": "passed"})


def test_looking_at_dsh(dsh, session):
    assert host(dsh, "ready") is True
    assert any("dsh-agent-loop" in name for name in host(dsh, "active_plugins"))
    assert host(dsh, "loaded")[session] is False
    dsh.prompt(session, script({"hang": True}))
    assert host(dsh, "loaded")[session] is True
    assert host(dsh, "activity", session) == ["turn"]
    host(dsh, "flush", session)
    stored = dsh.sessions.get(session)
    assert stored.last_turn.is_open
    assert dsh.sessions.is_held(stored)


def test_a_message_is_delivered_once(dsh, session):
    dsh.ask(session, "hello")
    text = unique("go on")
    assert host(dsh, "deliver", session, "stale", source="probe", key="0", after_turn=0) == "moved-on"
    replies = [host(dsh, "deliver", session, text, source="probe", key="1", after_turn=1) for _ in range(3)]
    assert replies == ["sent", "already-there", "already-there"]
    dsh.wait_idle(session)
    [request] = dsh.model.asked(text)
    assert dsh.model.texts(request).count(text) == 1
    assert dsh.sessions.tail(dsh.sessions.get(session)).last_prompt.text == "hello"
    with pytest.raises(DshError, match="session/not-found"):
        host(dsh, "deliver", "nobody", text, source="probe", key="2", after_turn=1)


def test_a_new_session_is_like_its_source_and_keeps_a_note(dsh, session):
    dsh.run_command(session, "/permission read-only")
    wanted, note = f"session-{uuid.uuid4()}", unique("note")
    for _ in range(2):
        assert host(dsh, "create_like", session, session_id=wanted) == wanted
        host(dsh, "note", wanted, note, source="probe", key="k")
    assert dsh.events(wanted, "sandbox/mode")[-1]["mode"] == "read-only"
    assert dsh.sessions.get(wanted).cwd == dsh.sessions.get(session).cwd
    assert not dsh.model.asked(note)
    dsh.ask(wanted, "first")
    assert dsh.model.texts(dsh.model.asked(note)[-1]).count(note) == 1

    # The note belongs to the conversation before the first question, so a fork from there has it.
    [turn] = dsh.sessions.turns(dsh.sessions.get(wanted))
    fork = host(dsh, "fork", wanted, before_seq=turn.start_seq)
    host(dsh, "prepare_fork", fork, source_id=wanted, title="Again")
    assert [message.text for message in dsh.sessions.tail(dsh.sessions.get(fork)).inbox] == [note]


def test_a_fork_forgets_the_question_and_keeps_the_narrower_permission(dsh, session):
    first, second, third = unique("one"), unique("two"), unique("three")
    dsh.ask(session, first)
    dsh.ask(session, second)
    dsh.run_command(session, "/permission read-only")
    turns = dsh.sessions.turns(dsh.sessions.get(session))
    assert [turn.prompt.text for turn in turns] == [first, second]
    fork = host(dsh, "fork", session, before_seq=turns[1].start_seq)
    for _ in range(2):  # as after a crash
        host(dsh, "prepare_fork", fork, source_id=session, title="Second try")
        host(dsh, "ask", fork, third, key="k")
    dsh.wait_idle(fork)
    [request] = dsh.model.asked(third)
    assert [text for text in dsh.model.texts(request) if text in (first, second, third)] == [first, third]
    assert dsh.sessions.title(dsh.sessions.get(fork)) == "Second try"
    assert dsh.events(fork, "sandbox/mode")[-1]["mode"] == "read-only"


def test_unarchiving_gives_back_what_archiving_discards(dsh, session):
    schedule = {"tool": "schedule_create", "input": {"title": "Later", "prompt": "later", "after_seconds": 9000}}
    prompt = unique(script(schedule, bash("sleep 60", run_in_background=True), {"hang": True}))
    dsh.prompt(session, prompt)
    dsh.wait_for(lambda: len(dsh.model.asked(prompt)) == 3)
    dsh.prompt(session, "queued")
    dsh.rpc("workspace/pinSession", request={"sessionId": session})
    before = host(dsh, "belongings", session)
    assert (before["pinned"], len(before["schedules"]), len(before["queue"]["next-turn"])) == (True, 1, 1)

    assert host(dsh, "jobs", session) == ["sleep 60"]

    host(dsh, "archive", session)
    assert dsh.sessions.get(session).archived
    assert host(dsh, "activity", session) == host(dsh, "jobs", session) == []
    emptied = host(dsh, "belongings", session)
    assert (emptied["pinned"], emptied["schedules"], emptied["queue"]["next-turn"]) == (False, [], [])

    for _ in range(2):
        host(dsh, "unarchive", session, before)
    after = host(dsh, "belongings", session)
    assert (after["pinned"], after["schedules"]) == (True, before["schedules"])
    assert after["queue"]["next-turn"] == before["queue"]["next-turn"]
    assert not dsh.sessions.get(session).archived
    assert len(dsh.model.asked(prompt)) == 3
