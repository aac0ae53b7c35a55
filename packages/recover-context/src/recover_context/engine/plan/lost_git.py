"""The agent may change git, and later destroy the repository. One restore takes back both.

git is put back in a copy of the lost repository, which then comes back as that copy is. So a rollback and an undo have
only files to deal with.
"""

from collections.abc import Callable

from msgspec.structs import replace

from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import Entry, is_folder, same, within
from recover_context.engine.model.git import GitChange
from recover_context.engine.model.plans import Draft
from recover_context.engine.model.targets import Selection
from recover_context.engine.plan.present import Present, PresentGit
from recover_context.engine.plan.repositories import LostRepositories

_TOP = b".git"


def draft_with_lost_git(
    lost: LostRepositories, selection: Selection, present: Present, draft_with: Callable[[PresentGit, bool], Draft]
) -> Draft:
    """`draft_with` plans against a git, and is told whether that may be put back."""
    if not (members := _changed_before_the_loss(lost, selection, present)):
        return draft_with(present.git, False)
    with present.git.copy_of(members) as copy:
        draft = draft_with(copy, True)
        if draft.git is None or any(each.path == _TOP for each in draft.conflicts):  # nothing is written yet
            return draft
        if not (any(each.path == _TOP for each in draft.moves) and (changed := copy.changed_by(draft.git))):
            return draft_with(copy, False)
    moves = [Change(path, present.get(path), goal, unindexed=True, named=True) for path, goal in changed.items()]
    moves = [each for each in moves if not same(each.before, each.after)]
    moves += (each for each in draft.moves if each.path not in changed)
    done = GitChange(start=draft.git.start, reverses=draft.git.reverses)
    return replace(draft, moves=sorted(moves, key=lambda each: each.path), git=None, git_settled=done)


def _changed_before_the_loss(lost: LostRepositories, selection: Selection, present: Present) -> dict[bytes, Entry]:
    """All that the lost `.git` held, if there is something to put back in it."""
    verdict, changesets = lost.verdicts[_TOP], lost.without_their_git()
    if selection.undoing or selection.only or verdict.group == "not-restorable" or not is_folder(verdict.move.after):
        return {}
    if not any(each.git and not each.git.repository and selection.concerns(each) for each in changesets):
        return {}
    [loss] = (each for each in changesets if each.id in verdict.move.reverses)
    held = {each.path: each.before for each in loss.changes if each.before and within(each.path, _TOP)}
    return {path: entry for path, entry in held.items() if not present.left_out(entry.digest)}  # a forgotten config
