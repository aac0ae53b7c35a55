"""Works out what a restore would do: it gathers the facts, and hands them to the planner in `plan/`."""

import os
from collections.abc import Collection, Iterable

from msgspec import json
from msgspec.structs import replace

from dsh_recovery_core import RecoveryError
from recover_context.engine.access import Access
from recover_context.engine.capture import trouble
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.history.changes import FileChange, as_file
from recover_context.engine.history.diff import Diff, Patch, diff
from recover_context.engine.model.changes import Change, Changeset
from recover_context.engine.model.files import Entry, Kind, Progress, display, is_outside, parents, tidy
from recover_context.engine.model.plans import Draft, Notice, Plan
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import (
    NO_CHOICES,
    UNEXPLAINED_GIT,
    Answer,
    Choices,
    Revert,
    Rewind,
    Snapshot,
    Target,
)
from recover_context.engine.plan import decide
from recover_context.engine.restore.hunks import keeping
from recover_context.engine.restore.installs import installs
from recover_context.engine.restore.plan_ids import PlanId, short_hash
from recover_context.engine.restore.present import PresentTree
from recover_context.engine.restore.selection import select, with_git
from recover_context.engine.restore.suggestions import did_you_mean, similar_path
from recover_context.engine.store import Store
from recover_context.engine.store.blobs import Blobs
from recover_context.errors import Code, DamagedBlob

_A_UNIT = Entry(Kind.FILE)  # stands for a database or a folder that goes back whole


class Previews:
    """Pass `working` if the session is still changing files: the plan's id then stays valid while it goes on."""

    def __init__(self, access: Access[Capturer]) -> None:
        self._access = access

    def plan(
        self, target: Target, choices: Choices = NO_CHOICES, progress: Progress | None = None, *, working: bool = False
    ) -> Plan:
        with self._access.locked() as (store, capturer):
            result = _up_to_date(store, capturer, target, choices, None, progress, working=working, is_first=True)
            _check_content(store.blobs, result.moves)
            return result.plan

    def check(
        self,
        target: Target,
        choices: Choices,
        plan_id: str | None = None,
        progress: Progress | None = None,
        *,
        working: bool = False,
    ) -> Plan:
        """Raise whatever `Restores.apply` would raise now. Call it before stopping a session for a rewind."""
        with self._access.locked() as (store, capturer):
            return accepted(store, capturer, target, choices, plan_id, progress, working=working).plan

    def diffs(
        self, target: Target, paths: list[str], *, reveal: bool = False, answers: tuple[Answer, ...] = ()
    ) -> list[Diff]:
        """`patches` for a page. `reveal` asks for rescued content."""
        patches = self.patches(target, paths, paths if reveal else (), limited=True, answers=answers)
        return [each.as_diff() for each in patches]

    def patches(
        self,
        target: Target,
        paths: list[str],
        asked: Collection[str],
        *,
        binary: bool = False,
        limited: bool = False,
        answers: tuple[Answer, ...] = (),
    ) -> list[Patch]:
        """What restoring each of `paths` would do to it, whether it is a change, kept, a conflict or a leftover.

        `asked` are the paths that the user named: see `why_withheld`.
        """
        with self._access.locked() as (store, capturer):
            draft = _up_to_date(store, capturer, target, Choices(answers=answers))
            offers = {display(move.path): move for move in draft.offers}
            whole = {item.path for item in draft.plan.items() if item.unit in ("database", "folder")}
            if unknown := [path for path in paths if path not in offers and path not in whole]:
                raise _not_in_plan(unknown[0], [*offers, *whole])

            def patch(path: str) -> Patch:
                if path in whole:
                    return Patch(FileChange(os.fsencode(path), _A_UNIT, _A_UNIT), reason=Reason.BINARY)
                change = FileChange(offers[path].path, as_file(offers[path].before), as_file(offers[path].after))
                return diff(change, store.blobs, store.blobs, asked=path in asked, binary=binary, limited=limited)

            return list(map(patch, paths))


