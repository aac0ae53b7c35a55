"""What happened in some turns of a conversation: each step's files, and others' edits between the steps."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct

from recover_context.engine.history.changes import FileChange, listed, outdate_tests
from recover_context.engine.model.changes import Author, Changeset
from recover_context.engine.model.targets import Lineage
from recover_context.engine.points import Locator, Point
from recover_context.engine.store import Store
from recover_context.engine.store.timeline import Timeline, TurnMark
from recover_context.engine.upkeep import imported

TurnState = Literal["kept", "imported", "expired", "damaged"]


class Edit(Struct, frozen=True):
    """Changes that the agent did not make, or not for certain."""

    author: str  # an `Author.kind`
    after_step: int | None  # 0 is before the first step, and None is after the turn
    files: list[FileChange]


class TurnOutline(Struct, frozen=True):
    snapshot: TurnState | Literal["none"]
    has_steps: bool = False
    files: list[FileChange] = []
    step_files: dict[int, list[FileChange]] = {}
    tests_passed: dict[int, bool] = {}  # by step
    tests_outdated: bool = False  # files changed after the turn's last result, and before the next turn
    edits: list[Edit] = []


def outline(store: Store, locator: Locator, turns: Sequence[int], restores: Collection[str]) -> dict[int, TurnOutline]:
    """Reads only the changesets from the first of `turns` to the last. `restores` are the operations to show."""
    timeline, owner, horizon = store.timeline, locator.lineage.owner, store.timeline.horizon()
    marks = {turn: mark for turn in turns if (mark := timeline.turn(owner(turn), turn))}
    older = {each[:2] for each in imported.turns(store.journal)} if len(marks) < len(turns) else set()
    found = {
        turn: TurnOutline("expired" if turn in marks else "imported" if (owner(turn), turn) in older else "none")
        for turn in turns
    }
    kept = [mark for mark in marks.values() if mark.started >= horizon]
    damaged: list[int] = []
    own = defaultdict[int, list[tuple[Point, Changeset]]](list)
    others = defaultdict[int, dict[tuple[str, int | None], list[Changeset]]](dict)
    read = list(timeline.readable(damaged, kept[0].started, _end(timeline, locator.lineage, kept[-1])) if kept else ())
    for changeset in read:
        if point := locator.made_at(changeset):
            own[point.turn].append((point, changeset))
        elif _is_shown(changeset.author, locator.lineage, restores):
            mark = next(each for each in reversed(kept) if each.started < changeset.id)
            key = changeset.author.kind, _step_before(locator, mark, changeset)
            others[mark.turn].setdefault(key, []).append(changeset)
    for mark in kept:
        steps, by_step = locator.steps(mark.turn), defaultdict[int, list[Changeset]](list)
        for point, changeset in own[mark.turn]:
            by_step[point.step or 0].append(changeset)
        tested = [Point(mark.turn, each.step) for each in steps if each.tests_passed is not None]
        seen = locator.start(locator.as_tested(tested[-1])) if tested else math.inf
        end = next((each.started for each in kept if each.turn > mark.turn), math.inf)
        found[mark.turn] = TurnOutline(
            "damaged" if mark.started < max(damaged, default=0) else "kept",
            has_steps=bool(steps),
            files=listed([changeset for _, changeset in own[mark.turn]]),
            step_files={step: listed(group) for step, group in by_step.items() if step},
            tests_passed={each.step: each.tests_passed for each in steps if each.tests_passed is not None},
            tests_outdated=outdate_tests(each for each in read if seen < each.id <= end),
            edits=[Edit(*key, files) for key, group in others[mark.turn].items() if (files := listed(group))],
        )
    return found


def _end(timeline: Timeline, lineage: Lineage, last: TurnMark) -> int | None:
    """Where the next turn begins: this conversation's or, if it has none, that of another one."""
    if following := timeline.turn(lineage.owner(last.turn + 1), last.turn + 1):
        return following.started
    family = [lineage.session, *dict(lineage.ancestors)]
    return None if last.ended is None else timeline.next_start(last.ended, other_than=family)


def _is_shown(author: Author, lineage: Lineage, restores: Collection[str]) -> bool:
    """Other sessions' work, and the attempts that a rewind left behind, are not part of this conversation."""
    if author.kind == "uncertain":
        return not author.during or bool(lineage.ran_during(author))
    return author.kind == "user" or (author.kind == "rewind" and author.via in restores)


def _step_before(locator: Locator, mark: TurnMark, changeset: Changeset) -> int | None:
    if changeset.author.during:  # it was made during a call
        return locator.step_at(mark.turn, changeset.id)
    # An edit is noticed just before the next call that can write.
    return next((each.step - 1 for each in locator.steps(mark.turn) if each.started >= changeset.id), None)
