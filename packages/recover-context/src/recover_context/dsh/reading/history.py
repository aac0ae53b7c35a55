"""A session's history: the turns and steps of dsh's log, joined with the files that the store has for them.

Nothing here takes the workspace's lock, so it answers during a long capture.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Annotated

from msgspec import Meta, Struct

from dsh_recovery_core import Recovery, RecoveryError, Session
from recover_context.dsh.context import in_thread, require_on, workspaces_of
from recover_context.dsh.reading.attempts import branches
from recover_context.dsh.reading.conversation import lineage_of, root_session
from recover_context.dsh.reading.steps import LoggedCall, Steering, TurnLog, turns_backwards
from recover_context.dsh.recording.record import record_of
from recover_context.dsh.requests import About, TurnNumber
from recover_context.engine import Diff, FileChange, Lineage, Operation, TurnOutline

_TURNS_A_PAGE = 20
_STEPS_A_PAGE = 300  # a page ends with the turn that takes it past this
_FILES_A_LIST = 50

ChangesetNumber = Annotated[int, Meta(ge=1, lt=1 << 62)]


class HistoryRequest(About, frozen=True, kw_only=True):
    before: TurnNumber | None = None
    limit: Annotated[int, Meta(ge=1, le=50_000)] = _FILES_A_LIST  # on the files of each list


class ChangeRequest(About, frozen=True, kw_only=True):
    """Names a `File` of a page."""

    path: str
    first: ChangesetNumber
    last: ChangesetNumber
    reveal: bool = False  # show it even if it is rescued content


class _Row(Struct, frozen=True, kw_only=True, rename="camel"):
    pass


class File(_Row, frozen=True, kw_only=True):
    path: str
    action: str
    ignored: bool
    unsure: bool
    first: int
    last: int


class _WithFiles(_Row, frozen=True, kw_only=True):
    files: list[File]
    file_count: int  # `files` may hold fewer


class Step(_WithFiles, frozen=True, kw_only=True):
    step: int
    at: int
    calls: list[LoggedCall]
    tests: str | None  # `passed` or `failed`


class Edit(_WithFiles, frozen=True, kw_only=True):
    author: str  # `user`, `uncertain`, or `rewind` for a restore of files
    after_step: int | None  # 0 is before the first step, and None is after the turn


class Attempt(_Row, frozen=True, kw_only=True):
    """Another session in which this turn went differently, from `step` on if that is set."""

    number: int
    session_id: str
    step: int | None
    at: int  # when the two parted


class Turn(_WithFiles, frozen=True, kw_only=True):
    turn: int
    at: int
    question: str | None
    snapshot: str
    tests_outdated: bool  # files changed after the last step that ran tests
    steps: list[Step]  # empty for a turn that was stored whole
    edits: list[Edit]
    attempts: list[Attempt]
    steering: list[Steering]
    unfinished: bool
    tests: str | None  # the last result of its steps
    whole: bool  # it was stored without its steps


class Page(_Row, frozen=True, kw_only=True):
    turns: list[Turn]  # newest first
    before: int | None  # asks for the next page; None on the last
    newer: int | None  # sent as `before`, it asks for the page above this one; None on the first


async def page(recovery: Recovery, request: HistoryRequest) -> Page:
    require_on(recovery)
    await recovery.host.flush(request.session_id)
    return await in_thread(read_page, recovery, request)


def read_page(recovery: Recovery, request: HistoryRequest) -> Page:
    session = root_session(recovery.sessions, request.session_id)
    logs: list[TurnLog] = []
    passed = deque[TurnLog](maxlen=_TURNS_A_PAGE)
    before = None
    for turn in turns_backwards(recovery.sessions, session, results=True):
        if _fill_a_page(logs):
            before = logs[-1].number
            break
        if request.before is None or turn.number < request.before:
            logs.append(turn)
        else:
            passed.append(turn)
    while _fill_a_page(list(passed)[:-1]):  # the page above must reach down to this one
        passed.popleft()
    turns = described(recovery, session, logs[::-1], request.limit)[::-1]
    return Page(turns=turns, before=before, newer=passed[0].number + 1 if passed else None)


def _fill_a_page(logs: Sequence[TurnLog]) -> bool:
    return len(logs) == _TURNS_A_PAGE or sum(len(each.steps) for each in logs) > _STEPS_A_PAGE


def described(
    recovery: Recovery,
    session: Session,
    logs: Sequence[TurnLog],
    limit: int | None = None,
    wanted: Callable[[bytes], bool] = lambda _: True,
) -> list[Turn]:
    """`logs` follow one another, oldest first. Each list has at most `limit` files, with `wanted` paths only."""
    if not logs:
        return []
    workspace = workspaces_of(recovery).journal_of(session.cwd)
    line = lineage(recovery, session) if logs[0].inherited else Lineage(session.id)
    operations, family = workspace.restores.all(), {session.id, *dict(line.ancestors)}
    restores = {each.id for each in operations if each.session in family and not record_of(each).needs_dsh}
    outlines = workspace.history.outline(line, last_steps(logs), [each.number for each in logs], restores)
    attempts = _attempts(operations, session.id)

    def listed(changes: list[FileChange]) -> tuple[list[File], int]:
        chosen = [each for each in changes if wanted(each.path)]
        first = sorted(chosen, key=lambda each: each.ignored)[:limit]
        files = [
            File(path=e.name, action=e.action, ignored=e.ignored, unsure=e.unsure, first=e.first, last=e.last)
            for e in first
        ]
        return files, len(chosen)

    return [_turn(log, outlines[log.number], attempts.get(log.number, []), listed) for log in logs]


def last_steps(logs: Iterable[TurnLog]) -> dict[int, int]:
    return {turn: step for log in logs for turn, step in log.last_steps.items()}


def diff(recovery: Recovery, request: ChangeRequest) -> Diff:
    require_on(recovery)
    session = root_session(recovery.sessions, request.session_id)
    history = workspaces_of(recovery).journal_of(session.cwd).history
    return history.diff(request.path, request.first, request.last, reveal=request.reveal)


def changed_files(recovery: Recovery, session: Session) -> list[str]:
    with suppress(RecoveryError):  # with no store there is nothing to add
        return workspaces_of(recovery).journal_of(session.cwd).history.changed_files(lineage(recovery, session))
    return []


def lineage(recovery: Recovery, session: Session) -> Lineage:
    return recovery.instance(_lineages)(session.id)


def _lineages(recovery: Recovery) -> Callable[[str], Lineage]:
    """A session's lineage never changes, and finding it means reading logs."""
    return lru_cache(partial(_find_lineage, recovery))


