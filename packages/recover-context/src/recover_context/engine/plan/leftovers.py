"""What other conversations left in the workspace. A rewind of a first question offers to clear it away."""

from collections.abc import Callable

from recover_context.engine.model.changes import Author, Change, PathHistory, Whose, by_path, not_reversed
from recover_context.engine.model.files import Kind, same
from recover_context.engine.model.targets import Selection
from recover_context.engine.plan import units
from recover_context.engine.plan.present import Present
from recover_context.engine.plan.verdicts import Verdict


def leftovers(selection: Selection, present: Present) -> dict[bytes, Verdict]:
    """The untracked files that other, idle conversations created here. Part of a unit is never a leftover."""
    histories = by_path(selection.earlier)
    precious = units.database_paths(histories, present)
    found = (
        leftover(path, histories[path], selection.leaves_leftovers, present) for path in histories.keys() - precious
    )
    created = {each.move.path: each for each in found if each and not present.tracked_by_git(each.move.path)}
    return {path: each for path, each in created.items() if not present.is_forgotten(path)}


def leftover(path: bytes, history: PathHistory, eligible: Callable[[Author], bool], present: Present) -> Verdict | None:
    """A file that only `eligible` authors have touched since one of them created it."""
    history = not_reversed(history)
    created = max((n for n, (_, change) in enumerate(history) if change.before is None), default=None)
    if created is None or not all(eligible(changeset.author) for changeset, _ in history[created:]):
        return None
    now = present.get(path)
    # A file that came from somewhere may be all that is left of it, and an unsure one may be the user's.
    if any(c.cache or c.origins or c.sources or c.older or c.whose is Whose.UNSURE for _, c in history[created:]):
        return None
    if now is None or now.kind not in (Kind.FILE, Kind.LINK, Kind.IGNORED) or not same(now, history[-1][1].after):
        return None
    move = Change(path, now, None, tuple(changeset.id for changeset, _ in history[created:]))
    return Verdict("leftover", move, history[created][0].author)
