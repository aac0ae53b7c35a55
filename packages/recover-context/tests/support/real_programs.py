"""Real programs for tests of real workspaces: a database server, a log writer, and version control systems."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

_RUNS_EACH_LINE = "import sqlite3, sys\nfor line in sys.stdin:\n    exec(line)\n    print(flush=True)"


class Program:
    """Another process, which runs the lines of Python that it is sent."""

    def __init__(self, process):
        self._process = process
        self.pid = process.pid

    def do(self, line):
        self._process.stdin.write(line + "\n")
        self._process.stdin.flush()
        assert self._process.stdout.readline() == "\n"

    def crash(self):
        """On Windows, `pid` is only a launcher's, and a kill would reach the program a moment later."""
        self._process.communicate("import os; os._exit(9)\n")

    def sql(self, statements):
        self.do(f"[db.execute(each).fetchall() for each in {statements.split(';')!r}]")


def named_as_holder(started):
    """How a preview names a program that has a file open. Windows does not tell which one it is."""
    return "?" if sys.platform == "win32" else str(started.pid)


@contextmanager
def program(folder, first_line):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", _RUNS_EACH_LINE], cwd=folder, **pipes) as process:
        started = Program(process)
        started.do(first_line)
        yield started


@contextmanager
def sqlite_server(folder, name="app.db", journal="wal"):
    with program(folder, f"db = sqlite3.connect({name!r}, isolation_level=None)") as server:
        server.sql(f"PRAGMA journal_mode = {journal}; SELECT * FROM t")
        yield server
        server.do("db.close()")


def insert(file, *values):
    file.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS t (value)")
        db.executemany("INSERT INTO t VALUES (?)", [(value,) for value in values])


def rows(file):
    with closing(sqlite3.connect(file)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [value for (value,) in db.execute("SELECT value FROM t")]


def require(name):
    """Skip the test unless the program is installed. `.ci/run` installs them all, and then nothing may be skipped."""
    if shutil.which(name) is None:
        (pytest.fail if os.environ.get("DSH_RECOVERY_REQUIRE_PROGRAMS") else pytest.skip)(f"{name} is not installed")


as_root = pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give files away")
