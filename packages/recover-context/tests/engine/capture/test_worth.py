"""Under every cap, what is kept depends on its worth, and not on where its name sorts."""

import os
import shutil
import tracemalloc

import pytest
from support.rewind_bench import advance_clock, reasons, record_reads

from recover_context.engine.capture.backlog import Backlog, Hashed
from recover_context.engine.model.files import Entry, Kind
from recover_context.engine.worktree import admission
from recover_context.engine.worktree.committed import Head
from recover_context.engine.worktree.worth import Candidate, Ranking, Worth, places

SOURCE = os.urandom(30_000).hex()  # larger than an image, even when compressed
LAYOUTS = {
    "flat": "data/{n}.txt",
    "nested": "data/{tens}/{n}",
    "one folder each": "data/{n}/sample",
    "at the top": "a{n}",
}


def fill(bench, pattern, count, size=8):
    for n in range(count):
        bench.write(pattern.format(n=n, tens=n // 10), os.urandom(size))


def commit(bench, paths="."):
    bench.git_init()
    bench.sh(f"git add {paths} && git commit -qm first")


def destroy(bench, turn, *paths):
    """By a script, so that the call names nothing."""
    with bench.turn(turn), bench.tool(command="./clean"):
        for path in paths:
            (bench.root / path).unlink()


def comes_back(bench, turn, *paths):
    before = [(bench.root / path).read_bytes() for path in paths]
    destroy(bench, turn, *paths)
    bench.rewind(turn)
    return [(bench.root / path).exists() and (bench.root / path).read_bytes() for path in paths] == before


@pytest.fixture
def bench(bench):
    bench.restart(rescue_ignored=False)  # only the snapshots may save a file here
    return bench


@pytest.fixture(params=["store", "disk"])
def short_of_bytes(request, bench, monkeypatch):
    """There is room for about 1 MB."""
    if request.param == "store":
        bench.restart(max_total_blob_bytes=1_200_000)
    else:
        usage = shutil.disk_usage(bench.root)._replace(total=20_000_000)

        def free():
            return 3_400_000 - sum(file.stat().st_size for file in bench.store.glob("*/store.db*"))

        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=free()))
    return bench


@pytest.mark.parametrize("name", ["assets/{n}.png", "assets/{n}"])
def test_uncommitted_source_is_stored_before_committed_images(short_of_bytes, name):
    bench = short_of_bytes
    fill(bench, name, 200, size=20_000)
    bench.write("src/edited.py", "x" * len(SOURCE))
    commit(bench)
    bench.write("src/new.py", SOURCE)
    bench.write("src/edited.py", SOURCE[::-1])
    assert comes_back(bench, 1, "src/new.py", "src/edited.py")
    assert "assets/" in bench.tracking.shortfall.message


def test_committed_source_is_stored_before_data_and_later_work_still_finds_room(short_of_bytes):
    bench = short_of_bytes
    fill(bench, "assets/{n}.csv", 200, size=20_000)
    bench.write("src/old.py", SOURCE)
    commit(bench, "src")
    for turn in range(1, 12):  # each turn's end stores more of what a short disk had left out
        destroy(bench, turn)
    bench.write("src/new.py", SOURCE[::-1])
    destroy(bench, 12)
    bench.workspace.upkeep.gc(force=True)
    assert comes_back(bench, 13, "src/old.py", "src/new.py")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("in_git", [True, False])
def test_source_is_captured_before_a_crowd_of_files(bench, layout, in_git):
    bench.restart(max_files=60)
    fill(bench, "src/deep/er/{n}.py", 25, size=100)
    if in_git:
        commit(bench)
    fill(bench, LAYOUTS[layout], 100)
    bench.write("zz/notes.md", SOURCE)
    bench.workspace.capture()
    with bench.workspace.access.locked() as (store, _):
        assert store.index.load().files == 60
    assert comes_back(bench, 1, "zz/notes.md", *(f"src/deep/er/{n}.py" for n in range(25)))
    assert layout == "at the top" or ": data/" in bench.tracking.shortfall.message


