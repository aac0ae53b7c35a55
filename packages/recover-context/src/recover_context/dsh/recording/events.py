"""Captures around turns, tools and jobs. Core relays a root session's events one at a time, so they stay in order."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import anyio

from dsh_recovery_core import LiveSession, Recovery, RecoveryError, ToolCall, ToolResult, tool_use
from recover_context.dsh.context import workspaces_of
from recover_context.engine import Call, Tracking

_LOOK_IN_SECONDS = 0.1
_RETRY_SECONDS = 1


class Captures:
    def __init__(self, recovery: Recovery) -> None:
        self._recovery, self._workspaces, self._log = recovery, workspaces_of(recovery), recovery.log
        self._calls: dict[tuple[str, str], tuple[Tracking, list[Call]]] = {}  # by session and call or job id
        self.failures: dict[str, RecoveryError] = {}  # by workspace, while its latest capture has failed

    async def session_opened(self, session: LiveSession) -> None:
        await self._run(session, Tracking.warm_up)

    async def turn_started(self, session: LiveSession) -> None:
        await self._run(session, lambda tracking: tracking.turn_started(session.root_id, session.turn))

    async def turn_ended(self, session: LiveSession) -> None:
        # No call of the root session outlives its turn. If one is still open, the event of its end was lost.
        for key, (tracking, calls) in list(self._calls.items()):
            if key[0] == session.id and calls[0].window.kind != "job":
                del self._calls[key]
                await self._run(session, partial(_end, calls=calls), tracking)
        await self._run(session, lambda tracking: tracking.turn_ended(session.root_id, session.turn))

    async def before_tool(self, call: ToolCall) -> None:
        def start(tracking: Tracking) -> None:
            started = _start(tracking, call)
            self._calls[call.session.id, call.id] = tracking, started
            for error in filter(None, (each.error for each in started)):
                raise error

        if tool_use(call).can_write:
            await self._run(call.session, start)
            key = call.session.id, call.id
            if (known := self._calls.get(key)) and known[1][0].may_destroy_saves:
                self._recovery.spawn(partial(self._keep_looking_in, key))

    async def _keep_looking_in(self, key: tuple[str, str]) -> None:
        """A look says nothing of whether captures work, so it leaves `failures` to the one at the call's end."""
        await anyio.sleep(_LOOK_IN_SECONDS)
        while known := self._calls.get(key):
            try:
                await anyio.to_thread.run_sync(known[0].look_in, known[1][0])
            except RecoveryError:
                await anyio.sleep(_RETRY_SECONDS)
            await anyio.sleep(_LOOK_IN_SECONDS)

    async def approval_asked(self, call: ToolCall) -> None:
        if known := self._calls.get((call.session.id, call.id)):
            await self._run(call.session, lambda tracking: [*map(tracking.awaiting_approval, known[1])], known[0])

    async def approved(self, call: ToolCall) -> None:
        if known := self._calls.get((call.session.id, call.id)):
            await self._run(call.session, lambda tracking: [*map(tracking.approved, known[1])], known[0])

    async def tool_ended(self, call: ToolCall, result: ToolResult) -> None:
        session = call.session
        tracked, started = self._calls.pop((session.id, call.id), (None, None))

        job_id = result.job_id or result.leftover_job_id

        def end(tracking: Tracking) -> None:
            ending = started or _start(tracking, call)  # None if its start went to a sidecar that has since died
            try:
                if job_id:
                    use = tool_use(call)
                    job = tracking.job_started(session.root_id, session.turn, use.command, use.shell)
                    self._calls[session.id, job_id] = tracking, [job]
            finally:
                _end(tracking, ending, released_early=result.released_early, ended=result.at / 1000)

        if tool_use(call).can_write or job_id:  # an external subagent writes without any tool call that we hear of
            await self._run(session, end, tracked)
            await self._note_tests(call, result)

    async def job_ended(self, call: ToolCall, result: ToolResult) -> None:
        if known := self._calls.pop((call.session.id, result.job_id or result.leftover_job_id or ""), None):
            await self._run(call.session, partial(_end, calls=known[1]), known[0])
            await self._note_tests(call, result, known[1][0])

    async def _note_tests(self, call: ToolCall, result: ToolResult, job: Call | None = None) -> None:
        at = call.session
        if result.exit_code is not None and (passed := await self._recovery.tests_passed(call, result)) is not None:
            await self._run(at, lambda tracking: tracking.tests_ran(at.root_id, at.turn, at.step, passed, job))

    async def _run(
        self, session: LiveSession, work: Callable[[Tracking], object], tracking: Tracking | None = None
    ) -> None:
        """Waits for the thread even past the hook's deadline, or the session's next event could overtake it."""
        if (folder := session.workspace) is None:
            return
        try:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(lambda: work(tracking or self._workspaces.get(folder).tracking))
            self.failures.pop(folder, None)
        except RecoveryError as error:
            if folder not in self.failures:
                self._log.warning(error.message)
            self.failures[folder] = error


def _start(tracking: Tracking, call: ToolCall) -> list[Call]:
    """An edit tool is captured by path, with one `Call` for each. Any other tool may write anywhere."""
    use, session = tool_use(call), call.session
    before_tool = partial(tracking.before_tool, session.root_id, session.turn, step=session.step, at=call.at / 1000)
    if use.writes_only_paths:
        return [before_tool(path) for path in use.paths]
    return [before_tool(command=use.command, shell=use.shell, cwd=use.folder, name=f"{session.id} {call.id}")]


def _end(tracking: Tracking, calls: list[Call], *, released_early: bool = False, ended: float = 0) -> None:
    with ExitStack() as stack:  # each is ended, even if another fails
        for call in reversed(calls):
            stack.callback(tracking.after_tool, call, released_early=released_early, ended=ended)
