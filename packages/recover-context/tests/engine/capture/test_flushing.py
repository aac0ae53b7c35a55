"""A tool starts only when what it may destroy is on the disk, and waits for the disk at no other time."""

import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.rewind_bench import Bench


class Disk:
    """Notes the size of the store's log at each flush, and can hold a flush back or refuse it."""

    def __init__(self, bench, monkeypatch):
        self.log, self._fsync = bench.database.with_name("store.db-wal"), os.fsync
        self.flushed, self.ready, self.broken = [], threading.Event(), False
        self.ready.set()
        monkeypatch.setattr(os, "fsync", self._flush)

    def _flush(self, descriptor):
        if os.path.samestat(status := os.fstat(descriptor), self.log.stat()):
            assert self.ready.wait(60)
            if self.broken:
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            self.flushed.append(status.st_size)
        self._fsync(descriptor)


@pytest.fixture
def disk(bench, monkeypatch):
    bench.write("a", "old")
    with bench.turn(1):
        bench.shell("touch a")
    bench.tracking.turn_started("s", 2)
    bench.current = ("s", 2)
    disk = Disk(bench, monkeypatch)
    yield disk
    disk.ready.set()


@pytest.mark.parametrize("path", ["a", None])
def test_a_tool_waits_for_the_users_edit_to_reach_the_disk(bench, disk, path):
    bench.write("a", "the user's")
    with bench.tool(path):
        assert disk.flushed == [disk.log.stat().st_size]


def test_an_approved_tool_waits_for_what_the_user_did_meanwhile(bench, disk):
    with bench.tool() as call:
        bench.tracking.awaiting_approval(call)
        bench.write("a", "the user's")
        bench.tracking.approved(call)
        assert disk.flushed == [disk.log.stat().st_size]


def test_a_tool_that_finds_and_leaves_nothing_new_flushes_nothing(bench, disk):
    bench.shell("touch a")
    bench.shell("cat a")
    assert disk.flushed == []


def test_a_result_does_not_wait_for_the_disk_but_the_next_tool_does(bench, disk):
    disk.ready.clear()
    bench.edit("a", "the agent's")
    assert disk.flushed == []
    with ThreadPoolExecutor() as pool:
        start = pool.submit(bench.tracking.before_tool, "s", 2, "a")
        with pytest.raises(TimeoutError):
            start.result(0.2)
        disk.ready.set()
        assert start.result().error is None
    assert len(disk.flushed) == 1


def test_a_change_made_during_the_flush_is_the_users(bench, disk):
    disk.ready.clear()
    bench.shell("echo agent > a")
    bench.write("b", "the user's")
    disk.ready.set()
    bench.tracking.turn_ended("s", 2)
    bench.rewind(2)
    assert (bench.read("a"), bench.read("b")) == ("old", "the user's")


def test_a_tool_does_not_count_on_another_process_to_flush(bench, disk):
    other = Bench(bench.root.parent)
    bench.write("a", "the user's")
    other.workspace.capture()
    with bench.tool("a"):
        assert len(disk.flushed) == 1
    other.engine.close()


def test_a_flush_that_fails_is_reported_and_made_up_for(bench, disk):
    disk.broken = True
    bench.edit("a", "the agent's")
    call = bench.tracking.before_tool("s", 2, "a")
    assert call.error.code == "store-failed"
    disk.broken = False
    bench.tracking.after_tool(call)
    with bench.tool("a"):
        assert disk.flushed
