"""The parts of unattended jobs that need no dsh."""

import io
import json
import subprocess
import sys
import time
from functools import partial

import anyio
import pytest
from click.testing import CliRunner
from support.platform_limits import needs
from support.resume_helpers import HOUR, Bench
from support.run_helpers import PROGRAM

from dsh_recovery_core import Launcher, RecoveryError
from dsh_recovery_core.cli import main
from dsh_recovery_core.state import mailbox
from interrupted_resume import take_continuation
from interrupted_resume.surfaces import terminal
from interrupted_resume.unattended import restarts
from interrupted_resume.unattended.task import read_task


@pytest.fixture
def bench(dsh_home):
    """Its clock is a day behind the real one, which the code under test uses."""
    bench = Bench(dsh_home)
    bench.now = int(time.time() * 1000) - 23 * HOUR
    return bench


def test_an_sdk_program_gets_each_continuation_once_however_old_its_task(bench):
    log = bench.log(agentPreset=None).ask().call("make deploy")
    text = take_continuation("s", home=str(bench.home))
    assert (text.startswith("[Auto-resume"), "make deploy" in text) == (True, True)
    with pytest.raises(RecoveryError) as refused:
        take_continuation("s")
    assert refused.value.code == "already-continued"
    log.reopen().ask(text).end()
    assert take_continuation("s") is None


def test_an_sdk_programs_continuations_do_not_pass_for_a_persons(bench):
    task = "Fix it. " + "z" * 20_000
    log = bench.log(agentPreset=None).ask(task, seen=False)
    for _ in range(3):
        text = take_continuation("s")
        assert (text.count("[Auto-resume"), task in text) == (1, True)
        bench.now = int(time.time() * 1000) + 1000
        log.reopen().ask(text, seen=False)
    with pytest.raises(RecoveryError, match="3 continuations in a row"):
        take_continuation("s")


@pytest.mark.parametrize(
    ("config", "preset", "words"),
    [("", "standard", "web profile"), ("dry_run = true", None, "dry run"), ("enabled = false", None, "is false")],
)
def test_an_sdk_program_is_told_why_not(bench, config, preset, words):
    bench.log(agentPreset=preset).ask()
    (bench.home / "recovery.toml").write_text(f"[interrupted-resume]\n{config}")
    with pytest.raises(RecoveryError, match=words):
        take_continuation("s")
    assert not (bench.home / "dsh-recovery" / "claims").exists()


@pytest.mark.parametrize(
    ("command", "app", "arguments"),
    [
        ("dsh web --port 1", "web", "--port 1"),
        ("/opt/bin/dsh --patch a.yml --profile=headless --json dsh web", "headless", "--json dsh web"),
        ("npx -y @deepseek-ai/dsh@next headless fix --patch", "headless", "fix --patch"),
        ("dsh.exe rescue --from-default-profile web", "web", ""),
        ("dsh nightly go", "headless", "go"),
    ],
)
def test_command_lines(tmp_path, command, app, arguments):
    (profile := tmp_path / "profiles" / "nightly").mkdir(parents=True)
    (profile / "package.json").write_text('{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-headless"]}}}')
    launcher = Launcher(tmp_path, command.split())
    assert (launcher.app, launcher.arguments) == (app, arguments.split())


@pytest.mark.parametrize("command", ["ls web", "dsh", "dsh sdk", "dsh hedless go", "dsh ../x", "/missing/dsh web"])
def test_a_command_that_cannot_be_kept_going_is_refused(dsh_home, command):
    done = cli("run", "--", *command.split())
    assert (done.returncode, done.stderr.startswith("Error: ")) == (1, True)


@pytest.mark.parametrize(
    ("given", "again", "stdin"),
    [
        ("fix it", "--session-id=s -", b"fix it"),
        ("fix --help", "--session-id=s fix --help", b""),
        ("--session-id old --json -", "--session-id=s --json -", b"piped"),
        ("", "--session-id=s", b"piped"),
        ("--add-dir /a --add-dir=--json", "--session-id=s --add-dir /a --add-dir=--json", b"piped"),
        ("-- --json -- x", "--session-id=s -", b"--json -- x"),
    ],
)
def test_a_task_can_be_given_to_a_new_dsh(given, again, stdin):
    task = read_task(given.split(), io.BytesIO(b"piped"))
    assert (task.arguments("s"), task.stdin) == (again.split(), stdin)


def test_pauses_double_until_dsh_stays_up():
    pauses = restarts.Restarts(None)
    assert [pauses.next_pause(ran_for) for ran_for in [5] * 8 + [60, 5]] == [1, 2, 4, 8, 16, 32, 60, 60, 1, 2]


