"""Whether a command's exit code and output show that tests passed, or that they failed. In doubt, they show neither."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from checkpoint_resume.testruns import reports
from checkpoint_resume.testruns.runners import Runner, runner_of
from checkpoint_resume.testruns.scope import Scope, moved, scope_of
from checkpoint_resume.testruns.sieve import may_name_a_runner
from dsh_recovery_core import Part, read_command

Since = Literal["", "commands", "edits"]  # what followed a test run: nothing, commands that may write, or a change

_COULD_NOT_START = (126, 127)  # the shell's exit codes for a program that it cannot run or find
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")
_PREFIX = re.compile(r"(?m)^(?:\S+ test[\w:-]*|\S+:test[\w:-]*): ?")  # that pnpm and turbo give each package's lines
# Commands that prepare a test run or trim its output. They are not suspected when a script fails.
_AROUND_TESTS = ("cd", "pushd", "export", "source", ".", "set", "echo", "true", "exit", "tail", "head", "tee", "cat")


class Outcome(NamedTuple):
    text: str  # of the test command
    passed: bool | None  # None if tests were asked for, and nothing shows how they ended
    scope: Scope
    since: Since  # in the same script
    position: int  # among the script's parts


class _Test(NamedTuple):
    part: Part
    runner: Runner
    reported: bool  # the output has a runner's report of a pass
    follows_another: bool  # a command that can fail in its own right, such as a linter, comes earlier in the script
    precedes_another: bool
    outcome: Outcome


def outcomes(
    script: str,
    output: str,
    exit_code: int | None,
    *,
    folder: str = "/",
    shell: str = "bash",
    more_commands: Sequence[str] = (),
) -> list[Outcome]:
    """One for each test command. `output` is the output's end. `exit_code` is None if the script did not finish."""
    if not may_name_a_runner(script, shell, more_commands):
        return []
    if not any(runner_of(part, more_commands) for part in read_command(script, shell=shell).parts):
        return []
    output = _PREFIX.sub("", _COLOURS.sub("", output))
    tests = _tests_in(script, shell, more_commands, folder, output)
    suspects = [test for test in tests if not (test.part.proven and exit_code == 0 and test.runner.proof == "status")]
    # Of several test commands, the likeliest to have failed is the first that has not reported a pass.
    for test in sorted(suspects, key=lambda each: each.reported):
        if _has_failed(test, output, exit_code, is_hidden=">" in script.replace(">&", "")):
            return [test.outcome._replace(passed=False)]
    if exit_code is None:
        passed = []
    elif exit_code or (suspects and reports.FAILURE.search(output)):
        # Something else failed. The tests passed only if they said so, and a runner of many parts cannot say that.
        passed = [
            test
            for test in tests
            if test.reported
            and not test.runner.in_parts
            and (test.precedes_another or (test.follows_another and not exit_code))
        ]
    else:
        passed = [test for test in tests if _has_passed(test, output)]
    return [test.outcome._replace(passed=test in passed or None) for test in tests]


def may_write(script: str, shell: str, more_commands: Sequence[str]) -> bool:
    """Whether anything in the script but its tests may change a file."""
    parts = read_command(script, shell=shell).parts
    return not parts or bool(_since(parts, more_commands))


def _since(parts: Sequence[Part], more_commands: Sequence[str]) -> Since:
    others = [part for part in parts if not _is_sure_test(part, more_commands) and part.programs != ("tee",)]
    if any(part.git_rewrites_tree or (part.writes and part.layers) for part in others):
        return "edits"
    # A test's log is no change to what it tests.
    writes = [write for part in others for write in part.writes if not re.search(r"^/tmp/|\.(?:log|out)$", write.path)]
    return "edits" if writes else "" if all(part.complete for part in others) else "commands"


def _is_sure_test(part: Part, more_commands: Sequence[str]) -> bool:
    found = runner_of(part, more_commands)
    return found is not None and found[0].proof != "report"


def _has_passed(test: _Test, output: str) -> bool:
    ran_nothing = reports.NO_TESTS.search(output) or (
        test.runner.proof != "status" and reports.NOT_STARTED.search(output)
    )
    proof = test.runner.proof
    is_trusted = proof in ("status", "clean-status") or (proof == "runner-seen" and reports.RUNNER_SEEN.search(output))
    if test.part.proven and is_trusted and not ran_nothing:
        return True
    return test.reported and not (test.runner.in_parts and test.part.filtered)


def _has_failed(test: _Test, output: str, exit_code: int | None, *, is_hidden: bool) -> bool:
    if reports.TESTS_FAILED.search(output):
        return not (test.part.proven and exit_code == 0 and test.reported)  # tests may print such words and pass
    # In `ruff check && pytest` and in `pytest && git push`, the failure may be that of the other command.
    if test.follows_another or (test.reported and test.precedes_another) or test.runner.proof == "report":
        return False
    if reports.LINT_FAILED.search(output) or reports.NOT_STARTED.search(output) or reports.NO_TESTS.search(output):
        return False
    if test.part.proven:  # a runner that has started says why it fails, unless its output went to a file
        return exit_code not in (0, None, *_COULD_NOT_START) and bool(output.strip() or is_hidden)
    return bool(reports.FAILURE.search(output))


def _reported_kinds(runner: Runner, script: str, output: str) -> list[str]:
    table = {**reports.PASSED, "gradle": (reports.BUILT,)}
    return [
        kind
        for kind in ([runner.kind] if runner.kind else reports.PASSED)
        # A line that the script itself spells out came from `echo`, not from the runner.
        if any(line[0].strip() not in script for line in re.finditer("|".join(table[kind]), output, re.MULTILINE))
    ]


def _tests_in(script: str, shell: str, more_commands: Sequence[str], folder: str, output: str) -> list[_Test]:
    parts = read_command(script, shell=shell).parts
    runners = [runner_of(part, more_commands) for part in parts]
    others = [
        at for at, part in enumerate(parts) if part.layers and not runners[at] and part.programs[0] not in _AROUND_TESTS
    ]
    tests = []
    for at, (part, found) in enumerate(zip(parts, runners, strict=True)):
        if not found:
            continue
        runner, name, arguments = found
        kinds = _reported_kinds(runner, script, output)
        if runner.proof == "report" and not (kinds or reports.TESTS_FAILED.search(output)):
            continue
        kind = runner.kind or (kinds[0] if len(kinds) == 1 else "")
        kind = kind or ("javascript" if name in ("npm", "pnpm", "yarn", "bun") else "")
        runs_any = not runner.kind and runner.proof != "report"
        scope = scope_of(name, arguments, moved(folder, part.folder or "?"), kind, runs_any=runs_any)
        outcome = Outcome(part.text, None, scope, _since(parts[at + 1 :], more_commands), at)
        before, after = bool(others) and others[0] < at, bool(others) and others[-1] > at
        tests.append(_Test(part, runner, bool(kinds), before, after, outcome))
    return tests
