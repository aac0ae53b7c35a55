"""Stores of every released format open whole. `store-v1-rewound` was written by the first release's own code."""

import itertools
import sqlite3
from contextlib import suppress

import pytest
from support.platform_limits import needs
from support.rewind_bench import Bench, die, in_child, reasons, refused
from support.store_samples import load
from support.store_tools import fill, mount, small_disk, sql, turn_states
from support.write_store_sample import texts

from dsh_recovery_core import RecoveryError
from recover_context.engine.store.schema import STORE

TABLES = "SELECT name FROM sqlite_master ORDER BY name"


def assert_whole(bench, expected):
    needs("file modes")  # the samples hold some
    assert (bench.workspace.upkeep.verify().problems, turn_states(bench)) == ([], ["kept"] * 3)
    operations = bench.workspace.restores.all()
    assert [each.kind for each in operations] == ["rewind", "undo", "rewind"]
    bench.workspace.upkeep.gc(force=True)
    bench.last = operations[-1].id
    bench.undo()
    assert texts(bench) == expected["undone"]
    for turn in (3, 2, 1):
        assert {item.reason for item in bench.preview(turn).conflicts} <= {"unsure"}
        bench.rewind(turn, on_conflict="overwrite")
        assert texts(bench) == expected["before"][str(turn)]


@pytest.mark.parametrize("name", ["store-v1-rewound", "store-v2", "store-v3"])
def test_a_sample_store_undoes_and_rewinds(bench, name):
    bench.workspace.capture()
    tables = sql(bench, TABLES)
    assert_whole(bench, load(bench, name))
    assert sql(bench, TABLES) == tables, "a released format changes only by a new version"


@pytest.mark.parametrize(("name", "asked"), [("store-v1-rewound", "d/a.txt"), ("store-v2", "made2")])
def test_what_an_earlier_release_credited_to_a_command_on_thin_evidence_is_a_question(bench, name, asked):
    needs("file modes")
    load(bench, name)
    assert asked in bench.preview(2).questions[0].paths


def test_the_evidence_in_a_version_3_store_opens_whole(bench):
    needs("file modes")
    load(bench, "store-v3-evidence")
    assert bench.workspace.upkeep.verify().problems == []
    with bench.workspace.access.reading() as store:
        assert [mark.name for mark in store.marks.all()] == ["start"]
        assert [harm.saved.paths for harm in store.harms.of("s")] == [(".env",)]
    assert [(each.id, each.paths) for each in bench.preview(1).questions] == [("s call-1", ["a"])]
    assert reasons(bench.rewind(1, on_conflict="overwrite", exclude={"b"}).kept)["renamed"] == "only-copy"
    assert [bench.read(name) for name in (".env", "a", "c")] == ["old .env\n", "old a\n", "mine\n"]


def test_a_kill_at_any_statement_of_the_upgrade_leaves_one_version_or_the_other(bench):
    def upgrade(point):
        real, count = sqlite3.connect, itertools.count()

        def connect(*arguments, **options):
            connection = real(*arguments, **options)
            connection.set_trace_callback(lambda _: next(count) == point and die())
            return connection

        pytest.MonkeyPatch().setattr(sqlite3, "connect", connect)
        with bench.workspace.access.locked():
            pass

    expected, seen = load(bench, "store-v1-rewound"), set()
    for point in itertools.count():
        killed = in_child(lambda point=point: upgrade(point))
        seen.add((*sql(bench, "PRAGMA user_version")[0], len(sql(bench, TABLES))))
        if not killed:
            break
    assert [version for version, _ in sorted(seen)] == [1, len(STORE)]
    assert_whole(bench, expected)


@pytest.mark.parametrize("disk", ["sound", "full", "read-only"])
def test_looking_at_a_version_1_store_leaves_it_as_it_is(tmp_path, disk):
    with small_disk(tmp_path / "store", 4) as folder:
        bench = Bench(tmp_path)
        expected = load(bench, "store-v1-rewound")
        before = bench.database.read_bytes()
        if disk == "full":
            fill(folder)
        if disk == "read-only":
            mount("-o", "remount,ro", folder)
        assert (bench.workspace.upkeep.verify().problems, turn_states(bench)) == ([], ["kept"] * 3)
        assert bench.workspace.upkeep.usage().turns == 3
        if disk != "sound":
            with refused("store-failed"):
                bench.preview(1)
        assert bench.database.read_bytes() == before
        mount("-o", "remount,rw,size=20m", folder)
        assert_whole(bench, expected)
        bench.engine.close()


def test_a_newer_store_is_neither_read_nor_repaired(bench):
    bench.workspace.capture()
    bench.restart()
    sql(bench, f"PRAGMA user_version = {len(STORE) + 1}")
    before = bench.database.read_bytes()
    for action in (bench.workspace.upkeep.verify, bench.workspace.upkeep.repair, bench.workspace.history.turns):
        with refused("store-newer"):
            action()
    with suppress(RecoveryError):
        bench.workspace.upkeep.tidy()
    assert bench.database.read_bytes() == before
