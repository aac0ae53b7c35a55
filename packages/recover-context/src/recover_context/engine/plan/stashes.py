"""Stashed work must survive a rewind: in the stash, or in the files."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from recover_context.engine.model.changes import Change, Changeset
from recover_context.engine.model.files import display, is_folder, parents
from recover_context.engine.model.git import (
    GitChange,
    Stashed,
    changes_stash,
    dropped,
    with_stash,
    work_added,
    work_dropped,
)
from recover_context.engine.model.plans import Plan
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Selection
from recover_context.engine.plan.verdicts import Verdict


def lost_paths(
    changes: Mapping[int, GitChange],
    changesets: Sequence[Changeset],
    selection: Selection,
    left: set[bytes],
) -> set[bytes]:
    """The paths that hold the work of a stash which `changes` dropped, and which will not be there afterwards.

    `changes` are by changeset. `left` holds the commits that will be stashed after the restore.
    """
    staying = {each.id: each for each in changesets if not (selection.everything or selection.takes_back(each))}
    # If the user popped a stash, its work is a change of theirs, which a rewind keeps anyway.
    popped = {change.path for each in staying.values() for change in each.changes}
    accounted_for = set(left)
    paths: set[bytes] = set()
    for number, change in changes.items():
        for commit in work_dropped(change):
            if commit not in accounted_for:
                held = set(change.stashed_paths.get(commit, ()))
                paths |= held - popped if number in staying else held
        if number not in staying:  # taking back the session's own `git stash` brings that work back to the files
            accounted_for.update(work_added(change))
    return paths


def spare(verdicts: Iterable[Verdict], paths: Collection[bytes]) -> list[Verdict]:
    """Keep the files at `paths`, which may be all that is left of a stash. `.` stands for every file."""

    def is_only_copy(move: Change) -> bool:
        return move.before is not None and not is_folder(move.before) and (move.path in paths or b"." in paths)

    verdicts = list(verdicts)
    if not paths:
        return verdicts
    rows = {each.row for each in verdicts if each.group in ("change", "conflict") and is_only_copy(each.move)}
    return [replace(each, group="kept", reason=Reason.ONLY_COPY) if each.row in rows else each for each in verdicts]


def keep_needed(move: GitChange, stash: list[Stashed], plan: Plan) -> tuple[GitChange, GitChange]:
    """Split `move` in two. The second part drops the stashes that hold a file which `plan` does not bring back.

    An autostash that is needed joins the `stash`, as it does when git gives up a rebase.
    """
    staying = {item.path for item in (*plan.kept, *plan.not_restorable) if item.reason is not Reason.NOT_EMPTY}

    def stays(path: bytes) -> bool:
        return path in (b".", b"..") or not staying.isdisjoint([".", *map(display, (path, *parents(path)))])

    listed = {each.commit: each for each in dropped(move)}
    going = [listed.get(commit) or Stashed(commit, b"autostash", 0) for commit in work_dropped(move)]
    needed = [each for each in going if any(map(stays, move.stashed_paths.get(each.commit, [b"."])))]
    if not needed:
        return move, GitChange(start=move.start)
    rest = move.stash_after if changes_stash(move) else stash
    return with_stash(move, stash, needed + rest), with_stash(GitChange(start=move.start), needed + rest, rest)
