"""`dsh-recovery repair`, with no dsh. interrupted-resume's tests have it mend a real dsh's log."""

import json
import shutil

import click
import pytest
from click.testing import CliRunner

from dsh_recovery_core import file_lock
from dsh_recovery_core.cli import main
from dsh_recovery_core.sessions.lines import zstd

HEADER = {"type": "session", "version": 4, "id": "s", "createdAt": 1}
ROWS = [HEADER, *({"type": "step/start", "seq": n, "time": 1, "data": {"turn": 1}} for n in range(3))]
FRAMES = [zstd.compress(json.dumps(row).encode() + b"\n") for row in ROWS]
WHOLE = b"".join(FRAMES)


@pytest.fixture
def log(dsh_home, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    (folder := dsh_home / "sessions" / "--test--" / "s").mkdir(parents=True)
    return folder / "session.v4.jsonl.zstd"


def repair(*arguments, answer=None):
    return CliRunner().invoke(main, ["repair", "s", *arguments], input=answer, catch_exceptions=False)


@pytest.mark.parametrize(("end", "said"), [(bytes(4096), "all zero bytes"), (b"\xffjunk" * 9, "No event can be read")])
def test_it_shows_asks_and_keeps_the_original(log, end, said):
    log.write_bytes(WHOLE + end)
    declined = repair(answer="n\n")
    assert "Kept: 3 events, the last in turn 1" in declined.output
    assert f"Dropped: the last {len(end):,} bytes" in declined.output
    assert (said in declined.output, declined.exit_code, log.read_bytes()) == (True, 1, WHOLE + end)

    assert "No dsh was found to check" in repair(answer="y\n").output
    assert (log.read_bytes(), [each.read_bytes() for each in log.parent.glob("*.bak")]) == (WHOLE, [WHOLE + end])
    assert "is not damaged" in repair("--yes").output


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (FRAMES[0] + FRAMES[1] + bytes(40) + FRAMES[3], "1 events before that and 1 after"),
        (FRAMES[0] + FRAMES[1] + FRAMES[3] + bytes(40), "dsh-recovery checkpoints resume s"),
        (bytes(40) + WHOLE, "its header cannot be decompressed"),
    ],
    ids=["zeros", "missing", "header"],
)
def test_damage_further_back_is_only_reported(log, data, cause):
    log.write_bytes(data)
    done = repair("--yes")
    assert (done.exit_code, cause in done.stderr, log.read_bytes()) == (1, True, data)


def test_it_refuses_while_the_session_is_held(log):
    log.write_bytes(WHOLE + bytes(64))
    with file_lock(log.with_name("session.lock")):
        assert (repair("--yes").exit_code, log.read_bytes()) == (1, WHOLE + bytes(64))


def test_a_log_that_grew_while_the_user_thought_is_left_alone(log, monkeypatch):
    log.write_bytes(WHOLE[: -len(FRAMES[3])] + bytes(64))
    monkeypatch.setattr(click, "confirm", lambda *_, **__: log.write_bytes(WHOLE))
    assert ("has changed meanwhile" in repair().stderr, log.read_bytes()) == (True, WHOLE)


def test_doctor_finds_damage_in_the_middle(log):
    log.write_bytes(FRAMES[0] + bytes(40) + FRAMES[2] + FRAMES[3])
    assert "The log of session s is damaged" in CliRunner().invoke(main, ["doctor"]).output
