"""The routes under /api/recover-context/."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from dsh_recovery_core import Recovery, Route
from recover_context.config import NAME
from recover_context.dsh.context import in_thread
from recover_context.dsh.operations import actions
from recover_context.dsh.previewing import previews
from recover_context.dsh.previewing.undo_preview import preview_undo
from recover_context.dsh.reading import history
from recover_context.dsh.reading.conversation import as_typed, read_conversation
from recover_context.dsh.requests import (
    AboutRewind,
    AboutTurn,
    DiffRequest,
    Outcome,
    Preview,
    PreviewRequest,
    RevertRequest,
    RewindRequest,
    StateRequest,
    UndoRequest,
)
from recover_context.engine import Diff
from recover_context.surfaces.bounds import bounded
from recover_context.surfaces.language import browser_languages

Request = TypeVar("Request")


def routes(recovery: Recovery) -> list[Route]:
    return [
        Route(f"/api/{NAME}/state", partial(_state, recovery), StateRequest),
        Route(f"/api/{NAME}/preview", partial(_preview, recovery), PreviewRequest),
        Route(f"/api/{NAME}/preview-undo", partial(preview_undo, recovery), AboutRewind),
        Route(f"/api/{NAME}/diff", partial(_diff, recovery), DiffRequest),
        Route(f"/api/{NAME}/history", partial(history.page, recovery), history.HistoryRequest),
        Route(f"/api/{NAME}/history-diff", partial(history.diff, recovery), history.ChangeRequest),
        Route(f"/api/{NAME}/question", partial(_question, recovery), AboutTurn),
        Route(f"/api/{NAME}/attachments", partial(_attachments, recovery), AboutTurn),
        Route(f"/api/{NAME}/rewind", partial(_act, actions.rewind, recovery), RewindRequest),
        Route(f"/api/{NAME}/revert", partial(_act, actions.revert, recovery), RevertRequest),
        Route(f"/api/{NAME}/undo", partial(_act, actions.undo, recovery), UndoRequest),
    ]


def _state(recovery: Recovery, request: StateRequest) -> previews.SessionState:
    state = previews.state(recovery, request)
    if request.language:
        recovery.instance(browser_languages)[request.session_id] = request.language
    return state


async def _preview(recovery: Recovery, request: PreviewRequest) -> Preview:
    return await in_thread(bounded, await previews.preview(recovery, request), request.limit)


async def _act(
    action: Callable[[Recovery, Request], Awaitable[Outcome]], recovery: Recovery, request: Request
) -> Outcome:
    return await in_thread(bounded, await action(recovery, request))


async def _diff(recovery: Recovery, request: DiffRequest) -> dict[str, list[Diff]]:
    return {"diffs": await previews.diffs(recovery, request)}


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
