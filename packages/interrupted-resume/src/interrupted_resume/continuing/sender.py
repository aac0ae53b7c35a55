"""Continuing and skipping: the only code that writes claims or sends a message."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from itertools import product

import anyio
import anyio.to_thread

from dsh_recovery_core import Recovery, RecoveryError, Text, append_log
from interrupted_resume.config import NAME, Config
from interrupted_resume.continuing.message import compose
from interrupted_resume.continuing.scanner import Scanner
from interrupted_resume.errors import Refusal
from interrupted_resume.ledger import Wait
from interrupted_resume.rules import attempts
from interrupted_resume.rules.case import Case
from interrupted_resume.rules.decision import is_ours, obstacle
from interrupted_resume.rules.verdict import Verdict
from interrupted_resume.wording import words

KEPT_WAITS = 50
_OUTAGE_LEASE = f"{NAME} outage"
_DELIVERY_SECONDS = 120
_LOADING_PAUSES = (0.25, 0.75, 2)
_LEASE_SECONDS = 30.0  # another tab or dsh may be sending, and dsh is slow to load a first session

# How a message reaches a program's session, where there is no running dsh to ask. Returns a `delivery.*` word.
Deliver = Callable[[Case, str], Awaitable[str]]


class Sender:
    def __init__(self, recovery: Recovery) -> None:
        self._recovery = recovery
        self._scanner = recovery.instance(Scanner)
        self.sent = 0

    async def log(self, *lines: Text) -> None:
        def append() -> None:
            for line, (language, path) in product(lines, self._scanner.logs.items()):
                append_log(path, line.say(language))

        await anyio.to_thread.run_sync(append)

    async def continue_if_still_due(self, found: Case, deliver: Deliver | None = None) -> str | None:
        """Judge the session again under its lease, and send. Returns the delivery, or None if it is no longer due."""
        text = await self._compose(found, automatic=True)
        async with self._recovery.lease(found.session.id), self._one_retry_at_a_time(found):
            case = await self._scanner.case(found.session.id, for_program=found.for_program)
            verdict = self._scanner.verdict(case, await anyio.to_thread.run_sync(self._scanner.ledger.read))
            if case.turn != found.turn or verdict.decision != "continue":
                return None
            return await self._send(case, text, verdict.reason, deliver)

    async def continue_now(
        self, session_id: str, turn: int | None, *, force: bool, warned: bool = False, deliver: Deliver | None = None
    ) -> dict[str, object]:
        """Continue because a person asked. Waiting times and limits do not apply, nor any claim but a hand-over.

        `warned` says that the person has been told of a hand-over. It then needs no `force`.
        """
        if (mode := await self._scanner.mode()).state != "running":
            raise Refusal.NOT_RUNNING.error(mode=mode.text)
        found = await self._cut_case(session_id, turn, for_program=deliver is not None)
        if not force and (veto := await self._recovery.veto(self._scanner.intent(found, automatic=False))):
            raise Refusal.VETOED.error(plugin=veto.plugin, objection=veto.reason)
        text = await self._compose(found, automatic=False)
        async with self._recovery.lease(session_id, wait=_LEASE_SECONDS):
            case = await self._cut_case(session_id, found.turn, found.for_program)
            if not (force or warned):
                refuse_if_handed_over(case)
            delivery = await self._send(case, text, words("why.asked"), deliver)
        if delivery == "moved-on":
            raise Refusal.MOVED_ON.error()
        return {"sessionId": session_id, "turn": case.turn, "delivery": delivery}

    async def skip(self, session_id: str, turn: int | None, *, for_program: bool = False) -> dict[str, object]:
        await self._cut_case(session_id, turn, for_program)  # check first, so that an unknown id leaves no lease file
        async with self._recovery.lease(session_id, wait=_LEASE_SECONDS):
            case = await self._cut_case(session_id, turn, for_program)
            if case.claim is None or is_ours(case.claim):  # keep another plugin's claim, such as a hand-over
                await self._recovery.claim("skip", case.session, case.cut_sessions)
                await self.log(about(case, words("log.skipped")))
        return {"sessionId": session_id, "turn": case.turn}

    def _one_retry_at_a_time(self, case: Case) -> AbstractAsyncContextManager[None]:
        """Without this lease, several processes could each see no probe running, and all start one."""
        return self._recovery.lease(_OUTAGE_LEASE) if case.failure else nullcontext()

    async def _cut_case(self, session_id: str, turn: int | None, for_program: bool) -> Case:
        if self._recovery.in_dsh:
            await self._recovery.host.flush(session_id)
        case = await self._scanner.case(session_id, for_program=for_program)
        # Our own dsh locks a session that a tab has just opened, a moment before it lists it as loaded.
        for pause in _LOADING_PAUSES if self._recovery.in_dsh else ():
            if case.held:
                await anyio.sleep(pause)
                case = await self._scanner.case(session_id, for_program=for_program)
        if turn is not None and turn != case.turn:
            raise Refusal.MOVED_ON.error()
        if verdict := obstacle(case):
            raise cannot_continue(verdict)
        return case

    async def _compose(self, case: Case, *, automatic: bool) -> str:
        """Write the message. Call this before taking the lease, because other plugins' hooks run here."""
        intent = self._scanner.intent(case, automatic=automatic)
        recent = await anyio.to_thread.run_sync(self._scanner.recent)
        orphans = await anyio.to_thread.run_sync(partial(self._recovery.sessions.orphans, case.session, among=recent))
        return compose(case, orphans, await self._recovery.briefing(intent), intent.language)

    async def _send(self, case: Case, text: str, why: Text, deliver: Deliver | None) -> str:
        """Claim, count, then deliver. If we crash in between, the next scan finds the claim and repeats all three."""
        await self._recovery.claim("continue", case.session, case.cut_sessions)
        attempt = await anyio.to_thread.run_sync(self._count, case)
        with anyio.move_on_after(_DELIVERY_SECONDS) as deadline:
            delivery = await (deliver or self._deliver_in_dsh)(case, text)
        if deadline.cancelled_caught:
            raise Refusal.TIMEOUT.error(seconds=_DELIVERY_SECONDS)
        self.sent += delivery in ("sent", "woken")
        outcome = words("log.delivery", delivery=words(f"delivery.{delivery}"), attempt=attempt, why=why)
        await self.log(about(case, outcome))
        return delivery

    async def _deliver_in_dsh(self, case: Case, text: str) -> str:
        key = f"{case.session.id}:{case.turn}"
        return await self._recovery.host.deliver(
            case.session.id, text, source=NAME, key=key, after_turn=case.turn, resume_goal=case.has_goal
        )

    def _count(self, case: Case) -> int:
        now, session_id = self._recovery.now(), case.session.id
        with self._scanner.ledger.changing(now) as ledger:
            entry = ledger.sessions.get(session_id)
            if not (entry and entry.last_turn == case.turn and is_ours(case.claim)):
                entry = ledger.sessions[session_id] = attempts.counted(case, entry, self._recovery.config(Config), now)
                wait = Wait(session_id, now, max(0, now - case.session.last_event_at))
                ledger.waits = [*ledger.waits, wait][-KEPT_WAITS:]
            return entry.attempts


def about(case: Case, what: Text) -> Text:
    """A line of the log."""
    return words("log.turn", session=case.session.id, turn=case.turn, what=what)


def cannot_continue(verdict: Verdict) -> RecoveryError:
    return Refusal.NOT_RESUMABLE.error(why=verdict.reason)


def refuse_if_handed_over(case: Case) -> None:
    if case.claim and case.claim.action == "hand-over":
        raise Refusal.HANDED_OVER.error()
