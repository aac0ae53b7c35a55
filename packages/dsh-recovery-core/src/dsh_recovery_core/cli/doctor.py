"""`doctor`: checks the installation, and says how to mend each problem."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import click

from dsh_recovery_core.bridge import reports
from dsh_recovery_core.cli.setup_checks import (
    GET_PYTHON,
    check_dsh,
    check_home,
    check_installation,
    check_other_profile,
    check_running_dsh,
)
from dsh_recovery_core.cli.shared import dispatcher, gather, profile_option
from dsh_recovery_core.config import nearest
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.plugins.dispatch import Dispatcher
from dsh_recovery_core.plugins.values import Finding
from dsh_recovery_core.setup.profile import DEFAULT_PROFILES, DESKTOP, Profile, profiles
from dsh_recovery_core.setup.runtime import GET_DSH, run_dsh, which_dsh
from dsh_recovery_core.state.log import log_path
from dsh_recovery_core.terminal import json_option, print_json
from dsh_recovery_core.text import printable

_LOGS_NAMED = 10
_LOGS_READ = 20  # the latest are read whole, since damage in the middle shows no other way
_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}
_REPAIR = "Repair that file, then run `dsh-recovery install`."


@click.command()
@profile_option
@click.option("--trial", is_flag=True, help="Try each job on your dsh, in a scratch home. Needs no API key.")
@click.option("--dsh", metavar="COMMAND", help="For --trial: how to run dsh, if it is not on PATH.")
@json_option
def doctor(profile: str | None, trial: bool, dsh: str | None, as_json: bool) -> None:
    """Find what is wrong, and name the cure."""
    if (dsh is not None and not trial) or (trial and profile):
        raise click.UsageError("--dsh goes only with --trial, and --profile only without it.")
    findings = []
    for finding in _trial(dsh) if trial else _examine(profile):
        findings.append(finding)
        if not as_json:
            click.echo(f"{click.style(finding.level.ljust(8), fg=_COLOURS[finding.level])}{printable(finding.text)}")
            if finding.cure:
                click.echo(f"        Cure: {printable(finding.cure)}")
    if as_json:
        print_json(findings)
    sys.exit(1 if any(finding.level == "problem" for finding in findings) else 0)


def _trial(dsh: str | None) -> Iterable[Finding]:
    from dsh_recovery_core.cli.trial import run_trial  # here, so that the other commands start faster

    return run_trial(dsh)


def _examine(profile: str | None) -> list[Finding]:
    loaded = dispatcher()
    target = Profile(loaded.home, "web" if profile is None else profile)
    existing = [each.name for each in profiles(loaded.home)]
    others = [] if profile else [name for name in dict.fromkeys([*DEFAULT_PROFILES, *existing]) if name != target.name]
    running = reports.running(loaded.home)
    return [
        *_attempt(lambda: check_dsh(loaded.home, target, running), GET_DSH),
        *_attempt(lambda: check_installation(loaded.home, target, running), _REPAIR),
        *(each for name in others for each in _attempt(partial(check_other_profile, loaded.home, name), _REPAIR)),
        *check_home(loaded.home),
        *_plugins(loaded),
        *_attempt(lambda: _rivals(loaded, target, running), "dsh cannot read this profile. Repair what it names."),
        *(finding for report in running for finding in check_running_dsh(report)),
        *(finding for report in running for finding in _bridge(report, loaded)),
        *_attempt(lambda: _logs(loaded), "Repair that file, or restore it from a backup."),
        *_own_checks(loaded),
    ]


def _attempt(check: Callable[[], Iterable[Finding]], cure: str) -> list[Finding]:
    try:
        return list(check())
    except RecoveryError as error:
        return [Finding("problem", error.message.removesuffix(f" {cure}"), cure)]


def _plugins(loaded: Dispatcher) -> Iterator[Finding]:
    mend = "Correct the file, then restart dsh."
    if isinstance(loaded.config, RecoveryError):
        yield Finding("problem", f"Every plugin is off. {loaded.config}", mend)
        return
    names = [plugin.name for plugin in loaded.plugins]
    if not names:
        yield Finding("problem", "No plugins are installed.", "Install one in the same environment as dsh-recovery.")
    for plugin in loaded.plugins:
        if plugin.problem is None:
            yield Finding("ok", f"{plugin.name} {plugin.version} loads.")
        else:
            cure = mend if plugin.problem.code == "bad-config" else _remove(plugin.name)
            yield Finding("problem", f"{plugin.name} is off: {plugin.problem}", cure)
        for sentence in plugin.ignored:
            yield Finding("note", f"In {plugin.name}, {sentence}", "Tell the plugin's author.")
    for sentence in loaded.config.ignored:
        yield Finding("problem", f"A setting is ignored. {sentence}", mend)
    for section in loaded.config.unclaimed(names):
        meant = nearest(section, names, cutoff=0.8)
        text = f"[{section}] in {loaded.config.path} belongs to no installed plugin, and is ignored."
        yield Finding("note", text, f"Rename it to [{meant}]." if meant else None)


def _rivals(loaded: Dispatcher, profile: Profile, running: list[reports.Report]) -> Iterator[Finding]:
    pairs = {(plugin.name, plugin.rival) for report in running for plugin in report.plugins if plugin.rival}
    if profile.exists():
        active = _enabled_packages(loaded.home, profile)
        pairs |= {(name, rival) for name, rival in gather("recovery_rivals", str) if rival in active}
    for name, rival in sorted(pairs):
        cure = f"Keep one of the two. To remove the other: `dsh plugin --profile {profile.name} remove {rival}`."
        yield Finding("problem", f"{name} stands down, because {rival} is active and does the same job.", cure)


def _enabled_packages(home: Path, profile: Profile) -> set[str]:
    """The packages that dsh would load in this profile, according to its `--dump-config`."""
    import yaml  # here, so that the other commands start faster

    if profile.name == DESKTOP or which_dsh() is None:  # there is no dsh to ask
        return set(profile.bundles())
    try:
        dump = run_dsh(home, "--profile", profile.name, "--dump-config")
        # BaseLoader reads every value as text, so dsh's `!!js` expressions are accepted and not run.
        return set(_enabled_names(yaml.load(dump, yaml.BaseLoader)))
    except yaml.YAMLError as error:
        raise RecoveryError("dsh-failed", f"`dsh --dump-config` did not print valid YAML: {error}") from None


def _enabled_names(node: object) -> Iterator[str]:
    """The `name` of each row that is not disabled. Groups and agent presets hold further rows in their config."""
    if isinstance(node, dict) and node.get("disabled") != "true":
        if isinstance(name := node.get("name"), str):
            yield name
        yield from _enabled_names(list(node.values()))
    elif isinstance(node, list):
        for item in node:
            yield from _enabled_names(item)


def _bridge(report: reports.Report, loaded: Dispatcher) -> Iterator[Finding]:
    if "everything" in report.turned_off:  # the Python side was not started
        return
    subject = f"In dsh {report.pid} ({report.profile}),"
    read_log = f"See {log_path(loaded.home)}."
    if report.state == "frozen":
        cure = f"It is restarted after 30 s. If this recurs, a plugin blocks it. {read_log}"
        yield Finding("problem", f"{subject} the Python side is frozen: {report.detail}.", cure)
    elif report.setup == "installing":
        yield Finding("note", f"{subject} the Python side is not ready: {report.detail}.", "Wait for it.")
    elif report.setup:
        yield Finding("problem", f"{subject} the Python side is not set up: {report.detail}.", GET_PYTHON)
    elif report.state == "down":
        cure = f"Run `dsh-recovery install`, then restart dsh. {read_log}"
        yield Finding("problem", f"{subject} the Python side is down: {report.detail}.", cure)
    elif report.restarts:
        yield Finding("note", f"{subject} the Python side was restarted: {report.last_exit}.", read_log)
    else:
        yield Finding("ok", f"{subject} the Python side is {report.state}.")
    working = {plugin.name for plugin in loaded.plugins if not plugin.problem}
    for plugin in report.plugins:
        if plugin.problem and plugin.name in working:
            yield Finding("problem", f"{subject} {plugin.name} is still off: {plugin.problem}", "Restart dsh.")
    for name, faults in report.faults.items():
        text = f"{subject} {name} has had {faults.count} fault(s); the last: {faults.last}."
        yield Finding("problem", text, f"{read_log} {_remove(name)}")


def _logs(loaded: Dispatcher) -> Iterator[Finding]:
    if loaded.sessions.has_database():
        text = "dsh has kept sessions in SQLite. Those cannot be continued, handed over or rewound."
        yield Finding("note", text, "Keep dsh's default JSONL store in each profile.")
    sessions = loaded.sessions.all()
    suspects = (each for at, each in enumerate(sessions) if (each.damaged or at < _LOGS_READ) and not each.problem)
    for session in islice(filter(loaded.sessions.damage, suspects), _LOGS_NAMED):
        text = f"The log of session {session.id} is damaged, so dsh cannot open it."
        yield Finding("note", text, f"Run `dsh-recovery repair {session.id}`, which mends it or says what is left.")
    if unreadable := [session for session in sessions if session.problem]:
        text = f"{len(unreadable)} session(s) cannot be read, and are left alone."
        yield Finding("note", text, "`dsh-recovery sessions` gives the reason for each.")


def _own_checks(loaded: Dispatcher) -> list[Finding]:
    """The plugins' own findings. A check that raises or hangs is itself reported as a problem."""
    failed: list[Finding] = []
    loaded.on_fault = lambda name, fault: failed.append(Finding("problem", f"{name}: {fault}", _remove(name)))
    return [finding for _, finding in gather("recovery_doctor", Finding)] + failed


def _remove(name: str) -> str:
    return f"Upgrade or uninstall {name}, or start dsh with DSH_RECOVERY_DISABLE={name}."
