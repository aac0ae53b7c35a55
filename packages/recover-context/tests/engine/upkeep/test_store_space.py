"""What a store keeps under its cap, on a disk that is really full, and under a clock that is wrong."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.platform_limits import has, needing
from support.rewind_bench import Bench, advance_clock, reasons, refused
from support.rewind_scene import Chat, bash, running_dsh
from support.store_tools import DAY, MIB, fill, on_disk, small_disk, turn_states

from recover_context.engine.store.space import room

THESIS = os.urandom(20_000).hex()


def download(*names, size=3_000_000):
    return "; ".join(f"head -c {size} /dev/urandom > {name}" for name in names)


@pytest.mark.parametrize(
    "turns",
    [
        [f"rm thesis.md; {download('a', 'b')}"],
        ["rm thesis.md", download("a"), download("b"), download("a", "b")],
        ["rm thesis.md", *(f"mkdir {d}; head -c 2000000 /dev/urandom | split -b 50000 - {d}/" for d in "abc")],
    ],
    ids=["same turn", "later turns", "many small files"],
)
def test_a_download_does_not_push_out_an_old_version(bench, turns):
    bench.restart(max_total_blob_bytes=5_000_000)
    bench.write("thesis.md", THESIS)
    before = bench.tree()
    for turn, command in enumerate(turns, 1):
        with bench.turn(turn):
            bench.shell(command)
    worked = bench.tree()
    assert bench.database.stat().st_size < 5_000_000
    bench.rewind(1)
    assert bench.tree() == before
    bench.undo()
    assert bench.tree() == worked


@pytest.mark.parametrize("command", ["mv mine moved", "cp mine copy"])
@needing("times finer than a second")
def test_a_file_of_the_users_is_no_download_under_a_new_name(bench, command):
    bench.restart(max_total_blob_bytes=5_000_000)
    bench.write("mine", os.urandom(3_000_000))
    before = bench.tree()
    with bench.turn(1):
        bench.shell(f"{command}; {download('a', 'b', size=1_500_000)}")
    with bench.turn(2):
        bench.shell("rm -f mine moved copy")
    bench.rewind(1)
    assert bench.tree() == before


@pytest.mark.parametrize("committed", [True, False])
def test_a_large_file_goes_before_the_oldest_turn_only_if_git_has_it(bench, committed):
    bench.restart(max_total_blob_bytes=5_000_000)
    bench.git_init()
    bench.sh(f"{download('asset')}; git add asset; git commit -qm asset; {download('mine', size=1_200_000)}")
    if not committed:
        bench.sh(download("asset"))
    mine = bench.tree()["mine"]
    with bench.turn(1):
        bench.shell("rm mine")
    bench.sh(download("more", size=1_200_000))
    with bench.turn(2):
        bench.edit("note")
    assert turn_states(bench) == ["kept" if committed else "expired", "kept"]
    if committed:
        bench.rewind(1)
        assert bench.tree()["mine"] == mine


def test_the_newest_turn_keeps_what_fits_when_it_alone_is_over_the_cap(bench):
    bench.write("thesis.md", THESIS)
    bench.sh(download("video"))
    bench.workspace.capture()
    bench.restart(max_total_blob_bytes=MIB)
    with bench.turn(1):
        bench.shell("rm thesis.md video")
    assert reasons(bench.rewind(1).not_restorable) == {"video": "not-stored"}
    assert (bench.read("thesis.md"), bench.workspace.upkeep.verify().problems) == (THESIS, [])


def test_rebuilds_of_ignored_files_stay_under_the_cap(bench):
    bench.restart(max_total_blob_bytes=MIB)
    for turn in range(1, 21):
        with bench.turn(turn), bench.tool():
            for number in range(3_000 if has("file modes") else 100):  # Wine and the case-insensitive disk are slow
                if turn == 1:
                    bench.write(f"dist/chunk-{number}.js")
                os.utime(bench.root / f"dist/chunk-{number}.js", (turn, turn))
    bench.restart()
    assert on_disk(bench.database.parent) < MIB
    assert turn_states(bench)[-2:] == ["kept", "kept"]


@pytest.mark.parametrize("days", [40, 4000, -40])
def test_history_and_undo_outlive_a_wrong_clock(bench, monkeypatch, days):
    bench.write("a", "zero")
    for turn in (1, 2):
        with bench.turn(turn):
            bench.edit("a", str(turn))
    bench.rewind(2)
    with monkeypatch.context() as patch:
        advance_clock(patch, days * DAY)
        with bench.turn(3):
            bench.edit("b")
        bench.workspace.upkeep.tidy()
    with bench.turn(4):
        bench.edit("c")
    assert [each.turn for each in bench.workspace.history.turns()] == [1, 2, 3, 4]
    bench.undo()
    assert bench.read("a") == "2"
    bench.rewind(1)
    assert (bench.read("a"), list(bench.tree())) == ("zero", ["a"])


def test_the_store_of_a_deleted_workspace_goes_once_it_is_old(bench, monkeypatch):
    with bench.turn(1):
        bench.edit("a")
    bench.rewind(1)
    shutil.rmtree(bench.root)
    assert bench.workspace.upkeep.tidy().store_bytes > 0
    advance_clock(monkeypatch, 31 * DAY)
    assert (bench.workspace.upkeep.tidy().store_bytes, bench.engine.stored()) == (0, [])


@pytest.mark.parametrize(("total", "reserve"), [(200 * MIB, 4 * MIB), (1 << 40, 256 * MIB)])
def test_the_reserve_is_the_lesser_of_256_mib_and_2_percent(tmp_path, monkeypatch, total, reserve):
    usage = shutil.disk_usage(tmp_path)
    for free, expected in [(reserve + 5, 5), (reserve - 5, 0)]:
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=free: usage._replace(total=total, free=free))
        assert room(tmp_path / "not/made/yet") == expected


@pytest.fixture
def cramped(tmp_path):
    """A bench whose store is alone on a disk of 20 MiB."""
    with small_disk(tmp_path / "store", 20):
        bench = Bench(tmp_path)
        yield bench
        bench.engine.close()


def test_files_too_large_for_the_disk_are_not_stored_and_the_rest_rewinds(cramped):
    cramped.write("a", "old")
    with cramped.turn(1):
        cramped.shell(f"echo new > a; {download('x', 'y', 'z', size=9 * MIB)}")
    assert on_disk(cramped.store) < MIB
    assert [each.code for each in cramped.preview(1).warnings] == ["disk-short"]
    worked = cramped.tree()
    with refused("store-failed"):  # what cannot be backed up is not deleted
        cramped.rewind(1)
    assert (cramped.tree(), on_disk(cramped.store) < MIB) == (worked, True)
    cramped.rewind(1, exclude=frozenset("xyz"))
    assert cramped.read("a") == "old"


def test_in_the_reserve_nothing_is_stored_until_there_is_room_again(cramped):
    cramped.workspace.capture()
    filler = fill(cramped.store, leaving=400_000)
    assert room(cramped.store) == 0
    with cramped.turn(1):
        cramped.shell("echo one | tee kept; echo two > lost")
    with cramped.turn(2):
        cramped.shell("rm lost")
        filler.unlink()
    with cramped.turn(3):
        cramped.shell("rm kept")
    assert reasons(cramped.rewind(2).not_restorable) == {"lost": "not-stored"}
    assert cramped.read("kept") == "one\n"


@needing("deleting open files")
def test_a_write_that_fills_the_disk_gives_the_space_back(cramped, monkeypatch):
    before = cramped.workspace.capture()
    cramped.sh(download("x", size=30 * MIB))
    usage = shutil.disk_usage(cramped.store)
    with closing(sqlite3.connect(cramped.database)) as other:  # so closing ours does not delete the log
        other.execute("SELECT * FROM meta").fetchall()
        with monkeypatch.context() as patch, refused("store-failed"):
            patch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1 << 40))  # as under a quota
            cramped.workspace.capture()
        assert on_disk(cramped.store) < MIB
    cramped.sh("rm x; touch y")
    cramped.restore(before)
    assert (cramped.tree(), cramped.workspace.upkeep.verify().problems) == ({}, [])


def test_gc_frees_a_disk_that_is_nearly_full(cramped):
    for turn in (1, 2, 3):
        with cramped.turn(turn):
            cramped.shell(download(f"x{turn}"))
    cramped.restart(max_total_blob_bytes=MIB)
    fill(cramped.store, leaving=400_000)
    assert cramped.workspace.upkeep.gc().freed_bytes > 8_000_000


def test_dsh_runs_on_and_restarts_when_its_disk_is_too_small_for_the_files(tmp_path, workspace):
    with small_disk(tmp_path / "disk", 200) as disk, running_dsh(disk) as dsh:
        chat = Chat(dsh, workspace)
        chat.put(a="old")
        chat.ask(bash(download("x", "y", "z", size=90 * MIB)))
        chat.ask(bash("echo new > a"))
        assert on_disk(chat.store) < 5 * MIB
        dsh.kill()
        dsh.start()
        assert chat.rewind(2).remembers()
        assert (workspace / "a").read_text() == "old"
    shutil.rmtree(workspace)
