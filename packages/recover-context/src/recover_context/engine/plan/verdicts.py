"""Judges each changed path alone, before the user's choices: restore it, keep it, or report a conflict."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from recover_context.engine.model.changes import Author, Change, PathHistory, Via, not_reversed
from recover_context.engine.model.files import Entry, Kind, same
from recover_context.engine.model.plans import UnitKind
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Selection
from recover_context.engine.plan.present import Present

_Merge = Callable[[Entry, Entry, Entry], Entry | Reason]


class Unit(Struct, frozen=True):
    """Paths that are only valid together: see `units.py`."""

    kind: UnitKind
    path: bytes  # of its row in the preview
    is_folder: bool = False


class Verdict(Struct, frozen=True):
    group: Literal["change", "conflict", "kept", "leftover", "not-restorable"]
    move: Change  # for a conflict, what overwriting does
    author: Author | None
    reason: Reason | None = None
    merged: bool = False
    own: bool = False  # the session made the change, or may have
    anothers: bool = False  # someone else made it, and nobody has asked for it to go back
    by_product: bool = False  # no call named the path, so a running program may be what writes it
    unit: Unit | None = None
    database: bytes | None = None  # the one that it is part of, which may lie inside a larger unit
    holders: tuple[str, ...] = ()
    later_turn: int = 0  # see `Item.later_turn`
    overwritten: bool = False
    if_kept: Entry | None = None  # for clashing lines: the file with the agent's other edits taken back

    @property
    def row(self) -> bytes:
        """The path under which the preview lists it."""
        return self.unit.path if self.unit else self.move.path


def judge(path: bytes, history: PathHistory, selection: Selection, present: Present) -> Verdict | None:
    """The verdict on `path`, or None if there is nothing to do or to say."""
    now = present.get(path)
    history = linked(history, now)
    in_force = not_reversed(history)
    mine = [(changeset, change) for changeset, change in in_force if selection.takes_back(changeset)]
    if (marker := history[-1][1]).is_marker and marker.after:
        author, reason = (mine or history)[-1][0].author, Reason.of(marker.after.kind)
        return Verdict("not-restorable", Change(path, None, None), author, reason) if mine else None
    if selection.everything:
        verdict = _back_to_the_start(path, now, history, mine, selection)
    elif not (verdict := _reverse(path, now, mine, present.merge) if mine else None):
        # Nothing of the session's is left to take back, but what others changed is still listed.
        verdict, mine = _back_to_the_start(path, now, history, [], selection), []
    elif verdict.group == "conflict":
        verdict = _about_lines(verdict, mine, present)
        if turn_of := selection.later_turn:
            since = [each for each in in_force if each[0].id > mine[0][0].id and not selection.takes_back(each[0])]
            hit = [turn_of(each.author) for each, change in since if not survives(change, verdict.move.after, present)]
            verdict = replace(verdict, later_turn=min(hit, default=0))
    return checked(as_own(verdict, mine), present) if verdict else None


def survives(change: Change, state: Entry | None, present: Present) -> bool:
    """Whether `state` still holds all of `change`: to make that again would make no difference."""
    again = take_back(Change(change.path, change.after, change.before), state, present.merge)
    return not isinstance(again, Reason) and same(again, state)


def _about_lines(conflict: Verdict, mine: PathHistory, present: Present) -> Verdict:
    """To keep or to overwrite settles only the lines that clash. Either way, both sides' other edits are merged."""
    path, now = conflict.move.path, conflict.move.before
    overwritten, kept = (_reverse(path, now, mine, partial(present.merge, winner=side)) for side in ("theirs", "ours"))
    if conflict.reason is not Reason.SAME_LINES or not overwritten or overwritten.group != "change":
        return conflict
    if_kept = kept.move.after if kept and kept.group == "change" else None
    return replace(conflict, move=overwritten.move, merged=overwritten.merged, if_kept=if_kept)


def _back_to_the_start(
    path: bytes, now: Entry | None, history: PathHistory, mine: PathHistory, selection: Selection
) -> Verdict | None:
    """The verdict if the path returns to its first state, whoever changed it: in scope `everything`, or if ticked."""
    first, in_force = history[0], not_reversed(history)
    others = [changeset for changeset, _ in history if not selection.takes_back(changeset)]
    is_listed = selection.everything or (others and others[0].id <= selection.listed_until)
    if same(now, first[1].before) or not is_listed:
        return None
    if not selection.everything:
        in_force = [each for each in in_force if not selection.takes_back(each[0])]
    move = Change(path, now, first[1].before, tuple(changeset.id for changeset, _ in history))
    suspect = next((each.author for each, _ in in_force if selection.may_have_made(each.author)), None)
    author = suspect or (in_force or history)[-1][0].author
    verdict = Verdict("change", move, author, own=suspect is not None, by_product=suspect is not None)
    if first[0].author.via == Via.CAPTURE_GAP:  # a tool ran with no capture before it, so `before` may be wrong
        return replace(verdict, group="not-restorable", reason=Reason.CAPTURE_GAP)
    # To replace an ignored file we must store it. Unless it is ticked, we do so only if the session wrote it last.
    others_ignored = now and now.kind is Kind.IGNORED and not (mine and same(now, mine[-1][1].after))
    if selection.everything and not others_ignored:
        return verdict
    is_hidden = now is not None and now.kind is Kind.UNREADABLE  # the agent may have changed it too, unseen
    anothers = not (selection.everything or is_hidden or author.kind == "uncertain")
    return replace(
        verdict, group="kept", reason=Reason.UNCERTAIN if suspect else Reason.OTHER_AUTHOR, anothers=anothers
    )


