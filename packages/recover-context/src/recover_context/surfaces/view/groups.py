"""The groups of a view. A new one is a row of `KINDS`, and its texts `group.<name>` and `group.<name>.hint`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from dsh_recovery_core import Text
from recover_context.dsh.requests import LISTS, Outcome, Preview
from recover_context.engine import Item, Plan, Reason
from recover_context.errors import words
from recover_context.surfaces.view.rows import Authors, Row, folders_above, rows_of

Field = Literal["include", "exclude", "leftovers"]


@dataclass(frozen=True)
class Kind:
    name: str
    source: str  # the list of the plan that it takes its items from
    ticked: bool | None  # how its rows start. None makes it a question, whose buttons are `answer.<name>.*`.
    on: Field | None = None  # where a request names the paths that are ticked
    off: Field | None = None  # and those that are not
    reason: Reason | None = None  # it takes the items with this reason; with None, those that no other kind takes
    split: Callable[[Item], dict[str, object]] = lambda _: {}  # one group for each value: its title's parameters
    counted_as: str | None = None  # the total that its ticked rows add to, unless that follows from their action
    left_as: str | None = None  # the total that its other rows add to


KINDS = (
    Kind("conflicts", "conflicts", None, on="include", off="exclude"),
    Kind("uncertain", "kept", False, on="include", reason=Reason.UNCERTAIN, left_as="uncertain"),
    Kind("changes", "changes", True, off="exclude"),
    Kind("leftovers", "leftovers", False, on="leftovers", counted_as="leftovers"),
    Kind("notRestorable", "notRestorable", False),
    Kind("kept", "kept", False, on="include"),
)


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

    @property
    def is_question(self) -> bool:
        return self.ticked is None


def groups_of(subject: Plan | Outcome, omitted: dict[str, int], authors: Authors) -> list[Group]:
    """What must be answered comes first, whatever its place in `KINDS`."""
    lists: dict[str, list[Item]] = {name: getattr(subject, field, []) for field, name in LISTS.items()}
    above_any = folders_above(item for items in lists.values() for item in items)
    groups = []
    for kind in KINDS:
        ticked = subject.leftovers_ticked if kind.on == "leftovers" and isinstance(subject, Preview) else kind.ticked
        done = f"group.{kind.name}.done"
        title = done if isinstance(subject, Outcome) and done in words else f"group.{kind.name}"
        more = 0 if kind.reason else omitted.get(kind.source, 0)
        for params, items in _split(kind, lists[kind.source]):
            rows, folders = rows_of(items, above_any, authors, kind.name, kind.counted_as, asked=ticked is None)
            group = Group(
                id=f"{kind.name}{list(params.values()) or ''}",
                kind=kind.name,
                title=words(title, n=len(items), **params),
                hint=words(f"group.{kind.name}.hint", **params),
                rows=rows,
                folders=folders,
                omitted=more,
                omitted_note=words(f"group.omitted{'.changes' * bool(kind.ticked)}", n=more) if more else None,
                ticked=ticked,
                on=kind.on,
                off=kind.off,
                left_as=kind.left_as,
            )
            groups.append(group)
    return sorted(groups, key=lambda group: not group.is_question)


def _split(kind: Kind, items: list[Item]) -> Iterator[tuple[dict[str, object], list[Item]]]:
    taken = {each.reason for each in KINDS if each.source == kind.source and each.reason}
    found: dict[tuple[tuple[str, object], ...], list[Item]] = {}
    for item in items:
        if (item.reason if item.reason in taken else None) is kind.reason:
            found.setdefault(tuple(kind.split(item).items()), []).append(item)
    return ((dict(params), members) for params, members in found.items())
