"""For programs that drive dsh through its SDK, and restart it themselves."""

import os
from pathlib import Path

import anyio

from dsh_recovery_core import Recovery, dsh_home, load_recovery
from interrupted_resume.config import NAME
from interrupted_resume.continuing.scanner import Judged, Scanner
from interrupted_resume.continuing.sender import Sender, cannot_continue
from interrupted_resume.errors import Refusal
from interrupted_resume.rules.case import Case
from interrupted_resume.rules.decision import is_ours
from interrupted_resume.rules.endings import AWAITS_BACKGROUND
from interrupted_resume.unattended.processes import wait_for_orphans
from interrupted_resume.wording import words


def take_continuation(session_id: str, *, home: str | os.PathLike[str] | None = None) -> str | None:
    """The message to send to a session that a crash cut off, or None if nothing was cut.

    Each interruption's message is given out once. Call this after dsh has died, and before you resume the session.
    It blocks for up to `quiet_ms` while commands of the dead dsh still run. `home` defaults to dsh's own.

    Raises `RecoveryError` with the reason if the session was cut and must not be continued. Its code is
    `already-continued` if the message was given out before.
    """
    recovery = load_recovery(NAME, dsh_home() if home is None else Path(home).expanduser().absolute())
    return anyio.run(_take, recovery, session_id)


async def _take(recovery: Recovery, session_id: str) -> str | None:
    taken = []

    async def hand_out(case: Case, text: str) -> str:
        if is_ours(case.claim):
            raise Refusal.ALREADY_CONTINUED.error(turn=case.turn)
        taken.append(text)
        return "given-out"

    while not taken:  # again only if the session changes while we wait
        found = await _judge(recovery, session_id)
        if found is None:
            return None
        await wait_for_orphans(recovery, found.case.session, tell=recovery.log.info)
        await recovery.instance(Sender).continue_if_still_due(found.case, hand_out)
    return taken[0]


async def _judge(recovery: Recovery, session_id: str) -> Judged | None:
    scanner = recovery.instance(Scanner)
    found = await scanner.judge(session_id, await scanner.mode(), for_program=True)
    if found.case.session.preset is not None:
        raise Refusal.NOT_RESUMABLE.error(why=words("why.web-session"))
    case = found.case
    lost_subagent = case.subagents and case.ending in AWAITS_BACKGROUND
    if not (case.session.is_cut or case.session.problem or case.damage or lost_subagent):
        return None  # the program has seen how that turn ended
    if found.verdict.decision != "continue":
        raise cannot_continue(found.verdict)
    return found
