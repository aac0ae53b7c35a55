"""A source's story: its task, the files that it changed and its test results.

The story comes from the logs, not from the checkpoints. So a session has one however old it is, and a session that
a rewind made has the story of the turns that it kept.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from anyio import to_thread

from checkpoint_resume.config import Config
from checkpoint_resume.errors import Code
from checkpoint_resume.handover.sources import Source, Sources
from checkpoint_resume.handover.summary import Unfinished, summarise
from checkpoint_resume.handover.task import choose_task
from checkpoint_resume.logs import messages
from checkpoint_resume.logs.calls import Finished, finished_calls, unfinished_calls
from checkpoint_resume.logs.work import Work, add_up, combine
from checkpoint_resume.recording.rules import input_of
from dsh_recovery_core import Recovery, RecoveryError, Session, ToolCall, ToolResult


@dataclass(frozen=True)
class Story:
    source: Source
    requests: Sequence[str]  # the task, and then what the user added to it
    todo: str | None
    work: Work
    files: list[str]  # those that edit tools wrote, and those that other plugins saw change
    unfinished: Sequence[Unfinished] = ()

    @property
    def summary(self) -> str:
        return summarise(
            self.source.checkpoints,
            self.requests,
            self.todo,
            self.source.language,
            work=self.work,
            files=self.files,
            unfinished=self.unfinished,
        )


class Stories:
    def __init__(self, recovery: Recovery) -> None:
        self._recovery = recovery
        # Each of these may read a whole log. A `Session` is a new cache key whenever its log has a newer event.
        self._work_of = lru_cache(maxsize=1024)(self._read_work)
        self._plan_of = lru_cache(maxsize=256)(self._read_plan)
        self._unfinished_of = lru_cache(maxsize=1024)(self._read_unfinished)

    async def of(self, source: Source) -> Story:
        if source.session is None:
            return Story(source, [], None, Work(), [])
        work = await to_thread.run_sync(self.work, source)
        requests, todo = await to_thread.run_sync(self._plan_of, source.session)
        cut = () if source.ending == "running" else (source.session, *source.lost_subagents)
        unfinished = [
            Unfinished(call.name, input_of(call))
            for each in cut
            for call in await to_thread.run_sync(self._unfinished_of, each, source.id, source.session.cwd)
        ]
        # The edit tools' files come last, because a summary that cannot name every file names the last ones.
        edited = dict.fromkeys(work.files)
        others = [path for path in await self._recovery.changed_files(source.session) if path not in edited]
        return Story(source, requests, todo, work, [*others, *edited], unfinished)

    async def to_hand_over(self, session_id: str) -> Story:
        """The story of a session that has done something worth handing over."""
        [source] = await self._recovery.instance(Sources).load(session_id)
        if source.session and source.session.is_subagent:
            raise Code.NO_CHECKPOINTS.error("subagent")
        story = await self.of(source)
        if not (source.checkpoints or story.files or story.work.last_test):
            raise Code.NO_CHECKPOINTS.error()
        return story

    def work(self, source: Source) -> Work:
        """Of the session and its subagents together. Blocks."""
        root = source.session
        if root is None:
            return Work()
        return combine(
            self._work_of(root, root.id, root.cwd),
            [self._work_of(each, root.id, root.cwd) for each in source.subagents],
        )

    def _read_work(self, session: Session, root_id: str, workspace: str | None) -> Work:
        with suppress(RecoveryError):  # with a damaged log, the checkpoints can still be handed over
            calls = finished_calls(self._recovery.sessions, session, root_id, workspace)
            # A call that was cut off has no result, but it may have changed files.
            at, no_result = session.last_event_at, ToolResult(is_error=True)
            cut = (Finished(call, no_result, at, at) for call in self._unfinished_of(session, root_id, workspace))
            return add_up(chain(cut, calls), self._recovery.config(Config).test_commands)
        return Work()

    def _read_unfinished(self, session: Session, root_id: str, workspace: str | None) -> list[ToolCall]:
        with suppress(RecoveryError):
            return unfinished_calls(self._recovery.sessions, session, root_id, workspace)
        return []

    def _read_plan(self, session: Session) -> tuple[list[str], str | None]:
        """The requests, and the next todo."""
        sessions = self._recovery.sessions
        with suppress(RecoveryError):
            chosen = choose_task(messages.requests(sessions, session), self._work_of(session, session.id, session.cwd))
            todos = messages.open_todos(sessions, session)
            return [each.text for each in chosen], todos[0].content if todos else None
        return [], None
