"""The public API, and how the store copes with size, age, damage and other versions."""

import _sqlite3
import ctypes
import os
import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest
from support.platform_limits import has, needs
from support.rewind_bench import LINES, advance_clock, record_reads, refused, tree_of
from support.store_tools import on_disk, sql

from recover_context import Snapshots


@pytest.mark.parametrize("watch", [True, False])
def test_snapshots_restore_back_and_forth_across_a_restart(bench, watch):
    bench.write("a", "one")
    with Snapshots.open(bench.root, bench.store, watch=watch) as snapshots:
        first, first_tree = snapshots.capture(), bench.tree()
        bench.sh("echo two > a; mkdir d; touch d/b")
        second, second_tree = snapshots.capture(), bench.tree()
    with Snapshots.open(str(bench.root), str(bench.store), watch=watch) as snapshots:
        for snapshot, tree in [(first, first_tree), (second, second_tree), (first, first_tree)]:
            snapshots.restore(snapshot)
            assert bench.tree() == tree
    assert not has("file modes") or not any(mode & 0o077 for mode, _ in tree_of(bench.store).values())


def test_a_store_inside_the_workspace_is_left_out_of_it(bench):
    with Snapshots.open(bench.root, bench.root / "state") as snapshots:
        before = snapshots.capture()
        bench.write("a")
        assert [item.path for item in snapshots.restore(before).changes] == ["a"]


@pytest.mark.parametrize("config", [{"max_files": 0}, {"barrier_timeout_ms": 9_999_999_999}])
def test_bad_config_is_refused(bench, config):
    with refused("bad-config"):
        Snapshots.open(bench.root, bench.store, config=config)


def test_some_folders_are_not_tracked_and_say_why(bench, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(bench.root))
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "dsh"))
    folders = {"/": "untracked-root", bench.root: "untracked-home", tmp_path / "dsh/x": "untracked-state"}
    for folder, code in (folders | {tmp_path / "typo": "workspace-missing"}).items():
        with refused(code):
            Snapshots.open(folder, bench.store)


@pytest.mark.parametrize("watch", [True, False])
def test_only_the_changed_file_is_read_even_after_a_restart(bench, monkeypatch, watch):
    for number in range(2_500):
        bench.write(f"d{number % 50}/f{number}", str(number))
    advance_clock(monkeypatch, 5)
    bench.watch = watch
    bench.restart()
    bench.workspace.capture()
    reads = record_reads(monkeypatch)
    bench.write("d7/f7", "changed")
    bench.workspace.capture()
    bench.restart()
    bench.workspace.capture()
    assert reads == ["f7"]


def test_a_stat_as_new_as_the_capture_is_not_trusted(bench, monkeypatch):
    bench.write("a")
    advance_clock(monkeypatch, -5)
    bench.workspace.capture()
    reads = record_reads(monkeypatch)
    bench.restart()
    bench.workspace.capture()
    assert reads == ["a"]


def test_an_idle_workspace_gives_back_its_watches_and_misses_nothing(bench):
    def watchers():
        return sum("inotify" in os.path.realpath(link) for link in Path("/proc/self/fd").iterdir())

    bench.needs_watcher()
    before, others = bench.workspace.capture(), watchers() - 1
    bench.engine.release(idle_for=3600)
    assert watchers() == others + 1
    bench.engine.release(idle_for=0)
    assert watchers() == others
    bench.write("a")
    bench.restore(before)
    assert bench.tree() == {}


def test_a_workspace_that_is_released_during_a_job_still_knows_who_was_at_work(bench):
    def authors_after_a_job(turn, release):
        with bench.turn(turn):
            job = bench.tracking.job_started("s", turn)
        release()
        bench.write(f"job-{turn}")
        bench.tracking.after_tool(job)
        bench.write(f"user-{turn}")
        plan = bench.preview(turn, scope="everything")
        return [(item.path[:-2], item.author.kind, item.author.via) for item in plan.items()]

    expected = authors_after_a_job(1, lambda: None)
    assert [via for path, _, via in expected if path == "job"] == ["background-job"]
    assert authors_after_a_job(2, lambda: bench.engine.release(idle_for=0)) == expected


def test_between_turns_a_store_keeps_no_pages_in_memory(bench):
    try:
        used = ctypes.CDLL(_sqlite3.__file__).sqlite3_memory_used
    except AttributeError:
        pytest.skip("this Python hides SQLite's functions")
    bench.workspace.capture()
    before = used()
    with bench.turn(1):
        bench.edit("big", os.urandom(3 << 20))
        bench.edit("small")  # SQLite keeps the values last given to a statement
        if used() < before + (1 << 20):
            pytest.skip("this SQLite does not count its memory")
    assert used() < before + (1 << 18)


def test_a_large_file_is_stored_and_restored_in_bounded_memory(bench):
    bench.sh("head -c 40000000 /dev/urandom > big; cp big ../copy")
    tracemalloc.start()
    before = bench.workspace.capture()
    bench.sh("rm big")
    bench.restore(before)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000
    bench.sh("cmp big ../copy")


def test_small_edits_cost_little_and_every_version_restores(bench):
    text, versions = os.urandom(20_000).hex(), []
    for number in range(20):
        bench.write("a", f"{number}\n{text}")
        versions.append(bench.workspace.capture())
    assert bench.workspace.upkeep.usage().content_bytes < 50_000  # each version alone would take 20,000
    for number, version in enumerate(versions):
        bench.restore(version)
        assert bench.read("a") == f"{number}\n{text}"


