"""What a rescue holds from one call to the next, and what it leaves out under each limit."""

import gc
import os

import pytest
from support.disasters import LARGE, by_script, everything, is_on_disk, make_project, needs_descriptors
from support.platform_limits import needing
from support.rewind_bench import advance_clock, paths

from recover_context.engine.capture.rescue.copies import Descriptor
from recover_context.engine.store import space


@pytest.fixture(autouse=True)
def rules(bench):
    bench.write(".gitignore", "data/\n*.log\n.env\n")


def test_a_commit_from_between_two_calls_comes_back_with_the_repository(bench, monkeypatch):
    needs_descriptors(bench)
    make_project(bench.root)
    advance_clock(monkeypatch, 10)  # so that the folders' times are trusted
    with bench.turn(1):
        with bench.tool(command="make"):
            pass
        bench.sh("git commit -qm mine; git branch mine")
        original = everything(bench.root)
        by_script(bench, ".git")
    bench.rewind(1)
    assert everything(bench.root) == original


@needing("POSIX")
@pytest.mark.parametrize("size", [200, LARGE])
def test_a_script_does_not_get_a_forgotten_file_stored(bench, size):
    bench.write("data/key", "old")
    bench.workspace.capture()
    bench.workspace.forgetting.forget([b"data/key"], set())
    bench.write("data/key", secret := os.urandom(size))
    with bench.turn(1):
        by_script(bench, "data/key")
    assert not is_on_disk(bench, secret)


@pytest.mark.parametrize("named", [False, True])
def test_the_cap_on_one_file_holds_for_a_rescue_too(bench, named):
    bench.restart(blob_size_cap=1000)
    bench.write("data/fits", "x" * 1000)
    bench.write("data/over", over := os.urandom(1001))
    with bench.turn(1):
        bench.shell("rm -r data") if named else by_script(bench, "data")
    assert not is_on_disk(bench, over)
    assert bench.workspace.harms("s")[0].saved.paths == ("data/fits",)


@pytest.mark.parametrize("named", [False, True])
def test_work_is_rescued_before_a_smaller_log(bench, named):
    bench.restart(max_rescue_bytes=3000)
    bench.write(".env", work := os.urandom(2500))
    bench.write("run.log", os.urandom(2000))
    with bench.turn(1), bench.tool(command="rm .env run.log" if named else "make clean"):
        bench.sh("rm .env run.log")
    assert paths(bench.rewind(1).changes) == [".env"]
    assert (bench.root / ".env").read_bytes() == work


def test_a_repository_is_rescued_before_smaller_data(bench):
    bench.restart(max_rescue_bytes=4_000_000)
    for path in (".hg/store/a", ".hg/store/b", "data/set"):
        bench.write(path, os.urandom(LARGE))
    with bench.turn(1):
        bench.shell("rm -r .hg data")
    [harm] = bench.workspace.harms("s")
    assert (harm.repositories, harm.unsaved.paths) == ((".hg",), ("data/set",))


def test_without_rescue_a_script_gets_nothing_stored(bench):
    bench.restart(rescue_ignored=False)
    bench.write(".env", secret := os.urandom(200))
    with bench.turn(1):
        by_script(bench, ".env")
    assert not is_on_disk(bench, secret)


def test_a_cache_is_not_worth_rescuing(bench):
    bench.write(".gitignore", "*.pyc\n")
    bench.write("a.pyc", cache := os.urandom(200))
    with bench.turn(1):
        by_script(bench, "a.pyc")
    assert not is_on_disk(bench, cache)


def test_a_repository_that_a_command_only_names_is_not_copied(bench):
    bench.write(".hg/store/a", history := os.urandom(200))
    with bench.turn(1), bench.tool(command="touch .hg; mkdir -p .hg"):
        assert not is_on_disk(bench, history)


@pytest.mark.parametrize(
    ("command", "alarms"), [("rm made", []), ("rm mine", [False]), ("rm mine made .gitignore", [False])]
)
def test_only_the_loss_of_the_users_files_raises_an_alarm_and_an_emptied_project_is_not_deleted(bench, command, alarms):
    bench.write("mine")
    with bench.turn(1):
        bench.edit("made", "agent")
        bench.shell(command)
    assert [each.workspace for each in bench.workspace.harms("s")] == alarms


@pytest.mark.parametrize("short", ["allowance", "disk"])
def test_what_is_saved_before_a_call_leaves_room(bench, monkeypatch, short):
    if short == "disk":  # of which storing it afterwards needs three quarters
        monkeypatch.setattr(space, "room", lambda _: 100_000)
    else:
        bench.restart(max_rescue_bytes=25_000)
    for name in "abcd":
        bench.write(f"data/{name}", os.urandom(10_000))
    with bench.turn(1), bench.tool(command="rm -r data"):
        assert 20_000 < sum(each.stat().st_size for each in bench.store.glob("*/held/*")) < 25_000


def test_a_stored_file_among_those_that_a_command_mentions_does_not_end_the_search(bench):
    bench.write("reset.py", "small")
    bench.write("data/set", content := os.urandom(LARGE))
    with bench.turn(1), bench.tool(command="python3 reset.py data/set"):
        bench.write("data/set", "")
    bench.rewind(1)
    assert (bench.root / "data/set").read_bytes() == content


def test_descriptors_are_counted_back_in(bench):
    needs_descriptors(bench)
    bench.write("data/set", os.urandom(LARGE))
    gc.collect()
    room = Descriptor.room()
    with bench.turn(1), bench.tool(command="make"):
        assert Descriptor.room() == room - 1
    assert Descriptor.room() == room
