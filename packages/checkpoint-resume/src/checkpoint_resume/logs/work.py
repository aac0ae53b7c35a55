"""What a session's tool calls add up to: the files that it edited, and how its tests ended. No IO."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from checkpoint_resume.logs.calls import CUT_OFF, PATCH_STOPPED, Finished
from checkpoint_resume.masking import excerpt
from checkpoint_resume.recording import rules
from checkpoint_resume.store import EDIT_BURST, TEST_PASS, Checkpoint
from checkpoint_resume.testruns.detours import Moment, Move, is_on_detour, moves_in
from checkpoint_resume.testruns.scope import Scope
from checkpoint_resume.testruns.verdict import Since, may_write, outcomes
from dsh_recovery_core import ToolCall, ToolResult, tool_use

_MAX_TESTS = 100  # only the latest runs are judged, because searching their output is slow
# We store the first of these keys. The original plugin stored any.
_STORED_PATH = re.compile(r"(?:^| \| )(?:file_path|filePath|path|target_file|notebook_path)=(.+?)(?= \| |$)")


class TestRun(NamedTuple):
    at: int
    started_at: int
    passed: bool
    command: str  # masked and shortened
    scope: Scope | None = None
    output: str = ""  # the end of a failure's output, not masked
    since: Since = ""


class Work(NamedTuple):
    edits: tuple[tuple[int, str], ...] = ()  # each path with the time of its last edit
    runs: tuple[TestRun, ...] = ()  # the last pass and the last failure of each set of tests
    last_command_at: int = 0  # of a call that may have changed files, and does not say which
    last_unjudged_at: int = 0  # of a test run whose result is not known
    last_detour_at: int = 0  # of a test run on other code, which is not among `runs`

    @property
    def files(self) -> list[str]:
        """The most recently edited comes last."""
        latest_first = dict.fromkeys(path for _, path in sorted(self.edits, key=lambda edit: -edit[0]))
        return list(latest_first)[::-1]

    @property
    def last_failure(self) -> TestRun | None:
        return _latest(run for run in self.runs if not run.passed)

    @property
    def last_test(self) -> TestRun | None:
        return _latest(self.runs)

    @property
    def unresolved(self) -> list[TestRun]:
        """The failures whose tests have not all been run again, newest first."""
        failures = [run for run in self.runs if not run.passed and not any(_repeats(each, run) for each in self.runs)]
        return sorted(failures, key=lambda run: -run.at)

    def dated(self, run: TestRun, files_changed: bool | None) -> TestRun:
        """`run`, with what has happened since. `files_changed` is what a plugin that watches the files says."""
        edited = [at for at, _ in self.edits if at > run.started_at]
        is_blind = files_changed is None
        if run.since == "edits" or files_changed or any(is_blind or at < run.at for at in edited):
            return run._replace(since="edits")
        if self.last_unjudged_at > run.at or (is_blind and self.last_command_at > run.at):
            return run._replace(since="commands")
        return run


def add_up(calls: Iterable[Finished], test_commands: Sequence[str]) -> Work:
    """`calls` come newest first."""
    edits: dict[str, int] = {}
    judged: list[tuple[Moment, TestRun]] = []
    moves: list[Move] = []
    last_command_at = last_unjudged_at = tests_seen = 0
    for call, result, started_at, ended_at in calls:
        use = tool_use(call)
        if use.is_edit and use.paths:
            for path in _written(call, result):
                edits.setdefault(path, ended_at)
            if use.writes_only_paths and not result.output.startswith((CUT_OFF, PATCH_STOPPED)):
                continue
        if (
            use.can_write
            and ended_at > last_command_at
            and (not use.shell or may_write(use.command, use.shell, test_commands))
        ):
            last_command_at = ended_at
        if not use.shell:
            continue
        moves += moves_in(use.command, use.shell, ended_at)
        for each in rules.outcomes_of(call, result, test_commands) if tests_seen < _MAX_TESTS else ():
            tests_seen += 1
            if each.passed is None:
                last_unjudged_at = max(last_unjudged_at, ended_at)
                continue
            command, output = rules.shown_command(use.command, each.text), "" if each.passed else result.output
            run = TestRun(ended_at, started_at, each.passed, command, each.scope, output, each.since)
            judged.append(((ended_at, each.position), run))
    runs: dict[tuple[Scope | None, bool], TestRun] = {}
    last_detour_at = 0
    for moment, run in sorted(judged, key=lambda each: -each[1].at):
        if is_on_detour(moment, moves):
            last_detour_at = max(last_detour_at, run.at)
        else:
            runs.setdefault((run.scope, run.passed), run)
    written = tuple((at, path) for path, at in edits.items())
    return Work(written, tuple(runs.values()), last_command_at, last_unjudged_at, last_detour_at)


def combine(works: Sequence[Work]) -> Work:
    return Work(
        tuple(edit for each in works for edit in each.edits),
        tuple(run for each in works for run in each.runs),
        max((each.last_command_at for each in works), default=0),
        max((each.last_unjudged_at for each in works), default=0),
        max((each.last_detour_at for each in works), default=0),
    )


def with_checkpoints(work: Work, checkpoints: Sequence[Checkpoint], folder: str) -> Work:
    """Adds what only the checkpoints know. A log may be gone, or lack the output of a background job."""
    bursts = [each for each in checkpoints if each.step_type == EDIT_BURST and not work.edits]
    edits = [(each.timestamp, path) for each in bursts for path in _STORED_PATH.findall(each.arg_summary)]
    last_logged_at = max(work.last_test.at if work.last_test else 0, work.last_detour_at)
    runs = []
    for each in [each for each in checkpoints if each.step_type == TEST_PASS and each.timestamp > last_logged_at][-1:]:
        command = excerpt(each.arg_summary, rules.MAX_ARG_SUMMARY).removeprefix("command=")
        run = TestRun(each.timestamp, each.timestamp, each.result_status == "success", command)
        read = outcomes(command, "", 0, folder=folder)
        runs.append(run._replace(scope=read[0].scope, since=read[0].since) if read else run)
    return combine([work, Work(tuple(edits), tuple(runs))])


def _written(call: ToolCall, result: ToolResult) -> list[str]:
    """The files that an edit is known to have written."""
    paths = [] if result.is_error else rules.paths_of(call)
    if not result.output.startswith(PATCH_STOPPED):
        return paths
    completed = re.search(r"(?m)^Completed:\n((?:\s*[AMD] .*\n?)*)", result.output)
    names = re.findall(r"(?m)^\s*[AMD] (.+)", completed[1]) if completed else []
    return [path for path in paths if path in {rules.shown_path(name, call) for name in names}]


def _repeats(later: TestRun, run: TestRun) -> bool:
    return later.at > run.at and later.scope is not None and run.scope is not None and later.scope.covers(run.scope)


def _latest(runs: Iterable[TestRun]) -> TestRun | None:
    return max(runs, key=lambda run: run.at, default=None)
