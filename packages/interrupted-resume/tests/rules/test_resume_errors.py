"""Turns that ended in an error."""

import pytest
from support.resume_helpers import HOUR, Bench

ON = "continue_after_errors = true\n"
PASSING = ["EMPTY_RESPONSE", "RATE_LIMIT", "SERVER", "TIMEOUT", "TRANSPORT"]
LASTING = ["AUTH", "QUOTA", "INVALID_REQUEST", "CONTEXT_WINDOW_EXCEEDED", "SOMETHING_NEW", None]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.mark.parametrize("code", ["RATE_LIMIT", "AUTH"])
def test_by_default_only_a_person_continues_after_an_error(bench, code):
    bench.log().ask().fail(code)
    assert (bench.boot(after=HOUR).scan(), bench.code(), bench.verdict()["canContinue"]) == ([], "error", True)
    assert [each["failed"] for each in bench.status()["decisions"]] == ["passing" if code in PASSING else "lasting"]
    assert bench.continue_now()["delivery"] == "sent"
    assert bench.host.delivered[0][2].startswith(f"[Auto-resume] Turn 1 ended early, in an error ({code}).")


@pytest.mark.parametrize("code", PASSING + LASTING)
def test_only_passing_errors_are_continued_automatically(bench, code):
    bench.log().ask().fail(code)
    assert len(bench.boot(ON, after=HOUR).scan()) == (code in PASSING)


def test_each_delay_is_used_once_across_restarts_and_then_it_gives_up(bench):
    log = bench.log().ask().fail()
    for delay in (60_000, 120_000, 300_000, 900_000, 1_800_000):
        assert (bench.boot(ON, after=10_000).verdict()["dueInMs"], bench.scan()) == (delay - 10_000, [])
        assert len(bench.boot(ON, after=delay - 10_000).scan()) == 1
        log.fail()
    assert bench.boot(ON, after=2 * HOUR).scan() == []
    assert bench.verdict()["reason"] == "the model still fails after 5 more tries"
    assert bench.continue_now()["delivery"] == "sent"


@pytest.mark.parametrize(
    "news", [lambda log: log.call("ls", finished=True), lambda log: log.fail().ask("Again.")], ids=["answer", "prompt"]
)
def test_an_answer_or_a_prompt_starts_the_delays_again(bench, news):
    log = bench.log().ask().fail()
    assert len(bench.boot(ON).scan()) == 1
    news(log).fail()
    assert bench.boot(ON, after=0).verdict()["dueInMs"] == 60_000


def test_errors_between_answers_end_at_the_cap(bench):
    log = bench.log().ask().fail()
    for _ in range(2):
        assert len(bench.boot(ON + "max_attempts_per_session = 2").scan()) == 1
        log.call("ls", finished=True).fail()
    assert (bench.boot(ON + "max_attempts_per_session = 2").scan(), bench.code()) == ([], "cap")


def test_a_wait_that_ran_out_while_dsh_was_down_still_gets_a_countdown(bench):
    bench.log().ask().fail()
    bench.boot(ON, after=HOUR).scheduler.note_boot()
    assert (bench.scan(), bench.verdict()["dueInMs"]) == ([], 30_000)


def test_skip_ends_the_wait_for_good(bench):
    bench.log().ask().fail()
    bench.boot(ON, after=0).skip()
    assert (bench.boot(ON, after=HOUR).scan(), bench.code()) == ([], "skipped")


def test_after_an_outage_one_session_tries_at_a_time(bench):
    for name in "abc":
        bench.log(name).ask().fail("SERVER")

    def woken():
        for _ in range(3):
            bench.scan()
        return "".join(session for session, _, _ in bench.host.delivered)

    bench.boot(ON)
    assert (woken(), bench.code("a")) == ("c", "outage")
    bench.logs["c"].fail("SERVER")
    assert woken() == "cb"
    bench.logs["b"].call("ls")  # the model answers again
    assert woken() == "cba"


def test_a_silent_try_holds_the_others_back_for_two_minutes_only(bench):
    for name in "ab":
        bench.log(name).ask().fail()
    assert len(bench.boot(ON).scan() + bench.scan()) == 1
    bench.now += 120_000
    assert len(bench.scan()) == 1
