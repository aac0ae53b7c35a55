"""The rows of a group, and the remarks beside each. A new `Reason` needs only its text, `reason.<value>`."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Self

from msgspec import Struct

from dsh_recovery_core import RecoveryError, Sessions, Text
from recover_context.dsh.reading.conversation import lineage_of
from recover_context.engine import Item, Reason, Via
from recover_context.errors import words

# The agent changed these files, and they are kept only as a precaution.
_HELD_BACK = (
    Reason.IGNORED_CHANGED,
    Reason.IN_USE,
    Reason.LIVE_COPY,
    Reason.ONLY_COPY,
    Reason.OTHER_OWNER,
    Reason.UNCERTAIN,
)


class Row(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    path: str
    remarks: list[Text]
    files: int
    key: str | None = None  # tells it from another row of the same path
    name: Text | None = None  # to show in place of the path
    paths: tuple[str, ...] = ()  # what it stands for, if it folds several paths together
    folder: bool = False
    action: str | None = None  # what ticking it does, with a text `action.<value>`. Without one, it cannot be ticked.
    counted_as: str | None = None  # the total that it adds to when ticked
    left_as: str | None = None  # and when it is not, if the file changes even then
    has_diff: bool = False
    held_back: bool = False  # it may be the agent's work, so the user should learn how to take it back


@dataclass(frozen=True)
class Authors:
    """Tells the conversation's own sessions from others. By default, all are its own."""

    own: Collection[str] | None = None
    title_of: Callable[[str], str | None] = lambda _: None

    @classmethod
    def seen_from(cls, sessions: Sessions, session_id: str) -> Self:
        @cache
        def title_of(other: str) -> str | None:
            with suppress(RecoveryError):  # its log may be gone
                return sessions.title(sessions.get(other))
            return None

        return cls({session_id, *dict(lineage_of(sessions, sessions.get(session_id)).ancestors)}, title_of)


def rows_of(
    items: list[Item], above_any: set[str], authors: Authors, group: str, counted_as: str | None, *, asked: bool
) -> tuple[list[Row], list[str]]:
    """The rows, and the folders that get none. Ignored output is one row a folder, unless it is `asked` about."""
    above = set() if asked else folders_above(items)
    folders: list[str] = []
    alike: dict[tuple[object, ...], list[Item]] = {}
    for item in items:
        comes_along = item.folder and not item.unit and item.action in ("create", "delete") and item.path in above
        if item.path in above_any if item.reason is Reason.NOT_EMPTY else comes_along:
            folders.append(item.path)
        else:
            key = (item.ignored_folder, item.action, item.reason) if item.ignored_folder and not asked else (item.path,)
            alike.setdefault(key, []).append(item)
    rows = [_row(members, _why(members[0], group, authors), counted_as) for members in alike.values()]
    return sorted(rows, key=lambda row: bool(row.paths)), folders


def folders_above(items: Iterable[Item]) -> set[str]:
    folders = {""}
    for item in items:
        path = item.path
        while (path := path.rpartition("/")[0]) not in folders:
            folders.add(path)
    return folders


def _row(members: list[Item], why: Text | None, counted_as: str | None) -> Row:
    item, folded = members[0], len(members) > 1
    files = (sum(not each.folder for each in members) if folded else item.files) or 1
    unit = "ignored" if folded else item.unit
    action = None if item.reason is Reason.NOT_EMPTY else item.action
    return Row(
        path=item.ignored_folder or "." if folded else item.path,
        remarks=[each for each in (words(f"unit.{unit}", n=files) if unit else None, why) if each],
        files=files,
        key=f"{item.ignored_folder}\0{item.action}\0{item.reason}" if folded else None,
        name=words("workspace") if item.path == "." else None,
        paths=tuple(each.path for each in members) if folded else (),
        folder=folded or item.folder,
        action=action,
        counted_as=counted_as or ("deleted" if action == "delete" else "restored"),
        left_as="partly" if item.partial else None,
        has_diff=bool(action) and not (unit or item.folder),
        held_back=item.reason in _HELD_BACK,
    )


def _why(item: Item, group: str, authors: Authors) -> Text | None:
    """Why the item is listed where it is."""
    author = item.author
    if item.reason is Reason.UNSURE:  # the question says why
        return words("question.new") if item.action == "delete" else None
    if (
        group in ("changes", "outside")
        and item.action == "merge"
        and (item.overwritten or item.reason is Reason.CONFLICT)
    ):
        return words("merged.overwritten" if item.overwritten else "merged.kept")
    if item.holders:
        return words("reason.in-use.by", holders=item.holders)
    if item.later_turn and item.reason:
        return words("reason.laterTurn", turn=item.later_turn)
    if author and author.kind == "uncertain" and item.reason in (None, Reason.UNCERTAIN, Reason.OTHER_AUTHOR):
        return words(key if (key := f"uncertain.{author.via}") in words else "author.uncertain")
    if item.reason and not (item.reason is Reason.OTHER_AUTHOR and author):
        return words(f"reason.{item.reason}")
    if item.action == "merge":
        return words("hunk.some" if item.partial else "merged")
    if author is None:
        return None
    if author.kind != "agent":
        return words(f"author.{author.kind}")
    if group in ("leftovers", "earlier") or (authors.own is not None and author.session not in authors.own):
        title = authors.title_of(author.session)
        return words("author.session", title=title) if title else words("author.agent")
    if group == "kept":
        return words("author.turn", turn=author.turn)
    return words(f"author.{author.via}") if author.via in (Via.SHELL, Via.IMPORT) else None
