"""Asks dsh itself whether it can read a log."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.sessions.facts import Session
from dsh_recovery_core.setup.patch import SHIM
from dsh_recovery_core.setup.process import DshProcess
from dsh_recovery_core.setup.runtime import environment, find_dsh

_SECONDS = 180


def open_in_dsh(session: Session) -> None:
    """Raises `RecoveryError` with dsh's reason. dsh gets a copy in a scratch home, and runs no turn."""
    log = Path(session.log)
    with tempfile.TemporaryDirectory(prefix="dsh-recovery-", ignore_cleanup_errors=True) as folder:
        home = Path(folder)
        root, answer, patch = home / "sessions", home / "answer.txt", home / "patch.yml"
        (copy := root.joinpath(*log.parts[-3:])).parent.mkdir(parents=True)
        shutil.copyfile(log, copy)
        store = {"root": str(root), "compression": "zstd" if log.suffix == ".zstd" else "none"}
        asked = {"sessionId": session.id, "answer": str(answer)}
        plugin = {"id": "dsh-recovery-log-check", "name": str(SHIM.with_name("log-check.mjs")), "config": asked}
        rows = [{"id": "session-persistence-jsonl", "config": store}, {"insert": [plugin]}]
        patch.write_text(json.dumps(rows, ensure_ascii=False), encoding="utf-8")
        _run(home, [find_dsh(), "--patch", str(patch), "--profile", "sdk"])
        if not answer.exists():
            raise RecoveryError("dsh-failed", "dsh did not start, so the log was not checked. Open the session in dsh.")
        if reason := answer.read_text(encoding="utf-8"):
            raise RecoveryError("damaged-log", f"dsh still cannot read the log: {reason}")


def _run(home: Path, command: list[str]) -> None:
    env = {**environment(home), "DSH_TELEMETRY_DISABLED": "1"}
    # The sdk app waits for as long as its standard input is open.
    nowhere = subprocess.DEVNULL
    with DshProcess(command, env=env, cwd=home, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere) as dsh:
        try:
            dsh.wait(_SECONDS)
        except subprocess.TimeoutExpired:
            dsh.kill()
