"""Judges a path for a switch. Its goal is its state when the attempt was left, with others' later edits merged in.

The attempts in between are never passed through, so they cannot cause a conflict.
"""

from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from recover_context.engine.model.changes import Change, PathHistory
from recover_context.engine.model.files import Entry, Kind, same
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Selection, Side
from recover_context.engine.plan.present import Present
from recover_context.engine.plan.verdicts import Verdict, as_own, checked, judge, linked, survives, take_back

# To make an edit is to take its opposite back, which swaps these two.
_FORWARDS = {Reason.DELETED_SINCE: Reason.CREATED_THEN_EDITED, Reason.CREATED_THEN_EDITED: Reason.DELETED_SINCE}


def judge_switch(path: bytes, history: PathHistory, selection: Selection, present: Present) -> Verdict | None:
    now = present.get(path)
    ours = [each for each in linked(history, now) if selection.takes_back(each[0]) and not each[1].is_marker]
    if not ours or history[-1][1].is_marker:
        return judge(path, history, selection, present)
    start, edits, author = ours[0][1].before, _others_edits(ours, now, present), ours[-1][0].author
    goal, reason = _with_edits(start, edits, present)
    if same(now, goal) and not reason:
        return None
    move = Change(path, now, goal, tuple(changeset.id for changeset, _ in ours))
    verdict = Verdict("change", move, author, merged=not same(goal, start))
    if reason and any(each and each.kind is Kind.IGNORED for each in (now, start)):
        verdict = Verdict("kept", replace(move, after=start), author, Reason.IGNORED_CHANGED)
    elif reason:
        overwritten, kept = (_with_edits(start, edits, present, side) for side in ("ours", "theirs"))
        if same(now, overwritten[0]):  # the edit is gone already
            return None
        if_kept = None if kept[1] or same(now, kept[0]) else kept[0]
        move, merged = replace(move, after=overwritten[0]), not same(overwritten[0], start)
        verdict = Verdict("conflict", move, author, reason, merged=merged, if_kept=if_kept)
    return checked(as_own(verdict, ours), present)


def settled(
    histories: Mapping[bytes, PathHistory], verdicts: Mapping[bytes, Verdict], selection: Selection, present: Present
) -> list[Change]:
    """The paths that are right already, as when two attempts made the same file. Each still changes hands.

    Unless the timeline says so, a later rewind would take such a file for the work of the attempt that was left.
    """
    found = []
    for path, history in histories.items():
        ours = tuple(each.id for each, change in history if selection.takes_back(each) and not change.is_marker)
        if ours and path not in verdicts:
            now = present.get(path)
            found.append(Change(path, now, now, ours, cache=history[-1][1].cache))
    return found


def _others_edits(ours: PathHistory, now: Entry | None, present: Present) -> list[Change]:
    """The gaps between `ours`, less the edits that the user has since told a restore to overwrite."""
    found = []
    for n, ((_, left), seen) in enumerate(zip(ours, [*(each.before for _, each in ours[1:]), now], strict=True)):
        if same(left.after, seen):
            continue
        edit = Change(left.path, left.after, seen)
        restores = (change for changeset, change in ours[n + 1 :] if changeset.author.kind == "rewind")
        removed = (survives(edit, each.before, present) and _is_gone(edit, each.after, present) for each in restores)
        if not (any(removed) and _is_gone(edit, now, present)):
            found.append(edit)
    return found


def _is_gone(edit: Change, state: Entry | None, present: Present) -> bool:
    """Whether `state` holds no part of `edit`."""
    without = take_back(edit, state, partial(present.merge, winner="ours"))
    return without is Reason.DELETED_SINCE if isinstance(without, Reason) else same(without, state)


def _with_edits(
    state: Entry | None, edits: list[Change], present: Present, winner: Side | None = None
) -> tuple[Entry | None, Reason | None]:
    """`state` with those of `edits` that fit, and why the first of the others does not. They are `theirs`."""
    reason = None
    for edit in edits:
        result = take_back(Change(edit.path, edit.after, edit.before), state, partial(present.merge, winner=winner))
        if isinstance(result, Reason):
            reason = reason or _FORWARDS.get(result, result)
        else:
            state = result
    return state, reason
