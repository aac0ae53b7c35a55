"""Tells the attempts of a conversation apart: by a summary of each, and by the files in which two points differ."""

from contextlib import suppress
from itertools import takewhile

from msgspec import Struct

from dsh_recovery_core import Recovery, RecoveryError, Session, Text
from recover_context.dsh.context import workspaces_of
from recover_context.dsh.reading import history, points
from recover_context.dsh.reading.attempts import Branch, branches, other_branch
from recover_context.dsh.reading.conversation import root_session
from recover_context.dsh.reading.steps import turns_backwards
from recover_context.dsh.requests import About
from recover_context.engine import Diff, Point, Tree, Work, differences
from recover_context.errors import Code, words

_FILES_A_SUMMARY = 50
_FILES_A_COMPARISON = 1000


class Attempt(Struct, frozen=True, kw_only=True, rename="camel"):
    number: int
    session_id: str
    current: bool
    turn: int  # where it began, with `step`
    step: int | None
    question: str | None  # its first own one
    at: int
    files: list[str]  # what it changed since the earliest parting
    file_count: int
    tests: str | None  # `passed` or `failed`, the last time that it ran any
    tests_outdated: bool
    title: Text
    result: Text  # its files and tests, in words


class CompareRequest(About, frozen=True, kw_only=True):
    """From a point of this session to one of the attempt `to`, or of this session."""

    to: int | str | None = None
    point: str = "end"
    to_point: str = "end"
    path: str | None = None  # asks for this file's diff
    reveal: bool = False


class Compared(Struct, frozen=True):
    path: str
    action: str
    ignored: bool


class Comparison(Struct, frozen=True, rename="camel"):
    files: list[Compared]
    file_count: int
    diff: Diff | None


def attempts(recovery: Recovery, request: About) -> list[Attempt]:
    """Oldest first. One whose log is gone is left out."""
    session = root_session(recovery.sessions, request.session_id)
    found = branches(workspaces_of(recovery).journal_of(session.cwd).restores.all(), session.id)
    rows = []
    for branch in found:
        with suppress(RecoveryError):
            rows.append(_summary(recovery, branch, min((each.began for each in found), key=lambda each: each.order)))
    return rows


def compare(recovery: Recovery, request: CompareRequest) -> Comparison:
    session = other = root_session(recovery.sessions, request.session_id)
    workspace = workspaces_of(recovery).journal_of(session.cwd)
    if request.to is not None:
        other = recovery.sessions.get(other_branch(workspace.restores.all(), session.id, request.to).session_id)
    old, new = _tree(recovery, session, request.point), _tree(recovery, other, request.to_point)
    changes = [each for each in differences(old, new) if not each.is_noise]
    files = [Compared(each.name, each.action, each.ignored) for each in changes[:_FILES_A_COMPARISON]]
    if request.path is None:
        return Comparison(files, len(changes), None)
    if not (wanted := [each for each in changes if each.name == request.path]):
        raise Code.UNKNOWN_PATH.error(case="change", path=request.path)
    return Comparison([], len(changes), workspace.history.diff_of(wanted[0], reveal=request.reveal))


def _tree(recovery: Recovery, session: Session, text: str) -> Tree:
    point = None if Point.is_now(text) else points.find(recovery, session, text)
    return workspaces_of(recovery).journal_of(session.cwd).history.tree(history.lineage(recovery, session), point)


def _summary(recovery: Recovery, branch: Branch, since: Point) -> Attempt:
    session, work = recovery.sessions.get(branch.session_id), Work()
    logs = takewhile(lambda log: log.number >= branch.began.turn, turns_backwards(recovery.sessions, session))
    asked = [log for log in logs if log.question and (branch.number == 1 or not log.inherited)]
    with suppress(RecoveryError):
        places = workspaces_of(recovery).journal_of(session.cwd).places
        work = places.work_since(history.lineage(recovery, session), points.cuts(recovery, session), since)
    tests = {True: "passed", False: "failed", None: None}[work.tests_passed]
    outcome = f"attempt.tests.{tests or 'none'}{'.outdated' * work.tests_outdated}"
    return Attempt(
        number=branch.number,
        session_id=session.id,
        current=branch.parted is None,
        turn=branch.began.turn,
        step=branch.began.step,
        question=asked[-1].question if asked else None,
        at=asked[-1].at if asked else session.created_at,
        files=work.files[:_FILES_A_SUMMARY],
        file_count=len(work.files),
        tests=tests,
        tests_outdated=work.tests_outdated,
        title=words("attempt.title" if branch.parted else "attempt.title.current", number=branch.number),
        result=words(outcome, files=words("history.files", n=len(work.files))),
    )
