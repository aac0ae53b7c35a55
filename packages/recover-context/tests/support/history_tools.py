"""A session that is played without dsh: the engine captures it, and the test writes the log that dsh would."""

import json
from contextlib import contextmanager

import pytest
from support.store_tools import benches_in, files

from dsh_recovery_core.testing import load_plugins, write_log
from recover_context import plugin
from recover_context.dsh.reading.history import HistoryRequest, read_page

SESSION = "session-3f2a9c1b-0000-4000-8000-000000000001"


class Story:
    def __init__(self, bench, home, session=SESSION):
        self.bench, self.home, self.id = bench, home, session
        self.events, self.number, self.steps, self.parent = [], 0, 0, None
        self.recovery = load_plugins(home, {"recover-context": plugin})["recover-context"]

    @contextmanager
    def turn(self, question="A question"):
        self.number, self.steps = self.number + 1, 0
        self._log("turn/start", turn=self.number)
        self._log("user/message", id=question, source={"kind": "user"}, content=[{"type": "text", "text": question}])
        with self.bench.turn(self.number, self.id):
            yield
        self.step()
        self._log("turn/end", turn=self.number, reason={"kind": "completed"})
        self.save()

    def step(self, *commands):
        """A step that runs `commands`, or one that only talks. True and False stand for tests that pass and fail."""
        self.steps += 1
        where = {"turn": self.number, "step": self.steps}
        self._log("step/start", **where)
        for given in (each for each in commands if each is not None):
            command = given if isinstance(given, str) else "python3 -S -c pass"
            self._log("tool/call", name="bash", callId="c", arguments=json.dumps({"command": command}), **where)
            with self.bench.tool(command=command, step=self.steps):
                self.bench.sh(command)
            if isinstance(given, bool):
                self.bench.tracking.tests_ran(self.id, self.number, self.steps, given)
        self._log("step/end", **where)

    def ask(self, *commands, question="A question"):
        with self.turn(question):
            for command in commands:
                self.step(command)

    def fork(self, name, turn, step):
        """The session that a rewind to that step leaves, as dsh logs it."""
        fork = Story(self.bench, self.home, name)
        fork.events = self.events[: self.events.index(("step/start", {"turn": turn, "step": step}))]
        fork.events += [
            ("session/end-seed", {"inherited": True}),
            ("turn/end", {"turn": turn, "reason": {"kind": "forked"}}),
        ]
        fork.number, fork.parent = turn, self.id
        fork.save()
        return fork

    def save(self):
        header = {"type": "session", "version": 4, "id": self.id, "createdAt": 1, "cwd": str(self.bench.root)}
        rows = [{"type": kind, "seq": n, "time": 1 + n, "data": data} for n, (kind, data) in enumerate(self.events)]
        write_log(self.home, map(json.dumps, [header | {"parentSession": self.parent}, *rows]))

    def page(self, before=None):
        return read_page(self.recovery, HistoryRequest(session_id=self.id, before=before))

    def _log(self, kind, **data):
        self.events.append((kind, data))


@pytest.fixture
def story(dsh_home, tmp_path, monkeypatch):
    """The current folder is its workspace."""
    with benches_in(dsh_home, tmp_path, "project") as [bench]:
        monkeypatch.chdir(bench.root)
        yield Story(bench, dsh_home)


def output(*arguments):
    result = files(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def refusal(*arguments):
    result = files(*arguments)
    assert result.exit_code in (1, 2), result.output
    return " ".join(result.stderr.split())