def _find_lineage(recovery: Recovery, session_id: str) -> Lineage:
    return lineage_of(recovery.sessions, recovery.sessions.get(session_id))


def _turn(
    log: TurnLog,
    outline: TurnOutline,
    attempts: list[Attempt],
    listed: Callable[[list[FileChange]], tuple[list[File], int]],
) -> Turn:
    steps, edits = [], []
    for step in log.steps if outline.has_steps or outline.snapshot != "kept" else []:
        files, count = listed(outline.step_files.get(step.number, []))
        tests = {True: "passed", False: "failed", None: None}[outline.tests_passed.get(step.number)]
        steps.append(Step(step=step.number, at=step.at, calls=step.calls, tests=tests, files=files, file_count=count))
    for edit in outline.edits:
        files, count = listed(edit.files)
        is_inside = edit.after_step is not None and edit.after_step < len(steps)
        after = edit.after_step if is_inside else None
        edits += [Edit(author=edit.author, after_step=after, files=files, file_count=count)] if count else []
    files, count = listed(outline.files)
    return Turn(
        turn=log.number,
        at=log.at,
        question=log.question,
        snapshot=outline.snapshot,
        files=files,
        file_count=count,
        tests_outdated=outline.tests_outdated,
        steps=steps,
        edits=edits,
        attempts=attempts,
        tests=next((each.tests for each in reversed(steps) if each.tests), None),
        whole=not steps and log.ending is not None,
        steering=log.steering,
        unfinished=log.ending is None,
    )


def _attempts(operations: Sequence[Operation], session_id: str) -> dict[int, list[Attempt]]:
    """By the turn in which they part from this conversation, oldest first."""
    found: dict[int, list[Attempt]] = {}
    for each in branches(operations, session_id):
        if each.parted:
            attempt = Attempt(number=each.number, session_id=each.session_id, step=each.parted.step, at=each.at)
            found.setdefault(each.parted.turn, []).append(attempt)
    return found
