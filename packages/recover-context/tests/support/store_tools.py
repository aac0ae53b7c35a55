"""Shorthand for looking at a store from outside: by SQL, as raw bytes, on a small disk, and from the command line."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress

import pytest
from click.testing import CliRunner
from support.rewind_bench import Bench

from dsh_recovery_core.cli import main

MIB = 1 << 20
DAY = 24 * 3600


def sql(bench, statement, *parameters):
    with closing(sqlite3.connect(bench.workspace.access.folder / "store.db")) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def on_disk(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def turn_states(bench):
    return [each.snapshot for each in bench.workspace.history.turns()]


def files(*arguments, stdin=None):
    return CliRunner().invoke(main, ["files", *map(str, arguments)], input=stdin, catch_exceptions=False)


def files_json(*arguments):
    return json.loads(files(*arguments, "--json").stdout)


class HomeBench(Bench):
    """A bench whose store is in dsh's home, where the command line finds it."""

    def __init__(self, base, home, **config):
        self._home = home
        super().__init__(base, **config)

    def restart(self, **config):
        self.store = self._home / "storages" / "recover-context"
        super().restart(**config)


@contextmanager
def benches_in(home, base, *names):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DSH_RECOVERY_DISABLE", "checkpoint-resume,interrupted-resume")
        benches = [HomeBench(base / name, home) for name in names]
        yield benches
        for bench in benches:
            bench.engine.close()


def mount(*arguments):
    done = subprocess.run(["mount", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"This machine cannot mount a small file system: {done.stderr.strip()}")


@contextmanager
def small_disk(folder, mib):
    if sys.platform != "linux":
        pytest.skip("A small file system is made with Linux's tmpfs.")
    folder.mkdir(parents=True, exist_ok=True)
    mount("-t", "tmpfs", "-o", f"size={mib}m", "tmpfs", folder)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leaving=0):
    """Take all of the disk but `leaving` bytes. Returns the file that holds it."""
    with open(disk / "filler", "wb", buffering=0) as filler:
        with suppress(OSError):
            while True:
                filler.write(bytes(MIB))
        filler.truncate(filler.tell() - leaving)
    return disk / "filler"
