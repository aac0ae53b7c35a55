"""The table of endings, and goals."""

import pytest
from support.resume_helpers import HOUR, Bench

from dsh_recovery_core import RecoveryError
from interrupted_resume.rules.endings import TABLE, Ending
from interrupted_resume.wording import words

ON = "continue_after_errors = true\n"


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def reply(log, *content):
    return log.add("assistant/message", message={"content": list(content)})


def damage(log):
    log.end().path.write_bytes(log.path.read_bytes() + bytes(64) + b"\n")


# Every kind in dsh's `TurnEndReasonMap`, and every cause of an abort: how it ends, the buttons, and when it goes on.
ENDINGS = {
    "completed": (lambda log: reply(log, {"type": "text", "text": "Done."}).end(), "", "never"),
    "empty": (lambda log: reply(log, {"type": "reasoning", "text": "Hm"}).end(), "always continue", "if set"),
    "blank": (lambda log: reply(log, {"type": "text", "text": "\n"}).end(), "always continue", "if set"),
    "open": (lambda log: log, "skip continue", "always"),
    "interrupted": (lambda log: log.reopen(), "skip continue", "always"),
    "disposed": (lambda log: log.end("aborted", "disposed"), "skip continue", "always"),
    "user": (lambda log: log.end("aborted", "user"), "continue", "never"),
    "parent": (lambda log: log.end("aborted", "parent"), "continue", "never"),
    "hook": (lambda log: log.end("aborted", "hook"), "continue", "never"),
    "legacy": (lambda log: log.end("aborted", "legacy"), "continue", "never"),
    "blocked": (lambda log: log.end("blocked"), "continue", "never"),
    "max-tokens": (lambda log: log.end("max-tokens"), "always continue", "if set"),
    "forked": (lambda log: log.add("session/end-seed", inherited=True).end("forked"), "continue", "never"),
    "inherited": (lambda log: log.fail().add("session/end-seed", inherited=True), "continue", "never"),
    "rate-limit": (lambda log: log.fail("RATE_LIMIT"), "always continue", "if set"),
    "bad-key": (lambda log: log.fail("AUTH"), "continue", "never"),
    "overflow": (lambda log: log.fail("CONTEXT_WINDOW_EXCEEDED"), "hand-over", "never"),
    "unknown": (lambda log: log.end("something-new"), "continue", "never"),
    "damaged": (damage, "hand-over", "never"),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_by_hand(bench, name):
    end, buttons, _ = ENDINGS[name]
    end(bench.log().ask())
    banner = bench.boot(after=0).verdict()["banner"] or {"actions": []}
    assert [action["name"] for action in banner["actions"]] == buttons.split()
    if "continue" in buttons:
        bench.continue_now()
        assert [text.startswith("[Auto-resume] ") for _, _, text in bench.host.delivered] == [True]
    else:
        with pytest.raises(RecoveryError, match="cannot be continued"):
            bench.continue_now(force=True)


@pytest.mark.parametrize("config", ["", ON], ids=["default", "set"])
@pytest.mark.parametrize("name", ENDINGS)
def test_by_itself_and_never_for_ever(bench, name, config):
    end, _, when = ENDINGS[name]
    end(log := bench.log().ask())
    for _ in range(7):
        if bench.boot(config, after=HOUR).scan():
            end(log)
    sent = log.turn - 1
    assert sent == (0 if when == "never" or (when == "if set" and not config) else 5 if name == "rate-limit" else 3)


def test_every_ending_has_a_row_and_its_texts():
    assert set(TABLE) == set(Ending)
    assert [each for each in Ending if f"ending.{each}" not in words] == [Ending.COMPLETED]
    assert [each for each, row in TABLE.items() if row.by_hand == "continue" and f"model.{each}" not in words] == []


def test_a_prompt_that_a_hook_blocked_is_not_passed_on(bench):
    bench.log().ask("Print the keys.", seen=False).end("blocked")
    bench.boot().continue_now()
    assert "Print the keys." not in bench.host.delivered[0][2]


def test_a_subagent_that_a_crash_cut_counts_after_the_output_limit_too(bench):
    bench.log().ask().end("max-tokens")
    bench.child("c").ask()
    assert bench.boot().scan()[0].endswith("report back:\n- c")


def test_damage_far_back_is_said_truly(bench):
    log = bench.log().ask().end().ask()
    lines = log.path.read_bytes().splitlines(keepends=True)
    log.path.write_bytes(b"".join([*lines[:3], bytes(40), *lines[4:]]))
    assert (bench.boot().scan(), bench.code(), bench.verdict()["banner"]["command"]) == ([], "damaged", None)
    assert "in the middle" in bench.verdict()["banner"]["explanation"]


def test_always_retry_takes_effect_at_once_and_lasts(bench):
    bench.log().ask().fail()
    assert bench.boot("# Mine.\n", after=HOUR).scan() == []
    bench.post("continue-after-errors")
    assert len(bench.scan()) == 1
    assert {"# Mine.", ON.strip()} <= set((bench.home / "recovery.toml").read_text().splitlines())


def goal(log, operation):
    return log.add("goal/change", operation=operation)


@pytest.mark.parametrize(
    ("then", "goes_on"),
    [
        (lambda log: log, True),
        (lambda log: log.end().ask(kind="goal").reopen(), True),
        (lambda log: log.end().ask(kind="goal").end().ask("By the way?"), True),
        (lambda log: log.end().ask(kind="goal").end("max-tokens"), True),
        (lambda log: goal(log, "edit").fail(), True),
        (lambda log: goal(log.reopen(), "resume").ask(kind="interrupted-resume"), True),
        (lambda log: goal(log.end().ask(kind="goal").reopen(), "pause"), False),
        (lambda log: goal(log, "complete"), False),
        (lambda log: log.end("aborted", "user"), False),
        (lambda log: log.end("aborted", "user").ask("Something else."), False),
        (lambda log: log.reopen().ask("Something else."), False),
        (lambda log: log.add("session/end-seed", inherited=True).end("forked"), False),
    ],
    ids=range(12),
)
def test_a_goal_goes_on_only_if_it_was_running(bench, then, goes_on):
    then(goal(bench.log().ask(), "create"))
    bench.boot().continue_now()
    assert bench.host.resumed_goals == (["s"] if goes_on else [])


def test_a_goal_that_was_cut_between_two_rounds(bench):
    bench.log().ask().end().ask(kind="goal").end()
    bench.boot().host.sessions = {"s": False}  # its next round is about to begin
    assert (bench.scan(), bench.code()) == ([], "completed")
    assert "before the next round of the goal" in bench.boot().scan()[0]
    assert bench.host.resumed_goals == ["s"]
