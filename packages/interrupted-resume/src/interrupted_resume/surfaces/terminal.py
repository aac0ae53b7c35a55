"""Both ends of `interrupted continue` for a web session, which only a running `dsh web` can continue."""

import anyio.to_thread
import msgspec

from dsh_recovery_core import Recovery, Session
from interrupted_resume.continuing.sender import Sender


class _Request(msgspec.Struct, rename="camel"):
    session_id: str
    turn: int | None
    force: bool


def ask(recovery: Recovery, session: Session, *, force: bool) -> None:
    """Blocks until dsh has continued the session, or raises its refusal."""
    recovery.ask_dsh(_Request(session.id, session.last_turn.number if session.last_turn else None, force))


async def serve(recovery: Recovery) -> None:
    async def is_ours(request: _Request) -> bool:
        session = await anyio.to_thread.run_sync(recovery.sessions.get, request.session_id)
        return not await recovery.held_elsewhere(session)

    async def carry_out(request: _Request) -> None:
        await recovery.instance(Sender).continue_now(request.session_id, request.turn, force=request.force)

    await recovery.serve_terminal(_Request, carry_out, is_ours)
