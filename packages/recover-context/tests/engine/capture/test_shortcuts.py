"""Each shortcut that makes a capture or a restore quicker saves the work that it should, and loses nothing."""

import os
import time

import pytest
from support.platform_limits import needs
from support.rewind_bench import LINES, advance_clock, die, in_child, paths, record_reads, refused

from recover_context.engine import Choices, Lineage, Rewind

TARGET = Rewind(Lineage("s"), 1)


@pytest.fixture
def previewed(bench):
    """The plan for a turn that changed `a`, in a workspace with a watcher."""
    bench.needs_watcher()
    bench.write("a", "old")
    bench.write("far/away", "other")
    with bench.turn(1):
        bench.edit("a", "new")
    return bench.preview(1)


def confirm(bench, plan):
    checked = bench.workspace.previews.check(TARGET, Choices(), plan.plan_id)
    return bench.workspace.restores.run(TARGET, Choices(), checked.plan_id)[1]


def test_confirming_a_preview_looks_at_no_other_file(bench, previewed, monkeypatch):
    looked_at, real = [], os.lstat
    monkeypatch.setattr(os, "lstat", lambda path, **at: looked_at.append(os.fsdecode(path)) or real(path, **at))
    monkeypatch.setattr("recover_context.engine.worktree.stamps._lstat", os.lstat, raising=False)
    assert paths(confirm(bench, previewed).changes) == ["a"]
    assert not [path for path in looked_at if path.endswith("away")]
    assert bench.read("a") == "old"


def test_confirming_sees_a_write_that_the_watcher_missed(bench, previewed):
    outside = bench.root.with_name("outside")
    os.link(bench.root / "a", outside)
    plan = bench.preview(1)
    outside.write_text("mine")
    with refused("plan-changed"):
        bench.workspace.previews.check(TARGET, Choices(), plan.plan_id)
    assert paths(bench.preview(1).conflicts) == ["a"]
    assert bench.read("a") == "mine"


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


@pytest.mark.parametrize("temporary", ["of today", "of release 0.1.0"])
def test_a_crash_among_many_temporary_files_leaves_none(bench, temporary):
    needs("fork")
    many_files_deleted(bench)
    operation = bench.workspace.restores.begin("rewind")
    bench.restart()

    def crash():
        bench.workspace.restores.apply(operation.id, TARGET, progress=lambda _, done, __: done == 80 and die())

    assert in_child(crash)
    assert len(list(bench.root.rglob("*.tmp"))) > 1
    if temporary == "of release 0.1.0":
        bench.write(f"folder0/.recover-context-{operation.id}.tmp")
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


def test_a_write_that_left_no_trace_in_the_files_times_stops_only_one_rewind(bench, monkeypatch):
    """A second write to a page of a mapped file is one."""
    needs("POSIX")
    bench.write("a", LINES)
    with bench.turn(1):
        bench.edit("a", LINES + "agent\n")
    advance_clock(monkeypatch, 5)
    bench.preview(1)
    stat, real = os.lstat(bench.root / "a"), os.lstat
    bench.write("a", LINES.replace("line 1\n", "mine 1\n") + "agent\n")

    def lstat(path, **at):
        found = real(path, **at)
        return stat if found.st_ino == stat.st_ino else found

    for name in ("os.lstat", "recover_context.engine.worktree.stamps._lstat"):
        monkeypatch.setattr(name, lstat)
    with refused("plan-changed"):
        bench.rewind(1)
    bench.rewind(1)
    assert bench.read("a") == LINES.replace("line 1\n", "mine 1\n")