def test_gc_gives_back_the_space_of_small_files_and_keeps_their_neighbours(bench, monkeypatch):
    for number in range(60):
        bench.write(f"f{number:02}", os.urandom(5_000))
    bench.sh("cp f00 twin; touch empty; ln -s f00 link")
    bench.workspace.capture()
    bench.sh("rm f?[1-9] f[345]0")
    kept, tree = bench.workspace.capture(), bench.tree()
    advance_clock(monkeypatch, 31 * 86_400)
    assert bench.workspace.upkeep.gc(force=True).freed_bytes > 250_000
    assert bench.workspace.upkeep.usage().content_bytes < 16_000  # three of the sixty remain
    bench.sh("rm *")
    bench.restore(kept)
    assert (bench.tree(), bench.workspace.upkeep.verify().problems) == (tree, [])


def test_a_first_capture_keeps_to_the_cap_and_says_what_it_left_out(bench):
    bench.restart(max_total_blob_bytes=1 << 20)
    for number in range(40):
        bench.write(f"f{number}", os.urandom(50_000))
    before, tree = bench.workspace.capture(), bench.tree()
    bench.restart()
    assert on_disk(bench.database.parent) < 1 << 20
    bench.sh("rm *")
    plan = bench.restore(before)
    assert {item.reason for item in plan.not_restorable} == {"not-stored"}
    assert len(plan.changes) == 40 - len(plan.not_restorable) > 10
    assert bench.tree() == {item.path: tree[item.path] for item in plan.changes}


@pytest.mark.parametrize("name", ["same", "file{}"])
def test_the_store_stays_under_its_cap_and_kept_turns_restore(bench, name):
    bench.restart(max_total_blob_bytes=1 << 20)
    trees = {}
    for turn in range(1, 11):
        trees[turn] = bench.tree()
        with bench.turn(turn):
            bench.edit(name.format(turn), os.urandom(300_000))
    bench.restart()
    assert bench.database.stat().st_size < 1 << 20
    with refused("snapshot-expired"):
        bench.rewind(1)
    kept = [each.turn for each in bench.workspace.history.turns() if each.restorable]
    assert 10 in kept
    for turn in reversed(kept):
        bench.rewind(turn)
        assert bench.tree() == trees[turn]
    assert bench.workspace.upkeep.verify().problems == []


def test_what_undo_needs_outlives_the_cap_for_a_week(bench, monkeypatch):
    with bench.turn(1):
        bench.edit("a", os.urandom(300_000))
    tree = bench.tree()
    bench.rewind(1)
    bench.restart(max_total_blob_bytes=1000, retention_days=1)
    advance_clock(monkeypatch, 6 * 86_400)
    bench.workspace.upkeep.gc()
    bench.undo()
    assert bench.tree() == tree
    advance_clock(monkeypatch, 8 * 86_400)
    assert bench.workspace.upkeep.gc().freed_bytes > 290_000
    assert bench.workspace.upkeep.verify().problems == []


DAMAGE = {
    "deleted": (lambda bench: shutil.rmtree(bench.store), "no-snapshot"),
    "garbage": (lambda bench: (bench.restart(), bench.database.write_bytes(b"junk" * 5000)), "store-damaged"),
    "blob lost": (lambda bench: sql(bench, "DELETE FROM blobs"), "snapshot-damaged"),
    "blob garbled": (lambda bench: sql(bench, "UPDATE chunks SET data = x'00ff'"), "snapshot-damaged"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_gives_a_refusal_and_capturing_goes_on(bench, kind):
    damage, code = DAMAGE[kind]
    if kind == "deleted":
        needs("deleting open files")
    bench.write("a", LINES)
    with bench.turn(1):
        bench.shell("echo more >> a; touch b")
    tree = bench.tree()
    damage(bench)
    with refused(code):
        bench.preview(1)
    with refused("no-snapshot" if kind == "garbage" else code):  # a damaged store has been set aside by now
        bench.rewind(1)
    assert bench.tree() == tree
    assert bool(bench.workspace.upkeep.verify().problems) == kind.startswith("blob")
    with bench.turn(2):
        bench.edit("a", "again")
    bench.rewind(2)
    assert bench.tree() == tree


def test_a_newer_store_is_refused_untouched(bench):
    bench.workspace.capture()
    bench.restart()
    sql(bench, "PRAGMA user_version = 99")
    before = bench.database.read_bytes()
    with refused("store-newer"):
        bench.workspace.capture()
    assert bench.database.read_bytes() == before


def test_a_version_1_store_still_restores(bench):
    bench.workspace.capture()
    bench.restart()
    bench.database.unlink()
    with closing(sqlite3.connect(next(bench.store.glob("*/root")).with_name("store.db"))) as connection:
        connection.executescript((Path(__file__).parents[2] / "samples/store-v1.sql").read_text())
    bench.write("d/a.txt", LINES + "one\ntwo\n")
    for number in range(16):
        bench.write(f"packed/{number}", str(number % 2))
    assert bench.workspace.upkeep.verify().problems == []
    assert [each.state for each in bench.workspace.restores.all()] == ["done"]
    bench.rewind(2)
    assert bench.read("d/a.txt") == LINES + "one\n"
    bench.rewind(1)
    assert bench.read("d/a.txt") == LINES
