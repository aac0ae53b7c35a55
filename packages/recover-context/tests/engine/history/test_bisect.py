"""`files bisect`, with real commands in a real scratch tree."""

import json
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time

import psutil
import pytest
from support.history_tools import output, refusal, story
from support.platform_limits import needing
from support.store_tools import files

from recover_context.engine import search

__all__ = ["story"]  # a fixture


def exiting_with(expression):
    return "--", sys.executable, "-S", "-c", f"raise SystemExit({expression})"


NOT_BAD = exiting_with("__import__('os').path.exists('a') and 'bad' in open('a').read()")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert list(folder.iterdir()) == []


def bisect(*arguments, session="last"):
    return json.loads(files("bisect", session, "--json", *arguments).stdout)


@pytest.mark.parametrize("count", [1, 2, 7, 40])
def test_the_search_takes_log2_runs(count):
    for culprit in range(count):
        tried = []
        found = search(count, lambda n, culprit=culprit, tried=tried: tried.append(n) or n <= culprit)
        assert (list(found), len(tried) <= math.ceil(math.log2(count))) == ([culprit], True)


def test_it_names_the_step_although_python_caches_by_size_and_second(story):
    bench = story.bench
    bench.sh("echo 'X = 1' > m.py; echo same > still")
    story.ask("echo 'X = 2' > m.py", "echo 'X = 3' > m.py")
    story.ask("echo 'X = 4' > m.py", None, "echo 'X = 7' > m.py", "echo 'X = 8' > m.py", question="Break it")
    before, inodes = bench.tree(), bench.root.parent / "inodes"
    test = f"""
import os, sys; sys.dont_write_bytecode = False; import m
print(os.stat('still').st_ctime_ns, file=open({str(inodes)!r}, 'a')); open('m.py', 'a').write('#'); assert m.X < 7"""
    result = files("bisect", "last", "--", sys.executable, "-c", test)
    assert "first fails after step 3 of turn 2" in result.stdout
    assert ("-X = 4\n+X = 7" in result.stdout, result.stderr.count("Run "), bench.tree()) == (True, 4, before)
    assert len(set(inodes.read_text().split())) == 1  # one tree was moved, and not written afresh
    output(*result.stdout.splitlines()[-1].split()[2:], "--yes")
    assert bench.read("m.py") == "X = 4\n"


def test_it_says_when_the_edit_was_the_users(story):
    story.ask("echo 1 > a")
    story.bench.write("a", "bad")
    story.ask("echo 2 > b")
    blamed = {"turn": None, "step": None, "author": "user", "files": ["a"], "after": "1.1"}
    assert bisect(*NOT_BAD) == {"firstBad": blamed, "runs": 4}


def test_an_attempt_that_was_rewound_is_not_blamed(story):
    story.ask("echo 1 > a", "echo bad > a", "echo 1 > c", "echo 2 > c")
    output("restore", "last", "1.2", "--yes")
    fork = story.fork("session-77", 1, 2)
    fork.ask("echo 1 > b", "echo bad >> a")
    assert bisect(*NOT_BAD, session="77")["firstBad"] == {"turn": 2, "step": 2, "author": "agent", "files": ["a"]}


def test_copies_and_setup_never_reach_back_into_the_workspace(story):
    bench = story.bench
    bench.sh('mkdir -p node_modules/p; echo x > node_modules/p/i; ln -s "$PWD/a" node_modules/own; ln -s "$PWD" top')
    story.ask("echo 1 > a", "echo bad > a")
    before = bench.tree()
    test = "test -f ready && touch top/made && ! grep -q bad node_modules/own"
    setup = "test -f node_modules/p/i && rm -r node_modules/p && touch ready"
    assert bisect("--copy", "node_modules", "--setup", setup, "--", "sh", "-c", test)["firstBad"]["step"] == 2
    assert bench.tree() == before


def test_ends_that_do_not_differ_and_exit_codes(story):
    story.ask("echo 1 > a", "echo skip > a", "echo bad > a")
    story.bench.write("pyproject.toml", "")
    in_the_workspace = f"'bad' in open({str(story.bench.root / 'a')!r}).read()"
    assert "editable" in refusal("bisect", "last", *exiting_with(in_the_workspace))
    assert "does not fail" in refusal("bisect", "last", *exiting_with(0))
    assert "exit code 130, which stops" in refusal("bisect", "last", *exiting_with(130))
    failure = refusal("bisect", "last", "--setup", "echo oops&& exit 3", *NOT_BAD)
    assert "setup command failed with exit code 3. | oops" in failure
    found = bisect("--good", "1.2", *exiting_with("dict(skip=125, bad=1).get(open('a').read().strip())"))
    assert (found["firstBad"], [each["step"] for each in found["candidates"]]) == (None, [2, 3])


