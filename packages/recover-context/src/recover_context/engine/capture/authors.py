"""Who made a change, given what was running since the last capture.

The system does not tell an ordinary user which process wrote a file. So a change that is found during a command is the
agent's only if there is evidence for that. Otherwise it is unsure, and a person is asked before it is taken back.
"""

from collections.abc import Mapping
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from recover_context.engine.capture.evidence import Evidence
from recover_context.engine.model.calls import Target, Window
from recover_context.engine.model.changes import USER, Author, Change, Via, Whose, is_new_folder
from recover_context.engine.model.files import in_full, is_folder, is_outside, parents, within
from recover_context.engine.worktree.committed import Head
from recover_context.engine.worktree.content import read_present

BRIEF_SECONDS = 2  # in a command this short, the user is very unlikely to have saved a file


class GitWrite(Struct, frozen=True):
    """git wrote a file as it moved `HEAD` or the stash, at the latest at `moment`."""

    author: Author
    moment: float


def attribute(
    changes: list[Change], workspace: bytes, windows: list[Window], evidence: Evidence, by_git: Mapping[bytes, GitWrite]
) -> dict[Author, list[Change]]:
    """Group the changes of one capture by author, and note on each how good the evidence is."""
    if not windows:
        return {USER: changes} if changes else {}
    made = {in_full(workspace, each.path) for each in changes if is_new_folder(each)}
    found = [(change, suspects(change, workspace, windows)) for change in changes]
    written = {
        change.path for change, near in found if any(_writes(each, change, workspace, made, evidence) for each in near)
    }
    linked = set(filter(None, map(evidence.identity, written)))  # a write to one name of a file changes all its names
    groups: dict[Author, list[Change]] = {}
    for change, near in found:
        calls = [each for each in near if each.kind != "job"]
        named = change.path in written or (bool(linked) and evidence.identity(change.path) in linked)
        author = author_among(calls if calls and (named or change.after is None) else near, workspace)
        git = by_git.get(change.path)
        if author.kind == "agent" and git and git.author.kind != "agent" and not named:
            author = git.author
            if evidence.written_after(change.path, git.moment):  # in case a person claims that move for the agent
                change = replace(change, whose=Whose.UNSURE)
        elif author.kind == "agent":
            with_git = git is not None and not evidence.written_after(change.path, git.moment)
            is_sure = named or with_git or _is_plainly_the_calls(change, calls, evidence)
            is_sure = not change.older and (is_sure or was_reset(change, workspace, calls, evidence.head))
            is_sure = is_sure and not _came_too_late(change, near, named, evidence)
            change = replace(change, named=named, whose=Whose.AGENT if is_sure else Whose.UNSURE)
        groups.setdefault(author, []).append(change)
    return groups


def _came_too_late(change: Change, near: list[Window], named: bool, evidence: Evidence) -> bool:
    """A capture takes time, and may have to wait. What it finds may have been done since the call returned."""
    if (named and change.after is None) or is_folder(change.after) or not all(each.ended for each in near):
        return False
    return evidence.changed_after(change.path, max(each.ended for each in near)) and not evidence.is_output(change.path)


def _writes(call: Window, change: Change, workspace: bytes, made: set[bytes], evidence: Evidence) -> bool:
    """Whether what the call says that it writes accounts for this change. `made` holds the new folders."""
    if call.kind == "edit":
        return True
    path = in_full(workspace, change.path)
    # After the first moments, a write may be that of whatever ran next, or the user's.
    is_late = bool(call.targets) and evidence.written_after(change.path, call.began + BRIEF_SECONDS)
    times = [
        target.times or inf
        for target in call.targets
        if not (target.early and is_late) and not (target.late and _may_be_the_users(target, call, change, evidence))
        if (target.matches(path) if target.how in ("write", "pack") else _covers(target, call, change, path, made))
    ]
    return bool(times) and (is_brief(call) or evidence.saves.get(change.path, 0) <= sum(times))


def _may_be_the_users(target: Target, call: Window, change: Change, evidence: Evidence) -> bool:
    """Before a late write, the user has time to save that file, or one that it moves."""
    if not call.ended:
        return True
    if is_brief(call) or not target.sources or change.after is None or is_folder(change.after):
        return False
    if target.how == "move":  # which keeps a file's time
        return evidence.written_after(
            change.path, call.began + BRIEF_SECONDS * any(each.early for each in call.targets)
        )
    return target.how == "copy" and not change.origins


