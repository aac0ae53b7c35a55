"""A project with everything to lose, and ways to see whether it is all there."""

import os
import shutil
import subprocess
import sys

import pytest
from support.rewind_bench import tree_of

from recover_context.engine.capture.rescue.copies import can_hold_open

LARGE = 1_500_000  # too large to be held in memory
PROJECT = """
git init -q --template= . && git config user.name t && git config user.email t@example.com
printf '.env\\ndata/\\n' > .gitignore; echo one > a; git add .; git commit -qm first; git gc -q
echo two > a; git commit -qam unpushed; echo put-aside > a; git stash -q
git remote add origin ../nowhere; mkdir -p .git/hooks data; echo 'exit 0' > .git/hooks/pre-commit
chmod +x .git/hooks/pre-commit; echo staged > b; git add b; echo edited > a; echo new > c; echo KEY=1 > .env
"""


def make_project(root):
    subprocess.run(["sh", "-ec", PROJECT], cwd=root, check=True, capture_output=True)
    (root / "data" / "train.bin").write_bytes(os.urandom(LARGE))


def everything(root):
    """Every byte, with what git makes of it. git is kept from refreshing its index."""
    asked = "git fsck --no-dangling && git --no-optional-locks status -sb && git log --all --oneline && git stash list"
    return tree_of(root), subprocess.run(asked, shell=True, cwd=root, check=True, capture_output=True).stdout


def rmtree_command(path):
    """A command that names nothing that we could read."""
    return f"{sys.executable} -c 'import shutil; shutil.rmtree(\"{path}\")'"


def needs_descriptors(bench):
    """Without them, a repository or a large file comes back only if the command names it."""
    if not can_hold_open(os.fsencode(bench.root)):
        pytest.skip("needs a local POSIX disk")


def by_script(bench, path):
    with bench.tool(command="python3 cleanup.py"):
        target = bench.root / path
        shutil.rmtree(target) if target.is_dir() else target.unlink()


def is_on_disk(bench, content):
    """Random bytes do not compress, so a copy shows in our files as it is."""
    return any(content[:100] in (data or b"") for _, data in tree_of(bench.store).values())


def open_below(root):
    links = (os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd"))
    return sorted(link for link in links if link.startswith(f"{root}/"))