@needing("POSIX")
def test_a_missing_program_is_not_a_failing_test(story):
    story.bench.sh("mkdir dist; echo '#!/bin/sh' | tee check dist/check; chmod +x check dist/check")
    story.ask("echo 1 > a", "rm check")
    for command in (["no-such-program"], ["sh", "-c", "no-such-program"]):
        said = refusal("bisect", "last", "--", *command)
        assert ("cannot be run" in said, "fails" in said, "editable" in said) == (True, False, False)
    assert str(story.bench.root / "dist/check") in refusal("bisect", "last", "dist/check")
    assert bisect("./check")["firstBad"]["step"] == 2  # but the step that deleted it did break the command


@needing("POSIX")
@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_an_npm_project_needs_no_advice(story, tmp_path):
    bench = story.bench
    (tmp_path / "dep").mkdir()
    (tmp_path / "dep/package.json").write_text('{"name": "dep", "version": "1.0.0"}')
    (tmp_path / "dep/index.js").write_text("module.exports = 2")
    bench.write("package.json", '{"scripts": {"test": "node test.js"}}')
    bench.write("test.js", "require('assert').equal(require('./a'), require('dep'))")
    bench.sh(f"echo 'module.exports = 2' > a.js; npm install --offline --install-links --no-audit {tmp_path}/dep")
    story.ask("echo 'module.exports = 3' > a.js", "echo 1 > b")
    assert bisect("--", "npm", "--offline", "test")["firstBad"]["files"] == ["a.js"]


# A build backend in the project itself lets a real editable install happen with no network.
BACKEND = """
import os, zipfile
def build_editable(folder, *_, **__):
    info = "calc-1.dist-info/"
    with zipfile.ZipFile(f"{folder}/calc-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("calc.pth", os.path.abspath("src"))
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\\nName: calc\\nVersion: 1\\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(info + "entry_points.txt", "[console_scripts]\\ncheck = calc:check\\n")
        wheel.writestr(info + "RECORD", "")
    return "calc-1-py3-none-any.whl"
"""


@needing("POSIX")
@needing("symbolic links")  # as a virtual environment has
@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
@pytest.mark.parametrize("program", [".venv/bin/check", "{root}/.venv/bin/check", "check"])
def test_an_editable_install_needs_no_advice(story, monkeypatch, program):
    bench = story.bench
    bench.write("pyproject.toml", '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]')
    bench.write("backend.py", BACKEND)
    bench.write("src/calc.py", "from value import X\ndef check():\n    assert X == 1\n")
    bench.write("src/value.py", "X = 1\n")
    bench.sh(f"uv venv -q --python {sys.executable} && uv pip install -q --offline --no-cache --python .venv -e .")
    monkeypatch.setenv("PATH", f"{bench.root}/.venv/bin{os.pathsep}{os.environ['PATH']}")
    story.ask("echo 'X = 2' > src/value.py", "echo 1 > b")
    before = bench.tree()
    result = files("bisect", "last", "--", program.format(root=bench.root))
    assert ("after step 1 of turn 1" in result.stdout, "editable" in result.stderr) == (True, False), result.output
    assert bench.tree() == before


@needing("git")
@pytest.mark.parametrize("away", [("git stash", "git stash pop"), ("git switch -q old", "git switch -q -")])
def test_work_that_was_set_aside_for_a_while_is_not_blamed_on_its_return(story, away):
    story.bench.git_init()
    story.bench.sh("echo 1 > a; git add a; git commit -qm a; git branch old")
    story.ask("echo bad > a" + "; git commit -qam bad" * ("switch" in away[0]))
    story.ask(*away)
    assert bisect(*NOT_BAD)["firstBad"]["turn"] == 1


@needing("POSIX")
def test_it_warns_where_an_editable_install_can_put_the_blame_on_a_new_test(story, tmp_path, monkeypatch):
    root = story.bench.root
    (record := tmp_path / "env/lib/python3.11/site-packages/calc-1.dist-info").mkdir(parents=True)
    (record / "direct_url.json").write_text(json.dumps({"url": root.as_uri(), "dir_info": {"editable": True}}))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    story.ask(f"echo '! grep -q bad {root}/a' > test", "echo bad > a")
    command = ("sh", "-c", "test ! -f test || sh test")
    assert "editable" not in files("bisect", "last", "--", *command).stderr
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    assert "editable" in files("bisect", "last", "--", *command).stderr
    assert "editable" not in files("bisect", "last", "--", "env", "PYTHONPATH=.", *command).stderr


@needing("POSIX")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGHUP"])
def test_ctrl_c_or_a_closed_terminal_ends_the_command_and_removes_the_tree(story, scratch, tmp_path, ending):
    number = getattr(signal, ending)
    story.ask("echo 1 > a")
    pid, program = tmp_path / "pid", "from dsh_recovery_core.cli import main; main()"
    command = [sys.executable, "-c", program, "files", "bisect", "last", "--", "sh", "-c"]
    with subprocess.Popen(
        [*command, f"sleep 600 & echo $! > {pid}.new; mv {pid}.new {pid}; wait"],
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # a test run in the background ignores it
    ) as process:
        while not pid.exists():
            assert process.poll() is None
            time.sleep(0.05)
        sleeper = psutil.Process(int(pid.read_text()))
        assert list(scratch.iterdir())
        process.send_signal(number)
    assert process.returncode == 1
    while sleeper.is_running() and sleeper.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.05)
