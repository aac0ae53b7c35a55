"""What a session's tool calls add up to: the files that it edited, and how its tests ended."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from checkpoint_resume.logs.calls import Finished
from checkpoint_resume.recording import rules
from checkpoint_resume.testruns.scope import Scope
from checkpoint_resume.testruns.verdict import may_write
from dsh_recovery_core import ToolResult, tool_use

# Besides edit tools and shells, these show that a request set the agent to work.
_WORKING_TOOLS = ("todo_write", "subagent", "subagent_fork", "workflow", "run_code", "terminal_send")
_MAX_TESTS = 100  # only the latest runs are judged, because searching their output is slow


class TestRun(NamedTuple):
    at: int
    passed: bool
    command: str  # masked and shortened
    output: str = ""  # the end of a failure's output, not masked
    started_at: int = 0


class Work(NamedTuple):
    edits: tuple[tuple[int, str], ...] = ()  # each path with the time of its last edit
    runs: tuple[tuple[TestRun, Scope], ...] = ()  # the last pass and the last failure of each set of tests
    last_command_at: int = 0  # the time of the last shell command that may have changed files
    first_worked_at: int = 0  # the time of the first call that did more than read files or run tests
    last_worked_at: int = 0

    @property
    def files(self) -> list[str]:
        """The most recently edited comes last."""
        latest_first = dict.fromkeys(path for _, path in sorted(self.edits, reverse=True))
        return list(latest_first)[::-1]

    @property
    def last_edit_at(self) -> int:
        return max((at for at, _ in self.edits), default=0)

    @property
    def last_pass(self) -> TestRun | None:
        return _latest(run for run, _ in self.runs if run.passed)

    @property
    def last_failure(self) -> TestRun | None:
        return _latest(run for run, _ in self.runs if not run.passed)

    @property
    def last_test(self) -> TestRun | None:
        return _latest((self.last_failure, self.last_pass))

    @property
    def unresolved(self) -> list[TestRun]:
        """The failures whose tests have not all been run again, newest first."""
        failures = [
            run
            for run, scope in self.runs
            if not run.passed and not any(later.at > run.at and wider.covers(scope) for later, wider in self.runs)
        ]
        return sorted(failures, reverse=True)


def add_up(calls: Iterable[Finished], test_commands: Sequence[str]) -> Work:
    """`calls` come newest first."""
    edits: dict[str, int] = {}
    runs: dict[tuple[Scope, bool], TestRun] = {}
    last_command_at = first_worked_at = last_worked_at = tests_seen = 0
    earlier: list[
        Finished
    ] = []  # the calls before `first_worked_at`. Parsing is slow, so they are judged only at need.
    for each in calls:
        use = tool_use(each.call)
        is_command = use.shell is not None
        if is_command and last_command_at:
            earlier.append(each._replace(result=ToolResult()))
        elif _is_work(each, test_commands):
            first_worked_at, last_worked_at, earlier = each.started_at, last_worked_at or each.started_at, []
            last_command_at = each.started_at if is_command else last_command_at
        if each.result.is_error:
            continue
        if use.is_edit:
            edits = dict.fromkeys(rules.paths_of(each.call), each.started_at) | edits
        elif tests_seen < _MAX_TESTS and use.shell:
            for run, scope in _test_runs(each, test_commands):
                tests_seen += 1
                runs[scope, run.passed] = max(run, runs.get((scope, run.passed), run))
    return Work(
        tuple((at, path) for path, at in edits.items()),
        tuple((run, scope) for (scope, _), run in runs.items()),
        last_command_at,
        next((each.started_at for each in reversed(earlier) if _is_work(each, test_commands)), first_worked_at),
        last_worked_at,
    )


def combine(root: Work, subagents: Sequence[Work]) -> Work:
    """The times of work stay the root's, because a subagent may work on while the user talks of something else."""
    everyone = (root, *subagents)
    return root._replace(
        edits=tuple(edit for each in everyone for edit in each.edits),
        runs=tuple(run for each in everyone for run in each.runs),
        last_command_at=max(each.last_command_at for each in everyone),
    )


def _is_work(finished: Finished, test_commands: Sequence[str]) -> bool:
    use = tool_use(finished.call)
    if use.shell:
        return may_write(use.command, use.shell, test_commands)
    return use.is_edit or finished.call.name in _WORKING_TOOLS


def _test_runs(finished: Finished, test_commands: Sequence[str]) -> Iterator[tuple[TestRun, Scope]]:
    call, result = finished.call, finished.result
    for each in rules.outcomes_of(call, result, test_commands):
        if each.passed is None:
            continue
        command = rules.shown_command(tool_use(call).command, each.text)
        output = "" if each.passed else result.output
        yield TestRun(finished.ended_at, each.passed, command, output, finished.started_at), each.scope


def _latest(runs: Iterable[TestRun | None]) -> TestRun | None:
    return max(filter(None, runs), key=lambda run: run.at, default=None)
