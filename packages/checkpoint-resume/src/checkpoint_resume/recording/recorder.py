"""Follows each agent's tool calls, and stores its checkpoints under its root session."""

from anyio import to_thread

from checkpoint_resume.config import Config
from checkpoint_resume.logs.calls import PATCH_STOPPED
from checkpoint_resume.recording import rules
from checkpoint_resume.store import Checkpoint, Store
from dsh_recovery_core import Recovery, ToolCall, ToolResult, tool_use


class Recorder:
    def __init__(self, recovery: Recovery) -> None:
        self._recovery = recovery
        self._config = recovery.config(Config)
        # Each agent's latest call, if that was an edit. Subagents work side by side, so each has its own entry.
        self._first_edits: dict[str, ToolCall] = {}

    async def call_returned(self, call: ToolCall, result: ToolResult) -> None:
        first = self._first_edits.pop(call.session.id, None)
        if tool_use(call).is_edit and not (result.is_error or result.output.startswith(PATCH_STOPPED)):
            if first:
                await self._record(call, result, rules.edit_burst(first, call))
                return
            self._first_edits[call.session.id] = call
        if result.job_id is None:  # else the command still runs as a job, and `call_ended` comes later
            await self.call_ended(call, result)

    async def call_ended(self, call: ToolCall, result: ToolResult) -> None:
        if self._recovery.off:
            return
        match = await to_thread.run_sync(rules.passing_test, call, result, self._config.test_commands)
        if match is None and (step_type := await self._recovery.classify_step(call, result)):
            match = rules.declared(step_type, call)
        if match:
            await self._record(call, result, match)

    async def tests_passed(self, call: ToolCall, result: ToolResult) -> bool | None:
        """None unless the call is known to have run tests on the files as it left them."""
        found = await to_thread.run_sync(rules.outcomes_of, call, result, self._config.test_commands)
        if any(each.passed and each.since == "commands" for each in found):
            session = await to_thread.run_sync(self._recovery.sessions.get, call.session.root_id)
            if await self._recovery.files_changed(session, call.at):
                found = [each for each in found if not (each.passed and each.since)]
        return min((each.passed for each in found if each.passed is not None and each.since != "edits"), default=None)

    async def _record(self, call: ToolCall, result: ToolResult, match: rules.Match) -> None:
        if await self._recovery.check_off():
            return
        checkpoint = Checkpoint(
            timestamp=self._recovery.now(),
            step_type=match.type,
            tool_name=call.name,
            arg_summary=match.arg_summary,
            result_status="failure" if result.is_error or result.exit_code else "success",
        )
        await to_thread.run_sync(self._recovery.instance(Store).append, call.session.root_id, checkpoint)
