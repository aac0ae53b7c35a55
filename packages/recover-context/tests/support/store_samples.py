"""The stores that releases wrote."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "samples"


def load(bench, name):
    """Put the sample's store and files in place, and return its lists of files."""
    bench.workspace.capture()
    bench.restart()
    database, expected = bench.database, json.loads((SAMPLES / f"{name}.json").read_text())
    database.unlink()
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;")
        connection.executescript((SAMPLES / f"{name}.sql").read_text())
    for path, text in expected["now"].items():
        bench.write(path, text)
    return expected
