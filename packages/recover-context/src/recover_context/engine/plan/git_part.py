"""What a restore does about git. It bears on the plan for the files too, since a stash holds files."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from recover_context.engine.model.changes import Changeset, Via
from recover_context.engine.model.files import tidy
from recover_context.engine.model.git import (
    GitChange,
    GitState,
    Values,
    checked_out_elsewhere,
    reverse,
    reverse_as_recorded,
    work_added,
    work_dropped,
)
from recover_context.engine.model.plans import Draft, GitItem, Item
from recover_context.engine.model.reasons import GitReason, Reason
from recover_context.engine.model.targets import UNEXPLAINED_GIT, Choices, Selection
from recover_context.engine.plan import git, git_switch, stashes
from recover_context.engine.plan.git_rows import rows
from recover_context.engine.plan.origins import Origins
from recover_context.engine.plan.present import PresentGit
from recover_context.engine.plan.verdicts import Verdict

_GRAVEST_FIRST = (
    *(GitReason.GIT_FAILED, GitReason.SHARED, GitReason.IN_PROGRESS, GitReason.PUSHED, GitReason.OTHER_WORKTREE),
    *(GitReason.MOVED_SINCE, GitReason.PRUNED, GitReason.SPARSE, GitReason.LOCKED),
    *(GitReason.MAYBE_YOURS, GitReason.OUTSIDE),
)


class _Unit(Struct, frozen=True):
    """The refs, index, stash and extras of the workspace's own repository, which go back together or not at all."""

    move: GitChange
    reason: GitReason | None
    left_at: dict[bytes, bytes]
    left_over: list[tuple[GitChange, GitReason]]


class GitPart:
    def __init__(
        self, changesets: Sequence[Changeset], selection: Selection, present: PresentGit, choices: Choices
    ) -> None:
        self._changesets, self._selection, self._present = changesets, selection, present
        self._wanted = selection.undoing or (
            not selection.only and choices.git
        )  # an undo takes back whatever the operation did
        changes = {each.id: each.git for each in changesets if each.git is not None}
        found = {each.id: each for each in changesets if each.git is not None}
        self._ours = {number: change for number, change in changes.items() if selection.concerns(found[number])}
        standing = changes if selection.undoing else git.not_reversed(changes)
        self._in_force = changes if selection.switching else standing
        # No command explains these. They may be a script's or the user's, so they go back only if `.git` is included.
        doubted = [number for number in self._ours if found[number].author.via == Via.UNEXPLAINED]
        doubted = [number for number in doubted if number in standing or not selection.switching]
        is_claimed = UNEXPLAINED_GIT in map(tidy, choices.include)
        self._unexplained = {} if is_claimed else {number: self._ours.pop(number) for number in doubted}
        self._states = {folder: present.state(folder) for folder in {each.repository for each in changes.values()}}
        own = {number: each for number, each in self._ours.items() if number in self._in_force and not each.repository}
        pushed = [commit for each in changes.values() for commit in each.pushed]
        self._net = git_switch.without_round_trips(own) if selection.switching else own
        self._unit = _unit(self._net, tuple(own), pushed, self._states[b""], present) if self._net else None
        is_settled = own and (selection.switching or selection.undoing) and not (self._unit and self._unit.move)
        self._settled = GitChange(start=own[max(own)].start, reverses=tuple(own)) if is_settled else None
        self._author = found[min(own)].author if own else None
        self._goes_back = self._unit is not None and git.goes_back(self._unit.reason, self._wanted)

    def spare_only_copies(self, verdicts: Iterable[Verdict], origins: Origins) -> list[Verdict]:
        """Keep the files that came out of a stash which is not put back."""
        left = {each.commit for state in self._states.values() if state for each in state.stash}
        if self._unit and self._goes_back:
            left = left.difference(work_dropped(self._unit.move)).union(work_added(self._unit.move))
        lost = stashes.lost_paths(self._in_force, self._changesets, self._selection, left)
        return stashes.spare(verdicts, origins.with_later_names(lost))

    def added_to(self, draft: Draft) -> Draft:
        plan, found, move = draft.plan, list[GitItem](), None
        if self._unit:
            move, needed = stashes.keep_needed(self._unit.move, now.stash if (now := self._states[b""]) else [], plan)
            found += rows(move, self._present, self._unit.reason, self._unit.left_at, put_back=self._goes_back)
            if now and self._selection.switching:
                changes = [git.restorable_part(each) for each in self._net.values()]
                found = git_switch.explained(found, changes, move, now, self._present)
            found += rows(needed, self._present, GitReason.STASH_NEEDED, {})
            found += [row for each, why in self._unit.left_over for row in rows(each, self._present, why, {})]
            if git.moves_head(move) and not self._goes_back:  # for programs that know nothing of the `git` list
                head = Item(".git/HEAD", reason=Reason.GIT_HEAD, author=self._author)
                plan = replace(plan, not_restorable=[*plan.not_restorable, head])
        for folder, state in sorted(self._states.items()):
            changes = [each for each in self._ours.values() if each.repository == folder]
            for reported, reason in git.only_reported(changes, state) if state and changes else ():
                found += rows(reported, self._present, reason, git.left_at(changes))
        for number, change in self._unexplained.items():
            if number in self._in_force:
                reported = replace(reverse_as_recorded([change]), repository=change.repository)
                listed = rows(reported, self._present, GitReason.UNEXPLAINED, {})
                found += (replace(row, command=None) for row in listed)
        move = move if self._goes_back and move else None
        draft = replace(draft, git_settled=self._settled)
        return replace(draft, plan=replace(plan, git=found), git=move, wants_git=bool(self._wanted and self._unit))


def _unit(
    own: dict[int, GitChange], reverses: tuple[int, ...], pushed: list[bytes], now: GitState | None, present: PresentGit
) -> _Unit | None:
    changes = [git.restorable_part(each) for each in own.values()]
    entries = present.index_entries({path for each in changes for path in each.index})
    extras = present.extras() if any(each.extras for each in changes) else {}
    if now is None or entries is None or extras is None:
        move = reverse_as_recorded(changes)
        return _Unit(move, GitReason.GIT_FAILED, {}, []) if move else None
    move = replace(reverse(changes, now, entries, extras), reverses=reverses, pushed=pushed)
    left = [(each, reason) for each, reason in git.extras_left(changes, move, extras) if each]
    objection = _objection(list(own.values()), move, now, extras, present) if move else None
    return _Unit(move, objection, git.left_at(changes), left) if move or left else None


def _objection(
    changes: list[GitChange], move: GitChange, now: GitState, extras: Values, present: PresentGit
) -> GitReason | None:
    """Why `move` is refused or, failing that, why it is not ticked at first."""
    found = dict.fromkeys(present.hindrances(move), True) | {
        GitReason.IN_PROGRESS: git.command_stays_open(changes, move, now, extras),
        GitReason.OTHER_WORKTREE: checked_out_elsewhere(move, now),
        GitReason.MOVED_SINCE: git.moved_since(changes, move, now),
        GitReason.MAYBE_YOURS: not all(each.sure for each in changes if git.restorable_part(each)),
    }
    return next((reason for reason in _GRAVEST_FIRST if found.get(reason)), None)
