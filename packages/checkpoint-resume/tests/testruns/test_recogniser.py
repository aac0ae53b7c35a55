"""Which commands count as a passing test. Every script here is taken to have exited with 0."""

import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkpoint_resume.testruns.verdict import outcomes

MAX_SCRIPT = 10_000


def passed_test(script, output, *, powershell=False, more_commands=()):
    found = outcomes(script, output, 0, shell="pwsh" if powershell else "bash", more_commands=more_commands)
    return next((each.text for each in found if each.passed), None)


PASSES = """
npm test
npm run test:unit -- --watch=false
npm -w web test
pnpm -w test
pnpm --filter web run test
pnpm exec vitest run
yarn workspace web jest
bun test
npx -y vitest@latest run
./node_modules/.bin/jest src
mocha
node --test
PyTest -q
.venv/bin/python3.12 -W error -m pytest "tests/a b.py" -k 'x and y'
"$PYTHON" -m unittest discover
uv run --with pytest-cov --no-sync pytest
uv run --only-group test --with-editable ../lib pytest
npx nyc mocha
node --experimental-vm-modules node_modules/.bin/jest
tox -e py -- -l
nox -- -k cart
uv --directory api run python -m pytest
poetry run coverage run -m pytest
nox
nox -s tests-3.12
tox -e py312,lint
go test ./...
cargo +nightly test --all
cargo nextest run
./mvnw -q clean verify
./gradlew :app:testDebugUnitTest
dotnet test
bundle exec rspec
php vendor/bin/phpunit
cd 测试 && CI=1 env A=b timeout 5m pytest > out.log 2>&1
cd x || exit 1; pytest
cd x || exit; pytest
source .venv/bin/activate; pytest # all of them
(cd x && pytest) && echo ok
pytest || exit 1; echo ok
set -euo pipefail; pytest | tail -3; echo ok
set -o pipefail && cd x && pytest 2>&1 | tee log
make || true && pytest
yes | pytest
bash -lc 'cd x && pytest'
make -j4 test
just test-unit
bin/rails test
python manage.py test shop
npx playwright test
mix test
ctest --output-on-failure
""".strip().splitlines()

NO_TESTS = """
echo pytest
echo "a && pytest"
git commit -m 'npm test'
pip install pytest
uv run --with pytest ruff check
npm install jest
npm run build
npm test --if-present
cat pytest.ini
which pytest
command -v pytest
python -c 'import pytest'
pytest --version
pytest --collect-only
ls # pytest
f() { pytest; }
go vet ./test
cargo test --no-run
cargo build --features test
mvn test -DskipTests
gradle build -x test
gradle compileTestJava
nox -s lint
nox -l
tox -e docs
vitest list
tox -av
nox --list-sessions
yarn jest --clearCache
pnpm vitest list
uv run -w pytest ruff check
make -n test
make install
test -f a
/usr/bin/test -f a
./runtests.py --help
npx playwright install
""".strip().splitlines()

MASKED = """
pytest | tail -3
cd x && pytest 2>&1 | tail -3
pytest || true
pytest; echo $?
pytest &
! pytest
true || pytest
if pytest; then echo ok; fi
out=$(pytest); echo "$out"
set -e & pytest; true
false && set -o pipefail; pytest | cat
set -e; set +e; pytest; true
set -e; pytest && echo ok; true
(set -o pipefail); pytest | cat
[ -f x ] || exit 0; pytest
sh -c 'pytest; true'
sh -c pytest | cat
""".strip().splitlines()

