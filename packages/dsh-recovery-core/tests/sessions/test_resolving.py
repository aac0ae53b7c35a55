"""Sessions as a person names them."""

import itertools
import json

import pytest

from dsh_recovery_core import RecoveryError, Sessions
from dsh_recovery_core.testing import write_log


@pytest.fixture
def add(dsh_home, workspace):
    """Logs a session that is newer than those before it."""
    clock = itertools.count(1)

    def add(name, *, folder=workspace, used=True, **header):
        now = next(clock)
        first = {"type": "session", "version": 4, "id": name, "createdAt": now, "cwd": str(folder), **header}
        turn = {"type": "turn/start", "seq": 0, "time": now, "data": {"turn": 1}}
        write_log(dsh_home, map(json.dumps, [first, turn] if used else [first]))

    return add


def refusal(home, *arguments):
    with pytest.raises(RecoveryError) as caught:
        Sessions(home).resolve(*arguments)
    return caught.value


def test_an_id_or_a_unique_start_of_one(dsh_home, add):
    for name in ("session-ab1", "session-ab12", "session-cd3", "job"):
        add(name)
    add("cd4", origin="subagent")
    typed = ["session-ab1", "ab1", " CD\n", "session-c", "j", "cd4"]
    found = ["session-ab1", "session-ab1", "session-cd3", "session-cd3", "job", "cd4"]
    assert [Sessions(dsh_home).resolve(text).id for text in typed] == found
    assert [refusal(dsh_home, text).code for text in ("", "zz", "../x", "x" * 9999)] == ["not-found"] * 4
    ambiguous = refusal(dsh_home, "ab")
    assert ambiguous.code == "ambiguous-id"
    assert "session-ab12, session-ab1" in ambiguous.message


def test_last_is_the_newest_session_that_worked_in_the_folder(dsh_home, workspace, tmp_path, add, monkeypatch):
    (below := workspace / "src").mkdir()
    add("older")
    add("wanted")
    add("child", origin="subagent", parentSession="wanted")
    add("empty", used=False)
    add("archived")
    add("elsewhere", folder=tmp_path / "other")
    (dsh_home / "storages").mkdir()
    (dsh_home / "storages/workspace.json").write_text('{"global": {"archivedSessionIds": ["archived"]}}')
    monkeypatch.chdir(below)
    assert Sessions(dsh_home).resolve("last").id == "wanted"
    assert Sessions(dsh_home).resolve("LAST", tmp_path / "other").id == "elsewhere"
    assert str(tmp_path / "unused") in refusal(dsh_home, "last", tmp_path / "unused").message


def test_last_goes_by_the_newest_turn_and_not_by_what_dsh_logs_as_it_stops(dsh_home, workspace):
    for name, asked, stopped in (("earlier", 1, 9), ("wanted", 2, 8)):
        rows = [
            {"type": "session", "version": 4, "id": name, "createdAt": asked, "cwd": str(workspace)},
            {"type": "turn/start", "seq": 0, "time": asked, "data": {"turn": 1}},
            {"type": "agent/inbox/spliced", "seq": 1, "time": stopped, "data": {}},
        ]
        write_log(dsh_home, map(json.dumps, rows))
    assert Sessions(dsh_home).resolve("last", workspace).id == "wanted"
