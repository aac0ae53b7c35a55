"""A descriptor does not survive a write in place, so databases and the files that a command mentions are copied."""

import os
import sqlite3
import sys
from contextlib import closing

import pytest
from support.disasters import LARGE, is_on_disk
from support.real_programs import insert, rows
from support.rewind_bench import paths

from recover_context.engine import Lineage, Revert
from recover_context.engine.capture.rescue import ignored, named


@pytest.fixture(autouse=True)
def project(bench):
    bench.write(".gitignore", "*.db\ndata/\n")


def drop_table(file):
    with closing(sqlite3.connect(file)) as db:
        db.execute("DROP TABLE t")


def test_a_database_that_a_one_liner_empties_comes_back(bench, monkeypatch):
    monkeypatch.setattr(ignored, "MAX_DATABASES", 0, raising=False)
    monkeypatch.setattr(named, "MAX_MENTIONED", 0, raising=False)
    insert(bench.root / "app.db", value := os.urandom(3_000_000))
    with bench.turn(1):
        bench.shell(f"""'{sys.executable}' -c "import sqlite3; sqlite3.connect('app.db').execute('drop table t')" """)
    assert paths(bench.rewind(1).changes) == ["app.db"]
    assert rows(bench.root / "app.db") == [value]


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("python3 reset.py --file=data/set", "data/set"),
        ("cd data && python3 reset.py set", "data/set"),
        ("URL=sqlite:///data/set?mode=rw ./reset", "data/set"),
        ("""node -e "wipe(\\"data/set\\")" """, "data/set"),
        ("""python3 -c "open('data/my set', 'w')" """, "data/my set"),
        ("python3 reset.py ../set", "../set"),
        ("node patch.js node_modules/x/index.js", "node_modules/x/index.js"),
    ],
)
def test_a_file_that_a_command_mentions_is_stored_only_if_it_is_harmed(bench, command, path):
    bench.write(path, content := os.urandom(LARGE))
    with bench.turn(1):
        with bench.tool(command=command):
            pass
        assert not is_on_disk(bench, content)
        with bench.tool(command=command):
            (bench.root / path).write_bytes(b"")
    bench.rewind(1)
    assert (bench.root / path).read_bytes() == content


def test_bulk_that_is_only_mentioned_is_not_copied(bench, monkeypatch):
    monkeypatch.setattr(named, "MAX_MENTIONED", LARGE - 1, raising=False)
    bench.write("data/set", content := os.urandom(LARGE))
    with bench.turn(1), bench.tool(command="python3 train.py data/set"):
        assert not is_on_disk(bench, content)


def test_databases_are_held_within_their_own_bound_when_a_script_names_nothing(bench, monkeypatch):
    monkeypatch.setattr(ignored, "MAX_DATABASES", 13_000_000, raising=False)
    values = {"app.db": 9_000_000, "data/unnamed": 3_000_000, "data/deep/late.db": 3_000_000}
    values = {path: os.urandom(size) for path, size in values.items()}
    for path, value in values.items():
        insert(bench.root / path, value)
    bench.write("data/small", "kept")
    with bench.turn(1):
        with bench.tool(command="make test"):
            pass
        assert not is_on_disk(bench, values["app.db"][-200:])
        with bench.tool(command="make reset"):
            bench.write("data/small", "")
            drop_table(bench.root / "app.db")
            drop_table(bench.root / "data/unnamed")
    with bench.turn(2), bench.tool(command="make reset"):
        drop_table(bench.root / "data/deep/late.db")
    assert len(bench.preview(2).not_restorable) == 1
    bench.restore(Revert(Lineage("s"), 1))
    assert all(rows(bench.root / path) == [values[path]] for path in ("app.db", "data/unnamed"))
    assert bench.read("data/small") == "kept"
