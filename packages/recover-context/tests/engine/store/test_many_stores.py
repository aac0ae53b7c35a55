"""Each workspace finds its own store, also after a move, and a busy or broken store costs the others nothing."""

import errno
import shutil
from contextlib import closing

import anyio
import pytest
from support.rewind_bench import advance_clock, refused
from support.store_tools import DAY, benches_in, files, files_json, sql

from dsh_recovery_core import file_lock
from dsh_recovery_core.testing import load_plugins
from recover_context import plugin
from recover_context.config import NAME
from recover_context.dsh.context import workspaces_of
from recover_context.dsh.operations import housekeeping
from recover_context.engine import Undo


@pytest.fixture
def pair(dsh_home, tmp_path):
    """Two workspaces with one turn each, in the order in which commands visit them."""
    with benches_in(dsh_home, tmp_path, "one", "two") as benches:
        for bench in benches:
            bench.write("a", "old")
            with bench.turn(1):
                bench.edit("a", "new")
            bench.restart()
        yield sorted(benches, key=lambda bench: bench.workspace.access.folder)


@pytest.mark.parametrize("restart", [True, False])
@pytest.mark.parametrize("moved", ["folder", "parent"])
def test_history_follows_a_workspace_that_is_moved_and_linked(pair, tmp_path, moved, restart):
    bench = pair[0]
    with bench.turn(2):
        bench.edit("a", "newer")
    bench.rewind(2)
    old = bench.root if moved == "folder" else bench.root.parent
    old.symlink_to(old.rename(tmp_path / "elsewhere"))
    if restart:
        bench.restart()
    bench.workspace = bench.engine.get(bench.root.resolve())
    bench.engine.of_operation(bench.last).restores.run(Undo(bench.last))
    assert bench.read("a") == "newer"
    bench.rewind(1)
    assert bench.read("a") == "old"
    assert {row["workspace"] for row in files_json("usage")} == {str(each.root.resolve()) for each in pair}


def test_a_new_project_at_the_old_place_gets_a_history_of_its_own(pair, tmp_path):
    bench, elsewhere = pair[0], tmp_path / "elsewhere"
    bench.root.symlink_to(bench.root.rename(elsewhere))
    bench.engine.get(bench.root).capture()
    bench.root.unlink()
    bench.write("a", "another project")
    bench.workspace = bench.engine.get(bench.root)
    with refused("no-snapshot"):
        bench.rewind(1)
    bench.root = elsewhere
    bench.restart()
    bench.rewind(1)
    assert bench.read("a") == "old"


def test_a_link_to_another_workspace_does_not_replace_that_ones_history(pair):
    first, second = pair
    with second.turn(2):
        second.edit("a", "newer")
    shutil.rmtree(first.root)
    first.root.symlink_to(second.root)
    second.restart()
    second.rewind(2)
    assert second.read("a") == "new"


def leave_unfinished(bench):
    bench.workspace.restores.begin("rewind")
    bench.restart()


@pytest.mark.timeout(60)
def test_commands_do_not_wait_for_a_store_whose_lock_is_held(pair):
    first, second = pair
    leave_unfinished(first), leave_unfinished(second)
    with file_lock(first.workspace.access.folder / "lock"):
        assert len(files_json("log")["turns"]) == 2
        assert second.workspace.restores.all() == []
        assert (files("verify").exit_code, files("usage").exit_code) == (0, 0)
        assert [bool(row["problem"]) for row in files_json("gc")] == [True, False]


BREAKAGES = {
    "newer": lambda bench: sql(bench, "PRAGMA user_version = 99"),
    "garbage": lambda bench: (bench.workspace.access.folder / "store.db").write_bytes(b"junk" * 5000),
}


@pytest.mark.parametrize("kind", BREAKAGES)
def test_a_broken_store_is_named_and_the_others_are_listed(pair, kind):
    first, second = pair
    BREAKAGES[kind](first)
    log = files_json("log")
    assert ([turn["workspace"] for turn in log["turns"]], len(log["problems"])) == ([str(second.root)], 1)
    assert {row["workspace"]: row["turns"] for row in files_json("usage")} == {str(first.root): 0, str(second.root): 1}
    result = files("log")
    assert (result.exit_code, log["problems"][0] in result.stderr) == (1, True)


def test_a_store_whose_root_file_cannot_be_read_hides_no_other(pair):
    root_file = pair[0].workspace.access.folder / "root"
    root_file.unlink()
    root_file.mkdir()
    assert [turn["workspace"] for turn in files_json("log")["turns"]] == [str(pair[1].root)]


def keep_house(home, monkeypatch, rounds, between=lambda: None):
    class Done(Exception):
        pass

    async def sleep(_):
        between()
        if not next(left):
            raise Done

    left = iter(range(rounds - 1, -1, -1))
    monkeypatch.setattr(anyio, "sleep", sleep)
    recovery = load_plugins(home, {NAME: plugin})[NAME]
    with closing(workspaces_of(recovery)), pytest.raises(Done):
        anyio.run(housekeeping.keep_house, recovery)


def test_housekeeping_tries_again_after_an_error(pair, dsh_home, monkeypatch):
    def fail(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    shutil.rmtree(pair[0].root)
    advance_clock(monkeypatch, 31 * DAY)
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.glob", fail)
        keep_house(dsh_home, monkeypatch, 2, between=patch.undo)
    assert [each.root for each in pair[1].engine.stored()] == [pair[1].root]


@pytest.mark.timeout(60)
def test_housekeeping_does_not_wait_for_a_store_whose_lock_is_held(pair, dsh_home, monkeypatch):
    first, second = pair
    leave_unfinished(first), leave_unfinished(second)
    shutil.rmtree(second.root)
    advance_clock(monkeypatch, 31 * DAY)
    with file_lock(first.workspace.access.folder / "lock"):
        keep_house(dsh_home, monkeypatch, 2)
    assert [each.root for each in first.engine.stored()] == [first.root]


def test_usage_adds_up_and_changes_nothing(pair):
    first, second = pair
    second.sh("head -c 300000 /dev/urandom > large")
    second.workspace.capture()
    leave_unfinished(second)
    before = {file: file.read_bytes() for file in first.store.rglob("*") if file.is_file()}
    larger, smaller = files_json("usage")
    assert (larger["workspace"], larger["versions"], smaller["versions"]) == (str(second.root), 3, 2)
    assert 300_000 < larger["contentBytes"] < larger["storeBytes"] < 500_000
    assert str(first.root) in files("usage").stdout
    assert {file: file.read_bytes() for file in first.store.rglob("*") if file.is_file()} == before
