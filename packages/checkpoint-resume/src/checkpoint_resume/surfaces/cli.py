"""`dsh-recovery checkpoints`, which works with dsh up or down."""

from contextlib import suppress
from functools import partial

import anyio
import click
import msgspec

from checkpoint_resume.config import words
from checkpoint_resume.errors import off_error
from checkpoint_resume.handover import actions
from checkpoint_resume.handover.listing import Listing, candidate, list_sessions
from checkpoint_resume.handover.story import Stories
from checkpoint_resume.store import Store
from checkpoint_resume.surfaces.answers import Request, listed
from checkpoint_resume.surfaces.ids import complete_id
from dsh_recovery_core import Recovery, RecoveryError, json_option, local_time, print_json, print_table, printable

_WHEN_DSH_STARTS = (
    "dsh is not running, or runs without this plugin. "
    "Start `dsh-recovery web`, and the new session will be under Recovery."
)


def checkpoints(recovery: Recovery) -> click.Group:
    @click.pass_context
    def share(context: click.Context) -> None:
        context.obj = recovery

    commands = [_list, _show, _resume, _dismiss]
    return click.Group("checkpoints", commands, callback=share, help="List, show, hand over and dismiss sessions.")


@click.command("list")
@json_option
@click.pass_obj
def _list(recovery: Recovery, as_json: bool) -> None:
    """The sessions that can be handed over, unfinished ones first."""
    listing = _listing(recovery)
    if as_json:
        print_json(listed(listing))
        return
    rows = (
        (each.session_id, each.title, each.ending, each.steps, local_time(each.last_timestamp), each.folder)
        for each in listing.candidates
    )
    columns = ("Session", "Title", "Ending", "Steps", "Last step", "Folder")
    print_table(columns, rows, empty=str(words("empty")), short_ids=recovery.sessions.short_ids)
    for held in listing.withheld:
        click.echo(printable(str(words("notOffered", id=held.session_id, reason=held.reason))))


@click.command("show")
@click.argument("session")
@json_option
@click.pass_obj
def _show(recovery: Recovery, session: str, as_json: bool) -> None:
    """A session's checkpoints, and the summary that a hand-over would send."""
    source, story = anyio.run(recovery.instance(Stories).to_hand_over, anyio.run(complete_id, recovery, session))
    marker = recovery.instance(Store).marker(source.id)
    if as_json:
        print_json(
            {**msgspec.to_builtins(candidate(source, story)), "checkpoints": source.checkpoints, "marker": marker}
        )
        return
    click.echo(printable(f"{source.title or source.id} ({source.ending})"))
    if marker:
        click.echo(printable(f"Handed over to {marker.new_session_id}." if marker.new_session_id else "Dismissed."))
    click.echo()
    rows = (
        (local_time(each.timestamp), each.step_type, each.tool_name, each.arg_summary) for each in source.checkpoints
    )
    print_table(("Time", "Step", "Tool", "Arguments"), rows, empty="No recent checkpoints.")
    _echo_lines(f"\n{story.summary}")


@click.command("resume")
@click.argument("session")
@click.option("--force", is_flag=True, help="Go ahead although another plugin objects.")
@json_option
@click.pass_obj
def _resume(recovery: Recovery, session: str, force: bool, as_json: bool) -> None:
    """Hand a session over to a fresh one, in the running dsh or else when dsh next starts."""
    if recovery.off:
        raise off_error(recovery.off)
    session_id = anyio.run(complete_id, recovery, session)
    source, story = anyio.run(partial(actions.check, recovery, session_id, force=force))
    try:
        result = recovery.ask_dsh(Request(session_id, force), keep=True)
    except RecoveryError as error:
        if error.code != "dsh-down":
            raise
        anyio.run(actions.reserve, recovery, source)
        result = {"action": "resume", "ok": True, "sessionId": session_id, "errorCode": None}
        result |= {"newSessionId": None, "summary": story.summary, "nextStep": _WHEN_DSH_STARTS}
    if as_json:
        print_json(result)
    elif result["newSessionId"]:
        _echo_lines(
            str(words("handedOverTo", id=result["newSessionId"], next=result["nextStep"], summary=result["summary"]))
        )
    else:
        _echo_lines(f"{_WHEN_DSH_STARTS}\n\n{story.summary}")


@click.command("dismiss")
@click.argument("session")
@json_option
@click.pass_obj
def _dismiss(recovery: Recovery, session: str, as_json: bool) -> None:
    """Stop offering a session, until it records a new checkpoint."""
    session_id = anyio.run(complete_id, recovery, session)
    anyio.run(actions.dismiss, recovery, session_id)
    if as_json:
        print_json({"action": "dismiss", "ok": True, "sessionId": session_id, "errorCode": None})
    else:
        click.echo(words("dismissedId", id=printable(session_id)))


def _listing(recovery: Recovery) -> Listing:
    with suppress(RecoveryError):  # the logs still tell most of it
        if recovery.can_ask_dsh():
            return msgspec.convert(recovery.ask_dsh(Request()), Listing)
    return anyio.run(list_sessions, recovery)


def _echo_lines(text: str) -> None:
    click.echo("\n".join(map(printable, text.splitlines())))
