"""The sentences around the files: what else an operation would stop or lose, and what it left undone."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from dsh_recovery_core import Text
from recover_context.dsh.requests import Account, Outcome, Preview, UndoPreview, beside_git
from recover_context.engine import Plan, Reason
from recover_context.errors import listed, words

_NAMED = 3


class Note(Struct, frozen=True):
    """A `veto` can be forced. With `wait`, the operation is refused for now. That and `in-use` may pass with time.

    `inexact` says that a switch will fall short of its attempt.
    """

    text: Text | str
    kind: Literal["note", "warning", "veto", "wait", "in-use", "inexact"] = "note"


def notes_on(subject: Plan | Outcome) -> list[Note]:
    if isinstance(subject, Outcome):
        jobs = [Note(words("done.job", job=job)) for job in subject.jobs]
        return [*jobs, *map(Note, _advice(subject.account) if subject.account else [])]
    in_use = [Note(words("note.inUse"), "in-use")] * any(item.reason is Reason.IN_USE for item in subject.kept)
    warnings = [Note(each.message, "warning") for each in subject.warnings]
    advice = map(Note, _advice(subject))
    return [*in_use, *warnings, *advice, *(_on_session(subject) if isinstance(subject, Preview) else [])]


def notes_on_undo(preview: UndoPreview) -> list[Note]:
    clashes = [path for path in preview.conflicts if path not in preview.unsure]
    sentences = [
        (preview.later_turns, words("undo.laterTurns", n=preview.later_turns)),
        (preview.switch_to, words("undo.laterFiles")),
        (preview.staying_count, words("undo.staying", paths=listed(preview.staying, preview.staying_count))),
        (preview.unsure, words("undo.unsure", paths=listed(preview.unsure, 0))),
        (clashes, words("undo.conflict", paths=listed(clashes, preview.conflict_count - len(preview.unsure)))),
        (preview.running, words("undo.running")),
    ]
    return [*(Note(text) for applies, text in sentences if applies), *_stops(preview), *_veto(preview)]


def left_undone(account: Account | None, *, moved: bool) -> list[Text]:
    """What an operation did not take back. `moved` says that the conversation went back too."""
    if account is None:
        return []
    samples = {f"done.uncertain{'.moved' * moved}": account.uncertain, "done.left": account.left}
    found = [words(key, paths=listed(each.paths, each.count)) for key, each in samples.items() if each.count]
    if git := account.git:
        found.append(words("git.not-put-back" if git.partly else "git.was-left"))
        found += [words("git.because", reason=words(key)) for r in git.reasons if (key := f"git.reason.{r}") in words]
    return [*found, *_advice(account)]


def _advice(subject: Plan | Account) -> list[Text]:
    """About what no restore takes back."""
    return [*(each.words for each in subject.installs), *[words("note.unwatched")] * subject.unwatched]


def _on_session(preview: Preview) -> Iterator[Note]:
    """Only an operation that moves the conversation stops the session."""
    if preview.busy:
        yield Note(words("note.running")) if preview.moves_conversation else Note(words("note.wait"), "wait")
    if preview.moves_conversation:
        yield from _stops(preview)
    else:
        yield from (Note(words("note.job.stays", job=job)) for job in preview.jobs)
    yield from (Note(words(f"loss.{each.kind}", label=each.label)) for each in preview.losses)
    yield from _veto(preview)
    if preview.switch_to:
        if any(not each.put_back for each in preview.git):
            yield Note(words("note.inexact.git"), "inexact")
        if stuck := [item.path for item in beside_git(preview)]:
            yield Note(words("note.inexact.files", paths=listed(stuck[:_NAMED], len(stuck))), "inexact")


def _stops(preview: Preview | UndoPreview) -> list[Note]:
    queued = [Note(words("note.queued", n=preview.queued))] * bool(preview.queued)
    return [*(Note(words("note.job", job=job)) for job in preview.jobs), *queued]


def _veto(preview: Preview | UndoPreview) -> list[Note]:
    veto = preview.veto
    return [Note(words("error.vetoed", plugin=veto.plugin, reason=veto.reason), "veto")] if veto else []
