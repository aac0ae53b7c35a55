"""Finds the points that have a meaning or a name, and lets the user name one."""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress

from msgspec import Struct

from dsh_recovery_core import RecoveryError
from recover_context.engine.access import Access
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.history.changes import changed_paths, outdate_tests
from recover_context.engine.model.targets import Lineage, Switch
from recover_context.engine.points import Locator, Named, Point, left_at, mark_name, mark_named
from recover_context.engine.store.marks import Mark
from recover_context.errors import Code


class Work(Struct, frozen=True):
    """What a conversation did from some point on."""

    files: list[str] = []
    tests_passed: bool | None = None  # the last time that it ran any
    tests_outdated: bool = False


class Places:
    """`last_steps` is explained at `Locator`."""

    def __init__(self, access: Access[Capturer]) -> None:
        self._access = access

    def find(
        self,
        lineage: Lineage,
        last_steps: Mapping[int, int],
        named: Named,
        last_turn: int,
        other_attempts: Collection[str] = (),
    ) -> Point:
        with self._access.reading() as store:
            return Locator(store, lineage, last_steps).find(named, last_turn, other_attempts)

    def green_if_just_lost(self, lineage: Lineage, last_steps: Mapping[int, int], last_turn: int) -> Point | None:
        """The step whose tests last passed, if they began to fail in `last_turn` and there is work to take back."""
        with self._access.reading() as store:
            locator, has_failed = Locator(store, lineage, last_steps), False
            for step, passed in locator.test_results():
                if passed:
                    later = store.timeline.readable(None, locator.start(locator.as_tested(step))) if has_failed else ()
                    return step if changed_paths(later, lambda each: bool(locator.made_at(each))) else None
                if step.turn != last_turn:
                    break
                has_failed = True
        return None

    def work_since(self, lineage: Lineage, last_steps: Mapping[int, int], since: Point) -> Work:
        """Whether or not a rewind has taken it back."""
        with self._access.reading() as store:
            locator = Locator(store, lineage, last_steps)
            made = [(at, each) for each in store.timeline.readable() if (at := locator.made_at(each))]
            files = changed_paths(each for at, each in made if at.order >= since.order)
            for step, passed in locator.test_results():
                if step.order >= since.order:
                    seen = locator.start(locator.as_tested(step))
                    return Work(files, passed, outdate_tests([each for _, each in made if each.id > seen]))
        return Work(files)

    def kept_of_step(self, lineage: Lineage, point: Point) -> list[str]:
        """A named point may lie inside a step. A rewind there drops the step, and keeps its changes to these files."""
        if point.place is None:
            return []
        with suppress(RecoveryError), self._access.reading() as store:  # the turn may have no snapshot
            locator = Locator(store, lineage)
            before = store.timeline.readable(None, locator.start(Point(point.turn, point.step)), point.place)
            return changed_paths(before, lambda each: bool(locator.made_at(each)))
        return []

    def began(self, session: str, turn: int) -> float:
        """When that turn began, or 0 if it was not recorded."""
        with suppress(RecoveryError), self._access.reading() as store:
            if mark := store.timeline.turn(session, turn):
                return mark.at
        return 0

    def check(self, switch: Switch) -> None:
        """Raise unless the attempt's files are still stored."""
        with self._access.reading() as store:
            left_at(store, switch)

    def marks(self) -> list[Mark]:
        with self._access.reading() as store:
            return store.marks.all()

    def mark(self, text: str, lineage: Lineage | None = None, point: Point | None = None) -> Mark:
        """Name `point` or, with none, the files as they are now: after the newest turn of `lineage`, or of any."""
        name = mark_name(text)
        with self._access.locked() as (store, capturer):
            if any(each.name == name for each in store.marks.all()):
                raise Code.BAD_REQUEST.error(case="mark-taken", name=name)
            capturer.capture(thorough=point is None)
            if lineage and point:
                session = lineage.owner(point.turn if point.step else point.turn - 1)
                place = Locator(store, lineage).start(point)
            else:
                turns = [e for e in store.timeline.turns() if lineage is None or e.session == lineage.owner(e.turn)]
                session, point = (turns[-1].session, Point(turns[-1].turn + 1)) if turns else ("", Point(1))
                place = store.timeline.last()
            mark = Mark(name, time.time(), place, session, point.turn, point.step)
            with store.transaction():
                store.marks.add(mark)
        return mark

    def unmark(self, text: str) -> Mark:
        with self._access.locked() as (store, _), store.transaction():
            mark = mark_named(store, mark_name(text))
            store.marks.remove(mark.name)
        return mark
