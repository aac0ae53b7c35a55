"""Sees one `dsh headless` job through to its end.

Each time dsh exits, the session's log decides what comes next. The exit code cannot: after SIGTERM it is 0.
"""

import math
import uuid
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from functools import partial

import anyio
import anyio.to_thread

from dsh_recovery_core import Launcher, Recovery, RecoveryError, Session
from interrupted_resume.config import NAME
from interrupted_resume.continuing.scanner import Judged, Scanner
from interrupted_resume.continuing.sender import Sender
from interrupted_resume.rules.case import Case
from interrupted_resume.rules.endings import TABLE, Ending
from interrupted_resume.rules.verdict import Why
from interrupted_resume.unattended import output
from interrupted_resume.unattended.processes import end_orphans, shut_down, wait_for_exit, wait_for_orphans
from interrupted_resume.unattended.restarts import Restarts, describe_exit, exit_code, say
from interrupted_resume.unattended.task import Task

MAX_FALSE_STARTS = 5  # dsh processes in a row that ended before they began a turn
_BOOT_SECONDS = 100  # how long the session's lease is held for a dsh that is still booting
_POLL_SECONDS = 0.1
_REJUDGE_SECONDS = 5


class _Attempt:
    """One dsh process, which is to send `task` after turn `after_turn`."""

    def __init__(
        self, launcher: Launcher, task: Task, session: Session | None, after_turn: int, source: str, key: str
    ) -> None:
        self.after_turn = after_turn
        self.session_id = session.id if session else task.session_id
        self.code = 0
        self.ran_for = 0.0
        self._started_at = anyio.current_time()
        self._files = ExitStack()
        arguments = task.arguments(self.session_id)
        # dsh resumes a session only in that session's own folder.
        cwd = session.cwd if session else None
        launch = launcher.headless(arguments, task.stdin, source=source, key=key, after_turn=after_turn, cwd=cwd)
        self._dsh = self._files.enter_context(launch)
        self.output = output.Output(self._dsh.process.stdout or (), as_json=task.as_json)

    @property
    def is_running(self) -> bool:
        return self._dsh.process.poll() is None

    @property
    def was_killed(self) -> bool:
        """For a dsh that began no turn. One that refused its arguments exits with 1, and `--help` prints something."""
        return self.code < 0 or self.code > 128 or (self.code == 0 and not self.output.answer.strip())

    async def wait(self) -> None:
        self.code = await wait_for_exit(self._dsh.process)
        self.ran_for = anyio.current_time() - self._started_at
        await self.close()
        await anyio.to_thread.run_sync(self.output.drain)

    async def close(self) -> None:
        with self._files:
            await shut_down(self._dsh.process)
            self.session_id = self._dsh.session_id or self.session_id


