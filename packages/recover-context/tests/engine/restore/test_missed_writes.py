"""A preview looks only at what its plan depends on. A write that the watcher misses is still kept, and reported."""

import mmap
import os
import time
from contextlib import ExitStack

import pytest
from support.platform_limits import needs
from support.rewind_bench import LINES, Bench, paths, reasons, refused

from recover_context.engine import Lineage, Rewind
from recover_context.engine.worktree.processes import OpenFiles

TARGET = Rewind(Lineage("s"), 1)
MINE = LINES.replace("line 1\n", "mine 1\n")
AGENTS = LINES.replace("line 20", "edit 20")


@pytest.fixture(params=["watched", "unwatched"])
def either(tmp_path, request):
    bench = Bench(tmp_path, watch=request.param == "watched")
    yield bench
    bench.engine.close()


@pytest.fixture(params=["hard link", "mmap"])
def back_door(either, request):
    """Opens a file, and returns a function that overwrites its first bytes with no event for the watcher."""
    needs("POSIX")
    with ExitStack() as stack:

        def open_door(path):
            if request.param == "mmap":
                file = stack.enter_context(open(either.root / path, "r+b"))
                memory = stack.enter_context(mmap.mmap(file.fileno(), 0))
                return lambda start: memory.__setitem__(slice(len(start)), start)
            os.link(either.root / path, outside := either.root.with_name("outside"))
            return lambda start: outside.write_bytes(start + outside.read_bytes()[len(start) :])

        yield open_door


@pytest.fixture(autouse=True)
def no_file_is_in_use(monkeypatch):
    """A program that maps a file cannot always be seen, and then only the file's content tells."""
    for question in ("writers", "users"):
        monkeypatch.setattr(OpenFiles, question, lambda *_: ())


def settle(bench):
    """Let the last write age, so that captures trust the file's times."""
    time.sleep(0.03)
    bench.tracking.turn_ended("s", 1)


def edited(bench):
    bench.write("a", LINES)
    bench.write("far/away", LINES)
    with bench.turn(1):
        bench.edit("a", AGENTS)


def test_a_preview_and_its_rewind_look_at_no_other_file(bench, monkeypatch):
    bench.needs_watcher()
    edited(bench)
    looked_at, real = [], os.lstat
    monkeypatch.setattr(os, "lstat", lambda path, **at: looked_at.append(os.fsdecode(path)) or real(path, **at))
    monkeypatch.setattr("recover_context.engine.worktree.stamps._lstat", os.lstat)
    assert paths(bench.confirm(TARGET, bench.preview(1)).changes) == ["a"]
    assert not [path for path in looked_at if path.endswith("away")]
    assert bench.read("a") == LINES


@pytest.mark.parametrize("previewed", [True, False])
def test_a_write_to_a_file_that_goes_back_is_merged(either, back_door, previewed):
    edited(either)
    write = back_door("a")
    settle(either)
    write(b"mine")
    plan = either.preview(1) if previewed else either.rewind(1)
    assert [(each.path, each.action) for each in plan.changes] == [("a", "merge")]
    if previewed:
        either.confirm(TARGET, plan)
    assert either.read("a") == MINE


def test_a_second_write_that_may_leave_the_files_times_alone_is_merged(either, back_door):
    edited(either)
    write = back_door("a")
    write(b"once")
    settle(either)
    write(b"mine")
    plan = either.preview(1)
    either.confirm(TARGET, plan)
    assert ([each.action for each in plan.changes], either.read("a")) == (["merge"], MINE)


def test_a_write_to_a_file_that_would_be_deleted_is_a_conflict(either, back_door):
    with either.turn(1):
        either.edit("made/a", LINES)
    write = back_door("made/a")
    settle(either)
    write(b"mine")
    assert reasons(either.preview(1).conflicts) == {"made/a": "created-then-edited"}
    either.rewind(1, on_conflict="overwrite")
    assert either.tree() == {}
    either.undo()
    assert either.read("made/a") == MINE


@pytest.mark.parametrize("after", ["the preview", "the check"])
@pytest.mark.parametrize("again", [False, True])
def test_a_late_write_stops_the_rewind_and_the_next_one_merges_it(either, back_door, after, again):
    edited(either)
    write = back_door("a")
    if again:
        write(b"line")
    settle(either)
    plan = either.preview(1)
    if after == "the preview":
        write(b"mine")
    with refused("plan-changed"):
        either.confirm(TARGET, plan, lambda: after == "the check" and write(b"mine"))
    assert either.read("a") == AGENTS.replace("line 1\n", "mine 1\n")
    either.confirm(TARGET, either.preview(1))
    assert either.read("a") == MINE


def test_a_write_to_a_file_that_seemed_to_be_back_already_is_listed(either, back_door):
    edited(either)
    either.write("a", LINES)
    write = back_door("a")
    settle(either)
    write(b"mine")
    assert paths(either.preview(1).kept) == ["a"]


def test_a_write_to_another_file_of_a_database_keeps_all_of_it(either, back_door):
    either.sh("mkdir -p data/base; echo 16 > data/PG_VERSION; echo old | tee data/base/1 data/base/2")
    with either.turn(1):
        either.shell("echo new > data/base/1")
    write = back_door("data/base/2")
    settle(either)
    write(b"own")
    assert reasons(either.preview(1).conflicts) == {"data": "unit-changed"}


def test_going_back_for_everyone_finds_a_write_to_any_file(either, back_door):
    edited(either)
    write = back_door("far/away")
    settle(either)
    write(b"mine")
    assert paths(either.rewind(1, scope="everything").changes) == ["a", "far/away"]
    either.undo()
    assert either.read("far/away") == MINE


def test_what_a_call_wrote_in_a_turn_that_has_not_ended_is_listed(either, back_door):
    either.write("a", LINES)
    write = back_door("a")
    time.sleep(0.03)
    with either.turn(1):
        with either.tool():
            write(b"edit")
        assert paths(either.preview(1).items()) == ["a"]
