"""A chain of rewinds is a chain of forks. Following it must not cost more with each link."""

import json

from dsh_recovery_core import Sessions
from dsh_recovery_core.testing import write_log
from recover_context.dsh.reading.conversation import lineage_of


def write_link(home, number):
    """Session `s<number>` inherits that many turns from the one before, and has two of its own."""
    events = [("turn/start", {"turn": turn}) for turn in range(1, number + 3)]
    header = {"type": "session", "version": 4, "id": f"s{number}", "createdAt": 1}
    if number:
        header["parentSession"] = f"s{number - 1}"
        events.insert(number, ("session/end-seed", {"inherited": True}))
    rows = ({"type": kind, "seq": seq, "time": 1, "data": data} for seq, (kind, data) in enumerate(events))
    return write_log(home, map(json.dumps, [header, *rows]))


def test_an_ancestors_log_is_read_once_and_the_line_ends_where_one_is_gone(tmp_path, monkeypatch):
    logs, sessions, read = [write_link(tmp_path, number) for number in range(5)], Sessions(tmp_path), []
    lineage_of(sessions, sessions.get("s3"))
    events = sessions.events
    monkeypatch.setattr(sessions, "events", lambda session, *types: read.append(session.id) or events(session, *types))
    assert lineage_of(sessions, sessions.get("s4")).ancestors == (("s3", 4), ("s2", 3), ("s1", 2), ("s0", 1))
    assert read == ["s4", "s3"]
    logs[2].unlink()
    assert lineage_of(sessions, sessions.get("s4")).ancestors == (("s3", 4), ("s2", 3))