def accepted(
    store: Store,
    capturer: Capturer,
    target: Target,
    choices: Choices,
    plan_id: str | None,
    progress: Progress | None,
    *,
    working: bool = False,
    checked: bool = False,
) -> Draft:
    """Capture, and plan. Raises if there is any reason not to carry the plan out."""
    is_first = not checked and plan_id is None
    result = _up_to_date(store, capturer, target, choices, plan_id, progress, working=working, is_first=is_first)
    named = choices.include | choices.exclude | {each.path for each in choices.answers if each.path}
    unknown = set(map(tidy, named)) - {UNEXPLAINED_GIT}
    if unknown:
        unknown -= _nameable(result)
    if unknown:  # a folder may have been listed only for the sake of a file that is now excluded
        unknown -= _nameable(_draft(store, capturer, target, NO_CHOICES)[0])
    if unknown and plan_id:  # a kept file may have gone since the preview
        unknown -= {display(each.path) for changeset in select(store, target)[0] for each in changeset.changes}
    if unknown:  # a typo in an exclusion would overwrite the file that was meant to stay
        raise _not_in_plan(min(unknown), _nameable(result))
    unsure = [item for item in result.plan.conflicts if item.reason is Reason.UNSURE]
    if conflicts := unsure or result.plan.conflicts:
        paths = [item.path for item in conflicts[:5]] + ["..."] * bool(conflicts[5:])
        if unsure:
            raise Code.CONFLICT.error(case="unsure", paths=paths)
        if holders := sorted({holder for item in conflicts for holder in item.holders}):
            raise Code.CONFLICT.error(case="in-use", paths=paths, holders=holders)
        turns = {item.later_turn for item in conflicts}
        case = "" if 0 in turns else "turns" if len(turns) > 1 else "turn"
        raise Code.CONFLICT.error(case=case, paths=paths, turn=min(turns))
    _check_content(store.blobs, result.moves)
    return result


def _up_to_date(
    store: Store,
    capturer: Capturer,
    target: Target,
    choices: Choices,
    plan_id: str | None = None,
    progress: Progress | None = None,
    *,
    working: bool = False,
    is_first: bool = False,
) -> Draft:
    """Capture, and plan. The watcher misses some writes, so each file that the plan depends on is looked at too.

    The first plan for a restore must also list all that there is to take back. That can need a full scan.
    """
    everything = isinstance(target, Snapshot) or (isinstance(target, Rewind) and target.scope == "everything")
    capturer.capture(thorough=is_first and (everything or capturer.may_have_missed_a_call()), progress=progress)
    draft, present = _draft(store, capturer, target, choices, plan_id, working)
    looked_at: set[bytes] = set()
    while (paths := present.relied_on - looked_at) and capturer.look_again(paths):
        looked_at |= paths
        draft, present = _draft(store, capturer, target, choices, plan_id, working)
    if is_first and (stale := [each.path for each in draft.moves + draft.conflicts if present.is_stale(each.path)]):
        capturer.distrust(stale)
        capturer.capture(thorough=True)
        draft, present = _draft(store, capturer, target, choices, plan_id, working)
    return draft


