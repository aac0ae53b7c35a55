"""What the model is told."""

import pytest
from support.resume_helpers import Bench

from interrupted_resume.rules.verdict import Why
from interrupted_resume.wording import words


@pytest.mark.parametrize(
    ("prompt", "start", "parts"),
    [
        ("Fix it.", "[Auto-resume", ["turn 1", "not a new request", "git", "deploys", "stop and report"]),
        ("修好它。", "[自动续跑", ["第 1 轮", "不是新的需求", "git", "部署", "停下来"]),
    ],
)
def test_it_follows_the_language_of_the_prompt(tmp_path, prompt, start, parts):
    bench = Bench(tmp_path)
    bench.log().ask(prompt)
    [text] = bench.boot().scan()
    assert text.startswith(start)
    assert [part for part in parts if part not in text] == []
    assert prompt not in text


def test_a_prompt_that_the_model_never_saw_keeps_its_layout(tmp_path):
    bench = Bench(tmp_path)
    bench.log().ask("Run {this}:\n    make all", seen=False, extra=[{"type": "image"}])
    [text] = bench.boot().scan()
    assert "\nRun {this}:\n    make all\n[It had 1 attachment(s)" in text


@pytest.mark.parametrize("stopped", [False, True], ids=["shutdown", "stopped-by-the-user"])
def test_a_question_and_an_approval_that_a_shutdown_took_back_are_still_unanswered(tmp_path, stopped):
    bench = Bench(tmp_path)
    log = bench.log().ask()
    log.add("tool/call", callId="q", name="ask_user_question", arguments="Which?")
    log.add("tool/result", message={"source": {"kind": "tool", "callId": "q"}}, error={"code": "ASK_ABORTED"})
    for call, outcome in (("deploy", "cancelled"), ("wipe", "rejected")):
        log.add("tool/call", callId=call, name="bash", arguments=call).add("approval/asked", id=call, callId=call)
        log.add("approval/decided", id=call, outcome=outcome)
        log.add("tool/result", message={"source": {"kind": "tool", "callId": call}})
    if stopped:
        log.end("aborted", "user").ask("Something else.")
    [text] = bench.boot().scan()
    assert ["never answered:\n- Which?" in text, "did not run:\n- bash deploy" in text] == [not stopped] * 2
    assert "wipe" not in text


def test_its_length_is_bounded(tmp_path):
    bench = Bench(tmp_path)
    log = bench.log().ask("start" + "z" * 50_000 + "end", seen=False)
    for n in range(20):
        log.add("tool/call", callId=str(n), name="bash", arguments="x" * 5000)
        log.add("job/registered", jobId=str(n), label="y" * 5000)
    [text] = bench.boot().scan()
    assert len(text) < 15_000
    assert (text.count("and 12 more"), "\nstartz" in text, text.endswith("zend")) == (2, True, True)


def test_every_reason_has_a_text():
    assert [why for why in Why if f"why.{why}" not in words] == []
