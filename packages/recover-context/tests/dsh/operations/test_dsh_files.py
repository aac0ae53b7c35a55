"""What becomes of the files, on real dsh with its real tools."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.rewind_bench import LINES, tree_of
from support.rewind_scene import Chat, bash, declined, edit, listed, question, read, running_dsh, subagent, write

from dsh_recovery_core import file_lock

pytestmark = pytest.mark.xdist_group("rewind")


def test_a_file_that_the_agent_stops_ignoring_survives(chat):
    chat.sh("mkdir data; echo precious > data/x.db; echo data/ > .gitignore")
    before = chat.tree()
    assert chat.ask(bash(": > .gitignore")).rewind(1).tree() == before


def test_the_users_file_is_kept_when_they_ask_again(chat):
    chat.ask(read("in.csv"), write("error.txt"))
    chat.put(**{"in.csv": "1,2"})
    assert listed(chat.preview(1)["kept"], "author") == {"in.csv": {"kind": "user"}}
    assert chat.rewind(1).texts() == {"in.csv": "1,2"}


def test_the_users_lines_are_merged_and_undo_is_exact(chat):
    chat.put(code=LINES)
    chat.ask(read("code"), edit("code", "line 1\n", "agent\n"))
    chat.sh("sed -i 's/line 20/user/' code")
    before = chat.tree()
    assert listed(chat.preview(1)["changes"]) == {"code": "merge"}
    [diff] = chat.call("diff", turn=1, paths=["code"])["diffs"]
    assert "-agent\n+line 1\n" in diff["text"]
    fork = chat.rewind(1)
    assert fork.texts() == {"code": LINES.replace("line 20", "user")}
    fork.undo()
    assert chat.tree() == before


def test_a_question_without_tools_writes_nothing(chat):
    chat.put(a="mine")
    chat.ask()
    before = (chat.folder / "a").stat()
    assert chat.rewind(1).outcome["changes"] == []
    after = (chat.folder / "a").stat()
    assert (after.st_ino, after.st_ctime_ns) == (before.st_ino, before.st_ctime_ns)


def test_another_sessions_work_is_kept_unless_the_scope_is_everything(chat):
    asked = question({"text": "Hello", "gate": chat.id})
    chat.dsh.prompt(chat.id, asked)
    chat.dsh.wait_for(lambda: chat.dsh.model.asked(asked))
    other = Chat(chat.dsh, chat.folder).ask(write("a.txt"))
    chat.dsh.model.release(chat.id)
    chat.dsh.wait_idle(chat.id)
    assert chat.preview(1)["kept"][0]["author"]["session"] == other.id
    fork = chat.rewind(1)
    assert fork.texts() == {"a.txt": "x"}
    fork.undo()
    assert chat.rewind(1, scope="everything").texts() == {}


def test_a_file_that_cannot_be_captured_is_named_and_left(chat):
    chat.ask(write("a.txt", "1")).ask(bash("echo 2 > a.txt; mkfifo pipe"))
    fork = chat.rewind(2)
    assert listed(fork.outcome["notRestorable"], "reason") == {"pipe": "special"}
    assert (fork.texts(), (chat.folder / "pipe").is_fifo()) == ({"a.txt": "1"}, True)


def test_shell_changes_are_reversed_from_the_very_first_action(chat):
    chat.sh("echo module > go.mod; echo old > run.sh; chmod 755 run.sh; chmod 640 go.mod")
    before = chat.tree()
    chat.ask(bash("rm go.mod; sed -i s/old/new/ run.sh; chmod 600 run.sh; cat > new.txt <<EOF\nhello\nEOF"))
    assert {item["author"]["via"] for item in chat.preview(1)["changes"]} == {"shell"}
    assert chat.rewind(1).tree() == before


def test_odd_names_odd_bytes_and_changes_of_kind_come_back_exactly(chat, tmp_path):
    names = ("中文 名.txt", "-rf", os.fsdecode(b"bad\xff"))
    for name, content in zip(names, ("中文".encode("gbk"), "é".encode("utf-16"), bytes(range(256))), strict=True):
        (chat.folder / name).write_bytes(content)
    (outside := tmp_path / "outside").mkdir()
    (outside / "inner").write_text("not ours")
    chat.sh("mkdir folder; echo 1 > folder/inner; echo 2 > file; ln -s file link")
    before, beyond = chat.tree(), tree_of(outside)
    chat.ask(bash(f"rm -r ./*; ln -s {outside} folder; mkdir file; touch file/x link; chmod +x link"))
    after = chat.tree()
    fork = chat.rewind(1)
    assert (fork.tree(), tree_of(outside)) == (before, beyond)
    fork.undo()
    assert chat.tree() == after


def test_a_write_in_dshs_home_is_listed_and_left(chat):
    (file := chat.dsh.home / "by-the-agent.txt").write_text("old")
    chat.ask(read(str(file)), write(str(file)))
    assert listed(chat.preview(1)["notRestorable"], "reason") == {str(file): "outside"}
    assert file.name in chat.rewind(1).notes()[0]
    assert file.read_text() == "x"


def test_a_relative_path_follows_the_working_directory(chat):
    chat.sh("mkdir sub")
    chat.ask({"tool": "working_directory", "input": {"cd": "sub"}}, write("a.txt"))
    assert listed(chat.preview(1)["changes"]) == {"sub/a.txt": "delete"}


def test_a_subagent_that_runs_on_is_stopped_and_reversed(chat):
    chat.ask(subagent(write("c.txt"), bash("for _ in $(seq 5000); do echo more >> busy.txt; sleep 0.02; done")))
    chat.dsh.wait_for((chat.folder / "busy.txt").exists)
    assert chat.preview(1)["running"]
    assert chat.rewind(1).remembers()
    assert chat.texts() == {}


def test_what_changes_while_only_a_job_runs_is_uncertain(chat, tmp_path):
    chat.ask(bash(f"until [ -e {tmp_path}/go ]; do sleep 0.02; done; echo 1 > by-job", run_in_background=True))
    (tmp_path / "go").touch()
    chat.dsh.wait_for(lambda: chat.stored.last_turn.number == 2, "the turn that the job's end starts")
    chat.dsh.wait_idle(chat.id)
    chat.preview(1)
    chat.put(later="mine")
    authors = listed(chat.preview(1)["kept"], "author")
    assert authors == {"by-job": {"kind": "uncertain", "via": "background-job"}, "later": {"kind": "user"}}
    assert chat.rewind(1, include=["by-job"]).texts() == {"later": "mine"}


def test_an_approved_command_is_the_agents_but_the_wait_for_it_is_uncertain(chat, tmp_path):
    chat.ask().dsh.run_command(chat.id, "/permission workspace-write")
    wider = {"sandbox_permissions": "danger-full-access", "justification": str(tmp_path / "allowed")}
    chat.dsh.prompt(chat.id, question(bash("echo 1 > by-agent", **wider)))
    chat.dsh.wait_for(lambda: chat.dsh.events(chat.id, "approval/asked"))
    chat.preview(1)
    chat.put(meanwhile="mine")
    (tmp_path / "allowed").touch()
    chat.dsh.wait_idle(chat.id)
    fork = chat.rewind(1)
    assert listed(fork.outcome["changes"]) == {"by-agent": "delete"}
    assert listed(fork.outcome["kept"], "author") == {"meanwhile": {"kind": "uncertain", "via": "approval"}}


def test_the_users_git_is_not_touched(chat):
    chat.sh(
        "git init -q . && echo 1 > a.txt && git add a.txt && git init -q lib && mkdir wt"
        " && echo 'gitdir: ../lib/.git' > wt/.git && echo 1 | tee lib/x wt/y"
    )
    before = chat.tree()
    assert chat.ask(bash("echo 2 | tee a.txt lib/x wt/y")).rewind(1).tree() == before


def test_an_ignored_secret_is_stored_only_once_the_agent_harms_it(chat):
    chat.put(**{".gitignore": ".env\n", ".env": "KEY=marker\n"})
    chat.ask(read(".env"), bash("cat .env"))
    chat.preview(1)
    with closing(sqlite3.connect(chat.store / "store.db")) as store:
        assert store.execute("SELECT count(*) FROM blobs").fetchone() == (1,)  # .gitignore
    assert not any(b"marker" in file.read_bytes() for file in chat.store.iterdir())
    for step in (write(".env", ""), bash("rm .env")):
        chat.ask(read(".env"), step)
        chat.rewind(len(chat.questions), what="files")
        assert chat.texts()[".env"] == "KEY=marker\n"


def test_reverting_a_middle_turn_changes_only_its_file(chat):
    chat.ask(write("a")).ask(write("b")).ask(write("c"))
    assert listed(chat.preview(2, revert=True)["changes"]) == {"b": "delete"}
    chat.call("revert", turn=2)
    assert set(chat.texts()) == {"a", "c"}
    assert "turn 2 made to these files: b." in chat.notes()[0]
    chat.undo()
    assert set(chat.texts()) == {"a", "b", "c"}
    assert "changed again: b." in chat.notes()[1]
    assert chat.remembers()


def test_leftovers_go_only_when_named_and_never_while_their_session_works(chat):
    Chat(chat.dsh, chat.folder).ask(write("old-1"), write("old-2"))
    busy = Chat(chat.dsh, chat.folder).start(write("in-use"))
    preview = chat.ask().preview(1)
    assert (list(listed(preview["leftovers"])), preview["leftoversTicked"]) == (["old-1", "old-2"], False)
    assert set(chat.rewind(1, leftovers=["old-1", "in-use"]).texts()) == {"old-2", "in-use"}
    chat.dsh.rpc("session/cancel", request={"sessionId": busy.id})


@pytest.mark.parametrize("harm", ["deleted", "garbled"])
def test_without_its_snapshot_only_the_conversation_can_be_rewound(chat, harm):
    chat.put(a="old")
    chat.ask(bash("echo new > a")).preview(1)
    if harm == "deleted":
        shutil.rmtree(chat.store)
    else:
        with closing(sqlite3.connect(chat.store / "store.db")) as store, store:
            store.execute("UPDATE chunks SET data = x'00'")
    with declined("no-snapshot" if harm == "deleted" else "snapshot-damaged"):
        chat.rewind(1)
    assert (chat.texts(), chat.stored.archived, chat.forks()) == ({"a": "new\n"}, False, [])
    fork = chat.rewind(1, what="conversation")
    assert "is not known" in fork.notes()[0]
    assert fork.remembers()
    shutil.rmtree(chat.store)  # other tests verify every store


@pytest.fixture(scope="module")
def tight_dsh(tmp_path_factory):
    """Limits come from both config files."""
    folder = tmp_path_factory.mktemp("tight")
    (older := folder / "home" / "storages" / "recover-context").mkdir(parents=True)
    (older / "config.json").write_text('{"maxFiles": 5, "maxTotalBlobBytes": 7, "cleanupPreviousArtifacts": false}')
    (folder / "user").mkdir()
    config = "[recover-context]\nmax_total_blob_bytes = 1_000_000\n"
    with running_dsh(folder, config=config, HOME=str(folder / "user")) as dsh:
        yield dsh


def test_past_max_files_nothing_is_deleted_and_the_snapshot_is_incomplete(tight_dsh, workspace):
    for number in range(20):
        (workspace / f"{number:02}").write_text("old")
    chat = Chat(tight_dsh, workspace).ask(bash("echo new > 00"))
    preview, state = chat.preview(1), chat.call("state")
    assert (state["tracking"], state["reason"]["code"]) == ("partial", "max-files")
    assert (listed(preview["notRestorable"], "reason")["."], preview["leftoversTicked"]) == ("max-files", False)
    assert len(chat.rewind(1).texts()) == 20


def test_the_store_stays_under_its_cap_and_kept_turns_restore(tight_dsh, workspace):
    chat = Chat(tight_dsh, workspace)
    for _ in range(10):
        before = chat.tree()
        chat.ask(bash("head -c 300000 /dev/urandom > bulk"))
    with declined("snapshot-expired"):
        chat.rewind(1)
    assert "/rewind 1 conversation" in tight_dsh.run_command(chat.id, "/rewind 1")["text"]
    with closing(sqlite3.connect(chat.store / "store.db")) as store:
        assert store.execute("SELECT total(stored) FROM blobs").fetchone()[0] < 1_000_000
    assert chat.rewind(10).tree() == before


def test_the_home_folder_is_not_tracked_but_its_conversation_rewinds(tight_dsh):
    chat = Chat(tight_dsh, tight_dsh.home.parent / "user").ask().ask(write("a"))
    state = chat.call("state")
    assert (state["tracking"], "home folder" in state["reason"]["message"]) == ("off", True)
    with declined("untracked-home"):
        chat.rewind(2)
    fork = chat.rewind(2, what="conversation")
    assert fork.remembers()
    assert fork.undo()["sessionId"] == chat.id
    assert ((chat.folder / "a").exists(), chat.stored.archived, fork.stored.archived) == (True, False, True)


def test_a_tool_that_the_barrier_let_go_is_not_restorable_and_the_model_is_told(tmp_path, workspace):
    with running_dsh(tmp_path, config="[recover-context]\nbarrier_timeout_ms = 200\n") as dsh:
        chat = Chat(dsh, workspace)
        chat.put(a="old")
        chat.ask().preview(1)
        with file_lock(chat.store / "lock"):
            chat.ask(bash("echo new > a"))
            assert chat.call("state")["tracking"] == "full"  # it answers while the store is locked
        fork = chat.rewind(2)
        assert listed(fork.outcome["notRestorable"], "reason")["."] == "capture-gap"
        assert (fork.texts(), "is not known" in fork.notes()[0]) == ({"a": "new\n"}, True)


def test_a_conflict_in_the_slash_command_gives_the_lines_to_type(chat):
    chat.ask(write("a", "agent")).put(a="mine")
    typed = chat.dsh.run_command(chat.id, "/rewind 1 files")["text"].partition("To overwrite: ")[2]
    assert (chat.dsh.run_command(chat.id, typed)["kind"], chat.tree()) == ("success", {})
