"""Whatever happens to the Python side, the user's turn completes, and `status` or `doctor` says what is wrong."""

import json
import shutil
import signal
import sys

import psutil
import pytest
from support.core_helpers import OUR_PLUGINS, PROBE, write

from dsh_recovery_core.testing import make_environment, script

HEAD = "import sys, time, anyio, msgspec\nfrom dsh_recovery_core import *\n"
UNRULY = {
    "raises": HEAD + "@hookimpl\ndef recovery_before_tool(): raise ValueError('boom')\n",
    "exits": HEAD + "@hookimpl\nasync def recovery_after_tool(): sys.exit(3)\n",
    "hangs": HEAD
    + "@hookimpl\ndef recovery_timeout(): return 1\n@hookimpl\ndef recovery_before_tool(): time.sleep(999)\n",
    "prints": HEAD
    + "import os\nprint('{')\n@hookimpl\ndef recovery_before_tool(): print('noise'); os.write(1, b'{{')\n",
    "misspelt": HEAD + "@hookimpl\ndef recovery_befor_tool(): pass\n",
    "configured": HEAD
    + "class C(msgspec.Struct):\n quiet_ms: int = 1\n@hookimpl\ndef recovery_config(): return ConfigSection(C)\n",
}


@pytest.fixture
def dsh(dsh, tmp_path):
    dsh.python = make_environment(tmp_path / "env", {"probe": PROBE})
    dsh.env["DSH_RECOVERY_DISABLE"] = OUR_PLUGINS
    return dsh


def problems(dsh):
    done = dsh.cli("doctor", "--json")
    found = [each for each in json.loads(done.stdout) if each["level"] == "problem"]
    assert done.returncode == (1 if found else 0)
    assert all(each["cure"] for each in found)
    return "\n".join(f"{each['text']} {each['cure']}" for each in found)


def assert_completed(dsh, session, workspace, *names):
    dsh.wait_idle(session)
    assert dsh.sessions.get(session).last_turn.ending == "completed"
    assert sorted(path.name for path in workspace.iterdir()) == list(names)


def results(dsh):
    heard = dsh.get("/api/probe/heard").json()
    return {e["call"]["arguments"]["file_path"]: e["result"] for e in heard if e["hook"] == "after"}


def test_the_interpreter_is_deleted(dsh, workspace, tmp_path):
    dsh.install()
    shutil.rmtree(tmp_path / "env")
    dsh.python = sys.executable
    session = dsh.start(wait=False).create_session(workspace)
    dsh.prompt(session, script(write("a")))
    assert_completed(dsh, session, workspace, "a")
    assert "has moved or been deleted. Run `dsh-recovery install`" in problems(dsh)
    assert "the Python side is down: cannot start" in dsh.cli("status").stdout


def test_the_sidecar_is_killed_mid_turn_and_comes_back(dsh, model, workspace):
    session = dsh.install().start().create_session(workspace)
    dsh.prompt(session, script(write("a"), {**write("b"), "gate": "b"}))
    dsh.wait_for(lambda: len(model.requests) == 2)
    psutil.Process(dsh.bridge()["sidecarPid"]).kill()
    dsh.wait_for(lambda: dsh.bridge()["restarts"])
    model.release("b")
    assert_completed(dsh, session, workspace, "a", "b")
    assert results(dsh)["b"]["releasedEarly"] is False  # the tool waited for the new process
    assert "restarts: 1; the last time, it was killed by SIGKILL" in dsh.cli("status").stdout

    sidecar = psutil.Process(dsh.bridge()["sidecarPid"])
    dsh.kill()
    dsh.wait_for(lambda: not sidecar.is_running() or sidecar.status() == psutil.STATUS_ZOMBIE)
    assert "No dsh is running" in dsh.cli("status").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_the_sidecar_is_frozen_and_then_replaced(dsh, workspace):
    session = dsh.install().start().create_session(workspace)
    frozen = dsh.bridge()["sidecarPid"]
    psutil.Process(frozen).send_signal(signal.SIGSTOP)
    dsh.prompt(session, script(write("a"), write("b")))
    dsh.wait_for(lambda: dsh.bridge()["state"] == "frozen")
    assert "the Python side is frozen" in dsh.cli("status").stdout
    assert dsh.get("/api/probe/heard").json()["error"]["code"] == "sidecar-down"
    assert_completed(dsh, session, workspace, "a", "b")

    dsh.wait_for(lambda: dsh.bridge()["state"] == "running")
    assert dsh.bridge()["sidecarPid"] != frozen
    # What it missed is replayed, marked so that nobody takes it for a true "before".
    dsh.wait_for(lambda: len(results(dsh)) == 2)
    assert [result["releasedEarly"] for result in results(dsh).values()] == [True, True]


def test_unruly_plugins_and_a_bad_section(dsh, workspace, tmp_path):
    dsh.python = make_environment(tmp_path / "unruly", {"probe": PROBE, **UNRULY})
    session = dsh.configure("[configured]\nquite_ms = 5\n").install().start().create_session(workspace)
    dsh.prompt(session, script(write("a"), write("b"), write("c")))
    assert_completed(dsh, session, workspace, "a", "b", "c")
    assert [result["releasedEarly"] for result in results(dsh).values()] == [False] * 3
    assert dsh.bridge()["restarts"] == 0
    found = problems(dsh)
    for expected in (
        "recovery_before_tool raised ValueError: boom",
        "recovery_after_tool raised SystemExit: 3",
        "recovery_before_tool took more than 1 s",
        "DSH_RECOVERY_DISABLE=hangs",
        "unknown hook 'recovery_befor_tool'",
        "unknown key `quite_ms`. The nearest valid key is `quiet_ms`",
    ):
        assert expected in found
    assert "noise" in (dsh.home / "dsh-recovery" / "recovery.log").read_text()


def test_a_config_that_is_not_toml(dsh, workspace):
    session = dsh.configure("language = zh\n").install().start().create_session(workspace)
    dsh.prompt(session, script(write("a")))
    assert_completed(dsh, session, workspace, "a")
    assert "A setting is ignored" in (found := problems(dsh))
    assert "line 1" in found

    sidecar = psutil.Process(dsh.bridge()["sidecarPid"])
    dsh.stop()
    assert not sidecar.is_running()
    assert not list((dsh.home / "dsh-recovery" / "run").iterdir())
