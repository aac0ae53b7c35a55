"""Work that outlives its tool call reaches the plugins as a job, on one real dsh."""

import json
import re
import shlex
import sys

import psutil
import pytest
from support.core_helpers import OUR_PLUGINS, PROBE, bash, external_agent_rows, heard, host, write

from dsh_recovery_core.testing import Dsh, DshError, ScriptedModel, make_environment, script

pytestmark = [pytest.mark.xdist_group("jobs"), pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's tools")]

WORK = "echo $BASHPID > agent.pid; until [ -e go ]; do sleep 0.1; done; echo x > late"
# Stands for a user who types this in dsh's Terminal panel, and then leaves the shell.
USERS_SHELL = f"#!/bin/sh\ntrap '' HUP TERM\nnohup bash -c {shlex.quote(WORK)} >/dev/null 2>&1 &\n"
# Another dsh plugin, which lets one call through without passing it to the listeners after it.
IMPATIENT = """
export function apply(ctx) {
  const decide = (exec, next) => (exec.arguments.file_path === 'unannounced' ? { kind: 'allow' } : next())
  ctx.on('tools/pre-execute', decide, { prepend: true })
}
"""


@pytest.fixture(scope="module")
def dsh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    (folder / "impatient.mjs").write_text(IMPATIENT)
    rows = [*external_agent_rows(), {"id": "impatient", "name": str(folder / "impatient.mjs")}]
    quicker = {"id": "optional-terminal-bash", "config": {"idleSilenceMs": 500}}
    with ScriptedModel() as model, Dsh(folder / "home", model) as dsh:
        dsh.python = make_environment(folder / "env", {"probe": PROBE})
        dsh.env["DSH_RECOVERY_DISABLE"] = OUR_PLUGINS
        dsh.env["SHELL"] = str(shell := folder / "users-shell")
        shell.write_text(USERS_SHELL)
        shell.chmod(0o755)
        dsh.install()
        manifest = json.loads((path := dsh.home / "profiles" / "web" / "package.json").read_text())
        manifest["dsh"]["profile"]["bundles"].append("@deepseek-ai/dsh-experimental-terminal-bundle")
        path.write_text(json.dumps(manifest))
        (dsh.home / "cordis.patch.yml").write_text(json.dumps([{"insert": rows}, quicker]))
        yield dsh.start()
        dsh.stop()


@pytest.fixture(autouse=True)
def let_the_work_end(workspace):
    yield
    (workspace / "go").touch()


def shell(dsh, workspace, command=f"({WORK}) >/dev/null 2>&1 & (exit 3)"):
    session = dsh.create_session(workspace)
    dsh.ask(session, script(bash(command)))
    return session, command


def persistent_shell(dsh, workspace, command=f"({WORK}) & (exit 3)"):
    session = dsh.create_session(workspace, preset="minimal")
    dsh.ask(session, script({"tool": "bash", "input": {"command": command}}))
    return session, command


def terminal(dsh, workspace, command=WORK, **options):
    session = dsh.create_session(workspace)
    dsh.ask(session, script({"tool": "terminal_open", "input": {"type": "shell"}}))
    [name] = set(re.findall(r"pty-\d+", json.dumps(dsh.events(session, "tool/result"))))
    dsh.ask(session, script({"tool": "terminal_send", "input": {"sessionId": name, "text": command, **options}}))
    return session, command


def terminal_without_a_process(dsh, workspace):
    builtins = "mkfifo p; echo $$ > agent.pid; until [ -e go ]; do read -t 0.1 <> p; done; echo x > late"
    return terminal(dsh, workspace, builtins)


def external_subagent(dsh, workspace):
    session = dsh.create_session(workspace)
    dsh.ask(session, script({"tool": "external", "input": {"description": "Tidy up", "prompt": "Go."}}))
    return session, "Tidy up"


def last_result(dsh, session):
    return heard(dsh, session, "after")[-1]["result"]


def worker(dsh, workspace):
    path = workspace / "agent.pid"
    return psutil.Process(int(dsh.wait_for(lambda: path.exists() and path.read_text())))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


KINDS = [shell, persistent_shell, terminal, terminal_without_a_process, external_subagent]


@pytest.mark.parametrize("start", KINDS)
def test_leftover_work_is_a_job_until_it_ends(dsh, workspace, start):
    session, label = start(dsh, workspace)
    result = last_result(dsh, session)
    assert result["leftoverJobId"]
    assert (result["jobId"], result["exitCode"]) == (None, 3 if start in (shell, persistent_shell) else None)
    assert host(dsh, "jobs", session) == [label]
    assert host(dsh, "activity", session) == ["subagent" if start is external_subagent else "job"]
    assert not heard(dsh, session, "job")

    (workspace / "go").touch()
    [ended] = dsh.wait_for(lambda: heard(dsh, session, "job"))
    assert (workspace / "late").exists() or start is external_subagent
    assert ended["call"]["id"] == heard(dsh, session, "after")[-1]["call"]["id"]
    assert (ended["result"]["leftoverJobId"], ended["result"]["exitCode"]) == (result["leftoverJobId"], None)
    assert host(dsh, "jobs", session) == []


@pytest.mark.parametrize("start", KINDS)
def test_archiving_stops_leftover_work(dsh, workspace, start):
    session, _ = start(dsh, workspace)
    process = worker(dsh, workspace)
    host(dsh, "archive", session)
    assert not is_alive(process)
    assert not (workspace / "late").exists()
    assert host(dsh, "activity", session) == []
    dsh.wait_for(lambda: heard(dsh, session, "job"))


def test_archiving_kills_what_ignores_a_request_to_end_and_spares_other_sessions(dsh, workspace):
    (elsewhere := workspace / "elsewhere").mkdir()
    other, _ = shell(dsh, elsewhere)
    session, _ = shell(dsh, workspace, f"(trap '' TERM; {WORK}) >/dev/null 2>&1 &")
    processes = worker(dsh, workspace), worker(dsh, elsewhere)
    with pytest.raises(DshError, match=r"still-running: .* Still running: \(trap"):
        host(dsh, "archive", session, timeout=0)
    host(dsh, "archive", session)
    assert [is_alive(process) for process in processes] == [False, True]
    host(dsh, "archive", other)


@pytest.mark.parametrize("start", [shell, persistent_shell, terminal])
def test_a_command_that_leaves_nothing_is_no_job(dsh, workspace, start):
    session, _ = start(dsh, workspace, "true | cat")
    assert last_result(dsh, session)["leftoverJobId"] is None
    assert host(dsh, "activity", session) == []


def test_a_later_call_is_not_blamed_for_earlier_work(dsh, workspace):
    session, _ = shell(dsh, workspace)
    dsh.ask(session, script(bash("sleep 60", run_in_background=True), bash("true")))
    assert last_result(dsh, session)["leftoverJobId"] is None
    assert len(host(dsh, "jobs", session)) == 2
    host(dsh, "archive", session)


def test_a_daemon_is_left_alone(dsh, workspace):
    detach = f"setsid -f bash -c {shlex.quote(WORK)} >/dev/null 2>&1; until [ -s agent.pid ]; do sleep 0.05; done"
    session, _ = shell(dsh, workspace, detach)
    assert last_result(dsh, session)["leftoverJobId"] is None
    host(dsh, "archive", session)
    assert is_alive(worker(dsh, workspace))


def test_what_the_user_starts_in_the_terminal_panel_is_left_alone(dsh, workspace):
    session = dsh.create_session(workspace)
    dsh.rpc("terminal/create", agentId=session, request={"id": "mine", "cols": 80, "rows": 24})
    server = worker(dsh, workspace)
    assert server.environ()["DSH_SESSION_ID"] == session
    dsh.ask(session, script(bash("true")))
    assert last_result(dsh, session)["leftoverJobId"] is None
    assert is_alive(server)


def test_a_background_send_lasts_until_its_command_ends(dsh, workspace):
    session, label = terminal(dsh, workspace, run_in_background=True)
    job_id = last_result(dsh, session)["jobId"]
    dsh.wait_for(lambda: dsh.events(session, "job/settled"), "dsh to take the silence for the end")
    assert (host(dsh, "jobs", session), heard(dsh, session, "job")) == ([label], [])
    (workspace / "go").touch()
    [ended] = dsh.wait_for(lambda: heard(dsh, session, "job"))
    assert (ended["result"]["jobId"], (workspace / "late").exists()) == (job_id, True)


def test_a_job_that_dies_with_its_subagent_is_heard_to_end(dsh, workspace):
    session = dsh.create_session(workspace)
    task = script(bash("sleep 60", run_in_background=True))
    dsh.ask(session, script({"tool": "subagent", "input": {"description": "c", "prompt": task}}))
    [ended] = dsh.wait_for(lambda: heard(dsh, session, "job"))
    assert ended["result"]["jobId"] in [each["result"]["jobId"] for each in heard(dsh, session, "after")]
    assert host(dsh, "jobs", session) == []


def test_a_call_whose_start_was_missed_is_still_heard_to_end(dsh, workspace):
    session = dsh.create_session(workspace)
    dsh.ask(session, script(write("unannounced")))
    assert (workspace / "unannounced").exists()
    [event] = heard(dsh, session, "before", "after")
    assert (event["hook"], event["result"]["releasedEarly"]) == ("after", True)
