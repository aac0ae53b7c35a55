"""The dsh executable."""

import math
import os
import re
import shutil
import subprocess
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path

from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.setup.process import command_line

TESTED_VERSION = "0.2.1-rc.2"
OLDEST_VERSION = "0.2.1-rc.2"
GET_DSH = "Put dsh on PATH, or install deepseek-harness-runtime-bin beside dsh-recovery (its `dsh` extra)."


def which_dsh() -> str | None:
    """The dsh of this Python environment, else the one on PATH. One that npx or the desktop app runs is on neither."""
    return shutil.which("dsh", path=sysconfig.get_path("scripts")) or shutil.which("dsh")


def find_dsh() -> str:
    if (found := which_dsh()) is None:
        other_way = "If you run dsh with npx, run `dsh-recovery install` and then start dsh as usual."
        raise RecoveryError("no-dsh", f"dsh was not found. {GET_DSH} {other_way}")
    return found


def is_too_old(version: str) -> bool:
    return _precedence(version) < _precedence(OLDEST_VERSION)


def _precedence(version: str) -> tuple[object, ...]:
    """Orders versions as semantic versioning does. One that cannot be read comes last, and so counts as untested."""
    found = re.match(r"v?(\d+)\.(\d+)\.(\d+)(?:-([\w.-]+))?", version)
    if found is None:
        return (math.inf,)
    label = [(0, int(part), "") if part.isdecimal() else (1, 0, part) for part in (found[4] or "").split(".")]
    return int(found[1]), int(found[2]), int(found[3]), found[4] is None, label


def environment(home: Path) -> dict[str, str]:
    """The environment to run dsh in. The PyPI build of dsh does not start without `DSH_HOME`."""
    return {**os.environ, "DSH_HOME": str(home)}


def run_dsh(home: Path, *arguments: str, command: Sequence[str] = (), env: Mapping[str, str] | None = None) -> str:
    """The output of a dsh command that exits by itself. `command` runs dsh, by default that of `find_dsh`."""
    command = [*(command or [find_dsh()]), *arguments]
    try:
        done = subprocess.run(
            command_line(command),
            env=env or environment(home),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RecoveryError("dsh-failed", f"dsh did not run: {error}") from None
    if done.returncode:
        raise RecoveryError("dsh-failed", f"`dsh {' '.join(arguments)}` failed: {_cause(done.stderr or done.stdout)}")
    return done.stdout


def _cause(output: str) -> str:
    """The message of an error that Node printed, without the source line above it and the stack below it."""
    found = re.search(r"^\w*Error: (.*?)^\s+at ", output, re.MULTILINE | re.DOTALL)
    return " ".join((found[1][:500] if found else output[-500:]).split())
