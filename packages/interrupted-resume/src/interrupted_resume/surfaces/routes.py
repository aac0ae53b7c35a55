"""The routes under `/api/interrupted-resume/`."""

import anyio.to_thread
import msgspec

from dsh_recovery_core import Recovery, Route
from interrupted_resume.config import NAME, ORIGINAL
from interrupted_resume.continuing.scheduler import Scheduler
from interrupted_resume.continuing.sender import Sender
from interrupted_resume.surfaces import overview


class _About(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    session_id: str


class _Skip(_About):
    turn: int | None = None  # the turn that the person saw; the request is refused if there is a later one


class _Continue(_Skip):
    force: bool = False


class _Switch(msgspec.Struct, forbid_unknown_fields=True):
    on: bool = True


async def routes(recovery: Recovery) -> list[Route]:
    sender = recovery.instance(Sender)

    async def continue_now(body: _Continue) -> dict[str, object]:
        # The banner warns of a hand-over, and the verdict tells a program of it.
        return await sender.continue_now(body.session_id, body.turn, force=body.force, warned=True)

    async def continue_after_errors(body: _Switch) -> None:
        await anyio.to_thread.run_sync(recovery.configure, "continue_after_errors", body.on)
        recovery.instance(Scheduler).note_failed_turn()

    # dsh-interrupted-resume serves `status` itself, and dsh refuses a path that is taken.
    taken = recovery.in_dsh and ORIGINAL in await recovery.host.active_plugins()
    names = ["overview"] if taken else ["overview", "status"]
    return [
        *(Route(f"/api/{NAME}/{name}", lambda: overview.status(recovery)) for name in names),
        Route(f"/api/{NAME}/verdict", lambda body: overview.verdict(recovery, body.session_id), _About),
        Route(f"/api/{NAME}/continue", continue_now, _Continue),
        Route(f"/api/{NAME}/skip", lambda body: sender.skip(body.session_id, body.turn), _Skip),
        Route(f"/api/{NAME}/continue-after-errors", continue_after_errors, _Switch),
    ]
