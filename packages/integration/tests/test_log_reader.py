"""Core's reader on the logs that real dsh wrote, whole, cut and corrupted."""

import json
import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dsh_recovery_core import RecoveryError, Sessions
from dsh_recovery_core.sessions import lines
from dsh_recovery_core.sessions.lines import zstd
from dsh_recovery_core.testing import write_log

CORPUS = Path(__file__).parent / "corpus"
EXPECTED = json.loads((CORPUS / "expected.json").read_text())
SAMPLE = (CORPUS / "continued-bg-child" / "session-kill-bg-child.jsonl").read_bytes().splitlines(keepends=True)
fuzz = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


def frame(data):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1})
    return compressor.compress(data) + compressor.flush()


def frames(rows):
    return [frame(rows[0]), *(frame(b"".join(rows[start : start + 3])) for start in range(1, len(rows), 3))]


def store(home, rows, data=None):
    """Store `rows` as a plain log or, given `data`, that as the compressed one."""
    path = write_log(home, [row.decode() for row in rows])
    if data is not None:
        path.unlink()
        path.with_suffix(".jsonl.zstd").write_bytes(data)


def only(home, scenario):
    [path] = (CORPUS / scenario).iterdir()
    write_log(home, path.read_text().splitlines())
    sessions = Sessions(home)
    return sessions.tail(sessions.all()[0])


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("scenario", EXPECTED)
def test_it_agrees_with_dsh(tmp_path, scenario, compressed):
    for path in (CORPUS / scenario).iterdir():
        rows = path.read_bytes().splitlines(keepends=True)
        store(tmp_path, rows, b"".join(frames(rows)) if compressed else None)
    (tmp_path / "storages").mkdir()
    archive = {"global": {"archivedSessionIds": EXPECTED[scenario]["archived"]}}
    (tmp_path / "storages" / "workspace.json").write_text(json.dumps(archive))

    found = Sessions(tmp_path).all()
    assert [each.id for each in found if each.archived] == EXPECTED[scenario]["archived"]
    turns = {each.id: each.last_turn for each in found}
    assert {name: (turn.number, turn.ending, turn.cause, turn.error) for name, turn in turns.items()} == {
        name: (seen["turn"], why["kind"], why.get("reason", {}).get("kind"), why.get("error", {}).get("message"))
        for name, seen in EXPECTED[scenario]["inspect"].items()
        for why in [seen["reason"]]
    }


def test_what_was_in_flight(tmp_path):
    assert [call.name for call in only(tmp_path / "a", "sigkill-then-opened").open_calls] == ["bash"]
    assert [call.awaiting_approval for call in only(tmp_path / "b", "sigkill-approval").open_calls] == [True]
    claimed = only(tmp_path / "c", "sigkill-claimed")
    assert (claimed.unseen, claimed.inbox) == ([claimed.last_prompt], [])
    queued = only(tmp_path / "d", "sigkill-queued")
    assert (queued.inbox, queued.unseen) == ([queued.last_prompt], [])
    dropped = only(tmp_path / "e", "sigterm-queued")
    assert (dropped.dropped, dropped.inbox) == ([dropped.last_prompt], [])
    done = only(tmp_path / "f", "completed")
    assert done.open_calls == done.inbox == done.unseen == done.dropped == []


def test_a_fork_only_inherits_a_cut_turn(tmp_path):
    for path in (CORPUS / "fork-of-interrupted").iterdir():
        write_log(tmp_path, path.read_text().splitlines())
    assert {each.parent_id: each.is_cut for each in Sessions(tmp_path).all()} == {None: True, "session-fork": False}


@fuzz
@given(st.data())
def test_a_torn_tail_reads_as_a_forward_decoder_would_read_it(tmp_path, data):
    pieces = frames(SAMPLE)
    count = data.draw(st.integers(1, len(pieces) - 1))
    torn = pieces[count][: len(pieces[count]) - data.draw(st.integers(1, len(pieces[count])))]
    content = b"".join(map(zstd.decompress, pieces[:count])) + zstd.ZstdDecompressor().decompress(torn)
    (tmp_path / "log").write_bytes(b"".join(pieces[:count]) + torn)
    with (tmp_path / "log").open("rb") as file:
        assert [line for _, line in lines.lines_backwards(file, True)][::-1] == content.split(b"\n")[:-1]

    plain = b"".join(SAMPLE)[: data.draw(st.integers(0, sum(map(len, SAMPLE))))]
    (tmp_path / "log").write_bytes(plain)
    with (tmp_path / "log").open("rb") as file:
        assert [line for _, line in lines.lines_backwards(file, False)][::-1] == plain.split(b"\n")[:-1]


@settings(fuzz, max_examples=300)
@given(st.booleans(), st.integers(0, 40_000), st.integers(0, 8), st.binary(max_size=8) | st.just(b"null"))
def test_corruption_is_a_reported_problem_and_never_a_crash(tmp_path, compressed, position, length, junk):
    whole = b"".join(frames(SAMPLE) if compressed else SAMPLE)
    position %= len(whole)
    shutil.rmtree(tmp_path / "sessions", ignore_errors=True)
    write_log(tmp_path, ['{"type":"session","version":4,"id":"healthy","createdAt":1}'])
    (folder := tmp_path / "sessions" / "--x--" / "hurt").mkdir(parents=True)
    name = "session.v4.jsonl.zstd" if compressed else "session.v4.jsonl"
    (folder / name).write_bytes(whole[:position] + junk + whole[position + length :])

    sessions = Sessions(tmp_path)
    hurt, healthy = sorted(sessions.all(), key=lambda each: each.id == "healthy")
    assert healthy.problem is None
    codes = set()
    for read in (sessions.tail, sessions.turns, sessions.title, sessions.damage):
        try:
            read(hurt)
        except RecoveryError as error:
            codes.add(error.code)
    assert codes <= {"damaged-log"}
    assert codes or not hurt.problem


