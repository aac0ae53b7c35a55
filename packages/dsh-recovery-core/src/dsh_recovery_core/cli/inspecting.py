"""`status`, `plugins` and `sessions`."""

from collections.abc import Iterable, Iterator

import click
import msgspec

from dsh_recovery_core.bridge import reports
from dsh_recovery_core.cli.shared import dispatcher, gather
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.sessions.catalog import Sessions
from dsh_recovery_core.sessions.facts import Session
from dsh_recovery_core.setup.profile import installed_in
from dsh_recovery_core.state.log import log_path
from dsh_recovery_core.state.paths import dsh_home
from dsh_recovery_core.terminal import json_option, local_time, print_json, print_table
from dsh_recovery_core.text import printable


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what is running, and each plugin's state."""
    loaded = dispatcher()
    home = loaded.home
    running = reports.running(home)
    installed = installed_in(home)
    lines = {plugin.name: [f"off: {plugin.problem}"] if plugin.problem else [] for plugin in loaded.plugins}
    for name, line in gather("recovery_status", str):
        lines[name].append(line)
    if as_json:
        print_json({"home": home, "log": log_path(home), "installedIn": installed, "dsh": running, "plugins": lines})
        return
    output = [f"Home: {home}", f"Log: {log_path(home)}", f"Installed in: {', '.join(installed) or 'no profile'}"]
    output += [line for report in running for line in _describe(report)] or ["No dsh is running with dsh-recovery."]
    for name, own in lines.items():
        output += [name, *(f"  {line}" for line in own or ["on"])]
    click.echo("\n".join(map(printable, output)))


def _describe(report: reports.Report) -> Iterator[str]:
    detail = f": {report.detail}" if report.detail else ""
    yield f"dsh {report.pid} ({report.profile}): the Python side is {report.state}{detail}"
    if report.restarts and not report.detail:
        yield f"  restarts: {report.restarts}; the last time, {report.last_exit}"
    for plugin in report.plugins:
        if plugin.problem or plugin.rival:
            yield f"  {plugin.name} is " + (
                f"off: {plugin.problem}" if plugin.problem else f"standing down beside {plugin.rival}"
            )
    for feature, reason in report.turned_off.items():
        yield f"  {feature} is off: {reason}"
    for name, faults in report.faults.items():
        yield f"  {name} has had {faults.count} fault(s); the last: {faults.last}"


@click.command()
@json_option
def plugins(as_json: bool) -> None:
    """List the installed plugins and their hooks."""
    found = dispatcher().plugins
    if as_json:
        print_json(
            [{"name": p.name, "version": p.version, "problem": p.problem, "hooks": sorted(p.hooks)} for p in found]
        )
        return
    rows = (
        (each.name, each.version, f"off: {each.problem}" if each.problem else "on", _short_names(each.hooks))
        for each in found
    )
    print_table(["Plugin", "Version", "State", "Hooks"], rows, empty="No plugins are installed.")


def _short_names(hooks: Iterable[str]) -> str:
    return ", ".join(sorted(hook.removeprefix("recovery_") for hook in hooks))


@click.command()
@json_option
def sessions(as_json: bool) -> None:
    """List dsh's sessions, and how each ended."""
    catalog = Sessions(dsh_home())
    found = [(session, catalog.is_held(session)) for session in catalog.all()]
    if as_json:
        print_json(
            [{**msgspec.to_builtins(session), "held": held, **_tail(catalog, session)} for session, held in found]
        )
        return
    rows = (
        (session.id, local_time(session.last_event_at), _ending(session, held), _notes(session, held), session.cwd)
        for session, held in found
    )
    columns = ["Session", "Last event", "Last turn", "Notes", "Folder"]
    by_id = {session.id: session for session, _ in found}
    print_table(
        columns,
        rows,
        empty="There are no sessions.",
        short_ids=catalog.short_ids,
        title_of=lambda name: catalog.title(by_id[name]),
    )


def _tail(catalog: Sessions, session: Session) -> dict[str, object]:
    try:
        return {"tail": None if session.problem else catalog.tail(session)}
    except RecoveryError as error:
        return {"tail": None, "problem": error.message}


def _ending(session: Session, held: bool) -> str:
    turn = session.last_turn
    if session.problem or turn is None:
        return session.problem or "none yet"
    why = turn.cause or turn.error
    return f"{turn.number}: " + ("running" if turn.is_open and held else turn.ending) + (f" ({why})" if why else "")


def _notes(session: Session, held: bool) -> str:
    origin = session.parent_id and f"{'subagent' if session.is_subagent else 'fork'} of {session.parent_id}"
    states = {"archived": session.archived, "open in dsh": held, "damaged log": session.damaged}
    return ", ".join(filter(None, [origin, *(state for state, applies in states.items() if applies)]))