class HeadlessJob:
    def __init__(self, recovery: Recovery, launcher: Launcher, restarts: Restarts, task: Task) -> None:
        self._recovery = recovery
        self._scanner = recovery.instance(Scanner)
        self._sender = recovery.instance(Sender)
        self._launcher = launcher
        self._restarts = restarts
        self._task = task
        self._task_key = uuid.uuid4().hex
        self._task_follows: int | None = None  # the turn before the task's; None if the task was not ours to send
        self._attempt: _Attempt | None = None
        self._false_starts = 0

    async def run(self) -> int:
        """Send the task and finish the job. Returns the exit code."""
        self._task_follows = _turn(await self._find(self._task.session_id))
        self._send_task(None, self._task_follows)
        return await self._finish()

    async def take_up(self, session: Session, *, force: bool) -> int:
        """Finish a job that an earlier dsh began, because a person asked. Returns the exit code."""

        async def start() -> None:
            await self._sender.continue_now(session.id, None, force=force, deliver=self._send_continuation)

        return await self._finish(start)

    async def _finish(self, start: Callable[[], Awaitable[None]] | None = None) -> int:
        try:
            if start:
                await start()
            while self._attempt:
                await self._attempt.wait()
                if (code := await self._after(self._attempt)) is not None:
                    return code
            raise AssertionError("no dsh was started")
        except anyio.get_cancelled_exc_class():
            with anyio.CancelScope(shield=True):
                await self._stop_for_good()
            raise
        finally:
            if self._attempt:
                await self._attempt.close()

    async def _after(self, ended: _Attempt) -> int | None:
        """Start the next dsh, or else return the job's exit code."""
        session = await self._find(ended.session_id)
        self._false_starts = self._false_starts + 1 if _turn(session) <= ended.after_turn else 0
        if session and (session.problem or _turn(session) != self._task_follows):
            return await self._continue_when_due(ended, session)
        if ended.was_killed and ended.session_id and not session and self._recovery.sessions.has_database():
            say("This dsh keeps its sessions in SQLite, which dsh-recovery cannot read. The job is not started again.")
            return exit_code(ended.code) or 1  # to send the task again could repeat its side effects
        # No turn has begun, so the model has not seen the task. It may be waiting in the session's inbox.
        if not (ended.was_killed and self._may_restart()):
            output.write(ended.output.answer)
            return exit_code(ended.code) or int(ended.was_killed)
        await self._restarts.back_off(ended.code, ended.ran_for)
        self._restarts.count()
        self._send_task(session, ended.after_turn)
        return None

    async def _continue_when_due(self, ended: _Attempt, session: Session) -> int | None:
        said, has_waited = None, False
        while True:
            found = await self._scanner.judge(session.id, await self._scanner.mode(), for_program=True)
            case, verdict = found.case, found.verdict
            if verdict.decision == "skip" or not self._may_restart():
                return await self._conclude(ended, found, is_same_turn=case.turn == _turn(session))
            if verdict.decision == "defer":
                seconds = ((verdict.due_at or 0) - self._recovery.now()) / 1000
                if said != verdict.code:
                    said = verdict.code
                    wait = "Waiting" if said == Why.OUTAGE else f"Waiting {math.ceil(seconds)} s"
                    say(f"{wait} to continue {session.id}: {verdict.reason}.")
                await anyio.sleep(min(max(seconds, _POLL_SECONDS), _REJUDGE_SECONDS))
            elif not has_waited and (self._false_starts or not case.failure):
                has_waited = True
                await self._restarts.back_off(ended.code, ended.ran_for)
                await wait_for_orphans(self._recovery, case.session)
            elif await self._try_to_continue(case):
                self._restarts.count()
                return None

    async def _try_to_continue(self, case: Case) -> bool:
        try:
            return await self._sender.continue_if_still_due(case, self._send_continuation) is not None
        except RecoveryError as error:
            if error.code != "busy":  # another process has the lease, and may be about to deal with the session
                raise
            return False

    def _may_restart(self) -> bool:
        if self._false_starts >= MAX_FALSE_STARTS:
            say(f"dsh is not started again, because it has ended {MAX_FALSE_STARTS} times without beginning a turn.")
            return False
        return self._restarts.allows_another()

    def _send_task(self, session: Session | None, after_turn: int) -> None:
        self._attempt = _Attempt(self._launcher, self._task, session, after_turn, "user", self._task_key)

    async def _send_continuation(self, case: Case, text: str) -> str:
        """Runs under the session's lease, and keeps it until the new turn has begun."""
        session = case.session
        say(f"Continuing {session.id} after turn {case.turn}.")
        task = Task(stdin=text.encode(), as_json=self._task.as_json, policies=self._task.policies)
        attempt = self._attempt = _Attempt(self._launcher, task, session, case.turn, NAME, f"{session.id}:{case.turn}")
        with anyio.move_on_after(_BOOT_SECONDS):
            while attempt.is_running and _turn(await self._find(session.id)) == case.turn:
                await anyio.sleep(_POLL_SECONDS)
        return "launched"

    async def _conclude(self, ended: _Attempt, found: Judged, *, is_same_turn: bool) -> int:
        """Print the answer, and return the exit code. Another process may have run a later turn while we waited."""
        case, verdict = found.case, found.verdict
        is_complete = verdict.code in (Why.COMPLETED, Why.JOBS, Why.EMPTY) and case.ending != Ending.OUTPUT_LIMIT
        dsh_objected = is_same_turn and 0 < ended.code <= 128  # a failure of its own, which the log need not show
        if is_complete and not dsh_objected:
            read = partial(output.logged_answer, self._recovery.sessions, case.session, as_json=self._task.as_json)
            is_whole = is_same_turn and ended.code == 0 and ended.output.answer.strip()
            output.write(ended.output.answer if is_whole else await anyio.to_thread.run_sync(read))
            return 0
        output.write(ended.output.answer)
        if not is_complete:
            say(f"{describe_exit(ended.code)}, and {case.session.id} is not finished: {verdict.reason}.")
        row = TABLE[case.ending]
        if row.by_itself == "if-asked" and verdict.code == row.why:
            say(f"To go on after such an ending, run `dsh-recovery config set {NAME}.continue_after_errors true`.")
        return exit_code(ended.code) or 1

    async def _stop_for_good(self) -> None:
        """End dsh and the job's commands, and record that the user stopped the job, so nothing continues it unasked."""
        if self._attempt is None:
            return
        await self._attempt.close()
        if session := await self._find(self._attempt.session_id):
            with suppress(RecoveryError):  # the job had just finished, or another process has taken it up
                await self._sender.skip(session.id, None, for_program=True)
                await anyio.to_thread.run_sync(end_orphans, self._recovery, session)

    async def _find(self, session_id: str | None) -> Session | None:
        """None if dsh has not written its log yet."""
        try:
            return await anyio.to_thread.run_sync(self._recovery.sessions.get, session_id) if session_id else None
        except RecoveryError as error:
            if error.code != "not-found":
                raise
            return None


def _turn(session: Session | None) -> int:
    return session.last_turn.number if session and session.last_turn else 0
