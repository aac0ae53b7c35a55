"""The looks that are made while a command runs."""

import logging
from types import SimpleNamespace

import anyio
import pytest
from support.rewind_bench import Bench

from dsh_recovery_core import LiveSession, ToolCall
from recover_context.dsh.recording import events
from recover_context.errors import Code


class Enough(Exception):
    pass


def test_a_look_does_not_hide_that_a_capture_has_failed(tmp_path, monkeypatch):
    bench, spawned, ticks = Bench(tmp_path), [], iter(range(3))
    bench.write("a")
    folder = str(bench.root)
    session = LiveSession(id="s", root_id="s", turn=1, workspace=folder, cwd=folder)
    call = ToolCall(id="c", name="bash", arguments={"command": "./tests; rm a", "description": ""}, session=session)

    async def tick(_seconds):
        if next(ticks, None) is None:
            raise Enough

    monkeypatch.setattr(events, "workspaces_of", lambda _: bench.engine)
    monkeypatch.setattr(anyio, "sleep", tick)
    captures = events.Captures(SimpleNamespace(log=logging.getLogger(), spawn=spawned.append))
    anyio.run(captures.before_tool, call)
    captures.failures[folder] = Code.BUSY.error(case="store", root=folder)
    with pytest.raises(Enough):
        anyio.run(*spawned)
    assert list(captures.failures) == [folder]
    bench.engine.close()
