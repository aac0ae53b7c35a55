"""The `details` action: what a 500-character summary has no room for. Every text in it is masked and bounded."""

from collections.abc import Sequence

import msgspec
from anyio import to_thread

from checkpoint_resume.errors import Code
from checkpoint_resume.handover.sources import Sources
from checkpoint_resume.handover.story import Stories, Story
from checkpoint_resume.logs import messages
from checkpoint_resume.logs.work import TestRun
from checkpoint_resume.masking import excerpt, masked_end, masked_start
from checkpoint_resume.store import TEST_PASS, Store
from dsh_recovery_core import Recovery, Session

_MAX_REQUEST = 4000
_MAX_REQUESTS_TOGETHER = 16_000
_MAX_REQUESTS = 50
_MAX_QUEUED = 5
_MAX_TODOS = 30
_MAX_FILES = 100
_MAX_LINE = 200
_MAX_OUTPUT = 3000
_MAX_ANSWER = 3000
_MAX_UNRESOLVED = 5
_MAX_UNFINISHED = 8
_MAX_EXCERPT = 500


class Test(msgspec.Struct, frozen=True, omit_defaults=True):
    command: str
    passed: bool
    at: int
    output: str | None = None
    outdated: bool = False  # files may have changed since it ran


class Details(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    session_id: str
    title: str | None
    folder: str | None
    ending: str
    task: str | None
    latest_request: str | None
    requests: list[str]
    requests_left_out: int
    queued_requests: list[str]
    open_todos: list[dict[str, str]]
    changed_files: list[str]
    files_left_out: int
    last_test: Test | None
    last_failure: Test | None
    unresolved_failures: list[Test]
    unfinished_calls: list[dict[str, str]]
    last_answer: str | None
    earlier_session_id: str | None  # the session that was handed over to this one


async def details(recovery: Recovery, session_id: str) -> Details:
    [source] = await recovery.instance(Sources).load(session_id)
    if source.session is None:
        raise Code.LOG_GONE.error("details")
    story = await recovery.instance(Stories).of(source)
    return await to_thread.run_sync(_read, recovery, story, source.session)


async def details_for(recovery: Recovery, caller_id: str, session_id: str | None) -> Details:
    """For the model, which may read only what its session was handed. By default, the latest hand-over."""
    handed = await to_thread.run_sync(_handed_to, recovery, caller_id)
    if not handed:
        raise Code.NOT_HANDED_OVER.error()
    if session_id and session_id not in handed:
        raise Code.NOT_HANDED_OVER.error("other")
    return await details(recovery, session_id or handed[0])


def _handed_to(recovery: Recovery, session_id: str) -> list[str]:
    """The session's source, then that one's source, and so on. A fork has the sources of its parent."""
    handed: list[str] = []
    seen = set()
    current: str | None = session_id
    while current and current not in seen:
        seen.add(current)
        if source_id := recovery.instance(Store).source_of(current):
            handed.append(source_id)
            current = source_id
        else:
            session = recovery.instance(Sources).find(current)
            current = session.parent_id if session else None
    return handed


def _read(recovery: Recovery, story: Story, session: Session) -> Details:
    sessions, source = recovery.sessions, story.source
    asked = [each.text for each in messages.requests(sessions, session) if not each.is_summary][::-1]
    requests = _first_and_latest(asked)
    todos = messages.open_todos(sessions, session)[:_MAX_TODOS]
    answer = messages.last_answer(sessions, session)
    failure = story.work.last_failure
    return Details(
        session_id=source.id,
        title=source.title and excerpt(source.title, _MAX_LINE),
        folder=session.cwd,
        ending=source.ending,
        task=masked_start(story.requests[0], _MAX_REQUEST) if story.requests else None,
        latest_request=masked_start(story.requests[-1], _MAX_REQUEST) if story.requests[1:] else None,
        requests=requests,
        requests_left_out=len(asked) - len(requests),
        queued_requests=[
            masked_start(text, _MAX_REQUEST // 4) for text in messages.queued(sessions, session)[:_MAX_QUEUED]
        ],
        open_todos=[{"content": excerpt(each.content, _MAX_LINE), "status": each.status} for each in todos],
        changed_files=[excerpt(path, _MAX_LINE) for path in story.files[-_MAX_FILES:]],
        files_left_out=max(0, len(story.files) - _MAX_FILES),
        last_test=_last_test(story),
        last_failure=failure and _failure(failure, _MAX_OUTPUT),
        unresolved_failures=[_failure(each, _MAX_EXCERPT) for each in story.work.unresolved[:_MAX_UNRESOLVED]],
        unfinished_calls=[
            {"tool": excerpt(each.tool, _MAX_LINE), "input": excerpt(each.input, _MAX_EXCERPT)}
            for each in story.unfinished[:_MAX_UNFINISHED]
        ],
        last_answer=answer and masked_start(answer, _MAX_ANSWER),
        earlier_session_id=next(iter(_handed_to(recovery, source.id)), None),
    )


def _first_and_latest(requests: Sequence[str]) -> list[str]:
    """The first request, which usually sets the goal, and as many of the latest as fit. Oldest first."""
    kept = [masked_start(text, _MAX_REQUEST) for text in requests[:1]]
    for text in reversed(requests[1:][1 - _MAX_REQUESTS :]):
        masked = masked_start(text, _MAX_REQUEST)
        if sum(map(len, kept)) + len(masked) > _MAX_REQUESTS_TOGETHER:
            break
        kept.insert(1, masked)
    return kept


def _failure(run: TestRun, max_output: int) -> Test:
    return Test(run.command, False, run.at, masked_end(run.output, max_output))


def _last_test(story: Story) -> Test | None:
    """The log may lack a background job's output, so a checkpoint can know of a later pass than the log does."""
    runs = [
        TestRun(each.timestamp, each.result_status == "success", excerpt(each.arg_summary, _MAX_LINE))
        for each in story.source.checkpoints
        if each.step_type == TEST_PASS
    ]
    last = max(filter(None, (story.work.last_test, *runs)), key=lambda run: run.at, default=None)
    changed_at = max(story.work.last_edit_at, story.work.last_command_at)
    return last and Test(last.command.removeprefix("command="), last.passed, last.at, outdated=changed_at > last.at)
