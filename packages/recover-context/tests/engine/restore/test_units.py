"""Databases, ignored folders and hard links are restored whole or left whole."""

import os

import pytest
from support.platform_limits import needing
from support.real_programs import as_root, insert, named_as_holder, program, rows, sqlite_server
from support.rewind_bench import paths, reasons, refused

from recover_context.engine import Lineage, Revert
from recover_context.engine.capture import ingest


def agent_inserts(bench, value, name="app.db"):
    with bench.tool(command=f"sqlite3 {name}"):
        insert(bench.root / name, value)


def test_a_database_that_a_server_has_open_is_left_and_loses_no_commit(bench):
    insert(bench.root / "app.db", "first")
    with sqlite_server(bench.root) as server:
        with bench.turn(1):
            agent_inserts(bench, "agent")
            bench.edit("a.txt")
        plan = bench.rewind(1, scope="everything", on_conflict="overwrite")
        server.sql("INSERT INTO t VALUES ('later')")
    assert (paths(plan.changes), reasons(plan.kept)) == (["a.txt"], {"app.db": "in-use"})
    assert plan.kept[0].holders[0].split()[0] == named_as_holder(server)
    assert rows(bench.root / "app.db") == ["first", "agent", "later"]


def test_a_copy_taken_under_a_live_server_goes_back_whole_but_only_if_ticked(bench):
    insert(bench.root / "app.db", "first")
    with sqlite_server(bench.root) as server:
        server.sql("INSERT INTO t VALUES ('only in the log')")
        with bench.turn(1):
            agent_inserts(bench, "agent")
    assert reasons(bench.rewind(1).kept) == {"app.db": "live-copy"}
    assert paths(bench.rewind(1, include={"app.db"}).changes) == ["app.db"]
    assert rows(bench.root / "app.db") == ["first", "only in the log"]


def test_a_database_at_rest_goes_back_as_one_row_with_the_log_of_a_killed_server(bench):
    insert(bench.root / "app.db", "first")
    original = bench.tree()
    with bench.turn(1), bench.tool(), program(bench.root, "db = sqlite3.connect('app.db', isolation_level=None)") as it:
        it.sql("PRAGMA journal_mode = wal; INSERT INTO t VALUES ('agent')")
        it.crash()
    worked = bench.tree()
    assert bench.rewind(1, exclude={"app.db-wal"}).changes == []
    [item] = bench.rewind(1).changes
    assert (item.path, item.unit, item.files, bench.tree()) == ("app.db", "database", 3, original)
    bench.undo()
    assert bench.tree() == worked
    assert rows(bench.root / "app.db") == ["first", "agent"]


def test_a_commit_in_the_log_after_the_agents_makes_the_whole_database_a_conflict(bench):
    insert(bench.root / "app.db", "first")
    with bench.turn(1):
        bench.shell("true")
        with bench.tool(), sqlite_server(bench.root) as server:
            server.sql("INSERT INTO t VALUES ('agent')")
    with program(bench.root, "db = sqlite3.connect('app.db', isolation_level=None)") as it:
        it.sql("INSERT INTO t VALUES ('user')")
        os.kill(it.pid, 9)
    assert reasons(bench.preview(1).conflicts) == {"app.db": "unit-changed"}
    assert paths(bench.preview(1).items()) == ["app.db"]
    bench.rewind(1, on_conflict="overwrite")
    assert (set(bench.tree()), rows(bench.root / "app.db")) == ({"app.db"}, ["first"])


def test_the_users_rows_from_before_the_agents_survive(bench):
    insert(bench.root / "app.db", "first")
    with bench.turn(1):
        pass
    insert(bench.root / "app.db", "user")
    with bench.turn(2):
        agent_inserts(bench, "agent")
    bench.rewind(1)
    assert rows(bench.root / "app.db") == ["first", "user"]


def test_a_copy_taken_inside_a_transaction_is_not_restorable(bench):
    insert(bench.root / "app.db", "first")
    with sqlite_server(bench.root, journal="delete") as server:
        server.sql("BEGIN; INSERT INTO t VALUES ('half')")
        with bench.turn(1), bench.tool():
            server.sql("COMMIT")
    assert reasons(bench.rewind(1, include={"app.db"}).not_restorable) == {"app.db": "being-written"}
    assert rows(bench.root / "app.db") == ["first", "half"]


def test_a_database_that_changed_as_it_was_read_is_not_restorable(bench, monkeypatch):
    def commit_and_read(path, stat, real=ingest.read_chunks):
        insert(bench.root / "app.db", "x" * 9000)
        return real(path, stat)

    insert(bench.root / "app.db", "first")
    with monkeypatch.context() as patch:
        patch.setattr(ingest, "read_chunks", commit_and_read)
        before = bench.workspace.capture()
    assert reasons(bench.restore(before).not_restorable) == {"app.db": "being-written"}
    assert len(rows(bench.root / "app.db")) == 2


