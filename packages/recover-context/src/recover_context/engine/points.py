"""Points, such as `3`, `3.12`, `green` and `now`, and the places on the timeline that they name.

A new kind of point is added here: `parse_point` reads it for every surface, and `Locator.find` finds it.
"""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby

from msgspec import Struct

from dsh_recovery_core import Text, printable, shorten
from recover_context.engine.model.changes import Changeset
from recover_context.engine.model.targets import Lineage, Switch
from recover_context.engine.store import Store
from recover_context.engine.store.marks import Mark
from recover_context.engine.store.step_marks import StepMark
from recover_context.engine.store.timeline import Timeline, TurnMark
from recover_context.errors import Code, words

_POINT = re.compile(r"0*([1-9]\d{0,8})(?:\.0*([1-9]\d{0,8}))?")
_END = re.compile(r"0*([1-9]\d{0,8})\.end")
_NAME = re.compile(r"[^\W\d_][\w-]{0,39}")
_OTHER_POINTS = "now last green end"
_WORDS_OF_REWIND = """
    list show preview to revert undo redo mark remove switch preview-switch
    files conversation everything git agent-git mine agent keep overwrite force yes
"""
RESERVED = frozenset(f"{_OTHER_POINTS} {_WORDS_OF_REWIND}".split())


class Point(Struct, frozen=True):
    """The moment before a turn, or before one of its steps. It also names that turn or step itself."""

    turn: int
    step: int | None = None
    place: int | None = None  # the last changeset before a point that was named. Its turn may be yet to come.

    @classmethod
    def parse(cls, text: str) -> "Point | None":
        found = _POINT.fullmatch(text.strip())
        return cls(int(found[1]), int(found[2]) if found[2] else None) if found else None

    @staticmethod
    def is_now(text: str) -> bool:
        """`now` is the last capture. It can be read but not gone back to, so None stands for it."""
        return text.strip().lower() == "now"

    @property
    def order(self) -> tuple[int, int]:
        return self.turn, self.step or 1

    def __str__(self) -> str:
        return f"{self.turn}.{self.step}" if self.step else str(self.turn)

    @property
    def words(self) -> Text:
        return words("point.step", turn=self.turn, step=self.step) if self.step else words("point.turn", turn=self.turn)


class Named(Struct, frozen=True):
    """A point that is given by its meaning: `last`, `green`, `end` (of `turn`, or of the last one), or a mark."""

    word: str
    turn: int | None = None


def parse_point(text: str) -> Point | Named | None:
    word = text.strip().lower()
    if found := _END.fullmatch(word):
        return Named("end", int(found[1]))
    is_named = word in ("last", "green", "end") or (_NAME.fullmatch(word) and word not in RESERVED)
    return Named(word) if is_named else Point.parse(word)


def mark_name(text: str) -> str:
    """Raises unless `text` can only ever be read as a mark."""
    name = text.strip().lower()
    if name in RESERVED:
        raise Code.BAD_REQUEST.error(case="mark-reserved", name=name)
    if not _NAME.fullmatch(name):
        raise Code.BAD_REQUEST.error(case="mark-name", name=printable(shorten(text, 50)))
    return name


def mark_named(store: Store, name: str) -> Mark:
    marks = {each.name: each for each in store.marks.all()}
    if name not in marks:
        raise Code.UNKNOWN_POINT.error(name=name, hint=words("hint.marks", names=sorted(marks)) if marks else "")
    return marks[name]


