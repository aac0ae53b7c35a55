"""A plan's id says what its preview was based on, so that the restore can tell what has changed since."""

import hashlib
import re
from typing import Self

from msgspec import Struct

from recover_context.engine.model.changes import Changeset, Whose
from recover_context.engine.model.files import display
from recover_context.engine.model.plans import Draft
from recover_context.engine.model.targets import Choices, Selection

_FORM = re.compile(r"(\d{1,18})-([0-9a-f]{8})-(w?)((?:[0-9a-f]{8})*)")


def short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]


class PlanId(Struct, frozen=True):
    changeset: int  # the newest that the preview knew
    target: str  # a short hash of the store's id and the target
    working: bool  # the session was still working, so the user expects its further changes to go too
    in_use: frozenset[str]  # short hashes of the rows that were in use

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if not (found := _FORM.fullmatch(text)):
            return None
        return cls(int(found[1]), found[2], bool(found[3]), frozenset(re.findall(".{8}", found[4])))

    def __str__(self) -> str:
        return f"{self.changeset}-{self.target}-{'w' * self.working}{''.join(sorted(self.in_use))}"

    def __contains__(self, row: object) -> bool:
        """Whether the preview showed this row as in use."""
        return bool(self.in_use) and isinstance(row, bytes) and short_hash(row) in self.in_use

    def outdated_by(self, later: list[Changeset], draft: Draft, selection: Selection, choices: Choices) -> bytes | None:
        """A path that would be written, and has changed since the preview. Anything else is free to change.

        So is what the user has seen changing: a file in use, or the work of a session that was still running.
        """
        for (number, path), whose in draft.answers.items():
            if number > self.changeset and whose is Whose.SAID_AGENT:
                return path  # the answer was given before anyone could see that change
        paths = {move.path for move in draft.moves + draft.conflicts if move.path not in self}
        if self.working:
            paths = {path for path in paths if display(path) in choices.include}
            later = [each for each in later if not selection.concerns(each)]
        if draft.wants_git and any(each.git is not None and not each.git.repository for each in later):
            return b".git"
        return next((change.path for each in later for change in each.changes if change.path in paths), None)
