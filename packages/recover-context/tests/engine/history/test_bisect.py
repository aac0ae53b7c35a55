"""`files bisect`, with real commands in a real scratch tree."""

import json
import math
import os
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
    story.bench.sh("mkdir -p .venv/bin; echo '#!/bin/sh' | tee check .venv/bin/check; chmod +x check .venv/bin/check")
    story.ask("echo 1 > a", "rm check")
    for command in (["no-such-program"], ["sh", "-c", "no-such-program"]):
        said = refusal("bisect", "last", "--", *command)
        assert ("cannot be run" in said, "fails" in said, "editable" in said) == (True, False, False)
    assert str(story.bench.root / ".venv/bin/check") in refusal("bisect", "last", ".venv/bin/check")
    assert bisect("./check")["firstBad"]["step"] == 2  # but the step that deleted it did break the command


def test_an_npm_project_is_told_about_its_packages(story):
    story.bench.sh("mkdir -p node_modules/p; echo {} > package.json")
    story.ask("echo 1 > a")
    said = refusal("bisect", "last", *exiting_with(1))
    assert ("--copy node_modules" in said, "editable" in said) == (True, False)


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
