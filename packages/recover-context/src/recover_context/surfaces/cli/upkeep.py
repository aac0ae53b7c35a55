"""The commands that measure and maintain the stores: `usage`, `gc`, `verify` and `import`."""

import sys

import click

from dsh_recovery_core import Recovery, RecoveryError, json_option, print_json, print_table
from recover_context.compat import importing
from recover_context.dsh.context import workspaces_of
from recover_context.surfaces.cli import listings
from recover_context.surfaces.cli.progress import progress_bar
from recover_context.surfaces.cli.shared import caught_up, opened
from recover_context.surfaces.health import size


@click.command()
@json_option
def usage(as_json: bool) -> None:
    """Show how much space each workspace's snapshots take. Nothing is changed."""
    found = listings.usage(workspaces_of(opened()))
    if as_json:
        print_json(found)
    else:
        rows = [
            (
                e.workspace,
                *map(size, (e.store_bytes, e.content_bytes, e.timeline_bytes)),
                e.versions,
                e.turns,
                f"{e.marks} ({size(e.marked_bytes)})" if e.marks else "",
                e.problem,
            )
            for e in found
        ]
        headings = ("Workspace", "On disk", "Content", "Timeline", "Versions", "Turns", "Marks", "")
        print_table(headings, rows, empty="There are no snapshots.")
    sys.exit(any(each.problem for each in found))


@click.command()
@json_option
def gc(as_json: bool) -> None:
    """Remove the snapshots that are past their age or the size cap, and repair damaged stores."""
    found = listings.collected(workspaces_of(caught_up()))
    if as_json:
        print_json(found)
    else:
        rows = [(e.workspace, size(e.freed_bytes), size(e.store_bytes), e.problem) for e in found]
        print_table(("Workspace", "Freed", "Kept", ""), rows, empty="There are no snapshots.")
    sys.exit(any(each.problem for each in found))


@click.command()
@json_option
def verify(as_json: bool) -> None:
    """Check every stored version against its hash. No store is repaired: `gc` does that."""
    with progress_bar() as progress:
        found = listings.verified(workspaces_of(caught_up()), progress)
    if as_json:
        print_json(found)
    else:
        rows = [(each.workspace, each.blobs, problem) for each in found for problem in each.problems or ["ok"]]
        print_table(("Workspace", "Versions", "Result"), rows, empty="There are no snapshots.")
    sys.exit(any(each.problems for each in found))


@click.command("import")
@click.argument("sessions", nargs=-1)
@json_option
def import_(sessions: tuple[str, ...], as_json: bool) -> None:
    """Copy in the snapshots that dsh-recover-context made of SESSIONS, or of all. Its files are left alone."""
    recovery = caught_up()
    names, found = (
        [_id_of(recovery, each) for each in sessions] or importing.sources(workspaces_of(recovery).store_dir),
        [],
    )
    with progress_bar() as progress:
        for done, name in enumerate(names):
            progress("import", done, len(names))
            found.append(importing.import_session(recovery, name))
    if as_json:
        print_json(found)
    else:
        rows = [(each.session_id, each.points, " ".join(each.problems)) for each in found]
        print_table(("Session", "Restore points", "Notes"), rows, empty="dsh-recover-context left no snapshots.")
    sys.exit(not all(each.points for each in found))


def _id_of(recovery: Recovery, text: str) -> str:
    """A name that fits no session is passed on, so that its row of the report says so."""
    try:
        return recovery.sessions.resolve(text).id
    except RecoveryError as error:
        if error.code != "not-found":
            raise
        return text
