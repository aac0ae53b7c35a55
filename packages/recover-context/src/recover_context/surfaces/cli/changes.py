"""The commands that show and make changes to a workspace: `diff`, `restore` and `undo`."""

import posixpath
from collections.abc import Callable, Iterable
from typing import Any, get_args

import anyio
import click
from msgspec.structs import replace

from dsh_recovery_core import Recovery, RecoveryError, json_option, print_json, printable
from recover_context.dsh import notes
from recover_context.dsh.context import workspaces_of
from recover_context.dsh.operations import actions
from recover_context.dsh.previewing import previews
from recover_context.dsh.previewing.undo_preview import preview_undo
from recover_context.dsh.recording.record import in_force, record_of, undoable
from recover_context.dsh.requests import Objection, Outcome, Preview, Request, UndoRequest
from recover_context.engine import Choices, Item, OnConflict, Plan, Point, Reason, Scope, Undo, Workspace, Workspaces
from recover_context.errors import Code
from recover_context.surfaces.answering import Whose, answers_in
from recover_context.surfaces.cli import asking, picking, without_log
from recover_context.surfaces.cli.arguments import Chosen, a_point, current_folder, plan_name, shown, workspace_path
from recover_context.surfaces.cli.printing import fitted, print_lines, print_patch, say
from recover_context.surfaces.cli.progress import interruptible_bar, progress_bar
from recover_context.surfaces.cli.shared import caught_up
from recover_context.surfaces.lines import Layout, offering_chat_only
from recover_context.surfaces.view import view_of
from recover_context.surfaces.view.notes import Note, notes_on_undo
from recover_context.surfaces.view.rows import Authors


def _target_options(command: Callable[..., None]) -> Callable[..., None]:
    scope = "`agent` takes back what the session did; `everything`, whoever did it."
    command = click.option("--revert", is_flag=True, help="Take back that turn or step alone.")(command)
    command = click.option("--scope", type=click.Choice(get_args(Scope)), default="agent", help=scope)(command)
    return click.argument("session")(click.argument("point", type=a_point, metavar="POINT")(command))


def _change_options(command: Callable[..., None]) -> Callable[..., None]:
    conflict = "What to do with a file that someone else also changed."
    command = click.option("--yes", "-y", is_flag=True, help="Do not preview and ask.")(json_option(command))
    command = click.option("--force", is_flag=True, help="Go past a veto, or processes left running.")(command)
    choices = click.Choice(get_args(OnConflict))
    return click.option("--on-conflict", type=choices, default="refuse", help=conflict)(command)


@click.command()
@_target_options
@click.argument("paths", nargs=-1)
@json_option
def diff(session: str, point: str, scope: Scope, revert: bool, paths: tuple[str, ...], as_json: bool) -> None:
    """Show what `restore` would do to PATHS, or to every file."""
    recovery = caught_up()
    chosen = Chosen(recovery, session)
    request = _request(chosen.session.id, chosen.workspace, point, scope=scope, revert=revert)
    request = anyio.run(previews.resolved, recovery, request)
    plan = _preview(recovery, request)
    workspace, target = anyio.run(previews.find_target, recovery, request)
    changed = notes.files(plan.changes + plan.conflicts)
    named = [each for path in paths for each in _files_at(chosen.plan_name(path), changed)]
    asked = {posixpath.normpath(chosen.plan_name(path)) for path in paths}
    patches = workspace.previews.patches(target, named if paths else changed, asked, limited=as_json)
    if as_json:
        print_json({"plan": plan, "diffs": [each.as_diff() for each in patches]})
        return
    print_lines(Layout().lines(view_of(plan, Authors.seen_from(chosen.sessions, chosen.session.id))), err=True)
    if plan.conflicts:
        say("A conflict's diff shows what overwriting would do: - is the file now, and + is what would replace it.")
    for patch in patches:
        print_patch(patch, exact=False)


