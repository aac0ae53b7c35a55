"""What gc keeps and drops. The first half asks the pure decision; the second sweeps real stores."""

import hashlib
import os

import pytest
from support.platform_limits import needing
from support.rewind_bench import advance_clock, reasons
from support.store_tools import DAY, sql, turn_states

from recover_context.engine import ImportedPoint
from recover_context.engine.model.changes import Author, Change, Changeset
from recover_context.engine.model.files import Entry, Kind
from recover_context.engine.store.eviction import Inventory, choose, downloads


def decide(cap, *, present=(), old=(), pinned=(), replaceable=(), bases=(), rows=(), horizon=0, newest_turn=9):
    """Blobs are named by their sizes. `old` has the last changeset of each. Returns the horizon and the blobs kept."""
    old, bases = dict(old), dict(bases)
    sizes = {size: size for size in [*present, *old, *pinned, *bases.values()]}
    changesets = dict.fromkeys(range(1, 11), 0) | dict(rows)
    inventory = Inventory(sizes, bases, set(present), old, set(pinned), changesets)
    choice = choose(inventory, horizon, newest_turn, cap, set(replaceable))
    return choice.horizon, choice.keep


CASES = {
    "exactly at the cap": ({"present": [600], "old": {400: 1}}, (0, {600, 400})),
    "a download stays up to the cap": ({"present": [600], "replaceable": [600], "old": {400: 1}}, (0, {600, 400})),
    "and under it": ({"present": [550], "replaceable": [550], "old": {400: 1}}, (0, {550, 400})),
    "expired rows do not count": ({"old": {950: 3}, "rows": {1: 500}, "horizon": 2}, (2, {950})),
    "the horizon never goes back": ({"present": [1200], "horizon": 9}, (9, set())),
    "expired versions go": ({"old": {10: 1, 20: 2, 30: 3}, "horizon": 2}, (2, {30})),
    "oldest first, to 90%": ({"old": {101: 1, 300: 2, 600: 3}}, (1, {300, 600})),
    "one byte past 90%": ({"old": {101: 1, 301: 2, 600: 3}}, (2, {600})),
    "rows count": ({"old": {500: 3}, "rows": {1: 200, 2: 300, 3: 100}}, (1, {500})),
    "expired rows free nothing": ({"old": {950: 3, 60: 2}, "rows": {1: 500}, "horizon": 1}, (3, set())),
    "rows take room": ({"present": [300, 400], "rows": {10: 400}, "newest_turn": 0}, (0, {300})),
    "pinned is free": ({"old": {900: 1, 5000: 1}, "pinned": [5000]}, (0, {900, 5000})),
    "pinned stays": ({"old": {5000: 1, 600: 2, 601: 3}, "pinned": [5000]}, (2, {5000, 601})),
    "pinned, with its base": ({"pinned": [7], "bases": {7: 5000}}, (0, {7, 5000})),
    "a base counts": ({"present": [7], "bases": {7: 800}, "old": {300: 1}}, (1, {7, 800})),
    "a base lives as long as its user": ({"old": {7: 3, 600: 1, 500: 2}, "bases": {7: 600}}, (2, {7, 600})),
    "a present file frees nothing": ({"present": [600], "old": {600: 1, 500: 2}}, (2, {600})),
    "the base of one frees nothing": ({"present": [7], "bases": {7: 600}, "old": {600: 1, 500: 2}}, (2, {7, 600})),
    "downloads before turns": ({"present": [700, 250], "replaceable": [700, 250], "old": {500: 1}}, (0, {250, 500})),
    "no headroom at a turn's cost": ({"present": [70], "replaceable": [70], "old": {1000: 1}}, (0, {1000})),
    "nor just under the cap": ({"present": [70], "replaceable": [70], "old": {950: 1}}, (0, {950})),
    "the newest turn stays": ({"old": {100: 2, 1200: 3, 50: 3}, "newest_turn": 2}, (2, {50})),
    "old before present": ({"present": [200, 350], "old": {700: 10}}, (9, {700, 200})),
    "a difference needs room for its base": ({"present": [7, 90], "bases": {7: 950}, "newest_turn": 0}, (0, {90})),
    "a loop of bases ends": ({"present": [7], "bases": {7: 8, 8: 7}}, (0, {7, 8})),
}


@pytest.mark.parametrize("case", CASES)
def test_what_is_kept_under_a_cap_of_1000(case):
    holdings, expected = CASES[case]
    assert decide(1000, **holdings) == expected


AGENT, USER, JOB = Author("agent"), Author("user"), Author("uncertain", "background-job")
HISTORIES = {
    "large": ([(AGENT, "a", None, 100)], {100}),
    "small": ([(AGENT, "a", None, 99)], set()),
    "by a job": ([(JOB, "a", None, 200)], {200}),
    "of doubtful origin": ([(Author("uncertain", "concurrent"), "a", None, 200)], set()),
    "by the user": ([(USER, "a", None, 200)], set()),
    "over a file of the user's": ([(AGENT, "a", 300, 200)], set()),
    "downloaded again": ([(AGENT, "a", None, 200), (AGENT, "a", 200, 300), (AGENT, "a", 300, None)], {200, 300}),
    "after the user's edit": ([(AGENT, "a", None, 200), (USER, "a", 200, 300), (AGENT, "a", 300, 400)], {200}),
    "moved": ([(AGENT, "mine", 200, None), (AGENT, "a", None, 200)], set()),
    "copied": ([(AGENT, "a", None, 500)], set()),
}


