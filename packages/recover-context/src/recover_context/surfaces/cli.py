"""`dsh-recovery files`. It needs no dsh, and changes only files: dsh does the conversation's part when it next can."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, get_args

import anyio
import click

from dsh_recovery_core import Recovery, RecoveryError, local_time, print_json, print_table, printable
from recover_context.engine.workspace import Workspace
from recover_context.history.plans import Choices, Plan, Scope, Target, Undo
from recover_context.model import Progress
from recover_context.original import importing
from recover_context.rewinding import notes, operations, previews
from recover_context.rewinding.record import record_of, standing
from recover_context.rewinding.requests import OnConflict, Outcome, RevertRequest, RewindRequest, UndoRequest
from recover_context.rewinding.settling import catch_up
from recover_context.service import Service
from recover_context.surfaces import listings
from recover_context.surfaces.wording import outcome_lines, plan_lines

_PHASES = {"read": "Reading files", "write": "Writing files", "verify": "Checking snapshots", "import": "Importing"}

_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _aiming(command: Callable[..., None]) -> Callable[..., None]:
    scope = "`agent` takes back what the session did; `everything`, whoever did it."
    command = click.option("--revert", is_flag=True, help="Take back TURN alone, and keep the later ones.")(command)
    command = click.option("--scope", type=click.Choice(get_args(Scope)), default="agent", help=scope)(command)
    return click.argument("session")(click.argument("turn", type=click.IntRange(1, 1 << 30))(command))


def _changing(command: Callable[..., None]) -> Callable[..., None]:
    conflict = "What to do with a file that someone else also changed."
    command = click.option("--yes", "-y", is_flag=True, help="Do not preview and ask.")(_json(command))
    command = click.option("--force", is_flag=True, help="Go past a veto, or processes left running.")(command)
    choices = click.Choice(get_args(OnConflict))
    return click.option("--on-conflict", type=choices, default="refuse", help=conflict)(command)


def files(recovery: Recovery) -> click.Group:
    commands = [log, diff, restore, undo, gc, verify, import_]
    about = "Look at, restore and undo the files that sessions changed."
    return click.Group("files", commands, help=about, context_settings={"obj": recovery})


def _service() -> Service:
    """Whatever a killed command left unfinished is settled first."""
    context = click.get_current_context()
    service: Service = context.obj.instance(Service)
    context.call_on_close(service.workspaces.close)
    for workspace in service.workspaces.stored():
        anyio.run(catch_up, service, workspace)
    return service


@click.command()
@click.argument("session", required=False)
@_json
def log(session: str | None, as_json: bool) -> None:
    """List the turns that have a snapshot, and the rewinds: of SESSION, or of all."""
    found = listings.log(_service(), session)
    if as_json:
        print_json(found)
        return
    turns = [
        (each.session_id, each.turn, local_time(each.at), each.changed, each.snapshot, each.workspace)
        for each in found.turns
    ]
    print_table(("Session", "Turn", "Began", "Files", "Snapshot", "Workspace"), turns, empty="There are no snapshots.")
    if found.rewinds:
        rewinds = [
            (r.rewind_id, r.kind, r.what, r.session_id, r.turn, local_time(r.at), r.state) for r in found.rewinds
        ]
        click.echo()
        print_table(("Rewind", "Kind", "Of", "Session", "Turn", "When", "State"), rewinds, empty="")


@click.command()
@_aiming
@click.argument("paths", nargs=-1)
@_json
def diff(session: str, turn: int, scope: Scope, revert: bool, paths: tuple[str, ...], as_json: bool) -> None:
    """Show what `restore` would do to PATHS, or to every file."""
    service = _service()
    workspace, target = anyio.run(_aim, service, session, turn, scope, revert)
    with _progress() as progress:
        plan = workspace.preview(target, progress=progress)
    diffs = workspace.diffs(target, list(paths) or notes.files(plan.changes + plan.conflicts))
    if as_json:
        print_json({"plan": plan, "diffs": diffs})
        return
    click.echo("\n".join(plan_lines(plan)), err=True)
    for each in diffs:
        for line in (f"{each.path}: no diff ({each.reason})\n" if each.reason else each.text).split("\n")[:-1]:
            colour = {"+": "green", "-": "red", "@": "cyan"}.get(line[:1])
            click.secho("\t".join(map(printable, line.split("\t"))), fg=colour)


@click.command()
@_aiming
@click.option("--include", multiple=True, metavar="PATH", help="Restore this file too, although it would be kept.")
@click.option("--exclude", multiple=True, metavar="PATH", help="Leave this file as it is.")
@_changing
def restore(session: str, turn: int, scope: Scope, revert: bool, yes: bool, as_json: bool, **options: Any) -> None:
    """Return the files to how they were before TURN of SESSION. The conversation stays."""
    service = _service()
    options |= {name: frozenset(options[name]) for name in ("include", "exclude")}
    workspace, target = anyio.run(_aim, service, session, turn, scope, revert)
    if not yes:
        with _progress() as progress:
            choices = RevertRequest(session_id=session, turn=turn, **options).choices()
            plan = workspace.preview(target, choices, progress)
        options["plan_id"] = _confirmed(plan, f"In {workspace.root}:")
    with _progress() as progress:
        if revert:
            request = RevertRequest(session_id=session, turn=turn, **options)
            outcome = anyio.run(operations.revert, service, request, progress)
        else:
            request = RewindRequest(session_id=session, turn=turn, what="files", scope=scope, **options)
            outcome = anyio.run(operations.rewind, service, request, progress)
    _report(outcome, as_json)


@click.command()
@click.argument("rewind_id", required=False)
@_changing
def undo(rewind_id: str | None, yes: bool, as_json: bool, **options: Any) -> None:
    """Take back a rewind, restore or revert: by default the newest."""
    service = _service()
    rewind_id = rewind_id or _newest(service)
    workspace = service.workspaces.of_operation(rewind_id)
    operation = operations.undoable(workspace, rewind_id)
    if not yes:
        with _progress() as progress:
            choices = Choices(on_conflict=options["on_conflict"])
            plan = workspace.preview(Undo(rewind_id), choices, progress) if operation.step else operations.NO_CHANGES
        options["plan_id"] = _confirmed(plan, f"Undoing {operation.kind} {rewind_id} in {workspace.root}:")
    with _progress() as progress:
        outcome = anyio.run(operations.undo, service, UndoRequest(rewind_id=rewind_id, **options), progress)
    _report(outcome, as_json)
    if record_of(operation).needs_dsh:
        click.echo(f"dsh's web profile will bring back session {printable(outcome.session_id)} when it runs.", err=True)


@click.command()
@_json
def gc(as_json: bool) -> None:
    """Remove the snapshots that are past their age or the size cap, and give the space back."""
    found = listings.collected(_service())
    if as_json:
        print_json(found)
    else:
        rows = [(e.workspace, listings.size(e.freed_bytes), listings.size(e.store_bytes), e.problem) for e in found]
        print_table(("Workspace", "Freed", "Kept", ""), rows, empty="There are no snapshots.")
    sys.exit(any(each.problem for each in found))


@click.command()
@_json
def verify(as_json: bool) -> None:
    """Check every stored version against its hash."""
    with _progress() as progress:
        found = listings.verified(_service(), progress)
    if as_json:
        print_json(found)
    else:
        rows = [(each.workspace, each.blobs, problem) for each in found for problem in each.problems or ["ok"]]
        print_table(("Workspace", "Versions", "Result"), rows, empty="There are no snapshots.")
    sys.exit(any(each.problems for each in found))


@click.command("import")
@click.argument("sessions", nargs=-1)
@_json
def import_(sessions: tuple[str, ...], as_json: bool) -> None:
    """Copy in the snapshots that dsh-recover-context made of SESSIONS, or of all. Its files are left alone."""
    service = _service()
    names, found = sessions or importing.sources(service.store_dir), []
    with _progress() as progress:
        for done, name in enumerate(names):
            progress("import", done, len(names))
            found.append(importing.import_session(service, name))
    if as_json:
        print_json(found)
    else:
        rows = [(each.session_id, each.points, " ".join(each.problems)) for each in found]
        print_table(("Session", "Restore points", "Notes"), rows, empty="dsh-recover-context left no snapshots.")
    sys.exit(not all(each.points for each in found))


async def _aim(service: Service, session: str, turn: int, scope: Scope, revert: bool) -> tuple[Workspace, Target]:
    if revert and scope != "agent":
        raise click.UsageError("--revert takes back only what the session did, so it has no --scope.")
    return await previews.aim(service, await previews.current(service, session), turn, scope, revert=revert)


def _newest(service: Service) -> str:
    found = [each for workspace in service.workspaces.stored() for each in standing(workspace.operations())]
    if not found:
        raise RecoveryError("unknown-rewind", "There is nothing to undo.")
    return max(found, key=lambda each: each[0].at)[1]


def _confirmed(plan: Plan, heading: str) -> str:
    click.echo("\n".join([printable(heading), *plan_lines(plan)]), err=True)
    if plan.conflicts:
        raise RecoveryError("conflict", "Nothing was changed. Choose --on-conflict keep, or --on-conflict overwrite.")
    click.confirm("Go ahead?", abort=True, err=True)
    return plan.plan_id


def _report(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        print_json(outcome)
    else:
        click.echo(
            "\n".join([*outcome_lines(outcome), f"To take this back: dsh-recovery files undo {outcome.rewind_id}"])
        )


@contextmanager
def _progress() -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn())
    with Bar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        tasks: dict[str, Any] = {}

        def advance(phase: str, done: int, total: int) -> None:
            if phase not in tasks:
                tasks[phase] = bar.add_task(_PHASES[phase], total=None)
            bar.update(tasks[phase], completed=done, total=total or None)

        yield advance