@click.command()
@_target_options
@click.argument("paths", nargs=-1)
@click.option("--include", multiple=True, metavar="PATH", help="Restore this file too, although it would be kept.")
@click.option("--exclude", multiple=True, metavar="PATH", help="Leave this file as it is.")
@click.option("--patch", "-p", is_flag=True, help="Choose the hunks that go back, one by one.")
@click.option("--git", is_flag=True, help="Also put back git's branches, stash and index.")
@click.option(
    "--whose",
    multiple=True,
    type=click.Choice(get_args(Whose)),
    help="Whose the changes in doubt are. Give it once for all questions, or once for each.",
)
@_change_options
def restore(
    session: str,
    point: str,
    paths: tuple[str, ...],
    whose: tuple[Whose, ...],
    patch: bool,
    yes: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Return the files, or just PATHS, to before a turn or step of SESSION. The conversation stays."""
    if patch and yes:
        raise click.UsageError("--patch asks about each hunk, so it cannot be combined with --yes.")
    recovery = caught_up()
    if found := without_log.find(recovery, session):
        request = _request(*found, point, paths, **options)
        target, choices = without_log.target_of(request, found[1]), request.choices
        if whose:
            plan = without_log.plan_of(found[1], target, replace(choices, on_conflict="refuse"))
            choices = replace(choices, answers=answers_in(whose, view_of(plan)))
        _report(without_log.carry_out(recovery, *found, target, choices, None if yes else _ask_about), as_json)
        return
    chosen = Chosen(recovery, session)
    request = _request(chosen.session.id, chosen.workspace, point, paths, **options)
    request = anyio.run(previews.resolved, recovery, request)
    authors = Authors.seen_from(chosen.sessions, chosen.session.id)
    with offering_chat_only(point):
        if whose:
            asked = view_of(_preview(recovery, replace(request, on_conflict="refuse")))
            request = replace(request, answers=answers_in(whose, asked))
        if not yes:
            preview = _preview(recovery, request)
            if preview.questions:
                request = replace(request, answers=(*request.answers, *asking.ask(recovery, request, preview)))
                preview = _preview(recovery, request)  # an answer can reveal a conflict, or more changes
            if patch and preview.changes and not preview.conflicts:
                request = picking.pick(recovery, request, preview)
                preview = _preview(recovery, request)
            doing = "Reverting" if request.revert else "Back to before"
            click.echo(fitted(f"{doing} {request.point.words}: {preview.question.text or '(no question)'}"), err=True)
            _show(preview, f"In {chosen.workspace.root}:", authors)
            if _changes_nothing(preview) and not (as_json or request.answers):  # an answer still has to be stored
                _offer_everything(preview.kept, revert=request.revert)
                return
            if as_json or not _changes_nothing(preview):
                _confirm(preview.veto, force=request.force)
            request = replace(request, plan_id=request.plan_id or preview.plan_id)
        outcome = _go_back(recovery, request)
    _report(outcome, as_json, authors, has_way_back=not _changes_nothing(outcome))
    if _changes_nothing(outcome) and not as_json:
        _offer_everything(outcome.kept, revert=request.revert)


@click.command()
@click.argument("rewind_id", required=False)
@click.option("--here", is_flag=True, help="Only look in the workspace of the current folder.")
@_change_options
def undo(rewind_id: str | None, here: bool, yes: bool, as_json: bool, **options: Any) -> None:
    """Take back a rewind, restore or revert: by default the newest."""
    recovery = caught_up()
    rewind_id = _operation_id(workspaces_of(recovery), rewind_id, here=here)
    workspace = workspaces_of(recovery).of_operation(rewind_id)
    if session := without_log.undoes_alone(recovery, workspace.restores.get(rewind_id)):
        choices, ask = Choices(on_conflict=options["on_conflict"]), None if yes else _ask_about
        _report(without_log.carry_out(recovery, session, workspace, Undo(rewind_id), choices, ask), as_json)
        return
    operation = undoable(workspace.restores, rewind_id)
    if not _is_here(workspace):
        say(f"This acts on another folder: {workspace.root}. --here keeps to the current one.")
    request = UndoRequest(rewind_id=rewind_id, **options)
    if not yes:
        with progress_bar() as progress:
            plan, preview = anyio.run(preview_undo, recovery, request, progress)
        _show(plan, f"Undoing {operation.kind} {rewind_id} in {workspace.root}:", besides=notes_on_undo(preview))
        _confirm(preview.veto, force=request.force)
        request = replace(request, plan_id=plan.plan_id)
    with interruptible_bar() as progress:
        outcome = anyio.run(actions.undo, recovery, request, progress)
    _report(outcome, as_json)
    if record_of(operation).needs_dsh:
        print_lines(
            [f"dsh's web profile will bring back session {printable(outcome.session_id)} when it runs."], err=True
        )


def _preview(recovery: Recovery, request: Request) -> Preview:
    with progress_bar() as progress:
        return anyio.run(previews.preview, recovery, request, progress)


def _go_back(recovery: Recovery, request: Request) -> Outcome:
    try:
        with interruptible_bar() as progress:
            return anyio.run(actions.go_back, recovery, request, progress)
    except RecoveryError as error:
        if error.code == Code.CONFLICT and (preview := _preview(recovery, request)).questions:
            raise asking.unanswered(preview) from None
        raise


def _files_at(name: str, changed: list[str]) -> list[str]:
    """A folder stands for the changed files below it."""
    name = posixpath.normpath(name)
    return [each for each in changed if name == "." or each.startswith(f"{name}/")] or [name] * (name != ".")


def _request(session: str, workspace: Workspace, point: str, paths: tuple[str, ...] = (), **options: Any) -> Request:
    for name in options.keys() & {"include", "exclude"}:
        options[name] = frozenset(plan_name(workspace, text) for text in options[name])
    wanted = [workspace_path(workspace, text) for text in paths]
    only = () if b"" in wanted else tuple(map(shown, wanted))
    numbered = Point.parse(point)  # an imported snapshot can have a turn that the log lacks
    options |= {"turn": numbered.turn, "step": numbered.step} if numbered else {"at": point}
    request = Request(session_id=session, only=only, what="files", **options)
    try:
        request.check()
    except RecoveryError as error:
        raise click.UsageError(error.message) from None
    return request


def _operation_id(workspaces: Workspaces, text: str | None, *, here: bool) -> str:
    """The operation that `text` names: by its id, or the start of the id's last part. With none, the newest."""
    stored = workspaces.stored()
    if here:  # of nested workspaces, the innermost
        stored = sorted(filter(_is_here, stored), key=lambda each: len(each.root.parts))[-1:]
    if text is None or text.lower() == "last":
        found = [each for workspace in stored for each in in_force(workspace.restores.all())]
        if not found:
            raise Code.UNKNOWN_REWIND.error(case="none-here" if here else "none")
        return max(found, key=lambda each: each[0].at)[1]
    ids = [each.id for workspace in stored for each in workspace.restores.all()]
    fitting = [each for each in ids if each == text or (text and each.rpartition("-")[2].startswith(text))]
    if fitting[1:] or (here and not fitting):
        raise Code.UNKNOWN_REWIND.error(case="fitting-here" if here else "fitting", n=len(fitting), text=text)
    return fitting[0] if fitting else text


def _is_here(workspace: Workspace) -> bool:
    return current_folder().is_relative_to(workspace.root)


def _show(plan: Plan, heading: str, authors: Authors | None = None, besides: Iterable[Note] = ()) -> None:
    print_lines([printable(heading), *Layout().lines(view_of(plan, authors)), *Layout().notes(besides)], err=True)
    if plan.questions:
        raise asking.unanswered(plan)
    if plan.conflicts:
        raise Code.CONFLICT.error(case="terminal")


def _ask_about(plan: Plan, workspace: Workspace) -> None:
    _show(plan, f"In {workspace.root}:")
    _confirm(None, force=False)


def _confirm(veto: Objection | None, *, force: bool) -> None:
    if veto and not force:
        raise Code.VETOED.error(plugin=veto.plugin, reason=veto.reason)
    click.confirm("Go ahead?", abort=True, err=True)


def _changes_nothing(result: Plan | Outcome) -> bool:
    return not result.changes and not any(each.put_back for each in result.git)


def _offer_everything(kept: list[Item], *, revert: bool) -> None:
    if not revert and any(each.reason is Reason.OTHER_AUTHOR and each.action for each in kept):
        say("To take back what you or others changed too, add --scope everything.")


def _report(outcome: Outcome, as_json: bool, authors: Authors | None = None, *, has_way_back: bool = True) -> None:
    if as_json:
        print_json(outcome)
    else:
        way_back = f"To take this back: dsh-recovery files undo {outcome.rewind_id}"
        print_lines([*Layout().lines(view_of(outcome, authors)), *[way_back] * has_way_back])
