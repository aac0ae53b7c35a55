"""The `details` action: what a 500-character summary has no room for. Every text in it is masked and bounded."""

from collections.abc import Sequence

import msgspec
from anyio import to_thread

from checkpoint_resume.errors import Code
from checkpoint_resume.handover.digest import Digests
from checkpoint_resume.handover.sources import Source, Sources
from checkpoint_resume.handover.story import Stories
from checkpoint_resume.handover.summary import Story
from checkpoint_resume.logs import messages
from checkpoint_resume.logs.work import TestRun
from checkpoint_resume.masking import excerpt, masked_end, masked_start
from dsh_recovery_core import Recovery, Session

_MAX_REQUEST = 4000
_MAX_REQUESTS_TOGETHER = 16_000
_MAX_QUEUED = 5
_MAX_TODOS = 30
_MAX_FILES = 100
_MAX_LINE = 200
_MAX_OUTPUT = 3000
_MAX_ANSWER = 3000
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
    [source] = await recovery.instance(Sources).load(session_id, for_story=True)
    if source.session is None:
        raise Code.LOG_GONE.error("details")
    story = await recovery.instance(Stories).of(source)
    return await to_thread.run_sync(_read, recovery, source, story, source.session)


async def details_for(recovery: Recovery, caller_id: str, session_id: str | None) -> Details:
    """For the model, which may read only what its session was handed. By default, the latest hand-over."""
    handed = await to_thread.run_sync(_handed_to, recovery, caller_id)
    if not handed:
        raise Code.NOT_HANDED_OVER.error()
    if session_id and session_id not in handed:
        raise Code.NOT_HANDED_OVER.error("other")
    return await details(recovery, session_id or handed[0])


def _handed_to(recovery: Recovery, session_id: str) -> list[str]:
    return [source_id for source_id, _ in recovery.instance(Sources).handed_to(session_id)]


def _read(recovery: Recovery, source: Source, story: Story, session: Session) -> Details:
    sessions, digest = recovery.sessions, recovery.instance(Digests).of(session)
    requests = _first_and_latest(list(digest.requests.kept))
    todos = (digest.todos or [])[:_MAX_TODOS]
    answer = messages.last_answer(sessions, session)
    failures = [run for run in story.tests if not run.passed][::-1]
    failure = failures[0] if failures else story.work.last_failure
    return Details(
        session_id=source.id,
        title=source.title and excerpt(source.title, _MAX_LINE),
        folder=session.cwd,
        ending=source.ending,
        task=masked_start(story.requests[0], _MAX_REQUEST) if story.requests else None,
        latest_request=masked_start(story.requests[-1], _MAX_REQUEST) if story.requests[1:] else None,
        requests=requests,
        requests_left_out=digest.requests.left_out + len(digest.requests.kept) - len(requests),
        queued_requests=[
            masked_start(text, _MAX_REQUEST // 4) for text in messages.queued(sessions, session)[:_MAX_QUEUED]
        ],
        open_todos=[{"content": excerpt(each.content, _MAX_LINE), "status": each.status} for each in todos],
        changed_files=[excerpt(path, _MAX_LINE) for path in story.files[-_MAX_FILES:]],
        files_left_out=max(0, len(story.files) - _MAX_FILES),
        last_test=_test(story.tests[-1]) if story.tests else None,
        last_failure=failure and _test(failure, _MAX_OUTPUT),
        unresolved_failures=[_test(each, _MAX_EXCERPT) for each in failures],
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
    for text in reversed(requests[1:]):
        masked = masked_start(text, _MAX_REQUEST)
        if sum(map(len, kept)) + len(masked) > _MAX_REQUESTS_TOGETHER:
            break
        kept.insert(1, masked)
    return kept


def _test(run: TestRun, max_output: int = 0) -> Test:
    output = masked_end(run.output, max_output) if max_output else None
    return Test(run.command, run.passed, run.at, output, outdated=bool(run.since))
