"""Gathers the facts for a restore, hands them to the planner in `plan/`, and says if the plan cannot be carried out."""

import os
from collections.abc import Iterable

from msgspec import Struct, json
from msgspec.structs import replace

from dsh_recovery_core import RecoveryError
from recover_context.engine.capture import trouble
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.model.changes import Changeset
from recover_context.engine.model.files import Progress, display, is_outside, parents, split, tidy
from recover_context.engine.model.plans import Draft, Notice, Plan
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import NO_CHOICES, UNEXPLAINED_GIT, Choices, Revert, Rewind, Snapshot, Target
from recover_context.engine.plan import decide
from recover_context.engine.restore.hunks import keeping
from recover_context.engine.restore.installs import installs
from recover_context.engine.restore.plan_ids import PlanId, short_hash
from recover_context.engine.restore.present import PresentTree
from recover_context.engine.restore.selection import select, with_git
from recover_context.engine.restore.suggestions import did_you_mean, similar_path
from recover_context.engine.store import Store
from recover_context.errors import Code


class Planning(Struct, frozen=True):
    """Use it only under the workspace lock. With the `plan_id` of a preview, it raises unless that preview holds."""

    store: Store
    capturer: Capturer
    target: Target
    choices: Choices
    plan_id: str | None = None
    working: bool = False

    def up_to_date(self, progress: Progress | None, *, is_first: bool) -> Draft:
        """Capture, and plan. The watcher misses some writes, so each file that the plan depends on is looked at too.

        The first plan for a restore must also list all that there is to take back, which can need a full scan. With no
        watcher, a later one scans only if something has changed in a folder that it depends on.
        """
        capturer, target = self.capturer, self.target
        everything = isinstance(target, Snapshot) or (isinstance(target, Rewind) and target.scope == "everything")
        if not (is_first or everything) and capturer.may_skip_a_scan():
            capturer.capture(progress=progress, unscanned=True)
            draft, present = self._plan()
            written = [move.path for move in draft.moves]
            # A restored ignore file is followed by a scan, which could no longer tell whose the other changes are.
            sets_rules = any(split(path)[1] == b".gitignore" for path in written)
            if not sets_rules and capturer.finds_unchanged(present.folders_consulted(written)):
                return draft
        capturer.capture(thorough=is_first and (everything or capturer.may_have_missed_a_call()), progress=progress)
        (draft, present), looked_at = self._plan(), set[bytes]()
        while (paths := present.relied_on - looked_at) and capturer.look_again(paths):
            looked_at |= paths
            draft, present = self._plan()
        destroyed = (each.path for each in draft.moves + draft.conflicts if each.before)
        if is_first and (stale := list(filter(present.is_stale, destroyed))):
            capturer.distrust(stale)
            capturer.capture(thorough=True)
            return self._plan()[0]
        return draft

    def accepted(self, progress: Progress | None, *, checked: bool = False) -> Draft:
        """As `up_to_date`, but raises if a choice names an unknown path, or a conflict is left."""
        draft = self.up_to_date(progress, is_first=not checked and self.plan_id is None)
        choices = self.choices
        named = choices.include | choices.exclude | {each.path for each in choices.answers if each.path}
        unknown = set(map(tidy, named)) - {UNEXPLAINED_GIT}
        if unknown:
            unknown -= _nameable(draft)
        if unknown:  # a folder may have been listed only for the sake of a file that is now excluded
            unknown -= _nameable(Planning(self.store, self.capturer, self.target, NO_CHOICES)._plan()[0])
        if unknown and self.plan_id:  # a kept file may have gone since the preview
            changesets = select(self.store, self.target)[0]
            unknown -= {display(each.path) for changeset in changesets for each in changeset.changes}
        if unknown:  # a typo in an exclusion would overwrite the file that was meant to stay
            raise not_in_plan(min(unknown), _nameable(draft))
        _check_settled(draft.plan)
        return draft

    def _plan(self) -> tuple[Draft, PresentTree]:
        """Against the latest capture."""
        store, capturer, target, choices = self.store, self.capturer, self.target, self.choices
        previewed, rules = PlanId.parse(self.plan_id) if self.plan_id else None, capturer.rules
        changesets, selection = select(store, target)
        unindexed = {change.path for each in changesets for change in each.changes if change.unindexed}
        ending = target.stops if isinstance(target, Rewind) else ()
        present = PresentTree(store, capturer.place, rules, capturer.config, unindexed, ending)
        with store.transaction():  # merged files are stored
            draft = decide(changesets, replace(selection, was_in_use=previewed or ()), present, choices)
            draft = keeping(store.blobs, draft, choices.keep_hunks)
        _check_known(selection.only, changesets, draft, present)
        if isinstance(target, Revert) and target.piece and target.piece.hunk:  # the change's other hunks stay in force
            draft = replace(draft, moves=[replace(each, reverses=()) for each in draft.moves])

        in_use = frozenset(map(short_hash, draft.in_use))
        fresh = PlanId(store.timeline.last(), _key(store, target), self.working, in_use)
        if self.plan_id is not None:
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


def not_in_plan(name: str, known: Iterable[str]) -> RecoveryError:
    return Code.UNKNOWN_PATH.error(case="plan", path=name, hint=did_you_mean(name, known))


def _check_settled(plan: Plan) -> None:
    unsure = [item for item in plan.conflicts if item.reason is Reason.UNSURE]
    if conflicts := unsure or plan.conflicts:
        paths = [item.path for item in conflicts[:5]] + ["..."] * bool(conflicts[5:])
        if unsure:
            raise Code.CONFLICT.error(case="unsure", paths=paths)
        if holders := sorted({holder for item in conflicts for holder in item.holders}):
            raise Code.CONFLICT.error(case="in-use", paths=paths, holders=holders)
        turns = {item.later_turn for item in conflicts}
        case = "" if 0 in turns else "turns" if len(turns) > 1 else "turn"
        raise Code.CONFLICT.error(case=case, paths=paths, turn=min(turns))


def _undoes_a_script(store: Store, target: Target) -> bool:
    if not isinstance(target, Rewind | Revert) or target.only:
        return False
    ran = (each[1:] for each in store.step_marks.scripts(target.turn) if each[0] == target.lineage.owner(each[1]))
    if isinstance(target, Revert):
        return any(turn == target.turn and target.step in (None, step) for turn, step in ran)
    return any(each >= (target.turn, target.step or 0) for each in ran)


def _check_known(only: tuple[str, ...], changesets: list[Changeset], draft: Draft, present: PresentTree) -> None:
    """A misspelt path must not pass for one that has not changed."""
    changed = {change.path for each in changesets for change in each.changes} if only else set()
    changed |= {move.path for move in draft.offers if only}  # a rescued version may have a new name
    unknown = set(map(tidy, only)) - {display(each) for path in changed for each in (path, *parents(path))}
    if missing := [name for name in unknown if not present.get(os.fsencode(name))]:
        hint = similar_path(min(missing), map(display, changed))
        raise Code.UNKNOWN_PATH.error(case="only", path=min(missing), hint=hint)


def _key(store: Store, target: Target) -> str:
    if isinstance(target, Rewind):  # these fields change as sessions work, and do not say what to go back to
        target = replace(target, busy=frozenset(), last_turn=0, stops=frozenset())
    return short_hash(json.encode([store.db.meta("id"), type(target).__name__, target]))


def _nameable(draft: Draft) -> set[str]:
    """What a choice may name: a row, a member of a unit, or a folder above either."""
    paths = {path for move in draft.offers for path in (move.path, *parents(move.path))}
    return {item.path for item in draft.plan.items()} | set(map(display, paths))
