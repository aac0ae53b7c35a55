"""A repository to play in, and what git itself says about it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.platform_limits import needs

# `main` has two commits and `old` one of its own. There are two stashes, and the user has work under way.
HISTORY = """set -e
git config user.name t; git config user.email t@example.com; git config gc.auto 0; git checkout -q -b main
echo '*.secret' > .gitignore; seq 20 > a; echo b > b; echo c > c; git add .; git commit -qm one
git checkout -q -b old; echo old > o; echo old > b; git add .; git commit -qm old; git checkout -q main
echo two >> b; git commit -qam two
echo lower >> a; git stash push -qm lower; echo upper >> a; echo new > untracked; git stash push -qum upper
"""
COMMIT = "echo agent >> a; git commit -qm agent a"
WORK_UNDER_WAY = "echo staged >> c; git add c; echo unstaged >> c; echo mine > mine"
_QUESTIONS = """
git --no-optional-locks status --porcelain=v2 --branch --untracked-files=all; git ls-files --stage
git for-each-ref refs/heads; git stash list --format='%H %gs'
"""


def git_state(folder):
    needs("git")
    return subprocess.run(_QUESTIONS, shell=True, cwd=folder, check=True, capture_output=True).stdout.decode(
        errors="replace"
    )


def use_git_with_reftable(monkeypatch):
    """Put such a git first on PATH, or skip the test."""
    needs("git")
    program = os.environ.get("DSH_RECOVERY_NEW_GIT") or shutil.which("git")
    version = re.search(r"(\d+)\.(\d+)", subprocess.check_output([program, "--version"], text=True))
    if tuple(map(int, version.groups())) < (2, 45):
        pytest.skip("reftable needs git 2.45 or newer: name one in DSH_RECOVERY_NEW_GIT")
    monkeypatch.setenv("PATH", f"{Path(program).parent}{os.pathsep}{os.environ['PATH']}")


def rows(plan, field="reason"):
    return {item.ref: getattr(item, field) for item in plan.git}


def everything(bench):
    files = {path: entry for path, entry in bench.tree().items() if path.split("/")[0] != ".git"}
    return git_state(bench.root), files


def agent(bench, *commands, turn=1):
    with bench.turn(turn):
        for command in commands:
            bench.shell(command)


def goes_back_and_forth(bench, *commands):
    before = everything(bench)
    agent(bench, *commands)
    after = everything(bench)
    assert after[0] != before[0]
    plan = bench.rewind(1, git="if-safe")
    assert everything(bench) == before, plan
    assert plan.git
    assert all(item.put_back for item in plan.git)
    assert plan.not_restorable == []
    bench.undo()
    assert everything(bench) == after
    return plan


def litter(bench):
    """The locks, temporary files and drafts that a restore has left behind."""
    found = [*bench.root.rglob("*.lock"), *bench.root.rglob(".recover-context*"), *bench.store.glob("*/git-draft-*")]
    return [str(path) for path in found]
