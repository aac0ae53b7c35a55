"""Each shortcut that makes a capture or a restore quicker saves the work that it should, and loses nothing."""

import os
import time

import pytest
from support.platform_limits import needs
from support.rewind_bench import advance_clock, die, in_child, record_reads

from recover_context.engine import Lineage, Rewind

TARGET = Rewind(Lineage("s"), 1)


def test_a_clock_that_is_behind_does_not_make_every_scan_read_all_files(bench, monkeypatch):
    needs("times finer than a second")
    bench.watch = False
    bench.restart()
    bench.write("folder/a", "old")
    advance_clock(monkeypatch, -3600)
    bench.workspace.capture()
    real = time.monotonic_ns
    monkeypatch.setattr(time, "monotonic_ns", lambda: real() + 5 * 10**9)
    before = bench.workspace.capture()
    read = record_reads(monkeypatch)
    assert (bench.workspace.capture(), read) == (before, [])
    bench.write("folder/a", "new")
    assert bench.workspace.capture() != before


def many_files_deleted(bench):
    for number in range(150):
        bench.write(f"folder{number % 3}/{number}", f"text {number}")
    before = bench.tree()
    with bench.turn(1):
        bench.shell("rm -r folder0 folder1 folder2")
    return before


def test_every_file_is_on_the_disk_before_it_takes_its_name(bench, monkeypatch):
    before, synced, early = many_files_deleted(bench), set(), []
    fsync, replace = os.fsync, os.replace

    def renaming(source, target):
        if os.lstat(source).st_ino not in synced:
            early.append(target)
        replace(source, target)

    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino) or fsync(descriptor))
    monkeypatch.setattr(os, "replace", renaming)
    bench.rewind(1)
    assert (early, bench.tree()) == ([], before)


@pytest.mark.parametrize("temporary", ["", "{}.tmp", "{}-0123456789abcdef.tmp"], ids=["today", "0.1.0", "0.2.0"])
def test_a_crash_among_many_temporary_files_leaves_none(bench, temporary):
    needs("fork")
    many_files_deleted(bench)
    operation = bench.workspace.restores.begin("rewind")
    bench.restart()

    def crash():
        bench.workspace.restores.apply(operation.id, TARGET, progress=lambda _, done, __: done == 80 and die())

    assert in_child(crash)
    assert len(list(bench.root.rglob("*.tmp"))) > 1
    if temporary:
        bench.write("folder0/.recover-context-" + temporary.format(operation.id))
    bench.workspace.capture()
    assert bench.tree() == {}


@pytest.mark.parametrize("other_name", ["../outside", "inside"])
def test_an_edit_between_turns_that_the_watcher_missed_is_stored_before_the_agent_destroys_it(bench, other_name):
    bench.sh(f"echo one > notes; ln notes {other_name}")
    with bench.turn(1):
        pass
    bench.write(other_name, "the user's")
    with bench.turn(2):
        bench.shell("rm notes")
    bench.rewind(2)
    assert bench.read("notes") == "the user's"
