"""The planner, from top to bottom."""

from collections.abc import Iterable, Sequence

from recover_context.engine.model.changes import (
    Change,
    Changeset,
    PathHistory,
    by_path,
)
from recover_context.engine.model.files import (
    display,
    parents,
    tidy,
)
from recover_context.engine.model.plans import Draft
from recover_context.engine.model.targets import (
    Choices,
    Selection,
)
from recover_context.engine.plan import units
from recover_context.engine.plan.choosing import plan
from recover_context.engine.plan.copies import spare_only_copies, with_origins
from recover_context.engine.plan.git_part import GitPart
from recover_context.engine.plan.in_use import hold_back
from recover_context.engine.plan.leftovers import leftovers
from recover_context.engine.plan.present import Present
from recover_context.engine.plan.verdicts import Verdict, judge


def decide(changesets: Sequence[Changeset], selection: Selection, present: Present, choices: Choices) -> Draft:
    """The plan's id is left for the caller to fill in."""
    histories = by_path(changesets)
    judged = {path: judge(path, history, selection, present) for path, history in histories.items()}
    git = GitPart(changesets, selection, present.git, not selection.only and choices.git)
    verdicts = spare_only_copies({path: verdict for path, verdict in judged.items() if verdict}, histories, present)
    verdicts = {each.move.path: each for each in git.spare_only_copies(verdicts.values())}
    verdicts = _blind_spots(present) | units.bind(verdicts, histories, selection, present)
    verdicts = leftovers(selection, present) | with_origins(verdicts, changesets)
    listed = _narrowed(verdicts, selection.only) if selection.only else list(verdicts.values())
    draft = plan(hold_back(listed, selection, present), choices, present, _cache_rows(listed, histories))
    return draft if selection.only else git.added_to(draft)  # git's state goes back whole or not at all


def _blind_spots(present: Present) -> dict[bytes, Verdict]:
    spots = present.blind_spots()
    return {path: Verdict("not-restorable", Change(path, None, None), None, why) for path, why in spots.items()}


def _cache_rows(verdicts: list[Verdict], histories: dict[bytes, PathHistory]) -> set[bytes]:
    """The rows in which nothing but caches has changed."""
    found = {(each.row, change.cache) for each in verdicts for _, change in histories.get(each.move.path, ())}
    return {row for row, cache in found if cache and (row, False) not in found}


def _narrowed(verdicts: dict[bytes, Verdict], only: Iterable[str]) -> list[Verdict]:
    """Naming part of a unit names all of it. What concerns the whole workspace stays listed."""
    names = set(map(tidy, only))
    rows = {each.row for path, each in verdicts.items() if not names.isdisjoint(map(display, (path, *parents(path))))}
    return [each for path, each in verdicts.items() if each.row in rows or path == b"."]
