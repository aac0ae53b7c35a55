"""A repository's own folder that was deleted or replaced comes back whole, in place of whatever is there now.

Capture records it as one changeset that deletes the folder and all that it held. No other part of the planner sees
those paths: `by_path` leaves them out.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from recover_context.engine.model.changes import Change, Changeset, PathHistory, not_reversed
from recover_context.engine.model.files import Entry, is_folder, is_outside, join, same, split, within
from recover_context.engine.model.git_extras import is_setting
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Selection
from recover_context.engine.plan.present import Present
from recover_context.engine.plan.verdicts import Unit, Verdict, checked
from recover_context.folder_roles import is_version_control


class LostRepositories:
    def __init__(self, changesets: Sequence[Changeset], selection: Selection, present: Present) -> None:
        self._changesets, self._selection, self._present = changesets, selection, present
        self._histories: dict[bytes, PathHistory] = {}
        for changeset in changesets:
            for change in changeset.changes:
                if is_version_control(split(change.path)[1]):
                    self._histories.setdefault(change.path, []).append((changeset, change))
        self._histories = {top: each for top, each in self._histories.items() if any(c.unindexed for _, c in each)}
        self._losses = {top: loss for top, history in self._histories.items() if (loss := self._loss(history))}

    def apart_from(self, histories: dict[bytes, PathHistory]) -> dict[bytes, PathHistory]:
        """`histories`, less the repositories that are judged here."""
        return {path: each for path, each in histories.items() if path not in self._histories}

    @property
    def replaces_git_part(self) -> bool:
        return b".git" in self._losses

    def without_their_git(self) -> list[Changeset]:
        """The changesets, less the changes to git that were made in a repository which gives way, or has done so."""
        spans = []
        for top, history in self._histories.items():
            if top in self._losses:
                spans.append((top, self._losses[top].id, float("inf")))
            spans += ((top, min(c.reverses), each.id) for each, c in not_reversed(history) if c.reverses)

        def is_void(each: Changeset) -> bool:
            top = join(each.git.repository, b".git") if each.git else None
            return any(top == which and first < each.id < last for which, first, last in spans)

        return [replace(each, git=None) if is_void(each) else each for each in self._changesets]

    @cached_property
    def verdicts(self) -> dict[bytes, Verdict]:
        judged = {each.move.path: each for top, loss in self._losses.items() for each in self._judge(top, loss)}
        return dict(self._not_lost_again()) | judged

    def _not_lost_again(self) -> Iterator[tuple[bytes, Verdict]]:
        """A switch leads back past the restore that brought a repository back, but never destroys one."""
        for top, history in self._histories.items() if self._selection.switching else ():
            changeset, change = next(each for each in history if each[1].unindexed)
            if change.reverses and self._selection.takes_back(changeset) and self._present.get(top):
                yield top, Verdict("not-restorable", Change(top, None, None), changeset.author, Reason.REPOSITORY_STAYS)

    def _loss(self, history: PathHistory) -> Changeset | None:
        """The changeset to take back. There is none if the repository is one that the session had made itself."""
        selection = self._selection
        for changeset, change in not_reversed(history):
            is_meant = selection.concerns(changeset) or selection.everything
            is_deletion = selection.switching and change.after is None  # an undo repeats the agent's deletion
            if is_meant and (selection.undoing or is_deletion or changeset.author.kind != "rewind"):
                return changeset if change.unindexed else None
        return None

    def _judge(self, top: bytes, loss: Changeset) -> list[Verdict]:
        present, selection = self._present, self._selection
        recorded = {each.path: each for each in loss.changes if within(each.path, top)}
        now = dict(self._walk(top))
        goal = {path: each.before for path, each in recorded.items() if not self._is_forgotten_setting(each)}
        if selection.undoing and goal[top]:  # the restore left alone what was the same on both sides
            goal = now | goal
        members = [
            checked(Verdict("change", Change(path, now.get(path), goal.get(path)), loss.author, own=True), present)
            for path in sorted(now.keys() | goal.keys())
            if path == top or not same(now.get(path), goal.get(path))
        ]
        like = replace(members[0], group="change", reason=None)
        if any(each.group == "not-restorable" for each in members):
            like = replace(like, group="not-restorable", reason=Reason.UNIT_INCOMPLETE)
        elif now and self._others_used(top, loss, recorded, now):
            like = replace(like, group="conflict", reason=Reason.UNIT_CHANGED)
        elif not (selection.takes_back(loss) or selection.everything):
            like = replace(like, group="kept", reason=Reason.UNCERTAIN)
        unit = Unit("folder", top, is_folder=is_folder(goal[top] or now.get(top)))
        members[0] = replace(members[0], move=replace(members[0].move, reverses=(loss.id,)))
        return [replace(like, move=replace(each.move, unindexed=True), unit=unit) for each in members]

    def _is_forgotten_setting(self, change: Change) -> bool:
        """git works without its config, so to forget that does not cost the history."""
        return bool(is_setting(change.path) and change.before and self._present.left_out(change.before.digest))

    def _others_used(self, top: bytes, loss: Changeset, recorded: dict[bytes, Change], now: dict[bytes, Entry]) -> bool:
        """Whether the repository that is there now may hold someone else's work."""
        selection = self._selection
        if selection.undoing:  # even `git status` writes the index
            files = {path: each for path, each in now.items() if not (is_folder(each) or path == top + b"/index")}
            is_new = recorded[top].before is None
            return any(not same(recorded[at].after, each) if at in recorded else is_new for at, each in files.items())
        if split(top)[1] != b".git" or is_outside(top):  # nothing records who worked in it
            return True
        later = (each for each in self._changesets if each.id > loss.id and each.git)
        by_others = (each for each in later if each.author.kind != "rewind" and not selection.takes_back(each))
        return self._made_by_others(top, loss) or any(
            each.git and each.git.repository == split(top)[0] for each in by_others
        )

    def _made_by_others(self, top: bytes, loss: Changeset) -> bool:
        made = (each for each, change in self._histories[top] if each.id > loss.id and not change.before)
        return any(each.author.kind != "rewind" and not self._selection.takes_back(each) for each in made)

    def _walk(self, path: bytes) -> Iterator[tuple[bytes, Entry]]:
        if entry := self._present.get(path):
            yield path, entry
            for name in self._present.names(path) if is_folder(entry) else ():
                yield from self._walk(path + b"/" + name)
