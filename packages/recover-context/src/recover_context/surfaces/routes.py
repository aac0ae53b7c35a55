"""The routes under /api/recover-context/."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from msgspec import Meta, Struct, to_builtins
from msgspec.structs import asdict, replace

from dsh_recovery_core import Recovery, Route
from recover_context.config import NAME
from recover_context.dsh.context import in_thread, workspaces_of
from recover_context.dsh.operations import actions
from recover_context.dsh.previewing import alarms, previews
from recover_context.dsh.previewing.undo_preview import preview_undo
from recover_context.dsh.reading import comparing, history, points, searching
from recover_context.dsh.reading.conversation import as_typed, read_conversation
from recover_context.dsh.requests import (
    About,
    AboutRewind,
    AboutTurn,
    Outcome,
    Preview,
    Request,
    StateRequest,
    UndoRequest,
)
from recover_context.engine import Diff
from recover_context.errors import Code
from recover_context.surfaces.bounds import bounded
from recover_context.surfaces.slash import browser_languages
from recover_context.surfaces.view import View, view_of
from recover_context.surfaces.view.notes import left_undone, notes_on_undo
from recover_context.surfaces.view.rows import Authors

_PATHS_LISTED = 200


class _ToLook(Request, frozen=True, kw_only=True):
    limit: Annotated[int, Meta(ge=1)] | None = None  # on the length of each list

    def as_meant(self) -> Request:
        """To look at some paths is to look at files alone."""
        return replace(self, what="files") if self.only and self.what == "both" else self


class _ToDiff(_ToLook, frozen=True, kw_only=True):
    paths: list[str]
    reveal: bool = False  # show rescued content too


class _ToAct(Request, frozen=True, forbid_unknown_fields=True):
    """A misspelt field is refused, since going on without it could change the wrong files."""


class _AboutSessions(Struct, frozen=True, rename="camel"):
    session_ids: list[str]


def routes(recovery: Recovery) -> list[Route]:
    table: dict[str, tuple[Any, type]] = {
        "state": (_state, StateRequest),
        "alarms": (alarms.of_session, About),
        "preview": (_preview, _ToLook),
        "view": (_view, _ToLook),
        "preview-undo": (_preview_undo, AboutRewind),
        "diff": (_diff, _ToDiff),
        "history": (history.page, history.HistoryRequest),
        "history-diff": (history.diff, history.ChangeRequest),
        "history-search": (partial(_when_current, searching.search), searching.SearchRequest),
        "first-failure": (partial(_when_current, searching.first_failure), About),
        "attempts": (partial(_when_current, comparing.attempts), About),
        "compare": (partial(_when_current, comparing.compare), comparing.CompareRequest),
        "marks": (partial(_when_current, points.marks), About),
        "mark": (partial(_when_current, points.mark), points.MarkRequest),
        "changed": (_changed, AboutRewind),
        "question": (_question, AboutTurn),
        "attachments": (_attachments, AboutTurn),
        "parents": (_parents, _AboutSessions),
        "rewind": (_rewind, _ToAct),
        "revert": (_revert, _ToAct),
        "switch": (_switch, _ToAct),
        "undo": (_undo, UndoRequest),
    }
    return [Route(f"/api/{NAME}/{name}", partial(handler, recovery), body) for name, (handler, body) in table.items()]


def _state(recovery: Recovery, request: StateRequest) -> dict[str, object]:
    state = previews.state(recovery, request)
    if request.language:
        recovery.instance(browser_languages)[request.session_id] = request.language
    offers = {"undo": state.undo, "redo": state.redo}
    return asdict(state) | {
        way: _plus(offer, leftUndone=left_undone(offer.account, moved=offer.what != "files"))
        for way, offer in offers.items()
        if offer
    }


async def _preview(recovery: Recovery, request: _ToLook) -> Preview:
    return await in_thread(bounded, await previews.preview(recovery, request.as_meant()), request.limit)


async def _view(recovery: Recovery, request: _ToLook) -> View:
    preview = await _preview(recovery, request)
    return await in_thread(lambda: view_of(preview, Authors.seen_from(recovery.sessions, request.session_id)))


async def _preview_undo(recovery: Recovery, request: AboutRewind) -> dict[str, object]:
    _, preview = await preview_undo(recovery, UndoRequest(rewind_id=request.rewind_id))
    return _plus(preview, notes=notes_on_undo(preview))


async def _diff(recovery: Recovery, request: _ToDiff) -> dict[str, list[Diff]]:
    workspace, target = await previews.find_target(recovery, request.as_meant())
    return {
        "diffs": await in_thread(
            workspace.previews.diffs, target, request.paths, reveal=request.reveal, answers=request.answers
        )
    }


async def _rewind(recovery: Recovery, request: Request) -> dict[str, object]:
    return await in_thread(_answer, await actions.go_back(recovery, request))


async def _revert(recovery: Recovery, request: Request) -> dict[str, object]:
    return await _rewind(recovery, replace(request, revert=True))


async def _switch(recovery: Recovery, request: Request) -> dict[str, object]:
    if request.to is None:
        raise Code.BAD_REQUEST.error(case="to")
    return await _rewind(recovery, request)


async def _when_current(read: Callable[[Recovery, Any], object], recovery: Recovery, request: About) -> object:
    await previews.up_to_date(recovery, request.session_id)
    return await in_thread(read, recovery, request)


def _changed(recovery: Recovery, request: AboutRewind) -> dict[str, object]:
    paths = workspaces_of(recovery).of_operation(request.rewind_id).history.written_by(request.rewind_id)
    return {"paths": paths[:_PATHS_LISTED], "count": len(paths)}


async def _undo(recovery: Recovery, request: UndoRequest) -> dict[str, object]:
    return await in_thread(_answer, await actions.undo(recovery, request))


def _answer(outcome: Outcome) -> dict[str, object]:
    return _plus(bounded(outcome), leftUndone=left_undone(outcome.account, moved=bool(outcome.new_session_id)))


def _plus(answer: object, **sentences: object) -> dict[str, object]:
    """`answer`, with what the browser says about it."""
    return {**to_builtins(answer), **sentences}


def _parents(recovery: Recovery, request: _AboutSessions) -> dict[str, str]:
    wanted = set(request.session_ids)
    return {each.id: each.parent_id for each in recovery.sessions.all() if each.id in wanted and each.parent_id}


def _question(recovery: Recovery, request: AboutTurn) -> dict[str, Any]:
    """A question as it was sent, so that the browser can put it back in the composer."""
    conversation = read_conversation(recovery.sessions, request.session_id)
    prompt = conversation.turn(request.turn).prompt
    text = as_typed(recovery.sessions, conversation.session, prompt) if prompt else ""
    return {"text": text, "attachments": conversation.attachments(request.turn)}


def _attachments(recovery: Recovery, request: AboutTurn) -> dict[str, list[dict[str, str]]]:
    """Where dsh keeps a question's attached files, so that the browser can put them back in the composer."""
    parts = read_conversation(recovery.sessions, request.session_id).attachments(request.turn)
    files = []
    for attachment in (part["attachment"] for part in parts if part.get("type") == "file"):
        name, digest = attachment["name"], attachment["attachmentId"].removeprefix("sha256:")
        path = recovery.home / "attachments" / "v1" / "files" / digest[:2] / digest / name
        files.append({"name": name, "path": str(path)})
    return {"files": files}
