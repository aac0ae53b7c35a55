"""Which scripts are spared the parser. The parser is the oracle."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkpoint_resume.testruns.runners import RUNNERS, runner_of
from checkpoint_resume.testruns.sieve import may_name_a_runner
from dsh_recovery_core import read_command

HARMLESS = [
    "sed -n '1,9p' tests/test_a.py",
    'cd tests && grep -rn "def test.*:$" . 2>&1 | tail -20',
    "# don't run pytest yet\nls tests",
    "cat <<'EOF' > test_a.py\nimport pytest\nprint('it\"s')\nEOF\npython try.py",
    'python3 -c "import django; print(django)"',
    "git commit -m 'Fix; pytest passes'",
    "pnpm --filter web build",
]
COMMANDS = [*HARMLESS, "pytest", "./catalog/test", "cat/test", "git-x/test.sh", "env A='; cat ' pytest", "x=pytest; $x"]
COMMANDS += ["echo \\' ; pytest ; echo \\'", "echo $'\\'' ; pytest ; echo \\'", "ls # it's\npytest # it's", "ls &> a"]
SHAPES = ["{} && {}", "{} | {}", "{}; {}", "{}\n{}", "{} & {}", "( {} ); {}", "if {}; then {}; fi", "echo $({}) `{}`"]
SHAPES += ['echo "$({})"; {}', "cat <({}) && {}", "cat <<'E' && {}\nit's\nE\n{}", "cat <<E\n{}\nE\n{}", "{} \\\n&& {}"]
SCRIPTS = st.recursive(
    st.sampled_from(COMMANDS), lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner), max_leaves=4
)


@pytest.mark.parametrize("script", HARMLESS)
def test_a_command_that_only_mentions_tests_is_not_parsed(script):
    assert not may_name_a_runner(script, "bash", ())


@pytest.mark.parametrize("arguments", ["", "t", "run t", "run", "run ci", "jest", "mocha", "--test", "spec", "verify"])
def test_no_runner_is_ruled_out(arguments):
    scripts = [f"{name} {arguments}" for name in RUNNERS]
    runs = [script for script in scripts if runner_of(read_command(script).parts[0], ())]
    assert runs
    assert [script for script in runs if not may_name_a_runner(script, "bash", ())] == []


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(SCRIPTS)
def test_no_test_run_is_ruled_out(script):
    assert may_name_a_runner(script, "bash", ()) or not any(runner_of(part, ()) for part in read_command(script).parts)
