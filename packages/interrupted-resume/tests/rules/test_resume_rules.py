"""Who is continued, when, and how often."""

import os

import anyio
import pytest
from support.resume_helpers import HOUR, Bench

from dsh_recovery_core import RecoveryError


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_a_session_that_is_not_yet_quiet_is_looked_at_again_then(bench):
    bench.log().ask()
    due = bench.now + 30_000
    assert bench.boot(after=5_000).scan() == []
    assert bench.verdict()["dueInMs"] == 25_000
    bench.now = due
    assert len(bench.scan()) == 1
    assert bench.scan() == []
    for line in ("s turn 1: defer: it has not yet been quiet for 30 s", "s turn 1: sent, attempt 1", "scan: 1 to "):
        assert bench.logged().count(line) == 1


def test_the_quiet_time_also_counts_from_boot(bench):
    bench.log().ask()

    async def start():
        with anyio.move_on_after(0):  # as in dsh, up to the wait for the first scan
            await bench.scheduler.run()

    bench.boot(after=HOUR)
    anyio.run(start)
    bench.now += 5_000
    assert (bench.scan(), bench.verdict()["dueInMs"]) == ([], 25_000)
    bench.now += 25_000
    assert len(bench.scan()) == 1


def test_a_clock_that_was_set_back_does_not_hold_it_up(bench):
    bench.log().ask()
    assert len(bench.boot(after=-HOUR).scan()) == 1


def test_several_sessions_start_staggered_the_latest_first(bench):
    for name in "ab":
        bench.log(name).ask()
    bench.boot("stagger_ms = 1234").scan()
    assert ([session for session, _, _ in bench.host.delivered], bench.verdict("a")["dueInMs"]) == (["b"], 1234)
    assert len(bench.scan()) == 1


def test_only_a_person_renews_the_window_whatever_the_words(bench):
    log = bench.log().ask()
    [text] = bench.boot(after=11 * HOUR).scan()
    assert bench.boot(after=2 * HOUR).code() == "old-prompt"
    log.reopen().ask("Go on", rpcId="continue-after-interrupted-s-2")
    assert bench.boot().code() == "old-prompt"
    log.reopen().ask(text, rpcId="typed")
    assert bench.boot().code() == "cut"


def test_setting_a_goal_is_a_prompt(bench):
    bench.log("scheduled").ask(kind="schedule")
    bench.log().add("command/run", name="goal", args=" ship it").ask(kind="goal")
    assert (bench.boot().code("scheduled"), bench.code()) == ("no-prompt", "cut")


def test_the_cap_holds_until_the_count_resets(bench):
    log = bench.log().ask()
    for step in range(2):
        assert len(bench.boot("max_attempts_per_session = 2").scan()) == 1
        log.call(f"step {step}", finished=True)
    assert bench.boot("max_attempts_per_session = 2").scan() == []
    assert (bench.code(), bench.status()["stats"]["quota"]["exhausted"]) == ("cap", 1)
    bench.now += HOUR
    assert (len(bench.scan()), bench.attempts()) == (1, 1)


@pytest.mark.parametrize(
    ("work", "code"),
    [
        (lambda log, n: None, "no-progress"),
        (lambda log, n: log.call("ls", finished=True).call("reboot", description=f"try {n}"), "same-call"),
    ],
)
def test_it_stops_after_three_that_get_nowhere_until_a_person_speaks(bench, work, code):
    log = bench.log().ask().call("reboot")
    for n in range(3):
        [text] = bench.boot().scan()
        assert "reboot" in text
        work(log, n)
    assert (bench.boot(after=2 * HOUR).scan(), bench.code()) == ([], code)
    log.reopen().ask("Try again.")
    assert len(bench.boot().scan()) == 1


def test_progress_keeps_it_going(bench):
    log = bench.log().ask()
    for n in range(6):
        assert len(bench.boot().scan()) == 1
        log.call("ls", finished=True).call(f"build {n}")
    assert bench.attempts() == 6


def test_a_working_folder_that_is_gone(bench):
    bench.log(cwd=str(bench.home / "gone")).ask()
    assert (bench.boot().scan(), bench.code()) == ([], "folder-gone")
    with pytest.raises(RecoveryError, match="folder is gone"):
        bench.continue_now()


def test_live_turns_subagents_and_jobs_are_left_alone(bench):
    bench.log("busy").ask()
    bench.log("just-done").ask()
    bench.log().ask().add("job/registered", jobId="j", label="serve").end()
    bench.child("c").ask()
    bench.boot("quiet_ms = 0\ncontinue_after_jobs = true")
    bench.host.sessions = {"busy": True, "just-done": False, "s": False, "c": True}
    assert bench.scan() == []
    assert [bench.code(name) for name in ("busy", "just-done", "s")] == ["running", "unsaved", "completed"]


def test_a_silent_subagent_counts_though_its_root_had_later_turns(bench):
    root = bench.log().ask().end()
    bench.child("c").ask().call("make")
    root.ask("Meanwhile?").end()
    [text] = bench.boot().scan()
    assert '- c, during bash {"command": "make"}' in text
    root.end()
    assert (bench.boot().scan(), bench.code()) == ([], "completed")
    bench.child("d").ask()
    [text] = bench.boot().scan()
    assert text.endswith("report back:\n- d")


def test_a_subagent_is_named_again_if_the_continuation_was_cut(bench):
    bench.log().ask().end()
    bench.child("c").ask()
    assert ["- c" in text for _ in range(2) for text in bench.boot().scan()] == [True, True]


def test_a_subagent_that_the_root_has_outlived_is_no_interruption(bench):
    disposed = bench.log().ask()
    bench.child("c").ask().end("aborted", "disposed")
    disposed.end()
    answered = bench.log("t").ask().end()
    opened_later = bench.child("d", "t").ask()
    answered.reopen().ask().end()
    opened_later.reopen()
    bench.log("u").ask().end()
    bench.child("stopped", "u").ask().end("aborted", "user")
    bench.child("below-it", "stopped").ask()
    assert bench.boot().scan() == []


def test_old_logs_are_not_read_and_a_damaged_one_spoils_nothing(bench):
    for name in ("old", "damaged"):
        bench.log(name).ask().path.write_text("not a log\n")
    os.utime(bench.logs["old"].path, (1000, 1000))
    os.utime(bench.logs["damaged"].path, (bench.now / 1000,) * 2)
    bench.log().ask()
    assert len(bench.boot().scan()) == 1
    codes = {each["sessionId"]: each["code"] for each in bench.status()["decisions"]}
    assert codes == {"s": "running", "damaged": "unreadable"}


def test_a_person_can_continue_what_is_too_old_to_be_listed(bench):
    bench.log().ask()
    assert bench.boot(after=72 * HOUR).status()["decisions"] == []
    assert (bench.code(), bench.verdict()["canContinue"]) == ("old-prompt", True)
    assert bench.continue_now()["delivery"] == "sent"
