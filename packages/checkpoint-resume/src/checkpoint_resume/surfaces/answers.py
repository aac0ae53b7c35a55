"""Carries out an action for the tool, a route or a terminal, and answers in the JSON shapes of the original plugin."""

from typing import Any

import msgspec
from msgspec.structs import replace

from checkpoint_resume.config import words
from checkpoint_resume.errors import Code, off_error, wire_code
from checkpoint_resume.handover import actions
from checkpoint_resume.handover.details import details, details_for
from checkpoint_resume.handover.listing import Listing, list_sessions
from dsh_recovery_core import Language, Recovery, RecoveryError, say

ACTIONS = ("list", "resume", "dismiss", "details")


class Request(msgspec.Struct, frozen=True, rename="camel"):
    session_id: str | None = None
    force: bool = False
    new_session_id: str | None = None  # for `dismiss`: a hand-over that still waits for its first message
    undo: bool = False  # for `dismiss`: offer the session again
    language: Language | None = None  # of the reasons, if not the browser's


async def answer(recovery: Recovery, action: object, request: Request, caller_id: str | None = None) -> dict[str, Any]:
    """`caller_id` is the root session whose model called the tool. A route has none."""
    request = replace(request, language=request.language or recovery.reader_language)
    session_id = (request.session_id or "").strip()
    if action not in ACTIONS:
        return _refusal(action, request, Code.INVALID_ACTION.error())
    needs_no_id = {"list": True, "dismiss": request.new_session_id, "details": caller_id}.get(action)
    if not (session_id or needs_no_id):
        return _refusal(action, request, Code.MISSING_SESSION_ID.error(action=action))
    result: dict[str, Any] = {"action": action, "ok": True}
    if action != "list":
        result |= {"sessionId": session_id, "errorCode": None}
    if action == "resume":
        result |= {"newSessionId": None, "summary": "", "nextStep": None}
    try:
        if off := await recovery.check_off():
            raise off_error(off)
        return result | await _carry_out(recovery, action, session_id, request, caller_id)
    except RecoveryError as error:
        return result | _refusal(action, request, error)
    except OSError as error:
        return result | _refusal(action, request, Code.STORAGE_FAILED.error(cause=error))


async def serve_terminal(recovery: Recovery) -> None:
    """Carry out `checkpoints resume`, or `checkpoints list` if the request names no session.

    Only a running `dsh web` can make a session, and only it knows which sessions it is about to continue.
    """

    async def carry_out(request: Request) -> dict[str, Any]:
        result = await answer(recovery, "resume" if request.session_id else "list", request)
        if not result["ok"]:
            raise RecoveryError(result["errorCode"].lower().replace("_", "-"), result["message"])
        return result

    await recovery.serve_terminal(Request, carry_out)


def listed(listing: Listing) -> dict[str, Any]:
    return {"action": "list", "ok": True, "count": len(listing.candidates), **msgspec.to_builtins(listing)}


async def _carry_out(
    recovery: Recovery, action: object, session_id: str, request: Request, caller_id: str | None
) -> dict[str, Any]:
    if action == "list":
        return listed(await list_sessions(recovery, caller_id, request.language))
    if action == "resume":
        done = await actions.hand_over(
            recovery, session_id, caller_id=caller_id, force=request.force, language=request.language
        )
        next_step = say(words("nextStep"), request.language or "en")
        return {"newSessionId": done.new_session_id, "summary": done.summary, "nextStep": next_step}
    if action == "details":
        found = await (details_for(recovery, caller_id, session_id) if caller_id else details(recovery, session_id))
        return dict(msgspec.to_builtins(found))
    if request.new_session_id:
        await actions.discard(recovery, request.new_session_id)
    elif request.undo:
        await actions.offer_again(recovery, session_id)
    else:
        await actions.dismiss(recovery, session_id)
    return {}


def _refusal(action: object, request: Request, error: RecoveryError) -> dict[str, Any]:
    return {
        "action": action,
        "ok": False,
        "errorCode": wire_code(error),
        "message": say(error.text, request.language or "en"),
    }