@pytest.mark.parametrize("case", HISTORIES)
def test_what_counts_as_a_download(case):
    def entry(size):
        return size and Entry(Kind.FILE, digest=size)

    history, expected = HISTORIES[case]
    changesets = [Changeset(0, author, [Change(path, entry(old), entry(new))]) for author, path, old, new in history]
    present = {"untouched": 500} | {path: new for _, path, _, new in history}
    assert downloads(changesets, present.items(), {size: size for size in range(600)}, 100) == expected


def play(bench, turns, size=100_000):
    """Each turn replaces one file of the user's."""
    if not bench.tree():
        bench.write("a", os.urandom(size))
    for turn in turns:
        with bench.turn(turn):
            bench.edit("a", os.urandom(size))


def test_undo_works_after_its_turns_were_evicted_and_takes_no_room_from_new_ones(bench, monkeypatch):
    bench.restart(max_total_blob_bytes=470_000)
    with bench.turn(1):
        bench.edit("work", content := os.urandom(600_000))
    bench.rewind(1)
    play(bench, range(2, 7))
    advance_clock(monkeypatch, 6.9 * DAY)
    bench.workspace.upkeep.gc()
    assert turn_states(bench) == ["expired"] * 4 + ["kept"] * 2
    bench.undo()
    assert bench.tree()["work"][1] == content


def test_after_a_week_an_operation_goes_with_its_place_on_the_timeline(bench, monkeypatch):
    play(bench, [1, 2, 3])
    bench.rewind(3)
    bench.rewind(2)
    play(bench, [4], size=10)
    bench.rewind(4)
    advance_clock(monkeypatch, 7.1 * DAY)
    bench.restart(max_total_blob_bytes=220_000)
    bench.workspace.upkeep.gc()
    assert [each.id for each in bench.workspace.restores.all()] == [bench.last]
    assert bench.workspace.upkeep.verify().problems == []


def test_of_old_operations_without_files_the_newest_twenty_and_the_unfinished_stay(bench, monkeypatch):
    restores = bench.workspace.restores
    names = [restores.begin("rewind").id for _ in range(22)]
    for name in names[1:]:
        restores.commit(name)
        restores.finish(name)
    for days, expected in [(29, names), (2, [names[0], *names[2:]])]:
        advance_clock(monkeypatch, days * DAY)
        bench.workspace.upkeep.gc(force=True)
        assert [each.id for each in restores.all()] == expected


def test_a_dropped_copy_is_not_stored_rather_than_missing(bench):
    play(bench, [1])
    bench.restart(max_total_blob_bytes=50_000)
    for _ in range(2):
        bench.workspace.upkeep.gc(force=True)
        assert bench.workspace.upkeep.verify().problems == []
    assert reasons(bench.preview(1).not_restorable) == {"a": "not-stored"}
    play(bench, [2], size=10)
    play(bench, [3], size=40_000)
    assert bench.workspace.upkeep.verify().blobs == 2  # only the newest turn's two versions are still listed


@needing("file modes")
def test_imported_turns_outlive_the_cap_and_a_wrong_clock(bench, monkeypatch):
    content = os.urandom(100_000)
    entry = Entry(Kind.FILE, 0o100644, len(content), 0, hashlib.sha256(content).digest())
    bench.workspace.import_points("old", [ImportedPoint(0, 1, {b"b": entry}, lambda _: [content])])
    bench.restart(max_total_blob_bytes=50_000)
    advance_clock(monkeypatch, 40 * DAY)
    play(bench, [1], size=10)
    bench.rewind(1, "old", scope="everything")
    assert bench.tree()["b"][1] == content


@needing("times finer than a second")
def test_a_present_file_whose_copy_was_lost_is_stored_again(bench, monkeypatch):
    advance_clock(monkeypatch, 5)  # so the file is old enough for scans to trust its stat, and not read it again
    play(bench, [1])
    tree = bench.tree()
    sql(bench, "DELETE FROM blobs")
    bench.workspace.upkeep.gc(force=True)
    with bench.turn(2):
        bench.shell("rm a")
    bench.rewind(2)
    assert bench.tree() == tree


@pytest.mark.parametrize(("size", "first_turn"), [(310_000, "kept"), (290_000, "expired")])
def test_under_a_small_cap_a_third_of_it_counts_as_a_download(bench, size, first_turn):
    bench.restart(max_total_blob_bytes=900_000)
    bench.write("thesis", os.urandom(580_000))
    with bench.turn(1):
        bench.shell("rm thesis")
    with bench.turn(2):
        bench.edit("made", os.urandom(size))
    assert turn_states(bench) == [first_turn, "kept"]


def test_without_turns_the_previous_snapshot_outlives_the_cap(bench):
    bench.restart(max_total_blob_bytes=50_000)
    snapshots = []
    for number in range(3):
        bench.write("small", str(number))
        bench.write("large", os.urandom(30_000))
        snapshots.append(bench.workspace.capture())
        bench.workspace.upkeep.gc()
    bench.restore(snapshots[1])
    assert bench.read("small") == "1"
