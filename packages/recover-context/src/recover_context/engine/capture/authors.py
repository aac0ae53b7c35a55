"""Who made a change, given what was running since the last capture."""

from msgspec.structs import replace

from recover_context.engine.capture.commands import names, names_git
from recover_context.engine.model.changes import USER, Author, Change, Via, Window
from recover_context.engine.model.files import is_folder, parents, within

_BRIEF_SECONDS = 2  # in a command this short, the user is very unlikely to have saved a file


def attribute(changes: list[Change], workspace: bytes, windows: list[Window], now: float) -> dict[Author, list[Change]]:
    """Group the changes of one capture by author, and note on each how good the evidence is."""
    if not windows:
        return {USER: changes} if changes else {}
    # A command that names a folder names its files too, but only if the whole folder came or went.
    whole = {each.path for each in changes if is_folder(each.before) != is_folder(each.after)}
    groups: dict[Author, list[Change]] = {}
    for change in changes:
        suspects = _suspects(change, workspace, windows)
        calls = [each for each in suspects if each.kind != "job"]
        paths = [change.path, *(folder for folder in parents(change.path) if folder in whole)]
        named = any(names(call, workspace + b"/" + path) for call in calls for path in paths)
        if calls and (named or change.after is None):  # credit these to the call, not to a background job
            suspects = calls
        author = _author(suspects, workspace)
        if author.kind == "agent":
            change = replace(change, named=named, brief=all(now - call.began <= _BRIEF_SECONDS for call in calls))
        groups.setdefault(author, []).append(change)
    return groups


def git_author(workspace: bytes, windows: list[Window]) -> tuple[Author, bool]:
    """Who changed git's state, and whether their command names git. Calls that name git are preferred."""
    near = _suspects(Change(b".git", None, None), workspace, windows)
    # A job such as a server runs for hours, and the user goes on committing meanwhile.
    suspects = [each for each in near if each.kind != "job" or names_git(each)]
    if not any(each.kind == "shell" and names_git(each) for each in suspects):
        return _author(suspects, workspace), False
    # A call of another process has no command here, so it stays a suspect.
    author = _author([each for each in suspects if names_git(each) or not each.command], workspace)
    return author, author.kind == "agent"


def _suspects(change: Change, workspace: bytes, windows: list[Window]) -> list[Window]:
    """The windows that could have made `change`. An edit tool that was writing the path rules out the others."""
    path = workspace + b"/" + change.path
    made_folder = change.before is None and is_folder(change.after)
    near = [each for each in windows if within(path, each.path) or (made_folder and within(each.path, path))]
    gaps = [each for each in near if each.kind == "capture-gap" and each.workspace == workspace]
    return gaps or [each for each in near if each.kind == "edit" and not each.over] or near


def _author(suspects: list[Window], workspace: bytes) -> Author:
    if not suspects:
        return USER
    if doubt := _doubt(suspects, workspace):
        during = {(each.session, each.turn) for each in suspects if each.kind != "restore"}
        return Author("uncertain", doubt, during=tuple(sorted(during)))
    latest = max((each for each in suspects if each.kind != "job"), key=lambda each: each.turn)
    return Author("agent", latest.kind, latest.session, latest.turn)


def _doubt(suspects: list[Window], workspace: bytes) -> Via | None:
    """Why no single session can be named as the author, if there is a reason."""
    kinds = {each.kind for each in suspects}
    if any(each.workspace != workspace for each in suspects):
        return Via.OTHER_WORKSPACE
    if "capture-gap" in kinds:
        return Via.CAPTURE_GAP
    if any(each.over for each in suspects) or "restore" in kinds:
        return Via.INTERRUPTED
    if "approval" in kinds:
        return Via.APPROVAL
    if len({each.session for each in suspects}) > 1:
        return Via.CONCURRENT
    return Via.BACKGROUND_JOB if kinds == {"job"} else None
