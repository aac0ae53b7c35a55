"""What a plan looks like: groups of rows, with their words. The words themselves are in `messages/`.

The browser (`ui/preview/`) and the text surfaces (`surfaces/lines.py`) only lay a view out, so they cannot disagree.
Paths and other users' text are as they came: each layout escapes them in its own way.
"""

from msgspec import Struct

from dsh_recovery_core import Text
from recover_context.dsh.requests import Outcome, Preview
from recover_context.engine import Plan, Point
from recover_context.errors import words
from recover_context.surfaces.view.git import GitView, git_view
from recover_context.surfaces.view.groups import Group, groups_of
from recover_context.surfaces.view.notes import Note, notes_on
from recover_context.surfaces.view.rows import Authors


class View(Struct, frozen=True, kw_only=True, rename="camel"):
    groups: list[Group]  # in the order shown: questions first
    nothing: Text | None  # to show if no file changes
    git: GitView | None
    notes: list[Note]
    tally: dict[str, int]  # the summary's totals before any row is counted, each with a text `summary.<name>`
    request: dict[str, object]  # what the request to carry it out has besides the user's ticks
    needs_review: bool
    chat: Text | None  # what happens to the conversation, if it moves


def view_of(subject: Plan | Outcome, authors: Authors | None = None) -> View:
    done = isinstance(subject, Outcome)
    omitted = subject.omitted if isinstance(subject, Preview | Outcome) else {}
    groups = groups_of(subject, omitted, authors or Authors())
    shown = {group.kind: len(group.rows) for group in groups}
    puts_git_back = any(each.put_back for each in subject.git)
    may_change = any(group.is_question or group.left_as for group in groups)
    nothing = f"nothing.{'done' if done else 'planned'}{'.else' * may_change}"
    return View(
        groups=groups,
        nothing=None if subject.changes else words(nothing),
        git=git_view(subject.git, done=done),
        notes=notes_on(subject),
        tally={
            "restored": 0,
            "deleted": 0,
            "partly": 0,
            "leftovers": 0,
            "unlisted": omitted.get("changes", 0),
            "notRestorable": shown.get("notRestorable", 0),
            "uncertain": 0,
            "midway": 0,
            "kept": 0,
            "gitStays": int(any(not each.put_back for each in subject.git)),
        },
        request={
            "planId": subject.plan_id if isinstance(subject, Plan) else None,
            "git": puts_git_back,
            "onConflict": "keep" if omitted.get("conflicts") else "refuse",  # those that are too many to ask about
        },
        needs_review=isinstance(subject, Preview) and subject.needs_review,
        chat=_chat(subject) if isinstance(subject, Preview) and subject.moves_conversation else None,
    )


def _chat(preview: Preview) -> Text:
    if preview.switch_to:
        return words("overview.chat.switch", n=preview.turns) if preview.turns else words("overview.chat.switch.none")
    point = Point(preview.turn, preview.step).words
    if not preview.step:
        return words("overview.chat", n=preview.turns, point=point)
    later = preview.turns - 1
    return words("overview.chat.later", n=later, point=point) if later else words("overview.chat.step", point=point)
