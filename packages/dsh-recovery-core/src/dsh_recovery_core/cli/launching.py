"""`web`, `install` and `uninstall`."""

import hashlib
import json
import os
import shutil
import site
import sys
from importlib.metadata import version
from pathlib import Path

import click

from dsh_recovery_core.cli.shared import profile_option
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.plugins.loading import installed
from dsh_recovery_core.setup.patch import patch_text
from dsh_recovery_core.setup.process import DshProcess
from dsh_recovery_core.setup.profile import DEFAULT_PROFILES, DESKTOP, Profile, installed_in, remove_unused_environments
from dsh_recovery_core.setup.runtime import environment, find_dsh, which_dsh
from dsh_recovery_core.state.atomic import write_atomic
from dsh_recovery_core.state.paths import core_dir, dsh_home


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("dsh_args", nargs=-1, type=click.UNPROCESSED)
def web(dsh_args: tuple[str, ...]) -> None:
    """Start dsh's web UI with the installed plugins. Needs no `install`."""
    home, dsh = dsh_home(), find_dsh()
    text = patch_text(sys.executable, web=True).encode()
    # The name comes from the content. A dsh started from another environment watches its file, which must not change.
    patch = core_dir(home) / f"web-{hashlib.sha256(text).hexdigest()[:12]}.yml"
    write_atomic(patch, text)
    command = [dsh, "web", "--patch", str(patch), *dsh_args]
    if sys.platform == "win32":  # Windows has no exec
        sys.exit(DshProcess(command, env=environment(home)).wait())
    os.execve(dsh, command, environment(home))


@click.command()
@profile_option
def install(profile: str | None) -> None:
    """Make plain `dsh` load the plugins."""
    home = dsh_home()
    wanted = [Profile(home, name) for name in (DEFAULT_PROFILES if profile is None else [profile])]
    # Only dsh can create a profile. If it is not on PATH and none exists yet, installing in the first says so.
    possible = [each for each in wanted if each.exists() or which_dsh()] or wanted[:1]
    names = ", ".join(candidate.name for candidate in installed()) or "no plugins yet"
    for each in wanted:
        if each in possible:
            each.install(sys.executable)
            click.echo(f"Installed in the {each.name} profile of {home}, with {names}.")
        elif possible[0].exists():
            click.echo(f"The {each.name} profile does not exist yet. After dsh has run it once, install again.")
    if profile == DESKTOP:
        click.echo("Restart the desktop app.")
    elif which_dsh() is None:
        click.echo("Start dsh as you usually do, such as with npx. If it is running, restart it.")
    elif shutil.which("dsh") is None:  # `uv tool install` does not put the bundled dsh on PATH
        click.echo("There is no `dsh` on PATH. `dsh-recovery web` starts the one that is installed beside it.")
    elif "DSH_HOME" in os.environ:
        click.echo("If dsh is running, restart it.")
    else:
        click.echo(f"Start dsh with DSH_HOME={home}.")


@click.command()
@profile_option
def uninstall(profile: str | None) -> None:
    """Take the plugins out of dsh. Stored data stays."""
    home = dsh_home()
    for name in DEFAULT_PROFILES if profile is None else [profile]:
        target = Profile(home, name)
        if target.uninstall():
            click.echo(f"Removed from the {name} profile. Snapshots and checkpoints are kept.")
        else:
            click.echo(" ".join([f"Not installed in the {name} profile.", *(target.why_unknown() or ())]))
    remove_unused_environments(home)
    if remaining := installed_in(home):
        click.echo(f"Still installed in: {', '.join(remaining)}.")


@click.command(hidden=True)
def interpreter() -> None:
    """Tell the npm package's shim which version this is, and which Python has it."""
    if Path(__file__).is_relative_to(site.getusersitepackages()):
        raise RecoveryError("user-site", "The shim runs Python in isolated mode, which ignores `pip install --user`.")
    click.echo(json.dumps({"version": version("dsh-recovery-core"), "python": sys.executable}))
