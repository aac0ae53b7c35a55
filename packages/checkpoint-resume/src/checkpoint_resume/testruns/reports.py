"""What test runners print at their end. Each pattern is searched for line by line, in output without colours."""

import re

_SOME = r"[1-9]\d*"

# The report of a pass, for each kind of runner. Where failures are counted on another line, that line is part of it.
PASSED = {
    "python": (
        rf"^=* ?{_SOME} passed(?:, \d+ [a-z ]+)* in [\d.]+ ?s.*",  # pytest
        rf"^Ran {_SOME} tests? in [\d.]+s\s+(?:OK|PASSED)\b.*",  # unittest, Django, nose, trial
        rf"^=* ?tests finished: {_SOME} passed,.*",  # SymPy
        rf"^{_SOME} scenarios? passed, 0 failed.*",  # behave
        r"^nox > Session \S+ was successful.*|^nox > \* \S+: success.*",
        r"^ *congratulations :\).*",  # tox
    ),
    "javascript": (
        rf"^Test Suites: .*passed.*\nTests: +(?:\d+ \w+, )*{_SOME} passed, \d+ total",  # jest
        rf"^ *Test Files +{_SOME} passed.*\n *Tests +{_SOME} passed.*",  # vitest
        rf"^ *{_SOME} passing \(.*",  # mocha
        rf"^ *{_SOME} pass\n(?: *\d+ \w+\n)* *0 fail$",  # bun
        rf"^[#ℹ] pass {_SOME}\n[#ℹ] fail 0$",  # node --test
        rf"^ok \| {_SOME} passed.* \| 0 failed.*",  # deno
        rf"^ *{_SOME} tests? passed$",  # ava
        rf"^{_SOME} specs?, 0 failures.*",  # jasmine
        rf"^TOTAL: {_SOME} SUCCESS",  # karma
    ),
    "browser": (
        rf"(?<=\n\n)(?: +\d+ skipped\n)? +{_SOME} passed \(.*",
        r"✔ +All specs passed!.*",
    ),  # Playwright, Cypress
    "go": (r"^ok\s+\S+\s+(?:[\d.]+s|\(cached\))(?!.*no tests to run).*",),
    "rust": (rf"^test result: ok\. {_SOME} passed.*", rf"^ *Summary \[.*\] \d+ tests? run: {_SOME} passed.*"),
    "jvm": (
        rf"^(?:\[\w+\] )?Tests run: {_SOME}, Failures: 0, Errors: 0, Skipped: \d+$",
        r"^\[info\] (?:All tests passed\.|Passed: Total .*)",  # sbt
        rf"^Ran {_SOME} tests containing \d+ assertions\.\n0 failures, 0 errors\.",  # Clojure
    ),
    "dotnet": (r"^Passed! +- Failed: +0,.*", r"^Test summary: total: \d+, failed: 0,.*"),
    "ruby": (rf"^{_SOME} examples?, 0 failures.*", rf"^{_SOME} (?:runs|tests), \d+ assertions, 0 failures, 0 errors.*"),
    "php": (rf"^OK \({_SOME} tests?, .*|^OK, but .*", rf"^ *Tests: +(?:\d+ \w+, )*{_SOME} passed \(\d+ assertions?\)"),
    "other": (
        rf"^100% tests passed, 0 tests failed out of {_SOME}",  # CTest
        rf"^\[  PASSED  \] {_SOME} tests?\.",  # GoogleTest
        r"^All tests passed \(\d+ assertion.*",  # Catch2
        rf"^Ok: +{_SOME} *\n(?:Expected Fail: .*\n)?Fail: +0\b",  # Meson
        rf"^Executed \d+ out of \d+ tests?: {_SOME} tests? pass(?:es)?\.",  # Bazel
        rf"^(?:\d+ \w+, )*{_SOME} tests?, 0 failures.*",  # ExUnit, bats
        rf"^\s*Executed {_SOME} tests?, with (?:\d+ tests? skipped and )?0 failures.*",  # XCTest
        r"\d\d:\d\d \+[1-9].*: All tests passed!",  # Dart
        r"^Result: PASS$",  # prove
        rf"^Tests Passed: {_SOME}, Failed: 0,.*",  # Pester
    ),
}
# Gradle says the same of any task, so this counts only where the command asked for tests.
BUILT = r"^BUILD SUCCESSFUL in .*"

# What a runner prints after its report, at such length that the report may be out of sight.
RUNNER_SEEN = re.compile(r"^Destroying test database|^-+ coverage: |^Coverage report|^TOTAL +\d+ ", re.MULTILINE)

# What only a test runner prints.
TESTS_FAILED = re.compile(
    r"(?<![\w.])[1-9]\d* (?:tests? )?(?:failed|failing|fail|failures?)\b|\b(?:Failures|Errors|[Ff]ailed): +[1-9]"
    r"|(?<![\w.])[1-9]\d* (?:errors?|exceptions?,) in [\d.]+ ?s|^[#ℹ] (?:fail|cancelled) [1-9]|^ *(?:--- )?FAIL(?!URE)"
    r"|^test result: FAILED|^error: test failed|coverage threshold .* not met|^\[  FAILED  \]|^Result: FAIL"
    r"|^!+ (?:KeyboardInterrupt|Interrupted|_pytest\.outcomes\.Exit)|Some tests failed\.|\*\*\* \d+ TESTS? FAILED",
    re.MULTILINE,
)
# A linter or a build may print these too.
FAILURE = re.compile(
    rf"{TESTS_FAILED.pattern}|(?<![\w.])[1-9]\d* errors?\b|^ *FAILURE|^error: could not compile|BUILD FAIL"
    r"|^npm (?:ERR!|error)|ELIFECYCLE|ERR_PNPM_|^nox > .*\bfailed|evaluation failed :\(|^make(?:\[\d+\])?: \*\*\*"
    r"|^error Command failed|^ *\d+ (?:interrupted|did not run)$",
    re.MULTILINE,
)
LINT_FAILED = re.compile(
    r"^Found [1-9]\d* errors?\b|^✖ \d+ problems? \([1-9]|^[Ww]ould reformat|Code style issues"
    r"|^nox > Session lint failed",
    re.MULTILINE,
)
NO_TESTS = re.compile(
    r"no test files|no tests (?:were )?(?:found|to run|ran)|^ran 0 tests|^running 0 tests|^ *0 (?:passing|examples)"
    r"|^[#ℹ] tests 0$|no tests executed|no test is available|^=* ?\d+ skipped(?:, \d+ \w+)* in "
    r"|tests finished: 0 passed|nothing to be done for|^make.* is up to date|no projects matched|^usage: ",
    re.MULTILINE | re.IGNORECASE,
)
NOT_STARTED = re.compile(
    r"^\S*python[\w.]*: (?:No module named|can't open file)|: (?:command )?not found$|is not recognized as "
    r"|Missing script|No rule to make target|No targets specified|Failed to spawn|could not determine executable"
    r"|no such (?:sub)?command|Command \"\S+\" not found|^ERROR: (?:file or directory )?not found|^ERROR: usage: ",
    re.MULTILINE,
)
