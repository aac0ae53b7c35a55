"""Lays a view out as lines of text, for the slash command and the terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from dsh_recovery_core import Language, RecoveryError, Text, printable, say
from recover_context.engine import Patch, Point
from recover_context.errors import FILES_UNAVAILABLE, words
from recover_context.surfaces.answering import questions_in
from recover_context.surfaces.view import View
from recover_context.surfaces.view.git import GitView
from recover_context.surfaces.view.groups import Group
from recover_context.surfaces.view.notes import Note
from recover_context.surfaces.view.rows import Row

_HOW_TO_INCLUDE = words("lines.include.terminal")
_HOW_TO_ANSWER_ONE = words("lines.answer.one.terminal")


@dataclass(frozen=True)
class Layout:
    """By default, for the terminal."""

    language: Language = "en"
    limit: int | None = None  # on the rows of a group that is not a question
    how_to_include: Text = _HOW_TO_INCLUDE
    force: str = "--force"
    how_to_answer_one: Text = _HOW_TO_ANSWER_ONE

    def lines(self, view: View) -> list[str]:
        first = [group for group in view.groups if group.is_question or group.left_as]
        others = [group for group in view.groups if not (group.is_question or group.left_as)]
        held_back = next((g for g in view.groups if g.ticked is False and any(row.held_back for row in g.rows)), None)
        lines = [
            *(line for group in first for line in self._group(group, group is held_back)),
            *filter(None, [view.nothing]),
            *(line for group in others for line in self._group(group, group is held_back)),
            *(self._git(view.git) if view.git else []),
        ]
        return [printable(self._say(line)) for line in lines] + self.notes(view.notes)

    def question(self, group: Group) -> list[str]:
        return [printable(self._say(line)) for line in self._group(group, with_hint=False)]

    def how_to_answer(self, view: View, typed: Callable[[Sequence[str]], str]) -> list[str]:
        """`typed` gives what to type for these words."""
        asked = questions_in(view)
        kinds = {group.kind for group in asked}
        key = f"lines.answer.{min(kinds) if len(kinds) == 1 else 'mixed'}"
        lines = [words(f"{key}.{whose}", typed=typed([whose])) for whose in ("mine", "agent") if asked]
        if asked[1:]:
            lines.append(words("lines.answer.each", typed=typed(["mine", *["agent"] * len(asked[1:])])))
        if any(group.rows[1:] for group in asked):
            lines.append(self.how_to_answer_one)
        return [printable(self._say(line)) for line in lines]

    def notes(self, notes: Iterable[Note]) -> list[str]:
        texts = (
            words(f"lines.{each.kind}", text=each.text, force=self.force)
            if f"lines.{each.kind}" in words
            else each.text
            for each in notes
        )
        return [printable(self._say(text)).rstrip() for text in texts]

    def _group(self, group: Group, with_hint: bool) -> Iterator[Text | str]:
        shown = group.rows[: None if group.is_question else self.limit]
        if group.question:
            yield group.title
        elif shown:
            title = words(key) if (key := f"lines.group.{group.kind}") in words else group.title
            yield words("lines.title", title=title, n=len(group.rows) + group.omitted)
        yield from (self._row(row, acted=group.kind in ("changes", "outside")) for row in shown)
        if hidden := len(group.rows) - len(shown) + group.omitted:
            yield words("lines.more", n=hidden)
        if group.kind == "midway":
            yield words("lines.include.midway")
        if with_hint:
            yield words("lines.include", how=self.how_to_include)

    def _row(self, row: Row, *, acted: bool) -> str:
        name = self._say(row.name or row.path + "/" * row.folder)
        remarks = " · ".join(map(self._say, row.remarks))
        if acted and row.action:
            action = self._say(words(f"action.{row.action}"))
            return f"  {action:<{10 * action.isascii()}} {name}" + (remarks and f" ({remarks})")
        return f"  {name}" + (remarks and f": {remarks}")

    def _git(self, git: GitView) -> Iterator[Text | str]:
        for row in git.rows[: self.limit]:
            if row.heading:
                yield row.heading
            if row.reason:
                yield f"  {self._say(row.reason)}"
            yield f"  {self._say(row.text)}" + (row.values and f" ({row.values})")
            yield from (f"    {self._say(commit)}" for commit in row.commits)
            if row.advice:
                yield f"    {self._say(row.advice)}{row.command}"
        if self.limit and git.rows[self.limit :]:
            yield words("lines.more", n=len(git.rows) - self.limit)
        yield from filter(None, [git.how, git.claim])

    def _say(self, text: Text | str) -> str:
        return say(text, self.language)


def not_shown(patch: Patch) -> Text:
    """Why a change has no diff."""
    reason = "hidden" if patch.hidden else patch.reason
    why = words(key if (key := f"lines.notShown.{reason}") in words else f"reason.{reason}")
    return words(f"lines.notShown.{patch.change.action}", path=patch.change.name, why=why)


@contextmanager
def offering_chat_only(point: Point | str) -> Iterator[None]:
    """If the files cannot be rewound, add to the error that the conversation still can."""
    try:
        yield
    except RecoveryError as error:
        if error.code not in FILES_UNAVAILABLE:
            raise
        raise RecoveryError(error.code, words("lines.chatOnly", cause=error.text, point=point)) from error
