"""How a view's questions are answered in words, by the slash command and in the terminal."""

from collections.abc import Sequence
from typing import Literal

from recover_context.engine import Answer
from recover_context.errors import Code
from recover_context.surfaces.view import View
from recover_context.surfaces.view.groups import Group

Whose = Literal["mine", "agent"]


def questions_in(view: View) -> list[Group]:
    return [group for group in view.groups if group.question]


def answers_to(group: Group, whose: Whose, paths: Sequence[str] = ()) -> list[Answer]:
    """For `paths`, or all of its rows. Each is named, so that no answer covers a file that was not shown."""
    return [Answer(group.question or "", whose, path) for path in paths or [row.path for row in group.rows]]


def answers_in(said: Sequence[Whose], view: View) -> tuple[Answer, ...]:
    """One word answers every question. Otherwise there is a word for each, in their order."""
    asked = questions_in(view)
    said = [*said] * len(asked) if len(said) == 1 else said
    if len(said) != len(asked):
        raise Code.BAD_REQUEST.error(case="answers", given=len(said), asked=len(asked))
    return tuple(answer for group, whose in zip(asked, said, strict=True) for answer in answers_to(group, whose))