# A runner's command, then how its output ends after a pass and after a failure.
SUMMARIES = [
    ("pytest", "\x1b[32m== 3 passed, 1 skipped in 0.12s ==\x1b[0m\r\n", "== 1 failed, 2 passed in 0.12s =="),
    ("pytest -q", "3 passed, 1 xfailed in 0.12s", "3 passed, 1 error in 0.12s"),
    ("python -m unittest", "Ran 2 tests in 0.001s\n\nOK", "Ran 2 tests in 0.001s\n\nFAILED (failures=1)"),
    (
        "jest",
        "Test Suites: 2 passed\nTests:  4 passed, 4 total",
        "Test Suites: 1 failed, 2 total\nTests:       4 passed, 4 total",
    ),
    (
        "vitest run",
        " Test Files  1 passed\n Tests  4 passed",
        " Test Files  1 passed\n Tests  4 passed\n Errors  1 error",
    ),
    ("npm test", "  4 passing (9ms)", "  4 passing (9ms)\n  1 failing"),
    ("npm test", "# pass 2\n# fail 0", "# pass 2\n# fail 1"),
    ("bun test", " 4 pass\n 0 fail", " 4 pass\n 1 fail"),
    ("nox", "nox > Session tests was successful.", "nox > * a: success\nnox > * b: failed"),
    ("tox", "  congratulations :) (1.2 seconds)", "  evaluation failed :( (1.2 seconds)"),
    ("go test ./...", "ok  \tshop/cart\t0.01s", "ok  \tshop/cart\t0.01s\nFAIL"),
    ("cargo test", "test result: ok. 2 passed; 0 failed;", "test result: ok. 2 passed; 0 failed;\nerror: test failed"),
    ("mvn test", "[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0", "Tests run: 2, Failures: 1, Errors: 0"),
    ("gradle test", "BUILD SUCCESSFUL in 2s", "BUILD FAILED in 2s"),
    ("dotnet test", "Passed!  - Failed:     0, Passed:     2", "Failed!  - Failed:     1, Passed:     2"),
    ("rspec", "3 examples, 0 failures", "3 examples, 0 failures, 1 error occurred outside of examples"),
    ("playwright test", "  ✓ 1 login\n\n  9 passed (2.3s)", "\n\n  1 failed\n    login\n  9 passed (2.3s)"),
    ("bin/test", "= tests finished: 3 passed, in 1.7 seconds =", "tests finished: 4 passed, 7 exceptions, in 3.1 s"),
    ("make check", "100% tests passed, 0 tests failed out of 3", "67% tests passed, 1 tests failed out of 3"),
    ("python test_a.py", "Ran 2 tests in 0.001s\n\nOK", "Ran 2 tests in 0.001s\n\nFAILED (errors=1)"),
    ("docker compose run app pytest", "3 passed in 0.12s", "1 failed, 2 passed in 0.12s"),
    ("rake test", "3 runs, 5 assertions, 0 failures, 0 errors", "3 runs, 5 assertions, 0 failures, 1 errors"),
    ("mix test", "1 doctest, 3 tests, 0 failures", "3 tests, 1 failure"),
    ("deno test", "ok | 2 passed | 0 failed (3ms)", "FAILED | 1 passed | 1 failed (3ms)"),
    ("phpunit", "OK (3 tests, 5 assertions)", "FAILURES!\nTests: 3, Assertions: 5, Failures: 1."),
]
PASSED = "3 passed in 0.1s"


@pytest.mark.parametrize("script", PASSES)
def test_the_exit_code_proves_a_pass(script):
    assert passed_test(script, "")


@pytest.mark.parametrize("script", NO_TESTS)
def test_these_run_no_test_whatever_they_print(script):
    assert not passed_test(script, "\n".join(good for _, good, _ in SUMMARIES))


@pytest.mark.parametrize("script", MASKED)
def test_a_masked_status_needs_the_summary_line(script):
    assert not passed_test(script, "")
    assert passed_test(script, PASSED) == "pytest"


@pytest.mark.parametrize(("command", "good", "bad"), SUMMARIES, ids=[each[0] for each in SUMMARIES])
def test_each_runners_summary_line(command, good, bad):
    assert passed_test(f"{command} 2>&1 | tail", good)
    assert not passed_test(f"{command} 2>&1 | tail", bad)


