"""Gets the answers to a plan's questions: from `--whose`, or from the person at the terminal."""

import sys
from collections.abc import Iterator, Sequence

import anyio
import click

from dsh_recovery_core import Recovery, RecoveryError, printable
from recover_context.dsh.previewing import previews
from recover_context.dsh.requests import Request
from recover_context.engine import Answer, Plan
from recover_context.errors import Code, words
from recover_context.surfaces.answering import Whose, answers_to, questions_in
from recover_context.surfaces.cli.printing import print_lines, print_patch
from recover_context.surfaces.lines import Layout
from recover_context.surfaces.view import view_of
from recover_context.surfaces.view.groups import Group

_REPLIES: dict[str, dict[str, Whose]] = {
    "unsure": {"mine": "mine", "agent": "agent"},
    "onlyCopies": {"keep": "mine", "remove": "agent"},
}


def ask(recovery: Recovery, request: Request, plan: Plan) -> tuple[Answer, ...]:
    if not sys.stdin.isatty():
        raise unanswered(plan)
    return tuple(answer for group in questions_in(view_of(plan)) for answer in _ask(recovery, request, plan, group))


def unanswered(plan: Plan) -> RecoveryError:
    """Prints the questions, and returns the refusal."""
    view, layout = view_of(plan), Layout()
    lines = [line for group in questions_in(view) for line in layout.question(group)]
    print_lines([*lines, *layout.how_to_answer(view, _flags)], err=True)
    return RecoveryError(Code.CONFLICT, words("error.conflict.whose"))


def _flags(said: Sequence[str]) -> str:
    return " ".join(f"--whose {each}" for each in said)


def _ask(recovery: Recovery, request: Request, plan: Plan, group: Group) -> Iterator[Answer]:
    replies = _REPLIES[group.kind]
    print_lines(Layout().question(group), err=True)
    reply = click.prompt("Answer, or see each file", type=click.Choice([*replies, "each"]), err=True)
    if reply in replies:
        yield from answers_to(group, replies[reply])
        return
    workspace, target = anyio.run(previews.find_target, recovery, request)
    # With the other questions settled, a file's diff is that of this command alone.
    others = tuple(Answer(each.id, "agent") for each in plan.questions if each.id != group.question)
    paths = [row.path for row in group.rows]
    print_lines([str(group.diff_note)], err=True)
    for path, patch in zip(paths, workspace.previews.patches(target, paths, (), answers=others), strict=True):
        print_patch(patch, exact=False)
        reply = click.prompt(printable(path), type=click.Choice([*replies]), err=True)
        yield from answers_to(group, replies[reply], [path])
