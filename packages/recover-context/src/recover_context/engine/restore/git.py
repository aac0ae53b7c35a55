"""git's part of a restore: it gathers the facts for `plan/git.py`, and has `worktree/git_state/` write the result."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from recover_context.engine.model import Changeset, GitChange, GitState, within
from recover_context.engine.plan import git, stashes
from recover_context.engine.plan.git_rows import rows
from recover_context.engine.plan.plan_ids import PlanId
from recover_context.engine.plan.reasons import GitReason, Reason
from recover_context.engine.plan.terms import Draft, GitChoice, GitItem, Item, Snapshot, Target, Undo
from recover_context.engine.plan.verdicts import Selection, Verdict
from recover_context.engine.store import Store
from recover_context.engine.worktree.git import GitFailed, Repository, top_of
from recover_context.engine.worktree.git_state import asking, writing
from recover_context.errors import Code

Repositories = dict[bytes, Repository]


class _Unit(Struct, frozen=True):
    """The refs, index and stash of the workspace's own repository, which go back together or not at all."""

    move: GitChange
    reason: GitReason | None = None


class GitPart:
    """What a restore does about git. It bears on the plan for the files too, since a stash holds files."""

    def __init__(
        self,
        store: Store,
        repositories: Repositories,
        target: Target,
        changesets: Sequence[Changeset],
        selection: Selection,
        wanted: GitChoice,
    ) -> None:
        self._store, self._repositories = store, repositories
        self._changesets, self._selection = changesets, selection
        self._wanted = isinstance(target, Undo) or wanted  # an undo takes back whatever the operation did
        changes = _changes(store, target, changesets)
        found = {each.id: each for each in reversed(changesets) if each.id in changes}
        self._ours = {
            number: change
            for number, change in changes.items()
            if selection.takes_back(found[number]) or selection.may_have_made(found[number].author)
        }
        self._in_force = changes if isinstance(target, Undo) else git.not_reversed(changes)
        self._states = {folder: store.git.state(folder) for folder in {each.repository for each in changes.values()}}
        own = {number: each for number, each in self._ours.items() if number in self._in_force and not each.repository}
        self._unit = _unit(repositories.get(b""), self._states[b""], own) if own else None
        self._author = found[min(own)].author if own else None
        self._goes_back = self._unit is not None and git.goes_back(self._unit.reason, self._wanted)

    def spare_only_copies(self, verdicts: Iterable[Verdict]) -> list[Verdict]:
        """Keep the files that came out of a stash which is not put back."""
        left = {folder: state.stash for folder, state in self._states.items() if state}
        if self._unit and self._goes_back and git.changes_stash(self._unit.move):
            left[b""] = self._unit.move.stash_after
        return stashes.spare(verdicts, stashes.lost_paths(self._in_force, self._changesets, self._selection, left))

    def added_to(self, draft: Draft) -> Draft:
        plan, found, move = draft.plan, list[GitItem](), None
        if self._unit:
            move, needed = stashes.keep_needed(self._unit.move, plan)
            found += rows(move, self._distances(move), self._unit.reason, put_back=self._goes_back)
            found += rows(needed, {}, GitReason.STASH_NEEDED)
            if git.moves_head(move) and not self._goes_back:  # for programs that know nothing of the `git` list
                head = Item(".git/HEAD", reason=Reason.GIT_HEAD, author=self._author)
                plan = replace(plan, not_restorable=[*plan.not_restorable, head])
        for folder, state in sorted(self._states.items()):
            changes = [each for each in self._ours.values() if each.repository == folder]
            for reported, reason in git.only_reported(changes, state) if state and changes else ():
                found += rows(reported, self._distances(reported), reason)
        return replace(draft, plan=replace(plan, git=found), git=move if self._goes_back and move else None)

    def changed_since(self, preview: PlanId) -> bool:
        """Whether git's state is to be put back, and has changed in a way that the preview did not announce."""
        if not (self._wanted and self._unit):
            return False
        later = (number for number in self._store.git.changesets() if number > preview.changeset)
        unannounced = (number for number in later if not (preview.working and number in self._ours))
        return any(not self._store.git.change(number).repository for number in unannounced)

    def _distances(self, move: GitChange) -> dict[bytes, tuple[int, int]]:
        repository = self._repositories.get(move.repository)
        moved = git.between_commits(move)
        return {name: asking.distance(repository.top, *pair) for name, pair in moved.items()} if repository else {}


def write(repositories: Repositories, move: GitChange, operation: str) -> None:
    try:
        writing.write(repositories[b""].top, move, f"restore {operation}")
    except GitFailed as error:
        raise Code.WRITE_FAILED.error(f"git's state could not be put back, so nothing was changed. {error}") from error


def roll_back(root: bytes, move: GitChange, operation: str) -> None:
    """Take back as much of `move` as was written. Raises `GitFailed`."""
    if (top := top_of(root)) is None:
        return
    repository = Repository(top, root)
    now = asking.read_state(repository)
    back = git.roll_back(move, now, asking.index_entries(repository.top, now, move.index))
    # If git has pruned the old state since a crash, waiting will not help.
    if back and asking.still_has(repository.top, git.needed_objects(back)):
        writing.write(repository.top, back, f"roll back {operation}")


def _changes(store: Store, target: Target, changesets: Iterable[Changeset]) -> dict[int, GitChange]:
    """The changes to git in `changesets`, oldest first."""
    if isinstance(target, Snapshot):
        return {}
    if isinstance(target, Undo):
        move = store.git.move(target.operation)
        return {each.id: move for each in changesets} if move else {}
    known = store.git.changesets()
    return {each.id: store.git.change(each.id) for each in changesets if each.id in known}


def _unit(repository: Repository | None, now: GitState | None, own: dict[int, GitChange]) -> _Unit | None:
    changes = [git.restorable_part(each) for each in own.values()]
    if repository and now:
        with suppress(GitFailed):
            entries = asking.index_entries(repository.top, now, {path for each in changes for path in each.index})
            move = replace(git.reverse(changes, now, entries), reverses=tuple(own))
            return _Unit(move, _objection(repository, now, list(own.values()), move)) if move else None
    move = git.reverse_as_recorded(changes)
    return _Unit(move, GitReason.GIT_FAILED) if move else None


def _objection(repository: Repository, now: GitState, changes: list[GitChange], move: GitChange) -> GitReason | None:
    """Why `move` is refused or, failing that, why it is not ticked at first."""
    top = repository.top
    if asking.is_shared(top):
        return GitReason.SHARED
    if git.command_left_open(changes, now):
        return GitReason.IN_PROGRESS
    if asking.any_pushed(top, set(move.made)):
        return GitReason.PUSHED
    if git.checked_out_elsewhere(move, now):
        return GitReason.OTHER_WORKTREE
    if git.moved_since(changes, move, now):
        return GitReason.MOVED_SINCE
    if not asking.still_has(top, git.needed_objects(move)):
        return GitReason.PRUNED
    if asking.is_sparse(top, move.index):
        return GitReason.SPARSE
    if asking.is_locked(repository, move.refs):
        return GitReason.LOCKED
    if not all(each.ran_git for each in changes if git.restorable_part(each)):
        return GitReason.MAYBE_YOURS
    if repository.prefix and not all(within(path, repository.prefix) for path in move.index):
        return GitReason.OUTSIDE
    return None
