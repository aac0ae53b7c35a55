"""`doctor`'s checks of dsh and its home, and of how the plugins are installed in it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from dsh_recovery_core.bridge import reports
from dsh_recovery_core.plugins.values import Finding
from dsh_recovery_core.setup.mounts import network_mounts
from dsh_recovery_core.setup.package import Package, environments, on_shims_path
from dsh_recovery_core.setup.profile import DEFAULT_PROFILES, DESKTOP, Installation, Profile
from dsh_recovery_core.setup.runtime import (
    GET_DSH,
    OLDEST_VERSION,
    TESTED_VERSION,
    find_dsh,
    is_too_old,
    run_dsh,
    which_dsh,
)

GET_PYTHON = "Put uv on PATH and let it reach its package index, or run `dsh-recovery install`. Then restart dsh."
_OTHER_DSH = f"Use dsh {TESTED_VERSION}, or a dsh-recovery that knows this dsh."


def check_dsh(home: Path, profile: Profile, running: list[reports.Report]) -> Iterator[Finding]:
    if profile.name == DESKTOP or (which_dsh() is None and profile.exists()):
        report = next((each for each in running if each.profile == profile.name and each.dsh_version), None)
        if report is None:
            text = "The dsh of this profile is not on PATH, as is usual with npx and the desktop app."
            yield Finding("note", text, "To have it checked, run `doctor` while it is running.")
        elif report.dsh_version == TESTED_VERSION:  # `check_running_dsh` tells of any other
            yield _version(TESTED_VERSION, f"running as process {report.pid}")
    elif which_dsh() is None:
        yield Finding("problem", "dsh was not found.", f"{GET_DSH} If you run dsh with npx, start it once.")
    else:
        yield _version(run_dsh(home, "--version").strip(), f"at {find_dsh()}")


def check_running_dsh(report: reports.Report) -> Iterator[Finding]:
    """What the shim found in that dsh, which need not be the one on PATH."""
    if report.dsh_version and report.dsh_version != TESTED_VERSION:
        yield _version(report.dsh_version, f"running as process {report.pid}")
    for feature, reason in report.turned_off.items():
        yield Finding("problem", f"In dsh {report.pid} ({report.profile}), {feature} is off: {reason}", _OTHER_DSH)


def _version(found: str, where: str) -> Finding:
    if found == TESTED_VERSION:
        return Finding("ok", f"dsh {found} is {where}.")
    if is_too_old(found):
        return Finding("problem", f"dsh {found}, {where}, is too old.", f"Upgrade dsh: {OLDEST_VERSION} is needed.")
    cure = f"`dsh-recovery doctor --trial` tries each job on it. If one fails, use dsh {TESTED_VERSION}."
    return Finding("note", f"dsh {found}, {where}, is untested.", cure)


def check_home(home: Path) -> Iterator[Finding]:
    for place, kind in network_mounts(home).items():
        text = (
            f"dsh's home is on a network file system ({kind}, at {place}). "
            "If two machines use it at once, snapshots can be damaged and a session can be continued twice."
        )
        yield Finding("note", text, "Set DSH_HOME to a folder on a local disk, or use this home on one machine only.")


def check_installation(home: Path, profile: Profile, running: list[reports.Report]) -> Iterator[Finding]:
    if unknown := profile.why_unknown():
        yield Finding("problem", *unknown)
        return
    command = "`dsh-recovery install" + ("`" if profile.name == "web" else f" --profile {profile.name}`")
    if profile.lists_old_bundle():
        text = f"The {profile.name} profile has an installation of release 0.1.0, which `dsh plugin` removes."
        yield Finding("problem", text, f"Run {command}, then restart dsh.")
        return
    found = profile.installations()
    if not found:
        in_use = any(report.profile == profile.name for report in running)
        text = f"Not installed in the {profile.name} profile, so plain `dsh` does not load the plugins."
        other_way = ", or start dsh with `dsh-recovery web`" if profile.name == "web" else ""
        yield Finding("note" if in_use else "problem", text, f"Run {command}{other_way}.")
        return
    used = found[-1]
    yield _package(home, profile, used) if isinstance(used, Package) else _bundle(profile, used, command)
    if len(found) > 1:
        winner = "`dsh plugin add`" if isinstance(used, Package) else "`dsh-recovery install`"
        text = f"Installed twice in the {profile.name} profile. dsh loads only the one from {winner}."
        yield Finding("note", text, "To have just one, run `dsh-recovery uninstall` and install again.")


def check_other_profile(home: Path, name: str) -> Iterator[Finding]:
    """One that `doctor` was not asked about. It is a problem only if it is in use and `install` would protect it."""
    profile = Profile(home, name)
    if profile.installations() or profile.lists_old_bundle():
        yield from check_installation(home, profile, [])
    else:
        yield Finding(
            "problem" if name in DEFAULT_PROFILES and profile.exists() else "note",
            f"The {name} profile is not protected: what its agents do cannot be taken back.",
            f"Run `dsh-recovery install --profile {name}`.",
        )


def _package(home: Path, profile: Profile, package: Package) -> Finding:
    text = f"Version {package.version} is installed in the {profile.name} profile, by `dsh plugin add`."
    is_this_version = package.version == version("dsh-recovery-core")
    has_python = (is_this_version and on_shims_path("dsh-recovery")) or (environments(home) / package.version).exists()
    if not has_python and not on_shims_path("uv"):
        return Finding("problem", f"{text} It will find no Python.", GET_PYTHON)
    if not is_this_version:
        return Finding("note", f"{text} It does not use this environment.", "To use it, upgrade the older of the two.")
    return Finding("ok", text)


def _bundle(profile: Profile, found: Installation, command: str) -> Finding:
    again = f"Run {command}, then restart dsh."
    if not os.path.exists(found.python):
        return Finding("problem", f"The interpreter {found.python} has moved or been deleted.", again)
    if not os.path.exists(found.shim):
        return Finding("problem", f"The installed package has moved from {Path(found.shim).parent}.", again)
    if not _can_import(found.python):
        cure = f"Install dsh-recovery in a virtual environment, not with `--user` or PYTHONPATH. {again}"
        return Finding("problem", f"{found.python} cannot import dsh-recovery in isolated mode.", cure)
    if Path(found.python).parent != Path(sys.executable).parent:
        text = f"The {profile.name} profile uses the plugins of another environment: {found.python}."
        return Finding("note", text, f"To use this one: {again}")
    return Finding("ok", f"Installed in the {profile.name} profile.")


def _can_import(python: str) -> bool:
    try:
        command = [python, "-I", "-c", "import dsh_recovery_core.bridge.sidecar"]
        return subprocess.run(command, capture_output=True, timeout=60).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
