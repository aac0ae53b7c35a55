"""Looking changes nothing, and damage costs only the turns that need the damaged part."""

import os
import random
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from support.rewind_bench import die, in_child, reasons, refused
from support.store_tools import benches_in, files, sql, turn_states

from dsh_recovery_core import RecoveryError

PAGE = 4096


@pytest.fixture
def bench(dsh_home, tmp_path):
    """Three turns. `trees` has the files before each, and at the end."""
    with benches_in(dsh_home, tmp_path, "one") as [bench]:
        bench.trees = {}
        bench.write("d/e/deep", "deep")
        bench.write("d/a", random.Random(0).randbytes(9_000))
        for turn in (1, 2, 3):
            bench.trees[turn] = bench.tree()
            with bench.turn(turn), bench.tool():
                bench.write("d/a", random.Random(turn).randbytes(9_000))
                for number in range(30):
                    bench.write(f"turn{turn}/a-long-name-that-fills-the-row-{number}", f"{turn} {number}")
        bench.trees["end"] = bench.tree()
        bench.restart()
        yield bench


def look(bench):
    """Runs the commands that only look, checks that they changed nothing, and returns what `verify` said."""
    bench.restart()
    before = bench.database.read_bytes()
    files("log"), files("usage")
    result = files("verify")
    assert (result.exit_code, bench.database.read_bytes()) == (1, before)
    assert not bench.database.with_suffix(".damaged").exists()
    return result.stdout


def assert_rewinds(bench, *turns):
    for turn in turns:
        bench.rewind(turn)
        assert bench.tree() == bench.trees[turn]


def overwrite(bench, page):
    with open(bench.database, "r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(b"\xa5" * PAGE)


@pytest.mark.parametrize(
    "damage",
    ["UPDATE steps SET changes = x'c1'", "UPDATE steps SET author = 7", "DELETE FROM steps"],
)
def test_a_damaged_changeset_costs_only_the_turns_before_it(bench, damage):
    sql(bench, f"{damage} WHERE id = 1")
    assert "changeset 1" in look(bench)
    assert turn_states(bench) == ["damaged", "kept", "kept"]
    with refused("snapshot-damaged"):
        bench.preview(1)
    with bench.turn(1, "later"):
        pass
    assert len(bench.preview(1, "later", first_question=True).leftovers) == 60
    assert files("gc").exit_code == 0
    assert_rewinds(bench, 3, 2)


@pytest.mark.parametrize("folder", [b"", b"d", b"d/e"])
@pytest.mark.parametrize(
    "damage", ["UPDATE folders SET data = x'c1'", "UPDATE folders SET data = x'93c400c2c40161'", "DELETE FROM folders"]
)
def test_a_damaged_row_of_the_index_costs_no_turn(bench, damage, folder):
    sql(bench, f"{damage} WHERE path = ?", folder)
    assert "the index of" in look(bench)
    bench.rewind(1, scope="everything")
    assert (bench.tree(), bench.workspace.upkeep.verify().problems) == (bench.trees[1], [])


@pytest.mark.parametrize("column", ["record", "moves"])
def test_a_damaged_operation_costs_only_its_own_undo(bench, column):
    bench.rewind(3)
    first = bench.last
    bench.rewind(2)
    sql(bench, f"UPDATE operations SET {column} = x'c1' WHERE id = ?", first)
    assert first in look(bench)
    bench.undo()
    assert bench.tree() == bench.trees[3]
    bench.last = first
    with refused("snapshot-damaged"):
        bench.undo()
    assert (files("gc").exit_code, files("verify").exit_code) == (0, 0)
    assert_rewinds(bench, 1)


def test_damaged_rows_about_git_cost_only_the_turn_that_ran_git(bench):
    bench.git_init()
    with bench.turn(4):
        bench.shell("git commit -q --allow-empty -m one")
    sql(bench, "UPDATE git_states SET data = x'00'"), sql(bench, "UPDATE git_changes SET data = x'00'")
    assert "git's part of changeset" in look(bench)
    with bench.turn(5):
        bench.edit("five")
    assert [item.path for item in bench.rewind(5).changes] == ["five"]
    with refused("snapshot-damaged"):
        bench.preview(4)


def test_gc_writes_off_a_damaged_version_and_stores_a_present_file_again(bench):
    large = "SELECT id FROM chunks WHERE length(data) > 9000"
    sql(bench, f"UPDATE chunks SET data = x'00' WHERE id IN (({large} ORDER BY id), ({large} ORDER BY id DESC))")
    assert look(bench).count("damaged: a version of d/a") == 2
    with refused("snapshot-damaged"):
        bench.preview(1)
    assert (files("gc").exit_code, files("verify").exit_code) == (0, 0)
    with bench.turn(4):
        bench.shell("rm d/a")
    bench.trees[4] = bench.trees["end"]
    assert_rewinds(bench, 4, 2)
    assert reasons(bench.rewind(1, on_conflict="keep").not_restorable) == {"d/a": "not-stored"}


def page_holding(bench, content):
    return bench.database.read_bytes().index(content) // PAGE + 1


FIRST_CHANGESET = b'"turn":1,"call"'
FIRST_VERSION = random.Random(0).randbytes(9_000)[4_000:4_020]


@pytest.mark.parametrize("content", [FIRST_CHANGESET, FIRST_VERSION], ids=["changeset", "content"])
def test_a_damaged_page_costs_only_what_was_on_it(bench, content):
    overwrite(bench, page_holding(bench, content))
    assert "database: " in look(bench)
    damaged = bench.database.read_bytes()
    assert files("gc").exit_code == 0
    assert bench.database.with_suffix(".damaged").read_bytes() == damaged
    assert_rewinds(bench, 3)


def test_whichever_page_is_damaged_captures_go_on_and_no_rewind_is_wrong(bench, tmp_path):
    shutil.copytree(bench.root, tmp_path / "saved")
    sound, restored = bench.database.read_bytes(), 0
    pages = range(1, len(sound) // PAGE + 1)
    for page in pages:
        bench.restart()
        shutil.rmtree(bench.root)
        shutil.copytree(tmp_path / "saved", bench.root)
        bench.database.write_bytes(sound)
        overwrite(bench, page)
        with bench.turn(4):
            bench.shell("echo 4 > four")
        bench.workspace.upkeep.repair()
        bench.rewind(4)
        assert bench.tree() == bench.trees["end"], page
        with suppress(RecoveryError):
            left = reasons(bench.rewind(3).not_restorable)
            assert bench.tree() == bench.trees[3] | {path: bench.trees["end"][path] for path in left}, page
            restored += not left
    assert restored > len(pages) * 0.6


def test_a_store_that_was_cut_short_keeps_its_turns(bench):
    os.truncate(bench.database, bench.database.stat().st_size - PAGE)
    bench.workspace.capture()
    assert [each.turn for each in bench.workspace.history.turns()] == [1, 2, 3]


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_crash_during_a_repair_loses_nothing(bench, renames):
    def crash():
        real, left = Path.replace, iter(range(renames, -1, -1))
        pytest.MonkeyPatch().setattr(Path, "replace", lambda *paths: real(*paths) if next(left) else die())
        bench.workspace.upkeep.repair()

    overwrite(bench, page_holding(bench, FIRST_CHANGESET))
    assert in_child(crash)
    bench.workspace.upkeep.repair()
    assert_rewinds(bench, 3)