def as_own(verdict: Verdict, mine: PathHistory) -> Verdict:
    if not mine:
        return verdict
    verdict = replace(verdict, own=True, by_product=not any(change.named for _, change in mine))
    if verdict.reason is Reason.IGNORED_CHANGED and verdict.move.after and not verdict.by_product:
        return replace(verdict, group="conflict")  # the agent harmed it on purpose, so the user should decide
    return verdict


def linked(history: PathHistory, now: Entry | None) -> PathHistory:
    """Close the gaps in `history` where a file stopped being ignored, as by `git add`, without changing."""
    following = [*(change.before for _, change in history[1:]), now]
    return [
        (changeset, replace(change, after=seen) if _came_into_view(change.after, seen) else change)
        for (changeset, change), seen in zip(history, following, strict=True)
    ]


def _came_into_view(left: Entry | None, seen: Entry | None) -> bool:
    if not (left and seen and left.kind is Kind.IGNORED and left.opaque and not seen.opaque):
        return False
    return (left.mode, left.size) == (seen.mode, seen.size)


def _reverse(path: bytes, now: Entry | None, mine: PathHistory, merge: _Merge) -> Verdict | None:
    """Take the changes in `mine` back, newest first, and keep what others changed between and after them."""
    runs: list[Change] = []  # unbroken stretches of the agent's work need no merge between them
    for _, change in mine:
        if runs and same(runs[-1].after, change.before):
            runs[-1] = Change(path, runs[-1].before, change.after)
        else:
            runs.append(change)
    author = next((changeset.author for changeset, _ in mine if changeset.author.via == "shell"), mine[-1][0].author)
    outright = Change(path, now, runs[0].before, tuple(changeset.id for changeset, _ in mine))
    if same(now, outright.after):
        return None
    state = now
    for run in reversed(runs):
        result = take_back(run, state, merge)
        if isinstance(result, Reason):
            if now and now.kind is Kind.IGNORED:
                return Verdict("kept", outright, author, Reason.IGNORED_CHANGED)
            if state and state.kind is Kind.IGNORED:
                # An ignored file cannot be merged, so stop at the last version that holds others' work.
                return Verdict("conflict", replace(outright, after=state), author, Reason.NO_MERGE)
            return Verdict("conflict", outright, author, result)
        state = result
    if same(now, state):
        return None
    return Verdict("change", replace(outright, after=state), author, merged=not same(state, outright.after))


def take_back(run: Change, state: Entry | None, merge: _Merge) -> Entry | Reason | None:
    """`state` without the change `run`, or the reason for the conflict. Conflicts of a single file start here."""
    before, after = run.before, run.after
    if same(state, after):
        return before
    if same(state, before) or same(before, after):
        return state
    if state is None:
        return Reason.DELETED_SINCE
    if after is None:
        return state if before and before.kind is state.kind is Kind.FOLDER else Reason.RECREATED_SINCE
    if before is None:
        only_its_mode = after.kind is state.kind and (state.kind is Kind.FOLDER or b"" != state.digest == after.digest)
        return None if only_its_mode else Reason.CREATED_THEN_EDITED
    return _merge(before, after, state, merge)


def _merge(before: Entry, after: Entry, state: Entry, merge: _Merge) -> Entry | Reason:
    if not before.kind is after.kind is state.kind or state.kind >= Kind.IGNORED:
        return Reason.KIND_CHANGED
    content: Entry | Reason
    if state.digest == after.digest:
        content = before
    elif before.digest in (after.digest, state.digest):
        content = state
    else:
        content = merge(after, state, before) if state.kind is Kind.FILE else Reason.SAME_LINES
    if isinstance(content, Reason):
        return content
    return replace(content, mode=before.mode if state.mode == after.mode else state.mode)


def checked(verdict: Verdict, present: Present) -> Verdict:
    """`verdict`, unless it would destroy what cannot be stored, or needs what was never kept."""
    now, goal = verdict.move.before, verdict.move.after
    if verdict.group == "not-restorable":
        return verdict
    is_missing = goal and goal.digest and not (now and now.digest == goal.digest) and present.left_out(goal.digest)
    if goal and goal.opaque:
        was_cut = goal.kind is Kind.IGNORED and verdict.author and verdict.author.via == Via.INTERRUPTED
        reason = Reason.RESCUE_LOST if was_cut else Reason.of(goal.kind)
    elif now and now.opaque and not present.can_back_up(now):
        reason = Reason.of(now.kind)
    elif is_missing or (now and present.is_forgotten(verdict.move.path)):
        reason = Reason.NOT_STORED
    else:
        return verdict
    return replace(verdict, group="not-restorable", reason=reason)
