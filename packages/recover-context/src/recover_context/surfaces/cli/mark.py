"""`files mark`: names the files as they are, or a point of a session."""

from pathlib import Path

import click

from recover_context.dsh.context import workspaces_of
from recover_context.dsh.reading import points
from recover_context.errors import words
from recover_context.surfaces.cli.arguments import Chosen
from recover_context.surfaces.cli.printing import say
from recover_context.surfaces.cli.shared import caught_up


@click.command()
@click.argument("name", required=False)
@click.option("--at", metavar="SESSION:POINT", help="Mark that point, and not the files as they are now.")
@click.option("--remove", is_flag=True, help="Remove the mark, so that its snapshot can expire.")
def mark(name: str | None, at: str | None, remove: bool) -> None:
    """Name a point in the current folder's workspace, and keep it. With no NAME, list the marks."""
    recovery, here = caught_up(), Path.cwd()
    around = [each for each in workspaces_of(recovery).stored() if here.is_relative_to(each.root)]
    session, _, point = (at or "").rpartition(":")
    if (at is not None and not session) or (name is None and (at or remove)):
        raise click.UsageError("Give a NAME, and then --remove or --at SESSION:POINT, such as last:3.")
    if name is not None and session:
        session_id = Chosen(recovery, session).session.id
        request = points.MarkRequest(session_id=session_id, name=name, point=point, remove=remove)
        say(str(points.mark(recovery, request)), err=False)
        return
    root = max((each.root for each in around), key=lambda each: len(each.parts), default=here)
    workspaces = workspaces_of(recovery)
    if name is None:
        click.echo(
            "\n".join(each.name for each in workspaces.journal_of(str(root)).places.marks()) or "There are no marks."
        )
    elif remove:
        say(str(words("mark.removed", name=workspaces.journal_of(str(root)).places.unmark(name).name)), err=False)
    else:
        say(str(words("mark.made", name=workspaces.get(root).places.mark(name).name)), err=False)
