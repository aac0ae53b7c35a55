"""Servers, jobs and other sessions at work beside a rewind, on real dsh."""

import json
import sys

import anyio
from support.real_programs import insert, rows, sqlite_server
from support.rewind_scene import Chat, bash, listed

from dsh_recovery_core import LiveSession, ToolCall
from dsh_recovery_core.testing import load_plugins
from recover_context import plugin
from recover_context.dsh.context import workspaces_of
from recover_context.engine import Lineage, Rewind

UNTIL_GO = "until [ -e ../go ]; do sleep 0.1; done"


def test_a_servers_database_is_left_and_the_process_named(chat):
    insert(chat.folder / "app.db", "first")
    code = "import sqlite3; db = sqlite3.connect('app.db'); db.execute('INSERT INTO t VALUES (1)'); db.commit()"
    with sqlite_server(chat.folder) as server:
        chat.ask(bash(f'{sys.executable} -c "{code}"; touch made'))
        reply = chat.dsh.run_command(chat.id, "/rewind 1 files")
        server.sql("INSERT INTO t VALUES ('later')")
    assert f"Open in process {server.pid}" in reply["text"]
    assert (rows(chat.folder / "app.db"), set(chat.tree())) == (["first", 1, "later"], {"app.db"})


def test_a_deletion_is_taken_back_beside_another_sessions_dev_server(chat):
    chat.sh("mkdir test; echo old > test/a; echo 'touch unnamed' > build.sh")
    Chat(chat.dsh, chat.folder).ask(bash(f"sh /dev/null; {UNTIL_GO}", run_in_background=True))  # it may write
    try:
        chat.ask(bash("rm -r test; sh build.sh"))
        reply = chat.dsh.run_command(chat.id, "/rewind 1 files")["text"]
    finally:
        (chat.folder.parent / "go").touch()
    assert (chat.texts()["test/a"], "unnamed" in chat.tree()) == ("old\n", True)
    assert reply.index("unnamed") < reply.index("To take one back") < reply.index("test/a")


def test_a_job_that_the_rewind_stops_holds_back_neither_its_log_nor_its_database(chat):
    insert(chat.folder / "app.db", "first")
    serve = "import sqlite3, time; db = sqlite3.connect('app.db'); log = open('server.log', 'a', buffering=1)\n"
    chat.put(**{"server.py": serve + "while True: print(db.execute('SELECT 1 FROM t'), file=log); time.sleep(0.02)"})
    code = "import sqlite3; db = sqlite3.connect('app.db'); db.execute('INSERT INTO t VALUES (1)'); db.commit()"
    chat.ask(bash(f'{sys.executable} -c "{code}"'), bash(f"{sys.executable} server.py", run_in_background=True))
    log = chat.folder / "server.log"
    chat.dsh.wait_for(lambda: log.exists() and log.stat().st_size)
    assert listed(chat.preview(1, what="files")["kept"], "reason") == {"app.db": "in-use", "server.log": "in-use"}
    preview, size = chat.preview(1), log.stat().st_size
    chat.dsh.wait_for(lambda: log.stat().st_size > size)
    chat.rewind(1, planId=preview["planId"], include=["server.log"], onConflict="overwrite")
    assert (rows(chat.folder / "app.db"), set(chat.tree())) == (["first"], {"app.db", "server.py"})


def test_what_run_code_writes_is_taken_back(shared_dsh, workspace):
    chat = Chat(shared_dsh, workspace, shared_dsh.create_session(workspace, preset="ptc"))
    code = f"(await import('node:fs')).writeFileSync({json.dumps(str(workspace / 'made'))}, 'x')"
    chat.ask({"tool": "run_code", "input": {"code": code, "description": "A test step"}})
    assert set(chat.tree()) == {"made"}
    chat.rewind(1)
    assert chat.tree() == {}


def test_what_a_command_leaves_running_is_never_the_users_and_a_rewind_stops_it(shared_dsh, workspace):
    chat = Chat(shared_dsh, workspace, shared_dsh.create_session(workspace, preset="minimal"))
    work = f"({UNTIL_GO}; echo x > late; while sleep 0.1; do echo x >> ../alive; done) &"
    chat.ask({"tool": "bash", "input": {"command": work}})
    (workspace.parent / "go").touch()
    shared_dsh.wait_for((workspace.parent / "alive").exists)
    assert listed(chat.preview(1)["kept"], "reason") == {"late": "uncertain"}
    chat.rewind(1, include=["late"])
    assert (chat.tree(), chat.preview(1)["running"]) == ({}, False)


def test_the_preview_says_where_the_agent_went(chat, tmp_path):
    (elsewhere := tmp_path.resolve() / "elsewhere").mkdir()
    chat.ask({"tool": "working_directory", "input": {"cd": str(elsewhere)}}, bash("echo 'touch made' | sh"))
    assert (elsewhere / "made").exists()
    assert listed(chat.preview(1)["notRestorable"], "reason") == {str(elsewhere): "ran-outside"}


def test_a_git_failure_shows_in_the_preview_the_bar_status_and_doctor(chat):
    chat.sh("git init -q; echo a > a; git add a; cp .git/index ../index; echo damaged > .git/index")
    try:
        chat.ask(bash("touch made"))
        assert [each["code"] for each in chat.preview(1)["warnings"]] == ["git-failed"]
        assert chat.call("state")["reason"]["code"] == "git-failed"
        doctor = chat.dsh.cli("doctor")
        assert (doctor.returncode, "git fails in" in doctor.stdout) == (1, True)
        assert f"git fails in {chat.folder}" in chat.dsh.cli("status").stdout
    finally:
        chat.sh("cp ../index .git/index")


def test_the_end_of_a_turn_closes_a_call_whose_own_end_was_lost(dsh_home, workspace, monkeypatch):
    async def turn():
        session = LiveSession(id="s", root_id="s", turn=1, workspace=str(workspace), cwd=str(workspace))
        await plugin.recovery_before_tool(recovery, ToolCall(id="1", name="bash", arguments={}, session=session))
        (workspace / "agents").touch()
        await plugin.recovery_turn_ended(recovery, session)

    recovery = load_plugins(dsh_home, {"recover-context": plugin})["recover-context"]
    monkeypatch.setattr(type(recovery), "spawn", lambda *_: None)  # the looks during a call need a running dsh
    files = workspaces_of(recovery).get(workspace)
    files.tracking.turn_started("s", 1)
    anyio.run(turn)
    (workspace / "users").touch()
    files.restores.run(Rewind(Lineage("s"), 1))
    workspaces_of(recovery).close()
    assert [path.name for path in workspace.iterdir()] == ["users"]
