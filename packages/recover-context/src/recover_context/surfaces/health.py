"""What `status` and `doctor` say about the stores."""

import time

from dsh_recovery_core import Finding, Recovery, RecoveryError
from recover_context.compat.importing import sources
from recover_context.dsh.context import why_off, workspaces_of
from recover_context.dsh.recording.record import record_of
from recover_context.engine import Workspaces, git_shortcoming, sqlite_shortcoming
from recover_context.errors import Code

_RECENT_SECONDS = 7 * 24 * 3600
_CURES: dict[str, str] = {
    Code.DISK_SHORT: "Free some space on that disk. `dsh-recovery files usage` shows what the snapshots take.",
    Code.GIT_FAILED: "Run `git status` there, and do what it says.",
}


def status(recovery: Recovery) -> list[str]:
    stored = sum(file.stat().st_size for file in workspaces_of(recovery).store_dir.glob("*/store.db"))
    lines = [off.message] if (off := why_off(recovery)) else []
    lines += [trouble.message for trouble in _troubles(workspaces_of(recovery))]
    return [*lines, f"snapshots of {len(workspaces_of(recovery).stored())} workspace(s), {size(stored)}"]


def findings(recovery: Recovery) -> list[Finding]:
    found = [Finding("note", off.message)] if (off := why_off(recovery)) else []
    if cause := git_shortcoming():
        text = f"Files can be rewound, but commits, branches and stashes cannot: {cause}."
        found.append(Finding("note", text, "Install a current git."))
    if cause := sqlite_shortcoming():
        found.append(Finding("problem", f"Snapshots may fail: {cause}.", "Use a newer Python, such as one from uv."))
    for trouble in _troubles(workspaces_of(recovery)):
        cure = _CURES.get(trouble.code, "Mend the cause. The next turn in that workspace captures again.")
        found.append(Finding("problem", trouble.message, cure))
    for workspace in workspaces_of(recovery).stored():
        for operation in workspace.restores.unfinished():
            text = f"Rewind {operation.id} in {workspace.root} is unfinished."
            cure = "Start `dsh-recovery web`." if record_of(operation).needs_dsh else "Run `dsh-recovery files verify`."
            found.append(Finding("problem", text, cure))
    for file in workspaces_of(recovery).store_dir.glob("*/store.damaged"):
        found.append(Finding("note", f"A damaged store was set aside as {file}.", "Delete it to free the space."))
    if older := sources(workspaces_of(recovery).store_dir):
        text = f"dsh-recover-context left snapshots of {len(older)} session(s)."
        found.append(Finding("note", text, "`dsh-recovery files import` copies them in."))
    return found or [Finding("ok", status(recovery)[0])]


def size(count: int) -> str:
    return f"{count / (1 << 20):.1f} MiB"


def _troubles(workspaces: Workspaces) -> list[RecoveryError]:
    """What stops or weakens captures now, in the workspaces that were used lately. Each message comes once."""
    recent = (each for each in workspaces.stored() if time.time() - each.upkeep.last_written() < _RECENT_SECONDS)
    found = (trouble for each in recent if each.root.is_dir() for trouble in each.tracking.probe())
    return list({trouble.message: trouble for trouble in found}.values())
