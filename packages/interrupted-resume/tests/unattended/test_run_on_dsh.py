"""`dsh-recovery run`, `interrupted continue` and the SDK sample, on real dsh with every plugin."""

import json
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support.core_helpers import bash, write
from support.resume_helpers import NO_RETRIES
from support.run_helpers import PROGRAM, Run, child_of, kill_tree, shown

from dsh_recovery_core import RecoveryError
from dsh_recovery_core.testing import script
from interrupted_resume import take_continuation

HANG = {"hang": True}
OURS = "interrupted-resume"
SAMPLE = Path(__file__).parents[4] / "docs" / "example-sdk" / "finish_job.py"


def only_session(dsh):
    [session] = dsh.sessions.all()
    return session.id


def pid_in(dsh, path):
    return int(dsh.wait_for(lambda: path.exists() and path.read_text().strip(), "the command to start"))


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_a_headless_job_survives_a_kill_and_a_sigterm_on_the_default_config(dsh, model, workspace):
    slow = bash("echo $$ > pid; while [ ! -e go ]; do sleep 0.1; done; echo built >> effects")
    task = f"构建它 --json {script(write('a.txt'), slow)}"
    model.when("[自动续跑] dsh 在第 1 轮", bash("cp effects seen"), HANG)
    model.when("[自动续跑] dsh 在第 2 轮", {"text": "All built."})
    with Run(dsh, workspace, "run", "--", "dsh", "headless", stdin=task.encode()) as run:
        pid = pid_in(dsh, workspace / "pid")
        try:
            run.child().kill()
            dsh.wait_for(lambda: f"outlived dsh: pid {pid}" in run.stderr or f", pid {pid}" in run.stderr, "the wait")
        finally:
            (workspace / "go").touch()
        dsh.wait_for(lambda: len(model.asked("第 1 轮")) == 2, "the first continuation to hang")
        run.child().terminate()
        assert (run.wait(), run.stdout) == (0, "All built.\n")
    assert (workspace / "seen").read_text() == (workspace / "effects").read_text() == "built\n"
    session = only_session(dsh)
    first, _ = shown(dsh, session, OURS)
    assert shown(dsh, session, "user") == [task]
    assert "while [ ! -e go ]" in first
    assert "a.txt" in first  # from checkpoint-resume, which nobody installed


def test_a_stopped_job_stays_stopped_until_a_person_continues_it(dsh, model, workspace):
    dsh.configure("[interrupted-resume]\nquiet_ms = 200\n")
    task = 'Serve. "$HOME" & %PATH%\n  *.py café'
    model.when("Serve.", bash("echo $$ > pid; exec sleep 300"))
    model.when("[Auto-resume", HANG)
    with Run(dsh, workspace, "run", "--", "dsh", "--profile=headless", task) as run:
        pid = pid_in(dsh, workspace / "pid")
        orphan = psutil.Process(pid)
        try:
            run.child().kill()
            dsh.wait_for(lambda: model.asked(f"- pid {pid}: sleep 300"), "the model to hear of the command")
            second = run.child().pid
            run.process.terminate()
            assert (run.wait(), run.stdout, is_gone(second)) == (128 + signal.SIGTERM, "", True)
            dsh.wait_for(lambda: is_gone(pid), "the command to be ended")
        finally:
            with suppress(psutil.NoSuchProcess):
                orphan.kill()
        assert f"still run, and the model is told so: pid {pid} (sleep 300)" in run.stderr

    session = only_session(dsh)
    with pytest.raises(RecoveryError, match="the user skipped it"):
        take_continuation(session)
    model.when("[Auto-resume", {"text": "Served."})
    with Run(dsh, dsh.home, "interrupted", "continue", session.removeprefix("session-")[:6]) as run:
        assert (run.wait(), run.stdout) == (0, "Served.\n")
    assert (len(shown(dsh, session, OURS)), shown(dsh, session, "user")) == (2, [task])


def test_a_job_waits_out_a_rate_limit_but_not_a_bad_key(dsh, model, workspace):
    dsh.configure("[interrupted-resume]\ncontinue_after_errors = true\nerror_delays_ms = [500, 500, 500]\n")
    (patch := dsh.home / "mine.yml").write_text(NO_RETRIES)
    model.when("Report.", {"status": 429})
    model.when("[Auto-resume", {"status": 401})
    with Run(dsh, workspace, "run", "--", "dsh", "headless", "--patch", patch, "--json", "Report.") as run:
        assert run.wait() == 1
        events = [json.loads(line)["type"] for line in run.stdout.splitlines()]
        assert (events.count("session"), events.count("final"), events[-1]) == (2, 1, "final")
        assert "is not finished: its last turn ended in an error" in run.stderr
    assert len(model.requests) == 2


def test_dshs_own_refusal_is_passed_on(dsh, workspace):
    with Run(dsh, workspace, "run", "--", "dsh", "headless", "--session-id", "nope", "Go.") as run:
        assert (run.wait(), run.stderr.count('session "nope" does not exist')) == (1, 1)


def test_dsh_web_comes_back_on_its_port_and_a_terminal_can_continue(dsh, model, workspace):
    dsh.configure("[interrupted-resume]\nquiet_ms = 3600000\n")
    dsh.start(command=[PROGRAM, "run", "--max-restarts", "1", "--", "dsh", "web"])
    try:
        session = dsh.create_session(workspace)
        dsh.prompt(session, f"Think. {script(HANG)}")
        dsh.wait_for(lambda: model.asked("Think."), "the model")
        assert "it is running" in dsh.cli("interrupted", "continue", session).stderr
        child_of(dsh, dsh.process).kill()
        dsh.wait_for(lambda: dsh.output().count(f"http://127.0.0.1:{dsh.port}/?token=") == 2, "the second dsh")
        dsh.wait_for(lambda: dsh.bridge().get("state") == "running", "the Python side")  # with the old cookie

        with Run(dsh, workspace, "interrupted", "continue", "last") as run:
            assert (run.wait(), run.stdout) == (0, f"Continued {session}.\n")
        dsh.wait_for(lambda: model.asked("[Auto-resume"), "the continuation")
        child_of(dsh, dsh.process).kill()
        assert dsh.process.wait(dsh.timeout) == 128 + signal.SIGKILL
        assert "--max-restarts is 1" in dsh.output()
    finally:
        if dsh.process.poll() is None:
            kill_tree(dsh.process.pid)


def test_the_sdk_sample_finishes_its_job(dsh, model, workspace):
    pytest.importorskip("deepseek_harness", reason="deepseek-harness-sdk is not installed")
    model.when("Write it.", write("a.txt"), HANG)
    model.when("[Auto-resume", {"text": "Written."})
    with Run(dsh, workspace, SAMPLE, "Write it.", program=sys.executable) as run:
        dsh.wait_for(lambda: len(model.requests) == 2, "the second step")
        run.child().kill()
        assert (run.wait(), run.stdout) == (0, "Written.\n")
    task, continuation = shown(dsh, only_session(dsh), "user")
    assert (task, continuation.startswith("[Auto-resume")) == ("Write it.", True)
