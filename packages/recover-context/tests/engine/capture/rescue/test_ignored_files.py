"""An ignored file is stored when the agent harms it, and at no other time."""

import os
import sqlite3
from contextlib import closing

import pytest
from support.disasters import by_script
from support.platform_limits import needing
from support.real_programs import insert, rows, sqlite_server
from support.rewind_bench import Bench, die, in_child, paths, reasons, tree_of

from recover_context.engine import Lineage
from recover_context.engine.capture.rescue import ignored as rescue

# Random bytes do not compress, so a stored copy shows in the store's files as it is.
SECRET = os.urandom(200)


@pytest.fixture(autouse=True)
def project(bench):
    bench.write(".gitignore", ".env*\nconfig/\n*.db*\n")
    bench.write(".env", SECRET)


def is_on_disk(bench, content=SECRET):
    return any(content[:100] in (data or b"") for _, data in tree_of(bench.store).values())


def env(bench):
    return (bench.root / ".env").read_bytes()


def test_an_ignored_file_that_the_agent_never_harms_never_reaches_the_disk(bench):
    edited = os.urandom(200)
    with bench.turn(1):
        bench.shell("cat .env > /dev/null; touch made")
    bench.write(".env", edited)
    with bench.turn(2):
        bench.shell("rm made")
        job = bench.tracking.job_started("s", 2)
    bench.sh("rm .env")
    bench.tracking.after_tool(job)
    bench.rewind(1, scope="everything")
    assert not is_on_disk(bench)
    assert not is_on_disk(bench, edited)


def test_a_long_command_keeps_its_workspace_from_counting_as_idle(bench):
    with bench.turn(1), bench.tool(command="make; rm .env"):
        bench.engine.release(idle_for=0)
        bench.sh("rm .env")
    bench.rewind(1)
    assert env(bench) == SECRET


@pytest.mark.parametrize("path", [".env", "src/build/plan.py", ".vscode/settings.json"])
def test_what_an_edit_tool_overwrites_comes_back_and_undo_is_exact(bench, path):
    bench.write(path, SECRET)
    original = bench.tree()
    with bench.turn(1):
        bench.edit(path, "")
        bench.edit(path, "again")
    worked = bench.tree()
    assert is_on_disk(bench)
    assert paths(bench.rewind(1).changes) == [path]
    assert bench.tree() == original
    bench.undo()
    assert bench.tree() == worked


def test_what_an_edit_tool_overwrites_survives_a_crash_during_the_call(bench):
    def crash():
        bench.tracking.turn_started("s", 1)
        bench.tracking.before_tool("s", 1, ".env")
        bench.write(".env", "")
        die()

    assert in_child(crash)
    bench.restart()
    assert reasons(bench.preview(1).kept) == {".env": "uncertain"}
    bench.rewind(1, include={".env"})
    assert env(bench) == SECRET


def test_a_crash_during_a_script_loses_the_held_copy_and_the_preview_says_so(bench):
    def crash():
        bench.tracking.turn_started("s", 1)
        bench.tracking.before_tool("s", 1, command="sh cleanup.sh")
        bench.sh("rm .env")
        die()

    assert in_child(crash)
    bench.restart()
    assert reasons(bench.preview(1).not_restorable) == {".env": "rescue-lost"}


def test_what_git_clean_removes_comes_back(bench):
    bench.git_init()
    bench.sh("mkdir config dist; echo a > config/a; echo b > config/b; chmod 600 config/b; ln -s a config/link")
    bench.sh("echo built > dist/out.js; echo dist >> .gitignore; git add .")
    original = bench.tree()
    with bench.turn(1):
        bench.shell("git clean -qfdX")
    assert bench.rewind(1).not_restorable == []
    assert bench.tree() == original


def test_the_copy_that_is_rescued_is_the_latest_one(bench):
    with bench.turn(1):
        bench.shell("true")
        bench.write(".env", "the user's newer secret")
        bench.shell("rm .env")
    bench.rewind(1)
    assert bench.read(".env") == "the user's newer secret"


def test_the_users_later_edit_of_a_rescued_file_is_a_conflict(bench):
    with bench.turn(1):
        bench.edit(".env", "agent")
    bench.write(".env", "the user's")
    assert reasons(bench.preview(1).conflicts) == {".env": "ignored-changed"}
    bench.rewind(1, on_conflict="overwrite")
    assert env(bench) == SECRET
    bench.undo()
    assert bench.read(".env") == "the user's"


@needing("times finer than a second")
def test_a_rescued_database_obeys_the_rules_for_databases(bench):
    insert(bench.root / "app.db", "first")
    with bench.turn(1), bench.tool(command="sqlite3 app.db"), closing(sqlite3.connect(bench.root / "app.db")) as db, db:
        db.execute("DELETE FROM t")
    with sqlite_server(bench.root, journal="delete"):
        assert reasons(bench.rewind(1).kept) == {"app.db": "in-use"}
    bench.rewind(1)
    assert rows(bench.root / "app.db") == ["first"]


def test_only_small_files_are_held_in_memory_and_the_shallowest_come_first(bench, monkeypatch):
    monkeypatch.setattr(rescue, "MAX_OPEN", 0)
    bench.write(".env.large", bytes(rescue.MAX_FILE + 1))
    for number in range(9):
        bench.write(f"config/deep/{number}", bytes([number]) * 1_000_000)
        os.utime(bench.root / f"config/deep/{number}", (1e9 + number,) * 2)
    with bench.turn(1), bench.tool(command="sh cleanup.sh"):
        bench.sh("rm -r .env* config")
    assert paths(bench.rewind(1).not_restorable) == [".env.large", "config/deep/0"]
    assert env(bench) == SECRET