def test_continue_says_when_no_dsh_is_running_or_nothing_was_cut(bench, monkeypatch):
    monkeypatch.setattr(mailbox, "PICKUP_SECONDS", 0)
    bench.log("session-abc").ask()
    bench.log("session-def").ask().end()
    assert "No running `dsh web`" in CliRunner().invoke(main, ["interrupted", "continue", "ab"]).output
    assert "its last turn completed" in CliRunner().invoke(main, ["interrupted", "continue", "de"]).output
    assert list((bench.folder / "requests").iterdir()) == []


@pytest.mark.parametrize("preset", ["standard", None], ids=["web", "headless"])
def test_continue_refuses_a_session_that_was_handed_over(bench, monkeypatch, preset):
    monkeypatch.setattr(Launcher, "headless", lambda *_, **__: pytest.fail("dsh was started"))
    bench.log(agentPreset=preset).ask()
    hand_over(bench)
    done = CliRunner().invoke(main, ["interrupted", "continue", "s"])
    assert (done.exit_code, "handed over" in done.output, "--force" in done.output) == (1, True, True)
    assert bench.recovery.handled(bench.recovery.sessions.get("s")).action == "hand-over"


def test_dsh_checks_for_a_hand_over_too_and_force_passes_it(bench):
    bench.log().ask()
    hand_over(bench)

    async def ask(force):
        ask = partial(terminal.ask, bench.recovery, bench.recovery.sessions.get("s"), force=force)
        async with anyio.create_task_group() as group:
            group.start_soon(terminal.serve, bench.recovery)
            try:
                return await anyio.to_thread.run_sync(ask)
            except RecoveryError as error:
                return error.code
            finally:
                group.cancel_scope.cancel()

    assert (anyio.run(ask, False), bench.host.delivered) == ("handed-over", [])
    assert (anyio.run(ask, True), len(bench.host.delivered)) == (None, 1)


def hand_over(bench):
    anyio.run(bench.boot().recovery.claim, "hand-over", bench.recovery.sessions.get("s"))


# A kill cannot be aimed at these instants in real dsh, so a stand-in leaves the log that dsh would.
STAND_IN = """
import json, os, pathlib, signal, sys
row = json.loads(pathlib.Path(sys.argv[2]).read_text().splitlines()[-1][2:])["insert"][0]["config"]
home = pathlib.Path(os.environ["DSH_HOME"])
with (home / "starts").open("a") as starts:
    print(json.dumps([sys.argv[5:], row["task"]["id"]]), file=starts)
pathlib.Path(row["note"]).write_text('{"sessionId": "s"}')
os.kill(os.getpid(), signal.SIGKILL)
"""


def cli(*arguments):
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, stdin=subprocess.DEVNULL)


def run_stand_in(bench, *options, flags=()):
    needs("POSIX")  # for a script that runs by its first line, and dies of a signal
    (program := bench.home / "dsh").write_text(f"#!{sys.executable}\n{STAND_IN}")
    program.chmod(0o700)
    done = cli("run", *options, "--", program, "headless", *flags, "Go.")
    return done, [json.loads(line) for line in (bench.home / "starts").read_text().splitlines()]


def test_an_answer_that_dsh_died_before_printing_comes_from_the_log(bench):
    content = [{"type": "reasoning", "text": "Hm."}, {"type": "text", "text": "完成"}]
    bench.log(agentPreset=None).ask().add("assistant/message", message={"content": content}).end()
    done, starts = run_stand_in(bench)
    assert (done.returncode, done.stdout, len(starts)) == (0, "完成\n", 1)
    final = json.loads(run_stand_in(bench, flags=["--json"])[0].stdout)
    assert final == {"type": "final", "sessionId": "s", "reason": {"kind": "completed"}, "text": "完成"}


def test_a_task_that_waits_in_the_inbox_is_sent_again_as_the_same_message(bench):
    bench.log(agentPreset=None).queue("Go.")
    done, [(first, first_id), (second, second_id)] = run_stand_in(bench, "--max-restarts", "1")
    assert (done.returncode, first, second, first_id) == (137, ["-"], ["--session-id=s", "-"], second_id)


def test_a_newer_dshs_permission_flags_reach_every_start(bench):
    bench.log(agentPreset=None).ask()
    flags = ["--add-dir", "/a b", "--permission-mode=read-only", "--approval-policy", "never"]
    _, [_, (continuation, _, *_)] = run_stand_in(bench, "--max-restarts", "1", flags=flags)
    assert continuation == ["--session-id=s", *flags, "-"]


def test_a_job_whose_session_is_in_a_database_is_not_run_twice(bench):
    (folder := bench.home / "sessions" / ".segments").mkdir(parents=True)
    (folder / "sessions.sqlite").touch()
    done, starts = run_stand_in(bench, "--max-restarts", "1")
    assert (done.returncode, len(starts), "in SQLite" in done.stderr) == (137, 1, True)
