"""One continuation: across cut sends, other scanners, other plugins and the original's state."""

import json
import shutil
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import anyio
import pytest
from support.resume_helpers import Bench

from dsh_recovery_core import Intent, RecoveryError, Sessions, Veto, hookimpl
from interrupted_resume import plugin
from interrupted_resume.continuing.scheduler import RETRY_MS

SAMPLES = Path(__file__).parents[1] / "samples"


class Killed(BaseException):
    pass


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.folder.mkdir()
    bench.log().ask()
    return bench


def neighbour(**hooks):
    return {"neighbour": SimpleNamespace(**{name: hookimpl(hook) for name, hook in hooks.items()})}


def hand_over_veto(bench, language="en"):
    other = bench.plugins["neighbour"]
    return anyio.run(other.veto, Intent("hand-over", other.sessions.get("s"), language=language))


@pytest.mark.parametrize("ledger", ["kept", "lost", "damaged"])
def test_a_send_that_was_cut_is_made_again_as_the_same_attempt(bench, ledger):
    bench.boot("max_attempts_per_session = 1").host.fault = Killed()
    with pytest.raises(Killed):
        bench.scan()
    assert bench.attempts() == 1  # counted before sending
    path = bench.folder / "ledger.json"
    if ledger != "kept":
        path.unlink() if ledger == "lost" else path.write_text('{"sessions": [')
    assert bench.boot("max_attempts_per_session = 1").code() == "retry"
    assert (len(bench.scan()), bench.host.delivered[0][1], bench.attempts()) == (1, "s:1", 1)
    assert [each.read_text() for each in bench.folder.glob("*damaged*")] == ['{"sessions": ['] * (ledger == "damaged")


def test_two_scanners_send_one_message(bench):
    first, second = ((bench.boot().host, bench.scheduler) for _ in range(2))

    async def race():
        async with anyio.create_task_group() as group:
            for _, scheduler in (first, second):
                group.start_soon(scheduler.scan)

    second[0].sessions = first[0].sessions  # stands for the lock that the winner takes
    anyio.run(race)
    assert len(first[0].delivered + second[0].delivered) == 1


def test_a_session_that_dsh_refuses_is_given_up_and_offered(bench):
    bench.boot(others=neighbour()).host.fault = RecoveryError("session/corrupt", "It cannot be loaded.")
    for _ in range(3):
        assert hand_over_veto(bench)
        bench.scan()
        bench.now += RETRY_MS
    assert bench.verdict()["reason"] == "the message could not be sent: It cannot be loaded"
    assert (hand_over_veto(bench), bench.attempts()) == (None, 1)


@pytest.mark.parametrize("action", ["hand-over", "dismiss", "rewind", "continue"])
def test_what_another_plugin_claimed_is_left_unless_a_person_asks(bench, action):
    other = bench.boot(others=neighbour()).plugins["neighbour"]
    anyio.run(other.claim, action, other.sessions.get("s"))
    bench.skip()
    assert (bench.scan(), bench.verdict()["reason"]) == ([], f"it has been dealt with (neighbour: {action})")
    assert bench.verdict()["claimedAs"] == action, "the banner's warning depends on it"
    assert bench.continue_now()["delivery"] == "sent"


def test_skipping_lasts_and_lifts_the_veto_on_a_hand_over(bench):
    bench.boot(others=neighbour(), after=0)
    assert hand_over_veto(bench).plugin == "interrupted-resume"
    assert "即将自动继续" in hand_over_veto(bench, "zh").reason
    with pytest.raises(RecoveryError, match="moved on"):
        bench.skip(turn=7)
    bench.skip(turn=1)
    assert hand_over_veto(bench) is None
    assert (bench.boot().scan(), bench.code()) == ([], "skipped")


@pytest.mark.parametrize("is_ours", [True, False])
def test_skip_waits_for_a_session_that_our_dsh_has_locked_but_not_yet_listed(bench, monkeypatch, is_ours):
    async def pause(seconds):
        if is_ours:
            bench.logs["s"].reopen()
            bench.host.sessions["s"] = False

    bench.boot()
    monkeypatch.setattr(Sessions, "is_held", lambda sessions, session: True)
    monkeypatch.setattr(anyio, "sleep", pause)
    with nullcontext() if is_ours else pytest.raises(RecoveryError, match="open"):
        bench.skip()
    assert bench.code() == ("skipped" if is_ours else "held")