class Locator:
    """Finds one conversation's points on the timeline, and the point at which it made a changeset.

    `last_steps` has the last step of each turn that a fork cut short. The later steps are not this conversation's.
    """

    def __init__(self, store: Store, lineage: Lineage, last_steps: Mapping[int, int] | None = None) -> None:
        self._store, self.lineage, self._last_steps = store, lineage, last_steps or {}
        self._steps: dict[int, list[StepMark]] = {}

    def steps(self, turn: int) -> list[StepMark]:
        if turn not in self._steps:
            self._steps[turn] = self._store.step_marks.of_turn(self.lineage.owner(turn), turn)
        return self._steps[turn]

    def start(self, point: Point | None) -> int:
        """The last changeset before `point`. Raises unless its snapshot can still be reached."""
        if point is None:
            return self._store.timeline.last()
        timeline, turn = self._store.timeline, point.turn
        if point.place is not None:
            if point.place < timeline.horizon():
                raise Code.SNAPSHOT_EXPIRED.error(hint="")
            return point.place
        mark = turn_mark(timeline, self.lineage, turn)
        if point.step is None:
            return mark.started
        if not (steps := self.steps(turn)):
            raise Code.NO_SNAPSHOT.error(case="steps", turn=turn)
        if later := [each.started for each in steps if each.step >= point.step]:
            return later[0]
        if mark.ended is not None:  # no step from this one on could write
            return max(mark.ended, steps[-1].started)
        following = timeline.turn(self.lineage.owner(turn + 1), turn + 1)
        return following.started if following else timeline.last()

    def find(self, named: Named, last_turn: int, other_attempts: Collection[str] = ()) -> Point:
        """The first point of the conversation that is not before `named`, with the place of `named` itself."""
        if named.word == "last":
            return Point(last_turn)
        if named.word == "end":
            return self._after_turn(named.turn or last_turn)
        if named.word != "green":
            return self._at_mark(mark_named(self._store, named.word), last_turn, other_attempts)
        if step := next((step for step, passed in self.test_results() if passed), None):
            return self.as_tested(step)
        raise Code.UNKNOWN_POINT.error(case="green")

    def test_results(self) -> Iterator[tuple[Point, bool]]:
        """The steps that ran tests, newest first, and whether those passed."""
        for mark in reversed(reachable_turns(self._store.timeline, self.lineage)):
            for each in reversed(self.steps(mark.turn)):
                if each.tests_passed is not None and each.step <= self._last_steps.get(mark.turn, each.step):
                    yield Point(mark.turn, each.step), each.tests_passed

    def as_tested(self, step: Point) -> Point:
        """The files as the tests of `step` saw them. That is after the step, unless it went on to change a file.

        What the user saves after the step is not part of it.
        """
        following = Point(step.turn, (step.step or 0) + 1)
        start, end = self.start(step), self.start(following)
        tested = next((each.tested for each in self.steps(step.turn) if each.step == step.step), None)
        own = [each for each in self._store.timeline.readable(None, start, end) if self.made_at(each) == step]
        later = (change for each in own if tested is not None and each.id > tested for change in each.changes)
        if not all(change.cache or change.is_marker for change in later):
            return Point(step.turn, step.step, tested)
        return Point(following.turn, following.step, own[-1].id if own else start)

    def _after_turn(self, turn: int) -> Point:
        timeline = self._store.timeline
        mark = turn_mark(timeline, self.lineage, turn)
        if turn in self._last_steps and self.steps(turn):
            return Point(turn + 1, place=self.start(Point(turn, self._last_steps[turn] + 1)))
        if mark.ended is not None:
            return Point(turn + 1, place=mark.ended)
        later = timeline.readable(None, mark.started)  # it is running, or a crash cut it
        own = (each.id for each in later if (at := self.made_at(each)) and at.turn == turn)
        return Point(turn + 1, place=max(own, default=mark.started))

    def _at_mark(self, mark: Mark, last_turn: int, other_attempts: Collection[str]) -> Point:
        timeline, before = self._store.timeline, mark.turn if mark.step else mark.turn - 1
        is_cut_off = (mark.step - 1 if mark.step else math.inf) > self._last_steps.get(before, math.inf)
        if before <= last_turn and self.lineage.owner(before) == mark.session and not is_cut_off:
            point = Point(mark.turn, mark.step)
        elif mark.session in other_attempts and before:
            raise Code.UNKNOWN_POINT.error(case="attempt", name=mark.name)
        else:
            known = reachable_turns(timeline, self.lineage)
            turns = (each.turn for each in known if (each.started, each.at) >= (mark.place, mark.at))
            point = Point(next(turns, last_turn + 1))
        first_change = next(filter(None, map(self.made_at, timeline.readable(None, mark.place))), point)
        point = min(point, first_change, key=lambda each: each.order)  # the mark may have been made during a turn
        return Point(point.turn, point.step, mark.place)

    def end(self, point: Point) -> float:
        """The last changeset that can be the work of `point`. A subagent may write long after its turn has ended."""
        later = (each.started for each in self.steps(point.turn) if point.step and each.step > point.step)
        return next(later, math.inf)

    def step_at(self, turn: int, changeset: int) -> int | None:
        """The step of `turn` that was the latest when `changeset` was captured."""
        return next((each.step for each in reversed(self.steps(turn)) if each.started < changeset), 0) or None

    def made_at(self, changeset: Changeset) -> Point | None:
        """None unless the agent of this conversation made it."""
        if not self.lineage.made(changeset.author):
            return None
        turn = changeset.author.turn
        step = self.step_at(turn, changeset.id)
        return None if step and step > self._last_steps.get(turn, step) else Point(turn, step)


def left_at(store: Store, switch: Switch) -> int:
    """The last changeset before the attempt was left. Raises unless that snapshot can still be reached."""
    timeline = store.timeline
    opened = (each for each in store.journal.all() if each.id in switch.opened_by)
    places = [each.changeset or timeline.last_before(each.at) for each in opened]
    places += [each.ended or each.started for each in timeline.turns() if each.session == switch.to]
    place = max(places, default=0)
    if place < timeline.horizon():
        raise Code.SNAPSHOT_EXPIRED.error(hint="")
    later = timeline.changesets(place)  # a subagent, or a turn that a crash cut, writes past the marks
    return max(
        (each.id for each in later if (each.author.kind, each.author.session) == ("agent", switch.to)), default=place
    )


def turn_mark(timeline: Timeline, lineage: Lineage, turn: int) -> TurnMark:
    """Where `turn` stands on the timeline. Raises unless its snapshot can still be reached."""
    mark = timeline.turn(lineage.owner(turn), turn)
    if mark and mark.started >= timeline.horizon():
        return mark
    valid = spans(each.turn for each in reachable_turns(timeline, lineage))
    hint = words("hint.turns", turns=valid) if valid else ""
    if mark is None:
        raise Code.NO_SNAPSHOT.error(turn=turn, hint=hint)
    raise Code.SNAPSHOT_EXPIRED.error(hint=hint)


def reachable_turns(timeline: Timeline, lineage: Lineage) -> list[TurnMark]:
    horizon = timeline.horizon()
    return [each for each in timeline.turns() if each.session == lineage.owner(each.turn) and each.started >= horizon]


def spans(numbers: Iterable[int]) -> list[Text | int]:
    """Such as `1 to 4, 7`."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(sorted(numbers)), lambda n: n[1] - n[0]))
    return [words("span", first=run[0], last=run[-1]) if run[1:] else run[0] for run in runs]
