"""The headless and sdk profiles, and the original plugin's presence, on a real dsh."""

import json
import shutil
import subprocess
import sysconfig

import pytest
from support.checkpoint_helpers import OTHER_PLUGINS, folder, offered, steps, write

from checkpoint_resume.config import ORIGINAL
from dsh_recovery_core.testing import script

DSH = shutil.which("dsh", path=sysconfig.get_path("scripts"))
BURST = [("edit-burst", "file_path=b | file_path=a")]


@pytest.fixture(autouse=True)
def alone(dsh):
    dsh.env["DSH_RECOVERY_DISABLE"] = OTHER_PLUGINS


def run_headless(dsh, workspace, task):
    command = [DSH, "--profile", "headless", task]
    subprocess.run(command, cwd=workspace, env=dsh.env, stdin=subprocess.DEVNULL, check=True, timeout=dsh.timeout)


def run_sdk(dsh, workspace, session, task):
    requests = {
        "initialize": {"cwd": str(workspace), "provider": "deepseek-official", "model": "deepseek-flash"},
        "session/prompt": {"sessionId": session, "contentBlocks": [{"type": "text", "text": task}]},
        "session/wait": {"sessionId": session},
        "shutdown": {},
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([DSH, "--profile", "sdk"], cwd=workspace, env=dsh.env, **pipes) as sdk:
        for method, params in requests.items():
            print(
                json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}),
                file=sdk.stdin,
                flush=True,
            )
            reply = next(message for message in map(json.loads, sdk.stdout) if message.get("id") == method)
            assert "error" not in reply


def test_headless_and_sdk_runs_record_and_the_web_profile_resumes_them(dsh, workspace):
    dsh.install("headless").install("sdk")
    run_headless(dsh, workspace, script(write("a"), write("b")))
    [headless] = [session.id for session in dsh.sessions.all()]
    assert steps(dsh.home, headless) == BURST

    (other := workspace / "other").mkdir()
    resume = {"tool": "session_recovery", "input": {"action": "resume", "sessionId": headless}}
    run_sdk(dsh, other, "by-sdk", script(write("a"), write("b"), resume))
    assert steps(dsh.home, "by-sdk") == BURST
    assert "NO_SESSIONS_SERVICE" in json.dumps(dsh.model.requests[-1]["messages"])

    dsh.install().start()
    assert set(offered(dsh)) == {headless, "by-sdk"}
    new = dsh.call("checkpoint-resume/resume", sessionId="by-sdk")["newSessionId"]
    assert dsh.sessions.get(new).cwd == str(other)


def test_it_stands_down_beside_the_original(dsh, workspace):
    profile = dsh.install("headless").home / "profiles" / "headless"
    (package := profile / "node_modules" / ORIGINAL).mkdir(parents=True)
    (package / "package.json").write_text(json.dumps({"name": ORIGINAL, "version": "1.0.0", "main": "index.mjs"}))
    (package / "index.mjs").write_text("export function apply() {}")
    (profile / "cordis.patch.yml").write_text(json.dumps([{"insert": [{"id": ORIGINAL, "name": ORIGINAL}]}]))
    run_headless(dsh, workspace, script(write("a"), write("b")))
    assert (workspace / "b").exists()
    assert not folder(dsh.home).exists()
    assert "session_recovery" not in [tool["name"] for tool in dsh.model.requests[-1]["tools"]]
    assert f"standing down beside {ORIGINAL}" in (dsh.home / "dsh-recovery/recovery.log").read_text(encoding="utf-8")