def test_other_plugins_defer_deny_and_brief(bench):
    answers = [Veto("it is night", retry_in_ms=9_000)]
    others = neighbour(recovery_veto=lambda intent: answers[-1], recovery_briefing=lambda intent: [intent.language])
    assert bench.boot(others=others).scan() == []
    assert (bench.verdict()["decision"], bench.verdict()["dueInMs"]) == ("defer", 9_000)
    answers.append(Veto("never"))
    assert (bench.scan(), bench.verdict()["reason"]) == ([], "neighbour objects: never")
    assert bench.verdict()["values"] == {"plugin": "neighbour", "objection": "never"}
    with pytest.raises(RecoveryError, match="never"):
        bench.continue_now()
    bench.continue_now(force=True)
    assert bench.host.delivered[0][2].endswith("Also known:\n- en")


@pytest.mark.parametrize(
    ("config", "active", "state", "logged"),
    [
        ("enabled = false", [], "off", "off: `enabled` is false"),
        ("dry_run = true", [], "dry-run", "s turn 1: dry run, would continue"),
        ("", ["dsh-client-auto-continue"], "standing-down", "standing down: dsh-client-auto-continue is active"),
        ('extra_rivals = ["My-Continuer"]', ["my-continuer"], "standing-down", "my-continuer"),
    ],
)
def test_states_in_which_nothing_is_sent_or_claimed(bench, config, active, state, logged):
    bench.boot(config, others=neighbour()).host.plugins = active
    assert (bench.scan(), bench.status()["state"], hand_over_veto(bench)) == ([], state, None)
    assert logged in bench.logged()
    with pytest.raises(RecoveryError, match="Nothing was sent"):
        bench.continue_now()
    assert bench.boot().code() == "cut"


def test_a_rival_can_be_ignored(bench):
    bench.boot('ignored_rivals = ["dsh-restart"]').host.plugins = ["dsh-restart"]
    assert len(bench.scan()) == 1


def test_a_profile_that_cannot_continue_never_scans(bench):
    bench.boot("startup_delay_ms = 0").host.is_ready = False
    anyio.run(bench.scheduler.run)
    assert (bench.host.delivered, list(bench.folder.iterdir())) == ([], [])


def test_the_originals_ledger_is_honoured_and_kept(bench):
    original = (SAMPLES / "ledger-original.json").read_text()
    (bench.folder / "ledger.json").write_text("\ufeff" + original, newline="\r\n", encoding="utf-8")
    bench.log("parent").ask().end()
    bench.child("child", "parent").ask()
    assert (bench.boot().scan(), bench.code(), bench.code("parent")) == ([], "original", "original")

    bench.logs["s"].reopen().ask("Go on", rpcId="continue-after-interrupted-s-1")
    assert (len(bench.boot().scan()), bench.attempts()) == (1, 2)
    before, after = json.loads(original), json.loads((bench.folder / "ledger.json").read_text())
    del before["sessions"]["s"], after["sessions"]["s"]
    assert {key: after[key] for key in before} == before


def test_the_originals_waiting_message_gets_no_twin(bench):
    bench.logs["s"].queue("Go on", rpcId="continue-after-interrupted-s-1")
    assert (bench.boot().scan(), bench.code()) == ([], "original")


def test_version_1_opens_and_the_status_has_the_originals_shape(bench):
    shutil.copy(SAMPLES / "ledger-v1.json", bench.folder / "ledger.json")
    (bench.folder / "resume.log").write_text("".join(f"line {n}\n" for n in range(30)))
    status = bench.boot().status()
    assert status["ledger"] == [{"sessionId": "s", "attempts": 2, "lastTurn": 2, "at": 1_800_000_000_000}]
    assert (status["ok"], status["hasLog"], status["ledgerCount"]) == (True, True, 1)
    assert (status["stateDir"], status["recentLog"]) == (str(bench.folder), [f"line {n}" for n in range(10, 30)])
    assert status["config"] == {
        "enabled": True,
        "dryRun": False,
        "promptWindowMs": 43_200_000,
        "startupDelayMs": 5_000,
        "attemptResetMs": 3_600_000,
        "quietMs": 30_000,
        "maxAttemptsPerSession": 30,
    }
    stats = status["stats"]
    assert set(stats) == {"current", "recent", "summary", "quota"}
    assert stats["summary"] == {"count": 1, **dict.fromkeys(("avgMs", "medianMs", "p90Ms", "minMs", "maxMs"), 31_000)}
    assert set(stats["quota"]) == {"cap", "resetMs", "maxUsed", "maxPercent", "exhausted", "nearCap", "top"}


def test_a_newer_ledger_is_refused_untouched(bench):
    newer = '{"version": 2, "sessions": "of another shape"}'
    (bench.folder / "ledger.json").write_text(newer)
    assert (bench.boot().scan(), bench.status()["state"]) == ([], "off")
    [finding] = plugin.recovery_doctor(bench.recovery)
    assert (finding.level, "version 2, newer" in finding.text) == ("problem", True)
    assert (bench.folder / "ledger.json").read_text() == newer