def _covers(target: Target, call: Window, change: Change, path: bytes, made: set[bytes]) -> bool:
    """Whether a target that may be a folder or a pattern accounts for this change."""
    if path == target.path:
        return True
    reached = [each for each in (path, *parents(path)) if target.matches(each)]
    if not reached or target.how == "delete":
        return bool(reached) and change.after is None
    if target.how == "rewrite":  # after a long test run, a formatter may only have passed over the user's edit
        return change.before is not None and (target.early or _runs_one_program(call))
    return change.named or bool(change.origins) or not made.isdisjoint(reached)


def _runs_one_program(call: Window) -> bool:
    """Whether the program that rewrites is all that can have taken long. Activating an environment takes no time."""
    parts = [part for part in call.reading.parts if part.layers and part.layers[-1][0] not in ("source", ".")]
    slow = [part for part in parts if not part.complete]
    rewriting = (part for part in parts if any(each.how == "rewrite" for each in part.writes))
    return len(slow) <= 1 and (is_brief(call) or not slow or all(part in slow for part in rewriting))


def _is_plainly_the_calls(change: Change, calls: list[Window], evidence: Evidence) -> bool:
    """To take back a deletion or a new folder destroys nothing, and output can be made again."""
    if change.after is None or is_new_folder(change) or evidence.is_output(change.path):
        return True
    # The one guess. It does not hold for a command whose every write is known.
    brief = all(is_brief(call) and not evidence.written_after(change.path, call.ended) for call in calls)
    if not brief or all(call.reading.complete for call in calls):
        return False
    # `git reset --hard` is there to throw such edits away.
    by_git = all(call.reading.git_rewrites_tree and runs_only_git(call) for call in calls)
    return by_git or not evidence.user_changed_lately(change.path)


def was_reset(change: Change, workspace: bytes, calls: list[Window], head: Head) -> bool:
    """Whether a call has git rewrite the file, and it now holds what was committed before that call."""
    path, now = in_full(workspace, change.path), change.after
    if now is None or not any(checks_out(call, path) for call in calls):
        return False
    return head.has(change.path, now.size, read_present(path))


def checks_out(call: Window, path: bytes) -> bool:
    """Whether the command has git rewrite the file, as `git reset --hard` and `git checkout .` do."""
    is_named = any(each.how == "rewrite" and within(path, each.path) for each in call.targets)
    return call.reading.git_rewrites_tree or (is_named and bool(call.reading.git_moves))


def runs_only_git(call: Window) -> bool:
    programs = {part.layers[-1][0] for part in call.reading.parts if part.layers and not part.only_reads}
    waits = any(part.layers and part.layers[-1][0] == "sleep" for part in call.reading.parts)
    return programs <= {"git", "gh"} and not waits


def is_brief(call: Window) -> bool:
    return bool(call.ended) and call.ended - call.began <= BRIEF_SECONDS


def suspects(change: Change, workspace: bytes, windows: list[Window]) -> list[Window]:
    """The windows that could have made `change`. An edit tool that was writing the path rules out the others."""
    path = in_full(workspace, change.path)
    made_folder = change.before is None and is_folder(change.after)
    near = [each for each in windows if within(path, each.path) or (made_folder and within(each.path, path))]
    if is_outside(change.path):  # only a call that names such a path gets it recorded
        named = (each for each in windows if each.workspace == workspace and each.kind not in ("job", "restore"))
        near = [each for each in named if each.path == workspace or each in near]
    gaps = [each for each in near if each.kind == "capture-gap" and each.workspace == workspace]
    return gaps or [each for each in near if each.kind == "edit" and not each.over] or near


def author_among(suspects: list[Window], workspace: bytes, doubt: Via | None = None) -> Author:
    if not suspects:
        return USER
    if doubt := doubt or _doubt(suspects, workspace):
        during = {(each.session, each.turn) for each in suspects if each.kind != "restore"}
        return Author("uncertain", doubt, during=tuple(sorted(during)))
    return author_of(max((each for each in suspects if each.kind != "job"), key=lambda each: (each.turn, -each.began)))


def author_of(call: Window) -> Author:
    if call.kind != "shell":
        return Author("agent", call.kind, call.session, call.turn)
    seconds = round(call.ended - call.began, 1) if call.ended else 0
    return Author("agent", call.kind, call.session, call.turn, call=call.call or call.id, seconds=seconds)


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
