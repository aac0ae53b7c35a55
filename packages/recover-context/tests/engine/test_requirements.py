"""Without a git that will do, the files still go back, and `doctor` says why git's state does not."""

import json
import os
import shutil

import pytest
from click.testing import CliRunner
from support.platform_limits import needs
from support.rewind_bench import LINES

from dsh_recovery_core.cli import main


def doctor():
    return " ".join(each["text"] for each in json.loads(CliRunner().invoke(main, ["doctor", "--json"]).stdout))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "home"))


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo 'No developer tools were found' >&2; exit 1", "git does not work: No developer tools were found"),
        ('case "$*" in *version) echo git version 2.20.1;; *) exec {git} "$@";; esac', "lowest that works is 2.25"),
    ],
)
def test_a_git_that_is_only_a_stub_or_too_old(bench, tmp_path, monkeypatch, script, said):
    needs("POSIX", "git")
    bench.git_init()
    bench.write("a", LINES)
    real = shutil.which("git")
    (tmp_path / "git").write_text(f"#!/bin/sh\n{script.format(git=real)}\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with bench.turn(1):
        bench.shell(f"sed -i 1d a; {real} add a; {real} commit -qm agent")
    bench.sh("echo user >> a")
    assert (bench.rewind(1, git=True).git, bench.read("a")) == ([], LINES + "user\n")
    assert said in doctor()


def test_an_sqlite_that_is_too_old(monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 22, 0))
    assert "SQLite is version 3.22, and the lowest that works is 3.34" in doctor()
