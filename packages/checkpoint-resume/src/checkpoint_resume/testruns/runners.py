"""The test runners, and how each is asked to run tests."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Literal

from dsh_recovery_core import Part, read_command

Words = tuple[str, ...]

_NODE_OPTIONS = "-C --dir --cwd --prefix -F --filter --workspace --package -p"
_NO_RUN = {"--help", "-h", "--version", "--dry-run", "--list", "--list-tests"}
_TESTS = r"(?:run[-_]?)?(?:(?:all|unit|integration|e2e)[-_]?)?(?:tests?|specs?)"
MAYBE_TESTS = re.compile(r"test|spec|check|verify|e2e|cov|(?<![a-z])ci(?![a-z])")


@dataclass(frozen=True)
class Runner:
    kind: str  # a key of `reports.PASSED`, or "" if it may run any runner
    runs_tests: Callable[[Words], bool] = lambda arguments: True
    idle_flags: str = ""  # with one of these flags, the runner runs no test
    in_parts: bool = False  # it reports each package apart, so one passing line does not cover them all
    # What shows a pass, short of a runner's report: its exit code; that, with no failure in the output; that, with a
    # sign of a runner in the output too; or nothing.
    proof: Literal["status", "clean-status", "runner-seen", "report"] = "status"


def skip_options(words: Sequence[str], with_value: str) -> Words:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in with_value.split() else 1
    return tuple(words[at:])


def _verb(*verbs: str) -> Callable[[Words], bool]:
    def runs_tests(arguments: Words) -> bool:
        rest = skip_options(
            [word for word in arguments if not word.startswith("+")], "-C --color"
        )  # as in `cargo +nightly test`
        return any(" ".join(rest[: len(verb.split())]) == verb for verb in verbs)

    return runs_tests


def _script_name(arguments: Words, with_value: str = f"{_NODE_OPTIONS} -w") -> Words:
    rest = skip_options(arguments, with_value)
    rest = rest[2:] if rest[:1] == ("workspace",) else rest
    return skip_options(rest[1:], with_value) if rest[:1] in (("run",), ("run-script",)) else rest


def _package_script(arguments: Words, with_value: str = _NODE_OPTIONS) -> bool:
    name, *rest = _script_name(arguments, with_value) or ("",)
    if name in ("vitest", "jest", "mocha"):  # the runner's own rules apply, as to `yarn jest --clearCache`
        return _asks(RUNNERS[name], tuple(rest))
    return bool(re.fullmatch(r"t|tests?(?::.+)?", name))


def _task(arguments: Words) -> bool:
    """As in `make test` or `just test-unit`, but not `make test-deps`."""
    return any(re.fullmatch(rf"{_TESTS}(?:[-_:](?:all|unit|integration|e2e|fast|quick))?", word) for word in arguments)


def _chosen_sessions(arguments: Words) -> bool:
    """Whether nox or tox was asked for tests. They run linters too, so a named session must sound like tests."""
    line = " ".join(takewhile(lambda word: word != "--", arguments))
    if re.match(r"(?:list|l|config|c|devenv|d|exec|e|depends|de|quickstart|q)(?: |$)", line):
        return False
    if re.search(r"(?:^| )(?:-v*[la]v*|--list\S*|--install-only|--notest|--showconfig)(?: |$)", line):
        return False
    chosen = re.findall(r"(?:^| )(?:--sessions?|--tags|-[setkmf])[ =]?([^-\s]\S*(?: [^-\s]\S*)*)", line)
    return not chosen or bool(re.search(r"test|unit|integration|e2e|cov|\bpy(?:py|\d|\b)|\b3\.\d", " ".join(chosen)))


def _maven(arguments: Words) -> bool:
    skips = r"-D(?:skipTests|maven\.test\.skip|maven\.test\.failure\.ignore)(?:=true)?|-fn|--fail-never"
    return bool({"test", "verify"} & set(arguments)) and not any(re.fullmatch(skips, word) for word in arguments)


def _gradle(arguments: Words) -> bool:
    line = " ".join(arguments)
    task = r"(?:\S*:)?(?:test|check|(?!compile)[a-z]\w*Test)(?: |$)"
    return bool(re.search(rf"(?:^| ){task}", line)) and not re.search(rf"(?:-x|--exclude-task|--task) {task}", line)


_NO_RUNNER = Runner("", lambda arguments: False)
_NODE = Runner("", _package_script, "--if-present --listTests", in_parts=True)
# The project's own way to run its tests, such as `make test`.
_PROJECTS = Runner("", in_parts=True, proof="clean-status")
# Such as `./runtests.py`. An agent's scratch script may have that name, and exit with 0 whatever it finds.
_SCRIPT = Runner("", in_parts=True, proof="runner-seen")
# A script or task whose name only hints at tests.
_PERHAPS = Runner("", in_parts=True, proof="report")

RUNNERS = {
    name: runner
    for names, runner in {
        "pytest py.test": Runner(
            "python",
            idle_flags="-V --co --collect-only --collectonly --fixtures --fixtures-per-test "
            "--markers --setup-plan --setup-only --cache-show",
        ),
        "unittest nose2 nosetests trial behave": Runner("python"),
        "manage.py django django-admin hatch setup.py": Runner("python", _verb("test")),
        "nox": Runner("python", _chosen_sessions, in_parts=True),
        "tox": Runner("python", _chosen_sessions),
        "pnpm yarn bun": _NODE,
        "npm": replace(_NODE, runs_tests=partial(_package_script, with_value=f"{_NODE_OPTIONS} -w")),
        "node tsx": Runner("javascript", lambda arguments: "--test" in arguments),
        "vitest": Runner("javascript", lambda arguments: not _verb("list", "init", "bench")(arguments), "-v"),
        "jest": Runner("javascript", idle_flags="-v --listTests --showConfig --clearCache --init"),
        "mocha ava jasmine": Runner("javascript", lambda arguments: arguments[:1] != ("init",), "-V --list-reporters"),
        "deno ng react-scripts": Runner("javascript", _verb("test", "task test"), "--no-run"),
        "playwright cypress": Runner("browser", _verb("test", "run"), "--ui", in_parts=True),
        "go": Runner("go", _verb("test"), "-c -n -list", in_parts=True),
        "gotestsum": Runner("go", in_parts=True),
        "cargo": Runner("rust", _verb("test", "t", "nextest run"), "--no-run", in_parts=True),
        "mvn mvnw": Runner("jvm", _maven, "-v", in_parts=True),
        "gradle gradlew": Runner("gradle", _gradle, "-m --test-dry-run"),
        "sbt lein": Runner("jvm", _verb("test", "testOnly"), in_parts=True),
        "dotnet": Runner("dotnet", _verb("test"), "-t", in_parts=True),
        "rspec": Runner("ruby", idle_flags="-v --init"),
        "rails": Runner("ruby", _verb("test", "t")),
        "phpunit pest": Runner(
            "php", idle_flags="--list-suites --list-groups --generate-configuration --migrate-configuration --init"
        ),
        "artisan": Runner("php", _verb("test")),
        "ctest": Runner("other", idle_flags="-N --show-only"),
        "bats prove": Runner("other", idle_flags="-c --count"),
        "invoke-pester": Runner("other", proof="report"),
        "meson bazel bazelisk mix swift dart flutter zig stack cabal": Runner(
            "other", _verb("test", "build test"), "--list-tests --no-run-tests", in_parts=True
        ),
        "make gmake just task rake composer turbo nx mise invoke poe ninja": replace(
            _PROJECTS, runs_tests=_task, idle_flags="-n -q -t -i --ignore-errors --dry --show --summary -T"
        ),
    }.items()
    for name in names.split()
}
_LAUNCH_TASKS = ("npm", "pnpm", "yarn", "bun", "make", "gmake", "just", "task", "rake", "composer", "docker", "ruby")


def runner_of(part: Part, more_commands: Sequence[str]) -> tuple[Runner, str, Words] | None:
    """The runner that a part asks for tests, with its name and arguments."""
    if part.complete:  # core knows the program, and knows no runner
        return None
    layers = [(name, words[0], words[1:]) for name, words in zip(part.programs, part.layers, strict=True)]
    configured = [each for command in more_commands for each in read_command(command).parts[-1:] if each.layers]
    for name, word, arguments in layers:
        starts = [each.layers[0][1:] for each in configured if each.programs[0] == name]
        if any(arguments[: len(start)] == start for start in starts):
            runner = replace(_PROJECTS, proof="status")
        elif "/" in word and re.fullmatch(rf"{_TESTS}(?:\.\w*sh)?|run[-_]?tests?\.\w+", name):
            runner = _SCRIPT
        else:
            runner = RUNNERS.get(name, _NO_RUNNER)
        if _asks(runner, arguments):
            return runner, name, arguments
    for name, word, arguments in layers[-1:]:
        hint = " ".join(_script_name(arguments)[: None if name == "docker" else 1]) if name in _LAUNCH_TASKS else ""
        is_hinted = hint not in RUNNERS and MAYBE_TESTS.search(name if "/" in word and name not in RUNNERS else hint)
        is_idle = RUNNERS.get(name, _NO_RUNNER).runs_tests(arguments)  # it was passed over above, for a flag
        if is_hinted and not is_idle and _asks(_PERHAPS, arguments):
            return _PERHAPS, name, arguments
    return None


def _asks(runner: Runner, arguments: Words) -> bool:
    flags = {word.partition("=")[0] for word in arguments}
    return runner.runs_tests(arguments) and not flags & {*_NO_RUN, *runner.idle_flags.split()}
