"""interrupted-resume's decision for each way that dsh can stop, on the logs that real dsh wrote."""

import json
import os
from pathlib import Path

import pytest
from support.resume_helpers import Bench

from dsh_recovery_core.testing import write_log

CORPUS = Path(__file__).parent / "corpus"
EXPECTED = json.loads((CORPUS / "expected.json").read_text())

# Per scenario: the reasons for its root sessions, and what the model must be told.
OUTCOMES = {
    "child-done": ("completed", None),
    "completed": ("completed", None),
    "continued-bg-child": ("completed", None),
    "fork-mid-turn": ("fork", None),
    "fork-of-interrupted": ("cut fork", "during turn 1"),
    "model-error": ("error", None),
    "sdk-close-and-kill": ("other-profile", None),
    "sigkill-approval": ("cut", "so they did not run:\n- "),
    "sigkill-ask-user": ("cut", 'never answered:\n- {"questions": [{"id": "q", "question": "Which?"'),
    "sigkill-bash": ("cut", 'not at all:\n- bash {"description": "x", "command": "echo $$ > pid'),
    "sigkill-bg-child": ("subagent-cut", "report back:\n- c7bd81b0-0f91-47d4-9583-9a20263e77bb"),
    "sigkill-bg-job": ("jobs", None),
    "sigkill-claimed": ("cut", "It is the request to work on:\ngo "),
    "sigkill-goal": ("cut", "during turn 2"),
    "sigkill-grandchild": ("subagent-cut", "report back:\n- 66a04dee-3772-4a7b-91e3-655189af0e8f"),
    "sigkill-queued": ("cut", "during turn 1"),
    "sigkill-retry-wait": ("cut", "during turn 1"),
    "sigkill-stopped-parent": ("stopped", None),
    "sigkill-stream": ("cut", "during turn 1"),
    "sigkill-then-archived": ("archived", None),
    "sigkill-then-opened": ("cut", "not at all:\n- bash "),
    "sigkill-workflow-child": ("cut", "report back:\n- a1b49b9b-8a6d-4fe0-977e-fb01a33186a5"),
    "sigterm-bash": ("cut", "not at all:\n- bash "),
    "sigterm-queued": ("cut", "tell the user:\n- second prompt"),
    "sigterm-retry-wait": ("cut", "during turn 2"),
    "user-stop": ("stopped", None),
    "v3-format": ("old-format", None),
}


def load(home, scenario, edit=lambda rows: rows):
    """A bench whose clock stands at the scenario's last event. Its working folder is made to exist."""
    bench = Bench(home)
    logs = [edit(list(map(json.loads, path.read_text().splitlines()))) for path in (CORPUS / scenario).iterdir()]
    bench.now = max(row.get("time", row.get("createdAt")) for rows in logs for row in rows)
    for header, *events in logs:
        events = [{**event, "seq": seq} for seq, event in enumerate(events)]
        path = write_log(home, map(json.dumps, [{**header, "cwd": str(home)}, *events]))
        os.utime(path, (bench.now / 1000,) * 2)
    (home / "storages").mkdir()
    archive = {"global": {"archivedSessionIds": EXPECTED[scenario]["archived"]}}
    (home / "storages" / "workspace.json").write_text(json.dumps(archive))
    return bench


def through_last(kind):
    """The log as a kill just after the last event of that type leaves it."""
    return lambda rows: rows[: max(i for i, row in enumerate(rows) if row["type"] == kind) + 1]


def plus(*events):
    return lambda rows: [*rows, *({"type": kind, "time": rows[-1]["time"], "data": data} for kind, data in events)]


def codes(bench):
    return " ".join(sorted({each["code"] for each in bench.status()["decisions"]} - {"subagent"}))


@pytest.mark.parametrize("scenario", EXPECTED)
def test_each_scenario_gives_its_decision(tmp_path, scenario):
    bench = load(tmp_path, scenario).boot()
    reasons, told = OUTCOMES[scenario]
    assert codes(bench) == reasons
    messages = bench.scan() + bench.scan()
    assert [session for session, _, _ in bench.host.delivered] == EXPECTED[scenario]["continue"]
    assert all(told in message for message in messages)


@pytest.mark.parametrize("scenario", EXPECTED)
def test_nothing_is_sent_before_the_quiet_time_or_after_the_window(tmp_path, scenario):
    bench = load(tmp_path, scenario).boot("quiet_ms = 600000", after=0)
    deferred = [each["sessionId"] for each in bench.status()["decisions"] if each["decision"] == "defer"]
    assert deferred == EXPECTED[scenario]["continue"]
    assert bench.scan() == bench.boot(after=13 * 3_600_000).scan() == []


SECOND = {"id": "second", "source": {"kind": "user"}, "content": [{"type": "text", "text": "and this"}]}
STEERED = ("agent/inbox/spliced", {"target": "next-step", "start": 0, "inserted": [SECOND]})
QUEUED = ("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [SECOND]})
SECOND_CALL = ("tool/call", {"callId": "two", "name": "write", "arguments": '{"file_path": "b.txt"}'})


@pytest.mark.parametrize(
    ("scenario", "edit", "reason", "told"),
    [
        pytest.param("sigkill-bash", plus(SECOND_CALL), "cut", '\n- write {"file_path": "b.txt"}', id="two-calls"),
        pytest.param("completed", through_last("step/end"), "cut", "during turn 1", id="between-steps"),
        pytest.param("completed", lambda rows: rows[:4], "no-turn", None, id="accepted-but-never-written"),
        pytest.param("sigkill-stream", plus(STEERED), "cut", "during turn 1", id="steered"),
        pytest.param("user-stop", plus(QUEUED), "stopped", None, id="stop-with-queue"),
    ],
)
def test_variants_that_differ_from_a_recorded_log_in_a_few_events(tmp_path, scenario, edit, reason, told):
    bench = load(tmp_path, scenario, edit).boot()
    assert codes(bench) == reason
    assert [told in message and "and this" not in message for message in bench.scan()] == ([True] if told else [])


def test_a_forked_subagent_counts_only_if_its_own_turn_was_cut(tmp_path):
    def seeded(position):
        def edit(rows):
            marker = {"type": "session/end-seed", "time": rows[1]["time"], "data": {"inherited": True}}
            return [*rows[:position], marker, *rows[position:]] if "origin" in rows[0] else rows

        return edit

    assert codes(load(tmp_path / "own", "sigkill-bg-child", seeded(1)).boot()) == "subagent-cut"
    assert codes(load(tmp_path / "inherited", "sigkill-bg-child", seeded(99)).boot()) == "completed"


def test_continuing_after_a_lost_job_is_opt_in(tmp_path):
    [message] = load(tmp_path, "sigkill-bg-job").boot("continue_after_jobs = true").scan()
    assert "background jobs, and their outcome is unknown:\n- echo $$ > pid" in message


def test_a_session_that_another_process_holds_is_left_until_it_lets_go(tmp_path):
    fcntl = pytest.importorskip("fcntl")
    bench = load(tmp_path, "sigkill-stream").boot()
    with next(tmp_path.glob("sessions/*/*")).joinpath("session.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert (bench.scan(), codes(bench)) == ([], "held")
    assert len(bench.scan()) == 1
