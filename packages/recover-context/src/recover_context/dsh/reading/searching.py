"""Finds things in a session's history: the steps that touch a file or have some text, and the first failure."""

from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from dsh_recovery_core import Recovery
from recover_context.dsh.reading.conversation import root_session
from recover_context.dsh.reading.history import Edit, HistoryRequest, Page, Step, Turn, described
from recover_context.dsh.reading.steps import turns_backwards
from recover_context.dsh.requests import About

_TURNS_AT_ONCE = 20

_Listing = TypeVar("_Listing", Turn, Step, Edit)


class SearchRequest(HistoryRequest, frozen=True, kw_only=True):
    text: str = ""  # in a path, a call or a message, in any letter case
    path: str | None = None  # asks for the versions of this very file instead


class Failure(Struct, frozen=True):
    turn: int
    step: int


def search(recovery: Recovery, request: SearchRequest) -> Page:
    """A page of the turns that match, with only their matching parts."""
    narrowed = (_narrowed(each, request) for each in _turns(recovery, request, request.before))
    found = list(islice(filter(None, narrowed), _TURNS_AT_ONCE + 1))
    turns = found[:_TURNS_AT_ONCE]
    return Page(turns=turns, before=turns[-1].turn if found != turns else None, newer=None)


def first_failure(recovery: Recovery, request: About) -> Failure | None:
    """The first step whose tests failed. Calls often fail harmlessly, so they count only if no tests did."""
    tests = call = None
    for turn in _turns(recovery, request):
        for step in reversed(turn.steps):
            if step.tests == "failed":
                tests = Failure(turn.turn, step.step)
            elif any(each.failed for each in step.calls):
                call = Failure(turn.turn, step.step)
    return tests or call


def _turns(recovery: Recovery, request: About, before: int | None = None) -> Iterator[Turn]:
    """Newest first, with all their files."""
    session = root_session(recovery.sessions, request.session_id)
    logs = turns_backwards(recovery.sessions, session, results=True)
    logs = (each for each in logs if before is None or each.number < before)
    while some := list(islice(logs, _TURNS_AT_ONCE)):
        yield from reversed(described(recovery, session, some[::-1]))


def _narrowed(turn: Turn, request: SearchRequest) -> Turn | None:
    """What matches by its text keeps all that is in it."""
    wanted = request.text.strip().casefold()

    def has_text(text: str | None) -> bool:
        return request.path is None and wanted in (text or "").casefold()

    def cut(listing: _Listing, *, whole: bool) -> _Listing:
        files = [each for each in listing.files if whole or each.path == request.path or has_text(each.path)]
        return replace(listing, files=files[: request.limit], file_count=len(files))

    asked, steps = has_text(turn.question), []
    for step in turn.steps:
        whole = asked or any(has_text(f"{call.tool} {call.summary}") for call in step.calls)
        if (shown := cut(step, whole=whole)).files or whole:
            steps.append(shown)
    edits = [edit for each in turn.edits if (edit := cut(each, whole=asked)).files]
    steering = [each for each in turn.steering if asked or has_text(each.text)]
    # The turn's count stays whole, since reverting it takes all of it back.
    found = replace(turn, files=cut(turn, whole=asked).files, steps=steps, edits=edits, steering=steering)
    return found if asked or steps or edits or steering or found.files else None