def test_workspaces_share_the_memory_and_a_resting_one_gives_way(tmp_path, monkeypatch):
    monkeypatch.setattr(rescue, "MAX_IN_ALL", 100_000)
    first, second = Bench(tmp_path / "first"), Bench(tmp_path / "second")
    for each in (first, second):
        each.write("a.log", bytes(60_000))
        each.write("b.log", bytes(30_000))
    with first.turn(1), first.tool(), second.turn(1):
        by_script(second, "a.log")
    assert paths(second.preview(1).not_restorable) == ["a.log"]
    second.write("a.log", bytes(60_000))
    with second.turn(2):
        by_script(second, "a.log")
    assert paths(second.preview(2).changes) == ["a.log"]
    first.engine.close()
    second.engine.close()


@pytest.mark.parametrize("by", ["a rewind", "the agent"])
def test_a_file_stays_ignored_when_its_rule_is_taken_away(bench, by):
    later = os.urandom(200)
    with bench.turn(1):
        bench.shell("echo token >> .gitignore")
    bench.write("token", later)
    if by == "a rewind":
        bench.rewind(1)
    else:
        with bench.turn(2):
            bench.shell("rm .gitignore")
    bench.restart()
    bench.write("token", later + b"more")
    bench.workspace.capture()
    assert not is_on_disk(bench)
    assert not is_on_disk(bench, later)
    bench.git_init()
    bench.sh("git add token")
    bench.workspace.capture()
    assert is_on_disk(bench, later)


def test_a_file_that_the_agent_first_ignores_and_then_edits_is_restored(bench):
    bench.restart(rescue_ignored=False)
    bench.write("s.json", "old")
    original = bench.tree()
    with bench.turn(1):
        bench.shell("echo s.json >> .gitignore")
        bench.edit("s.json", "newer")
    bench.rewind(1)
    assert bench.tree() == original


def test_always_store_keeps_ignored_files_like_any_other(bench):
    bench.write("config/big/model.bin", bytes(2 * rescue.MAX_FILE))
    bench.restart(always_store=(".env", "config/big/"), rescue_ignored=False)
    original = bench.tree()
    with bench.turn(1):
        bench.shell("rm -r .env config")
    bench.rewind(1)
    assert bench.tree() == original


def test_never_store_is_stored_in_no_case_and_so_never_replaced(bench):
    made = os.urandom(200)
    bench.write("Keys/id.pem", SECRET)
    bench.restart(never_store=(".env", "keys/"), always_store=(".env",))
    with bench.turn(1):
        bench.edit(".env", "agent")
        bench.edit("Keys/new.pem", made)
        bench.shell("echo x > Keys/id.pem")
    worked, listed = bench.tree(), {".env", "Keys/id.pem", "Keys/new.pem"}
    plan = bench.rewind(1, scope="everything", include=listed)
    assert reasons(plan.not_restorable) == dict.fromkeys(listed, "never-store")
    assert (bench.tree(), is_on_disk(bench), is_on_disk(bench, made)) == (worked, False, False)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("rm -r .venv", [".venv"]),
        ("mkdir .venv/lib/python3.11/site-packages/x", [".venv"]),
        ("mkdir web/node_modules/x", ["web/node_modules"]),
        ("echo '{}' > web/node_modules/.package-lock.json", ["web/node_modules"]),
        ("mkdir web/node_modules/.cache .venv/lib/python3.11/site-packages/__pycache__", []),
    ],
)
def test_a_changed_dependency_folder_gets_one_line(bench, command, expected):
    bench.sh("mkdir -p .venv/lib/python3.11/site-packages/pip web/node_modules/left-pad")
    with bench.turn(1), bench.tool(command="sh install.sh"):
        bench.sh(command)
    assert reasons(bench.preview(1).items()) == dict.fromkeys(expected, "out-of-step")
    assert bench.workspace.history.changed_in_turn(Lineage("s"), 1) == []


def test_overwriting_brings_back_the_last_version_that_holds_the_users_lines(bench):
    bench.write(".env", "A=1\n")
    with bench.turn(1):
        bench.shell("echo AGENT=1 >> .env")
    bench.sh("echo MINE=1 >> .env")
    with bench.turn(2):
        bench.shell("rm .env")
    assert reasons(bench.preview(1).conflicts) == {".env": "no-merge"}
    bench.rewind(1, on_conflict="overwrite")
    assert bench.read(".env") == "A=1\nAGENT=1\nMINE=1\n"


def test_a_mistaken_answer_does_not_cost_what_was_rescued(bench):
    with bench.turn(1), bench.long_command("make reset"):
        bench.write(".env", "")
    bench.rewind(1, on_conflict="keep")
    bench.rewind(1, include={".env"})
    assert (bench.root / ".env").read_bytes() == SECRET


@pytest.mark.parametrize("name", [".env", "data/notes", "app.db"])
@pytest.mark.parametrize("deletes", [False, True])
def test_the_users_own_change_to_an_ignored_file_is_not_called_unrestorable(tmp_path, name, deletes):
    bench = Bench(tmp_path)
    bench.write(".gitignore", ".env\ndata/\n*.db\n")
    bench.write(name, b"SQLite format 3\0".ljust(512))
    with bench.turn(1):
        bench.shell("touch one")
        bench.sh(f"rm {name}" if deletes else f"echo mine >> {name}")
        bench.shell("touch two")
    plan = bench.preview(1)
    assert (paths(plan.changes), plan.not_restorable) == (["one", "two"], [])
    assert [(item.reason, item.author.kind, item.action) for item in plan.kept] == [("other-author", "user", None)]
    assert bench.preview(1, scope="everything").not_restorable
    bench.engine.close()