def _draft(
    store: Store,
    capturer: Capturer,
    target: Target,
    choices: Choices,
    plan_id: str | None = None,
    working: bool = False,
) -> tuple[Draft, PresentTree]:
    """Plan against the latest capture. With the `plan_id` of a preview, raise unless that preview still holds."""
    previewed = PlanId.parse(plan_id) if plan_id else None
    changesets, selection = select(store, target)
    unindexed = {change.path for each in changesets for change in each.changes if change.unindexed}
    ending = target.stops if isinstance(target, Rewind) else ()
    present = PresentTree(store, capturer.place, capturer.rules, capturer.config, unindexed, ending)
    _check_known(selection.only, changesets, present)
    with store.transaction():  # merged files are stored
        draft = decide(changesets, replace(selection, was_in_use=previewed or ()), present, choices)
        draft = keeping(store.blobs, draft, choices.keep_hunks)
    if isinstance(target, Revert) and target.piece and target.piece.hunk:  # the change's other hunks stay in force
        draft = replace(draft, moves=[replace(each, reverses=()) for each in draft.moves])

    fresh = PlanId(store.timeline.last(), _key(store, target), working, frozenset(map(short_hash, draft.in_use)))
    if plan_id is not None:
        if previewed is None or previewed.target != fresh.target:
            raise Code.PLAN_CHANGED.error()
        later = with_git(store, store.timeline.changesets(previewed.changeset))
        if path := previewed.outdated_by(later, draft, selection, choices):
            raise Code.PLAN_CHANGED.error(case="path", path=display(path))
    out_of_step = (os.fsencode(each.path) for each in draft.plan.items() if each.reason is Reason.OUT_OF_STEP)
    needed = installs(draft.moves, out_of_step, present.get)
    warnings = [Notice(each.code, each.text) for each in trouble.of_snapshots(store, capturer)]
    moves = [
        replace(each, unindexed=True) if each.path in unindexed or is_outside(each.path) else each
        for each in draft.moves
    ]
    is_empty = not (draft.plan.changes or draft.plan.conflicts or draft.git)
    plan = replace(draft.plan, plan_id=str(fresh), warnings=warnings, installs=needed)
    plan = replace(plan, unwatched=is_empty and _undoes_a_script(store, target))
    return replace(draft, moves=moves, plan=plan), present


def _undoes_a_script(store: Store, target: Target) -> bool:
    if not isinstance(target, Rewind | Revert) or target.only:
        return False
    ran = (each[1:] for each in store.step_marks.scripts(target.turn) if each[0] == target.lineage.owner(each[1]))
    if isinstance(target, Revert):
        return any(turn == target.turn and target.step in (None, step) for turn, step in ran)
    return any(each >= (target.turn, target.step or 0) for each in ran)


def _not_in_plan(name: str, known: Iterable[str]) -> RecoveryError:
    return Code.UNKNOWN_PATH.error(case="plan", path=name, hint=did_you_mean(name, known))


def _check_known(only: tuple[str, ...], changesets: list[Changeset], present: PresentTree) -> None:
    """A misspelt path must not pass for one that has not changed."""
    changed = {change.path for each in changesets for change in each.changes} if only else set()
    unknown = set(map(tidy, only)) - {display(each) for path in changed for each in (path, *parents(path))}
    if missing := [name for name in unknown if not present.get(os.fsencode(name))]:
        hint = similar_path(min(missing), map(display, changed))
        raise Code.UNKNOWN_PATH.error(case="only", path=min(missing), hint=hint)


def _key(store: Store, target: Target) -> str:
    if isinstance(target, Rewind):  # these fields change as sessions work, and do not say what to go back to
        target = replace(target, busy=frozenset(), last_turn=0, stops=frozenset())
    return short_hash(json.encode([store.db.meta("id"), type(target).__name__, target]))


def _check_content(blobs: Blobs, moves: list[Change]) -> None:
    """Raise unless everything that `moves` would write can be read back from the store."""
    needed = (m.after.digest for m in moves if m.after and not (m.before and m.before.digest == m.after.digest))
    # In the order of the paths, since neighbours share a pack.
    if not all(blobs.is_intact(digest) for digest in dict.fromkeys(needed) if digest):
        raise DamagedBlob


def _nameable(draft: Draft) -> set[str]:
    """What a choice may name: a row, a member of a unit, or a folder above either."""
    paths = {path for move in draft.offers for path in (move.path, *parents(move.path))}
    return {item.path for item in draft.plan.items()} | set(map(display, paths))