def test_a_deleted_database_comes_back(bench):
    insert(bench.root / "app.db", "first")
    with bench.turn(1):
        bench.shell("rm app.db")
    assert [(item.action, item.unit) for item in bench.rewind(1).changes] == [("create", "database")]
    assert rows(bench.root / "app.db") == ["first"]


def test_a_file_whose_name_only_ends_in_journal_is_no_database(bench):
    with bench.turn(1):
        bench.shell("echo a > my; echo b > my-journal")
    assert paths(bench.rewind(1, exclude={"my"}).changes) == ["my-journal"]


@as_root
@needing("file modes")
def test_another_users_database_counts_as_in_use(bench):
    insert(bench.root / "app.db", "first")
    os.chown(bench.root / "app.db", 1234, 1234)
    with bench.turn(1):
        agent_inserts(bench, "agent")
    assert reasons(bench.rewind(1).kept) == {"app.db": "other-owner"}
    bench.rewind(1, include={"app.db"})
    assert rows(bench.root / "app.db") == ["first"]


@pytest.fixture
def data_folder(bench):
    bench.sh("mkdir -p pg/base; echo 16 | tee pg/PG_VERSION pg/base/PG_VERSION; echo old | tee pg/base/1 pg/base/2")


def test_a_database_folder_is_left_while_any_file_in_it_is_open(bench, data_folder):
    original = bench.tree()
    with program(bench.root, "held = open('pg/base/2')"):
        with bench.turn(1):
            bench.shell("echo new > pg/base/1; touch pg/base/3")
        assert reasons(bench.rewind(1).kept) == {"pg": "in-use"}
    assert [(item.path, item.files) for item in bench.rewind(1).changes] == [("pg", 2)]
    assert bench.tree() == original


def test_a_later_turns_write_anywhere_in_a_database_folder_is_a_conflict(bench, data_folder):
    original = bench.tree()
    for turn in (1, 2):
        with bench.turn(turn):
            bench.shell(f"echo new > pg/base/{turn}")
    with refused("conflict"):
        bench.restore(Revert(Lineage("s"), 1))
    bench.restore(Revert(Lineage("s"), 1), on_conflict="overwrite")
    assert bench.tree() == original


def test_a_database_folder_that_was_copied_while_its_server_ran_starts_unticked(bench, data_folder):
    bench.write("pg/postmaster.pid")
    with bench.turn(1):
        bench.shell("echo new > pg/base/1; rm pg/postmaster.pid")
    assert reasons(bench.rewind(1).kept) == {"pg": "live-copy"}


@pytest.mark.parametrize("folder", ["pg", "state"])
def test_a_folder_with_a_change_that_cannot_be_restored_is_not_touched(bench, data_folder, folder):
    bench.write(".gitignore", "state/\n")
    bench.write(f"{folder}/segment-1", "x" * 200)
    bench.restart(track_size_cap=100, max_rescue_bytes=0)
    with bench.turn(1):
        bench.shell(f"rm {folder}/segment-1; echo compacted > {folder}/segment-2")
    worked = bench.tree()
    assert reasons(bench.rewind(1).not_restorable) == {folder: "unit-incomplete"}
    assert bench.tree() == worked


def test_of_a_folder_that_is_wholly_gone_what_we_hold_comes_back(bench, data_folder):
    bench.write("pg/big", "x" * 200)
    bench.restart(track_size_cap=100, max_rescue_bytes=0)
    with bench.turn(1):
        bench.shell("rm -r pg")
    assert reasons(bench.rewind(1).not_restorable) == {"pg/big": "too-large"}
    assert bench.read("pg/base/1") == "old\n"


def test_an_ignored_folder_in_use_is_not_touched_but_build_output_is(bench):
    bench.sh("mkdir state dist; touch state/log dist/log; echo state/ > .gitignore")
    with program(bench.root, "held = open('state/log', 'a'), open('dist/log', 'a')"):
        with bench.turn(1):
            bench.shell("touch state/new dist/new")
        plan = bench.rewind(1)
    assert (paths(plan.changes), reasons(plan.kept)) == (["dist/new"], {"state": "in-use"})


@pytest.mark.parametrize("watch", [True, False])
def test_all_names_of_a_hard_linked_file_go_back_and_stay_one_file(bench, watch):
    bench.watch = watch
    bench.restart()
    bench.sh("mkdir d; echo old > a; ln a d/b")
    with bench.turn(1):
        bench.shell("echo new > a")
    assert [(item.path, item.files) for item in bench.rewind(1).items()] == [("a", 2)]
    assert (bench.read("d/b"), (bench.root / "a").samefile(bench.root / "d/b")) == ("old\n", True)
    bench.undo()
    assert (bench.read("d/b"), (bench.root / "a").samefile(bench.root / "d/b")) == ("new\n", True)


def test_files_that_the_agent_linked_get_their_own_contents_back(bench):
    bench.sh("echo one > a; echo two > b")
    original = bench.tree()
    with bench.turn(1):
        bench.shell("ln -f a b; echo new > a")
    bench.rewind(1)
    assert bench.tree() == original
