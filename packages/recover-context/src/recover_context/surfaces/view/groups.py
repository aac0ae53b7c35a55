"""The groups of a view. A new one is a row of `KINDS`, and its texts `group.<name>` and `group.<name>.hint`."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dsh_recovery_core import Text, shorten
from recover_context.dsh.requests import LISTS, Outcome, Preview, beside_git
from recover_context.engine import Item, Plan, Question, Reason
from recover_context.errors import words
from recover_context.surfaces.view.rows import Authors, Row, folders_above, rows_of

Field = Literal["include", "exclude", "leftovers"]
_MAX_COMMAND = 80
_CROWDED = 15  # paths


@dataclass(frozen=True)
class Kind:
    name: str
    source: str  # the list of the plan that it takes its items from
    ticked: bool | None  # how its rows start. None makes it a question, whose buttons are `answer.<name>.*`.
    on: Field | None = None  # where a request names the paths that are ticked
    off: Field | None = None  # and those that are not
    takes: Callable[[Item], bool] | None = None  # with None, the items that no other kind takes
    counted_as: str | None = None  # the total that its ticked rows add to, unless that follows from their action
    left_as: str | None = None  # the total that its other rows add to


KINDS = (
    Kind("unsure", "conflicts", None, takes=lambda item: item.reason is Reason.UNSURE),
    Kind("onlyCopies", "conflicts", None, takes=lambda item: item.reason is Reason.UNSURE),
    Kind("conflicts", "conflicts", None, on="include", off="exclude"),
    Kind(
        "uncertain",
        "kept",
        False,
        on="include",
        takes=lambda item: item.reason is Reason.UNCERTAIN,
        left_as="uncertain",
    ),
    Kind(
        "midway", "kept", False, on="include", takes=lambda item: item.reason is Reason.SAVED_MIDWAY, left_as="midway"
    ),
    Kind("outside", "changes", True, off="exclude", takes=lambda item: os.path.isabs(item.path)),
    Kind("changes", "changes", True, off="exclude"),
    Kind("leftovers", "leftovers", True, on="leftovers", takes=lambda item: item.ticked, counted_as="leftovers"),
    Kind("earlier", "leftovers", False, on="leftovers", counted_as="leftovers"),
    Kind("notRestorable", "notRestorable", False),
    Kind("kept", "kept", False, on="include"),
)
_UNSURE, _ONLY_COPIES, *_PLAIN = KINDS  # the first two have a group for each command


class Group(Struct, frozen=True, kw_only=True, rename="camel"):
    id: str
    kind: str
    title: Text
    hint: Text
    rows: list[Row]
    folders: list[str]  # these have no row, and are ticked whenever something in them is
    omitted: int  # paths that are too many to list
    omitted_note: Text | None
    ticked: bool | None
    on: Field | None
    off: Field | None
    left_as: str | None
    question: str | None  # the id of the `Question` that it asks; its rows then go into `answers`
    diff_note: Text | None  # says which side its diffs show
    folded: bool  # in a crowded plan, what only stays starts as one line

    @property
    def is_question(self) -> bool:
        return self.ticked is None


def groups_of(subject: Plan | Outcome, omitted: dict[str, int], authors: Authors) -> list[Group]:
    lists: dict[str, list[Item]] = {name: getattr(subject, field, []) for field, name in LISTS.items()}
    changed = {item.path for item in subject.changes}
    lists["kept"] = [item for item in subject.kept if item.path not in changed]  # a kept clash is in both
    lists["notRestorable"] = beside_git(subject)
    is_switch = isinstance(subject, Preview) and bool(subject.switch_to)
    if is_switch:  # the last author of the other attempt's files is a rewind, which explains nothing
        lists["changes"] = [replace(item, author=None) for item in lists["changes"]]
    above_any = folders_above(item for items in lists.values() for item in items)

    def group(kind: Kind, title: Text, items: list[Item], question: str | None = None) -> Group:
        rows, folders = rows_of(items, above_any, authors, kind.name, kind.counted_as, asked=kind.ticked is None)
        more = 0 if kind.takes else omitted.get(kind.source, 0)
        return Group(
            id=f"{kind.name} {question}" if question else kind.name,
            kind=kind.name,
            title=title,
            hint=words(f"group.{kind.name}.hint"),
            rows=rows,
            folders=folders,
            omitted=more,
            omitted_note=words(f"group.omitted{'.changes' * bool(kind.ticked)}", n=more) if more else None,
            ticked=kind.ticked,
            on=kind.on,
            off=kind.off,
            left_as=kind.left_as,
            question=question,
            diff_note=words(key) if (key := f"group.{kind.name}.diff") in words else None,
            folded=kind.ticked is False and not kind.left_as and sum(map(len, lists.values())) > _CROWDED,
        )

    groups = [group(*each) for each in _questions(subject)] if isinstance(subject, Plan) else []
    for kind in _PLAIN:
        special = f"group.{kind.name}.{'done' if isinstance(subject, Outcome) else 'switch' if is_switch else ''}"
        title = special if special in words else f"group.{kind.name}"
        if items := _taken_by(kind, lists[kind.source]):
            groups.append(group(kind, words(title), items))
    return groups


def _taken_by(kind: Kind, items: list[Item]) -> list[Item]:
    if kind.takes:
        return list(filter(kind.takes, items))
    others = [each.takes for each in KINDS if each.source == kind.source and each.takes]
    return [item for item in items if not any(takes(item) for takes in others)]


def _questions(plan: Plan) -> Iterator[tuple[Kind, Text, list[Item], str]]:
    """A command's only copies are asked about apart, since "whose" is not what the user has to decide there."""
    items = {item.path: item for item in plan.conflicts}
    for question in plan.questions:
        plain = sorted({*question.paths} - {*question.only_copies})
        for kind, paths in ((_UNSURE, plain), (_ONLY_COPIES, question.only_copies)):
            if paths:
                title = words(f"group.{kind.name}", n=len(paths), ran=_ran(question))
                yield kind, title, [items[path] for path in paths], question.id


def _ran(question: Question) -> Text:
    if question.command:
        command = words("question.command", text=shorten(question.command, _MAX_COMMAND))
    else:
        command = words("question.someCommand", turn=question.turn)
    if question.seconds is None:
        return words("question.ran", command=command)
    return words("question.ranFor", command=command, seconds=max(1, round(question.seconds)))
