"""Forks whose header names no parent, in logs written as dsh 0.2.2 is read to write them."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from dsh_recovery_core import Sessions
from dsh_recovery_core.testing import write_log

SEED_END = (20, "session/end-seed", {"inherited": True})


def turn(number, at):
    return [
        (at, "turn/start", {"turn": number}),
        (at + 1, "turn/end", {"turn": number, "reason": {"kind": "completed"}}),
    ]


def log(home, name, created_at, events):
    header = {"type": "session", "version": 4, "id": name, "createdAt": created_at, "cwd": "/project"}
    rows = [{"type": kind, "seq": seq, "time": at, "data": data} for seq, (at, kind, data) in enumerate(events)]
    return write_log(home, map(json.dumps, [header | {"isSeeded": SEED_END in events}, *rows]))


@pytest.fixture
def home(tmp_path):
    log(tmp_path, "unrelated", 1, turn(1, 12) + turn(2, 90))
    log(tmp_path, "first", 2, turn(1, 10) + turn(2, 30))
    log(tmp_path, "second", 40, [*turn(1, 10), SEED_END, *turn(2, 50)])
    log(tmp_path, "early", 60, [*turn(1, 10), SEED_END])
    log(tmp_path, "late", 70, [*turn(1, 10), SEED_END, *turn(2, 50), SEED_END])
    return tmp_path


def parents(home):
    return {each.id: each.parent_id for each in Sessions(home).all() if each.is_fork}


def test_the_parent_is_the_session_that_wrote_the_last_inherited_event(home):
    assert parents(home) == {"second": "first", "early": "first", "late": "second"}


def test_a_record_of_version_1_comes_first_and_a_damaged_one_is_passed_over(home):
    (folder := home / "dsh-recovery" / "forks").mkdir(parents=True)
    record = folder / f"{hashlib.sha256(b'early').hexdigest()}.json"
    shutil.copy(Path(__file__).parents[1] / "samples" / "fork-v1.json", record)
    assert Sessions(home).get("early").parent_id == "second"
    record.write_text("{")
    assert Sessions(home).get("early").parent_id == "first"


def test_a_fork_whose_parent_is_gone_is_not_given_a_stranger(home):
    shutil.rmtree(Path(Sessions(home).get("first").log).parent)
    assert parents(home)["second"] is None
