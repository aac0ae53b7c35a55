"""dsh-recover-context's three routes, in its shapes. What it calls the end of turn 2 is our start of turn 3."""

from functools import partial
from typing import Any

from msgspec import Struct

from dsh_recovery_core import Recovery, RecoveryError, Route
from recover_context.config import NAME
from recover_context.dsh.context import in_thread, tracked, workspaces_of
from recover_context.dsh.operations import actions, notes
from recover_context.dsh.previewing import previews
from recover_context.dsh.reading.conversation import Conversation
from recover_context.dsh.requests import About, Outcome, PreviewRequest, RewindRequest
from recover_context.engine import Plan, Reason
from recover_context.errors import FILES_UNAVAILABLE, Code

_REASONS: dict[Reason | None, str] = {Reason.TOO_LARGE: "too-large", Reason.BLOCKED: "write-failed"}


class _Restore(About, frozen=True, kw_only=True):
    at_seq: int | None = None
    baseline: bool = False
    dry_run: bool = False


class _Checkpoint(Struct, rename="camel"):
    turn: int
    end_seq: int
    at: int
    changed: int


def routes(recovery: Recovery) -> list[Route]:
    return [
        Route(f"/api/{NAME}/checkpoints", partial(_checkpoints, recovery), About),
        Route(f"/api/{NAME}/restore", partial(_restore, recovery), _Restore),
        Route(f"/api/{NAME}/resetBaseline", partial(_reset_baseline, recovery), About),
    ]


async def _checkpoints(recovery: Recovery, request: About) -> dict[str, object]:
    if (await in_thread(previews.state, recovery, request)).tracking == "off":
        return {"tracking": False, "hasBaseline": False, "checkpoints": []}
    conversation = await previews.current(recovery, request.session_id)
    logged = await in_thread(previews.restorable_turns, workspaces_of(recovery), conversation)
    return {
        "tracking": True,
        "hasBaseline": 1 in logged or not conversation.turns,
        "checkpoints": [
            _Checkpoint(turn.number, turn.end_seq, int(logged[turn.number].at * 1000), logged[turn.number].changed)
            for turn in conversation.turns
            if turn.end_seq is not None and turn.number in logged
        ],
    }


async def _reset_baseline(recovery: Recovery, request: About) -> dict[str, bool]:
    """Our first turn takes its own snapshot, so no baseline can go stale. This only makes that capture earlier."""
    conversation = await previews.current(recovery, request.session_id)
    if conversation.turns or (await in_thread(previews.state, recovery, request)).tracking == "off":
        return {"reset": False}
    await in_thread(lambda: tracked(workspaces_of(recovery), conversation.session).capture())
    return {"reset": True}


async def _restore(recovery: Recovery, request: _Restore) -> dict[str, Any]:
    conversation = await previews.current(recovery, request.session_id)
    reply, turn = _boundary(conversation, request)
    reply |= {"restored": [], "deleted": [], "skipped": [], "dryRun": request.dry_run}
    if turn is None or all(each.number < turn for each in conversation.turns):
        return reply
    result: Plan | Outcome
    try:
        if request.dry_run:
            result = await previews.preview(recovery, PreviewRequest(session_id=request.session_id, turn=turn))
            kept = result.kept + result.conflicts
        else:
            rewind = RewindRequest(session_id=request.session_id, turn=turn, what="files", on_conflict="keep")
            result = await actions.rewind(recovery, rewind)
            kept = result.kept
    except RecoveryError as error:
        if error.code in FILES_UNAVAILABLE:
            raise Code.RESTORE_UNAVAILABLE.error(error.message) from error
        raise
    warnings = [f"{path} was kept: someone else changed it." for path in notes.files(kept)]
    return reply | {
        "restored": notes.files(item for item in result.changes if item.action != "delete"),
        "deleted": notes.files(item for item in result.changes if item.action == "delete"),
        "skipped": [{"path": i.path, "reason": _REASONS.get(i.reason, "no-content")} for i in result.not_restorable],
        **({"warnings": warnings} if warnings else {}),
    }


def _boundary(conversation: Conversation, request: _Restore) -> tuple[dict[str, Any], int | None]:
    """How the reply names the point asked for, and the turn that follows it."""
    if request.baseline:
        return {"mode": "baseline"}, 1
    if request.at_seq is None:
        raise Code.BAD_REQUEST.error("Give `atSeq`, or `baseline: true`.")
    for turn in conversation.turns:
        if turn.end_seq is not None and turn.end_seq >= request.at_seq:
            return {"mode": "turn", "boundary": {"turn": turn.number, "endSeq": turn.end_seq}}, turn.number + 1
    return {"mode": "none"}, None