@pytest.mark.parametrize(
    ("script", "output"),
    [
        (f"pytest >/dev/null; echo '{PASSED}'", PASSED),
        ("cargo test | tail", PASSED),
        ("go test ./... | grep ok", "ok  \tshop/cart\t0.01s"),
        ("pytest a; pytest b", f"1 failed in 0.1s\n{PASSED}"),
        ("go test ./...", "?   \tshop\t[no test files]"),
        ("python -m unittest", "Ran 0 tests in 0.000s\n\nOK"),
        ("pytest", "== 2 skipped in 0.1s =="),
        ("cat > run.sh <<EOF\npytest\nEOF", PASSED),
        ("pytest " + "x" * MAX_SCRIPT, PASSED),
        ("python test.py; python run_tests.py", "It works"),
        ("./run_tests.sh", "1 failed, 2 passed in 0.1s"),
        ("make test", "make: Nothing to be done for 'test'."),
        ("npx playwright test | tail -1", "  9 passed (2.3s)"),
        ("npx jest | tail -4", "Tests:       4 passed, 4 total"),
    ],
    ids=range(14),
)
def test_what_only_looks_like_a_pass(script, output):
    assert not passed_test(script, output)


def test_a_projects_script_needs_a_sign_of_a_runner():
    assert passed_test("./tests/runtests.py shop", "Destroying test database for alias 'default'...")
    assert passed_test("bash scripts/test.sh", PASSED)


def test_a_test_after_a_here_document():
    assert passed_test("cat > a.py <<'EOF'\nx = 1\nEOF\npytest -q", "") == "pytest -q"
    assert passed_test("cat > a.py <<'EOF' && pytest -q\nx = 1\nEOF", "") == "pytest -q"


@pytest.mark.parametrize(
    ("script", "proven"),
    [
        (r'Set-Location C:\src; $env:CI = "1"; & ".\.venv\Scripts\python.exe" -m pytest', True),
        ("dotnet test `\r\n  --no-build", True),
        (r"cd web && npm.cmd test", True),
        (r".\gradlew.bat test", True),
        ("pytest; exit $LASTEXITCODE", True),
        ("pytest 2>&1 | Select-Object -Last 5", False),
        ("pytest; Write-Host done", False),
        ("Write-Output 'pytest'", False),
    ],
)
def test_powershell(script, proven):
    assert bool(passed_test(script, "", powershell=True)) == proven


def test_commands_from_the_config():
    more = ["make check", "./scripts/test.sh"]
    assert passed_test("cd x && make check -j2", "", more_commands=more)
    assert passed_test("scripts/test.sh | tail", PASSED, more_commands=more)
    assert not passed_test("make clean; echo make check", PASSED, more_commands=more)


PIECES = [
    *"\n\r\0 ;&|!(){}<>$`'\"\\#=测😀\ud800",
    "<<E",
    "E",
    "&&",
    "||",
    "if ",
    "fi",
    "pytest",
    "sh -c ",
    "exit",
    "uv run ",
]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join), st.text(), st.booleans())
def test_any_text_gets_a_verdict(noise, output, powershell):
    found = passed_test(f"{noise} pytest {noise}", output, powershell=powershell)
    assert found is None or isinstance(found, str)


@pytest.mark.parametrize(
    "piece", ["(", "$(", "{ ", "a && ", "a | ", "cat <<E ", "cat <<E\n", "env ", "{😀", '"${', "[[ "]
)
def test_the_longest_scripts_get_a_verdict(piece):
    assert passed_test(piece * (MAX_SCRIPT // len(piece) - 20) + "; echo pytest", "") is None


LEAVES = ["pytest", "pytest 2>&1", "pytest >/dev/null", "A=1 pytest", "true", "false", "echo pytest", "true 2>&1"]
LEAVES += ["exit 0", "exit 1", "exit", "exit $?", "set -e", "set +e", "set -o pipefail", "set +o pipefail"]
SHAPES = ["{} && {}", "{} || {}", "{} | {}", "{}; {}", "{}\n{}", "{} & {}", "( {} ); {}", "{} && ( {} )"]
SHAPES += ["{{ {}; }} || {}", "{} || {{ {}; }}", "! {}; {}", "if {}; then {}; fi"]
SCRIPTS = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner),
    max_leaves=6,
)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@settings(derandomize=True, max_examples=600, deadline=None, database=None)
@given(SCRIPTS)
def test_bash_never_exits_with_0_where_a_failing_test_would_be_taken_for_a_pass(script):
    if passed_test(script, ""):
        assert subprocess.run(["bash", "-c", f"pytest() {{ return 1; }}\n{script}"], capture_output=True).returncode
