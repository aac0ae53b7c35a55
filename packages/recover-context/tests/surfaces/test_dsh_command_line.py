"""`dsh-recovery files`, on what real dsh runs recorded."""

import json
import subprocess

import pytest
from support.rewind_scene import OTHER_PLUGINS, Chat, bash, question, run_headless, write

from dsh_recovery_core.setup.runtime import find_dsh

pytestmark = pytest.mark.xdist_group("rewind")


def run_sdk(dsh, folder, session, task):
    requests = {
        "initialize": {"cwd": str(folder), "provider": "deepseek-official", "model": "deepseek-flash"},
        "session/prompt": {"sessionId": session, "contentBlocks": [{"type": "text", "text": task}]},
        "session/wait": {"sessionId": session},
        "shutdown": {},
    }
    command, pipe = [find_dsh(), "--profile", "sdk"], subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, env=dsh.env, stdin=pipe, stdout=pipe, text=True, bufsize=1) as sdk:
        for method, params in requests.items():
            sdk.stdin.write(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}) + "\n")
            assert "error" not in next(each for each in map(json.loads, sdk.stdout) if each.get("id") == method)


def test_headless_and_sdk_runs_are_restored_with_dsh_down_and_it_catches_up(dsh, workspace):
    dsh.env["DSH_RECOVERY_DISABLE"] = OTHER_PLUGINS
    (workspace / "a").write_text("old\n")
    dsh.install("headless").install("sdk").install()
    assert run_headless(dsh, workspace, question(bash("echo new > a"), write("b"))).wait(dsh.timeout) == 0
    [headless] = [Chat(dsh, workspace, session.id) for session in dsh.sessions.all()]
    run_sdk(dsh, workspace, "by-sdk", question(write("c")))
    worked = headless.tree()

    turns = json.loads(headless.files("log", "--json").stdout)["turns"]
    assert [(each["sessionId"], each["changed"]) for each in turns] == [(headless.id, 2), ("by-sdk", 1)]
    assert "-new\n+old\n" in headless.files("diff", headless.id, 1, "a").stdout
    refused = headless.files("restore", headless.id, 1, stdin="n\n")
    assert (refused.returncode, "Restore    a" in refused.stderr, headless.tree()) == (1, True, worked)
    assert headless.files("restore", headless.id, 1, stdin="y\n").returncode == 0
    assert headless.texts() == {"a": "old\n", "c": "x"}
    assert headless.files("undo", stdin="y\n").returncode == 0
    assert headless.tree() == worked
    assert headless.files("restore", "by-sdk", 1, "--yes").returncode == 0
    assert set(headless.texts()) == {"a", "b"}

    chat = Chat(dsh.start(), workspace).ask(write("d"))
    fork = chat.rewind(1)
    assert "open in a running dsh" in chat.files("undo", "--yes").stderr
    dsh.kill()
    assert chat.files("undo", fork.outcome["rewindId"], "--yes").returncode == 0
    assert set(chat.texts()) == {"a", "b", "d"}
    assert "is unfinished" in dsh.cli("doctor").stdout
    dsh.start()
    dsh.wait_for(lambda: not chat.stored.archived, "the conversation to follow its files")
    assert (fork.stored.archived, chat.remembers()) == (True, True)


def test_beside_a_running_dsh_the_model_is_told_and_a_working_session_is_refused(chat):
    chat.ask(write("a")).ask(write("b"))
    assert chat.files("restore", chat.id, 1, "--revert", "--yes").returncode == 0
    assert set(chat.texts()) == {"b"}
    chat.ask(bash("true"))
    assert "turn 1 made to these files: a." in chat.notes()[0]
    refused = chat.start().files("restore", chat.id, 2, "--yes")
    assert (refused.returncode, "still working" in refused.stderr, set(chat.texts())) == (1, True, {"b"})
    chat.dsh.rpc("session/cancel", request={"sessionId": chat.id})
