"""`restore` and `undo` for a session whose log is damaged or gone. To restore files needs only our own store."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import anyio
import click
from msgspec.structs import replace

from dsh_recovery_core import Recovery, RecoveryError
from recover_context.dsh.context import in_thread, workspaces_of
from recover_context.dsh.reading.conversation import read_conversation
from recover_context.dsh.recording.record import record_of
from recover_context.dsh.requests import Outcome, Request
from recover_context.engine import Choices, Lineage, Operation, Plan, Revert, Rewind, Target, Workspace
from recover_context.surfaces.cli.arguments import current_folder
from recover_context.surfaces.cli.elsewhere import pointing_elsewhere
from recover_context.surfaces.cli.printing import say
from recover_context.surfaces.cli.progress import interruptible_bar, progress_bar


def find(recovery: Recovery, text: str) -> tuple[str, Workspace] | None:
    """The id and workspace of the session that `text` names, if only a store knows it."""
    try:
        text = recovery.sessions.resolve(text, current_folder()).id
        read_conversation(recovery.sessions, text)
    except RecoveryError as error:
        if error.code not in ("not-found", "damaged-log"):
            raise
        found = _recorded(recovery, text.strip())
        if len(found) != 1:
            with pointing_elsewhere(recovery, text, current_folder()):
                raise
        say(f"{error.message} Only our own record of session {found[0][0]} is used, and the model is not told.")
        return found[0]
    return None


def undoes_alone(recovery: Recovery, operation: Operation) -> str | None:
    """The operation's session, if the undo must do without its log."""
    record = record_of(operation)
    if record.needs_dsh or not operation.changeset:
        return None
    if record.sessions:
        return operation.session if find(recovery, operation.session) else None
    return operation.session or None


def target_of(request: Request, workspace: Workspace) -> Target:
    if request.at and request.at.strip().lower() != "last":
        raise click.UsageError("Without the session's log, give the point as a turn, a step or `last`.")
    if request.at:
        turns = (each.turn for each in workspace.history.turns() if each.session == request.session_id)
        request = replace(request, turn=max(turns))
    lineage, point = Lineage(request.session_id), request.point
    if request.revert:
        return Revert(lineage, point.turn, point.step, request.only)
    return Rewind(lineage, point.turn, request.scope, step=point.step, only=request.only)


def plan_of(workspace: Workspace, target: Target, choices: Choices) -> Plan:
    with progress_bar() as progress:
        return workspace.previews.plan(target, choices, progress)


def carry_out(
    recovery: Recovery,
    session: str,
    workspace: Workspace,
    target: Target,
    choices: Choices,
    confirm: Callable[[Plan, Workspace], object] | None,
) -> Outcome:
    plan_id = None
    if confirm:
        confirm(previewed := plan_of(workspace, target, choices), workspace)
        plan_id = previewed.plan_id

    async def leased(run: Callable[[], tuple[str, Plan]]) -> tuple[str, Plan]:
        async with recovery.lease(session):
            return await in_thread(run)

    with interruptible_bar() as progress:
        name, plan = anyio.run(leased, partial(workspace.restores.run, target, choices, plan_id, progress))
    lists = {field: getattr(plan, field) for field in ("changes", "kept", "not_restorable", "git")}
    return Outcome(rewind_id=name, session_id=session, **lists)


def _recorded(recovery: Recovery, text: str) -> list[tuple[str, Workspace]]:
    """By its id, a start of that, or `last` for the newest of the current folder."""
    found: dict[str, Workspace] = {}
    start = text.removeprefix("session-")
    for workspace in workspaces_of(recovery).stored():
        with suppress(RecoveryError):
            ids = [each.session for each in workspace.history.turns()]
            if text.lower() == "last":
                found |= dict.fromkeys(ids[-1:] * (workspace.root == current_folder()), workspace)
            else:
                found |= {each: workspace for each in ids if start and each.removeprefix("session-").startswith(start)}
    return [(text, found[text])] if text in found else list(found.items())
