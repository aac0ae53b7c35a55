"""Says what a restore would do, and writes nothing."""

import os
from collections.abc import Collection

from recover_context.engine.access import Access
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.history.changes import FileChange, as_file
from recover_context.engine.history.diff import Diff, Patch, diff
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import Entry, Kind, Progress, display
from recover_context.engine.model.plans import Plan
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import NO_CHOICES, Answer, Choices, Target
from recover_context.engine.restore.planning import Planning, not_in_plan
from recover_context.engine.store.blobs import Blobs
from recover_context.errors import DamagedBlob

_A_UNIT = Entry(Kind.FILE)  # stands for a database or a folder that goes back whole


class Previews:
    """Pass `working` if the session is still changing files: the plan's id then stays valid while it goes on."""

    def __init__(self, access: Access[Capturer]) -> None:
        self._access = access

    def plan(
        self, target: Target, choices: Choices = NO_CHOICES, progress: Progress | None = None, *, working: bool = False
    ) -> Plan:
        with self._access.locked() as (store, capturer):
            result = Planning(store, capturer, target, choices, None, working).up_to_date(progress, is_first=True)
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
            result = Planning(store, capturer, target, choices, plan_id, working).accepted(progress)
            _check_content(store.blobs, result.moves)
            return result.plan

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
            draft = Planning(store, capturer, target, Choices(answers=answers)).up_to_date(None, is_first=False)
            offers = {display(move.path): move for move in draft.offers}
            whole = {item.path for item in draft.plan.items() if item.unit in ("database", "folder")}
            if unknown := [path for path in paths if path not in offers and path not in whole]:
                raise not_in_plan(unknown[0], [*offers, *whole])

            def patch(path: str) -> Patch:
                if path in whole:
                    return Patch(FileChange(os.fsencode(path), _A_UNIT, _A_UNIT), reason=Reason.BINARY)
                change = FileChange(offers[path].path, as_file(offers[path].before), as_file(offers[path].after))
                return diff(change, store.blobs, store.blobs, asked=path in asked, binary=binary, limited=limited)

            return list(map(patch, paths))


def _check_content(blobs: Blobs, moves: list[Change]) -> None:
    """Raise unless everything that `moves` would write can be read back from the store."""
    needed = (m.after.digest for m in moves if m.after and not (m.before and m.before.digest == m.after.digest))
    if not all(map(blobs.is_intact, filter(None, dict.fromkeys(needed)))):  # in order, since neighbours share a pack
        raise DamagedBlob