@pytest.mark.parametrize("spoil", [lambda data: data + bytes(64), lambda data: data[:-1] + bytes([data[-1] ^ 1])])
def test_padding_or_a_bad_checksum_is_damage(tmp_path, spoil):
    store(tmp_path, SAMPLE, spoil(b"".join(frames(SAMPLE))))
    sessions = Sessions(tmp_path)
    [session] = sessions.all()
    assert (session.damaged, session.problem, sessions.damage(session).is_at_end) == (True, None, True)
    assert [turn.number for turn in sessions.turns(session)] == [1, 2]


@fuzz
@given(st.booleans(), st.data())
def test_zeros_anywhere_lose_only_the_events_that_they_cover(tmp_path, compressed, data):
    pieces = frames(SAMPLE) if compressed else [b"".join(SAMPLE[n : n + 3]) for n in range(-2, len(SAMPLE), 3)]
    pieces[0] = frame(SAMPLE[0]) if compressed else SAMPLE[0]
    hurt = data.draw(st.integers(1, len(pieces) - 1))
    zeros = bytes(len(pieces[hurt]) - 1) + b"\n"
    shutil.rmtree(tmp_path / "sessions", ignore_errors=True)
    path = write_log(tmp_path, [SAMPLE[0].decode()])
    path = path.rename(path.with_suffix(".jsonl.zstd")) if compressed else path
    path.write_bytes(b"".join([*pieces[:hurt], zeros, *pieces[hurt + 1 :]]))
    sessions = Sessions(tmp_path)
    damage = sessions.damage(sessions.all()[0])
    assert (damage.offset, damage.events_before) == (len(b"".join(pieces[:hurt])), 3 * (hurt - 1))
    assert damage.events_after == len(SAMPLE[1 + 3 * hurt :])


def test_only_the_tail_is_read(tmp_path):
    pieces = frames(SAMPLE)
    store(tmp_path, SAMPLE, b"".join([pieces[0], b"never decoded" * 100_000, *pieces[2:]]))
    sessions = Sessions(tmp_path)
    [session] = sessions.all()
    assert (session.last_turn.number, sessions.tail(session).finished_calls) == (2, 1)
    assert (session.damaged, sessions.damage(session).offset) == (False, len(pieces[0]))


def test_old_logs_can_be_left_out_and_events_have_times(tmp_path):
    os.utime(write_log(tmp_path, [row.decode() for row in SAMPLE]), (1000, 1000))
    sessions = Sessions(tmp_path)
    assert sessions.all(since=1_000_001) == []
    [session] = sessions.all(since=1_000_000)
    last = json.loads(SAMPLE[-1])
    assert next(sessions.timed_events(session, "turn/end")) == (last["time"], "turn/end", last["data"])


def test_a_frame_that_inflates_past_the_limit_is_refused_under_a_memory_cap(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_FRAME_BYTES", 1 << 20)
    store(tmp_path, SAMPLE, frame(SAMPLE[0]) + frame(b" " * (64 << 20)))
    tracemalloc.start()
    [session] = Sessions(tmp_path).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "larger than the limit of 1 MiB" in session.problem
    assert peak < 4 << 20


def test_half_an_emoji_is_no_damage(tmp_path):
    title = rb'{"type":"session/title","seq":0,"time":1,"data":{"title":"\\ud83d \ud83d\ude00 \ud83d"}}'
    store(tmp_path, [SAMPLE[0], title])
    sessions = Sessions(tmp_path)
    assert sessions.title(sessions.all()[0]) == "\\ud83d 😀 \ufffd"


@pytest.mark.parametrize("name", ["", ".", "..", "../--test--/session-kill-bg-child", "a\0", "x" * 9999], ids=range(6))
def test_an_id_cannot_leave_its_folder(tmp_path, name):
    store(tmp_path, SAMPLE)
    with pytest.raises(RecoveryError, match="There is no session"):
        Sessions(tmp_path).get(name)


def test_processes_of_a_dead_dsh_are_found(tmp_path):
    write_log(tmp_path, [json.dumps({"type": "session", "version": 4, "id": tmp_path.name, "createdAt": 1})])
    sessions = Sessions(tmp_path)
    [session] = sessions.all()
    command = [sys.executable, "-c", "print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env={"DSH_SESSION_ID": session.id}, **pipes) as the_users:
        the_users.stdout.readline()
        assert sessions.orphans(session) == []
    with subprocess.Popen(command, env={"DSH_SESSION_ID": session.id, "DSH_SHELL": "1"}, **pipes) as process:
        process.stdout.readline()
        assert not sessions.is_held(session)
        started = {
            process.pid,
            *(each.pid for each in psutil.Process(process.pid).children()),
        }
        assert {each.pid for each in sessions.orphans(session, among=[])} == started
    assert sessions.orphans(session) == []