def test_source_is_found_beside_more_data_than_a_scan_looks_at(bench):
    bench.restart(max_files=60)
    fill(bench, "data/{tens}/{n}", 2_500)
    fill(bench, "src/app/views/{n}.py", 5)
    assert comes_back(bench, 1, "src/app/views/0.py")
    with bench.workspace.access.locked() as (store, _):
        assert store.index.load().get(b"data/99").kind is Kind.MAX_FILES


@pytest.mark.parametrize("watch", [True, False])
def test_work_that_appears_after_max_files_was_reached_is_captured(bench, watch):
    bench.watch = watch
    bench.restart(max_files=20)
    fill(bench, "data/{n}", 30)
    destroy(bench, 1)
    fill(bench, "data/more{n}", 200)
    bench.write("src/new/idea.py", SOURCE)
    assert comes_back(bench, 2, "src/new/idea.py")
    with bench.turn(3):
        bench.shell("mkdir made; echo 1 > made/file")
    assert [item.path for item in bench.preview(3).changes] == ["made", "made/file"]


def test_a_file_that_a_tool_names_is_captured_past_max_files(bench):
    bench.restart(max_files=5)
    fill(bench, "data/{n}.csv", 20)
    bench.write("data/large.csv", SOURCE)
    with bench.turn(1):
        bench.edit("data/large.csv", "")
    bench.rewind(1)
    assert bench.read("data/large.csv") == SOURCE


def test_files_left_out_cost_no_reading_and_are_taken_once_there_is_room(bench, monkeypatch):
    bench.restart(max_files=20)
    fill(bench, "a/{n}.csv", 20)
    fill(bench, "b/{n}.csv", 21)
    advance_clock(monkeypatch, 5)
    destroy(bench, 1)
    read = record_reads(monkeypatch)
    destroy(bench, 2, "b/20.csv")
    assert (read, reasons(bench.preview(2).not_restorable)["b/20.csv"]) == ([], "max-files")
    shutil.rmtree(bench.root / "a")
    assert comes_back(bench, 3, "b/0.csv", "b/19.csv")
    assert bench.tracking.shortfall is None


def test_a_small_ignored_folder_is_seen_after_the_budget_is_spent(bench, monkeypatch):
    monkeypatch.setattr(admission, "IGNORED_BUDGET", 40)
    bench.restart(rescue_ignored=True)
    bench.write(".gitignore", "data/\nkeys/\n")
    fill(bench, "data/{n}", 40)
    bench.write("keys/id", "secret")
    assert comes_back(bench, 1, "keys/id")


def test_a_crowd_does_not_make_bulk_of_its_neighbours():
    paths = [b"p/data/%d/%d" % (n // 3, n) for n in range(12)] + [b"p/src/a.py", b"p/b.py", b"c.py", b"p/logo.PNG"]
    ranking = Ranking([Candidate(path, 1) for path in paths], crowd=10)
    work = [path for path in paths if ranking.worth(Candidate(path, 1)) is Worth.UNCOMMITTED]
    assert work == [b"p/src/a.py", b"p/b.py", b"c.py"]


def test_files_that_wait_for_their_turn_take_little_memory():
    count, backlog = 5_000, Backlog()
    tracemalloc.start()
    try:
        for n in range(count):
            backlog.add(Hashed(b"src/part-%d/file-%d.c" % (n // 50, n), Entry(Kind.FILE, 0, count - n, 0, bytes(32))))
        smallest = next(dict(backlog.by_worth(bytes(count)))[Worth.BULK])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert smallest.entry.size == 1
    assert peak < 200 * count


def test_committed_files_are_found_whatever_their_names(bench):
    names = ["a", "a b", "a.c", "a0", "b/c", "b-c", "b.c", "b0", "é"] + ["a\tb"] * (os.name == "posix")
    for name in names:
        bench.write(name, name)
    commit(bench)
    head = Head(os.fsencode(bench.root))
    assert all(head.has(name, len(name), [name]) for name in map(str.encode, names))
    assert not any(head.has(name, 1, [b"a"]) for name in (b"0", b"a0", b"b", b"\xff"))


def test_places_are_the_deepest_folders_that_hold_what_was_left_out():
    assert places([b"big.iso", b"p/data/a1", b"p/data/a2", b"p/data/b/", b"q/r/"]) == [b"p/data/", b"big.iso", b"q/r/"]
