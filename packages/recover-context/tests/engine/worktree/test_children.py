"""No program that we start runs on after us, and neither does one that it starts."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from support.platform_limits import needs

# Starts a second process, names both in a file, and hangs.
HANGING = """
import os, subprocess, sys, time
second = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
with open("pids.new", "w") as file:
    print(os.getpid(), second.pid, file=file)
os.rename("pids.new", "pids")
time.sleep(100)
"""


def wait_until_ended(pids):
    deadline = time.monotonic() + 20
    for pid in map(int, pids.read_text().split()):
        with suppress(psutil.NoSuchProcess):
            while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline, "it runs on"
                time.sleep(0.02)


@pytest.mark.parametrize(
    "code",
    [
        "git.git(b'.', 'update-ref', '--stdin')",
        "mercurial.MercurialRules(b'.')._ask()",
        "children.output_of([sys.executable, 'hanging.py'], os.environ)",
    ],
    ids=["git", "hg", "any"],
)
def test_a_kill_ends_the_programs_that_we_started(tmp_path, code):
    (tmp_path / "hanging.py").write_text(HANGING)
    module = code.partition(".")[0]
    if module != "children":
        needs("POSIX")
        for name in ("git", "hg"):
            (tmp_path / name).write_text(f"#!/bin/sh\nexec '{sys.executable}' hanging.py\n")
            (tmp_path / name).chmod(0o755)
    code = (
        f"import os, sys; from recover_context.engine.worktree import {module}; print(os.getpid(), flush=True); {code}"
    )
    settings = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, env=settings, stdout=subprocess.PIPE) as python:
        pid = int(python.stdout.readline())  # on Windows, the process that we started is only a launcher
        while not (tmp_path / "pids").exists():
            assert python.poll() is None
            time.sleep(0.02)
        psutil.Process(pid).kill()
    wait_until_ended(tmp_path / "pids")
