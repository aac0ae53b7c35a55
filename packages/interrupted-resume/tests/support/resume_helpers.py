"""Logs written by hand, and the plugin loaded over them with a fake dsh and clock."""

import json
import os

import anyio
import msgspec

from dsh_recovery_core.testing import load_plugins, write_log
from interrupted_resume import plugin
from interrupted_resume.continuing.scheduler import Scheduler
from interrupted_resume.continuing.sender import Sender
from interrupted_resume.surfaces import overview

START = 1_800_000_000_000
HOUR = 3_600_000

# A dsh patch. Without it, dsh retries a passing error for about 15 s before it ends the turn.
NO_RETRIES = '[{"id": "llm-deepseek", "config": {"retryPolicy": {"mode": "normal", "maxRetries": 0}}}]'


def in_english(value):
    return msgspec.to_builtins(value, enc_hook=str)


class Log:
    """A session's log, in dsh's format. Each method adds events at the bench's time, and saves."""

    def __init__(self, bench, session_id, **header):
        self.bench, self.id, self.turn = bench, session_id, 0
        base = {"type": "session", "version": 4, "id": session_id, "createdAt": bench.now, "agentPreset": "standard"}
        self.rows = [{**base, "cwd": str(bench.home), **header}]

    def add(self, kind, /, **data):
        self.bench.now += 1
        self.rows.append({"type": kind, "seq": len(self.rows) - 1, "time": self.bench.now, "data": data})
        self.path = write_log(self.bench.home, map(json.dumps, self.rows))
        os.utime(self.path, ns=(self.bench.now * 10**6,) * 2)
        return self

    def queue(self, text, *, extra=(), **source):
        content = [{"type": "text", "text": text}, *extra]
        self.message = {"id": f"m{len(self.rows)}", "source": {"kind": "user", **source}, "content": content}
        return self.add("agent/inbox/spliced", target="next-turn", start=0, inserted=[self.message])

    def ask(self, text="Fix the parser.", *, seen=True, **more):
        self.turn += 1
        self.queue(text, **more).add("turn/start", turn=self.turn)
        self.add("agent/inbox/spliced", target="next-turn", start=0, removedCount=1, inserted=[])
        return self.add("step/start", turn=self.turn).add("user/message", **self.message) if seen else self

    def call(self, command, *, finished=False, **more):
        call, arguments = f"c{len(self.rows)}", json.dumps({"command": command, **more})
        self.add("assistant/message").add("tool/call", callId=call, name="bash", arguments=arguments)
        return self.add("tool/result", message={"source": {"kind": "tool", "callId": call}}) if finished else self

    def end(self, kind="completed", cause=None):
        reason = {"kind": kind, **({"reason": {"kind": cause}} if cause else {})}
        return self.add("turn/end", turn=self.turn, reason=reason)

    def fail(self, code="RATE_LIMIT"):
        """End the turn in an error. dsh keeps the session loaded, and idle."""
        if self.bench.host and self.id in self.bench.host.sessions:
            self.bench.host.sessions[self.id] = False
        error = {"code": code, "message": f"The request failed ({code})"}
        return self.add("turn/end", turn=self.turn, reason={"kind": "error", "error": error})

    def reopen(self):
        marks = [row["type"] for row in self.rows if row["type"] in ("turn/start", "turn/end")]
        if marks[-1] == "turn/start":
            self.end("interrupted").rows[-1]["time"] = self.rows[-2]["time"]  # as dsh dates it
        return self.add("session/end-seed")


class FakeHost:
    profile = "web"

    def __init__(self, logs):
        self.logs = logs
        self.is_ready, self.plugins, self.sessions = True, [], {}
        self.delivered = []  # (session id, key, text)
        self.resumed_goals = []
        self.fault = None

    async def ready(self):
        return self.is_ready

    async def active_plugins(self):
        return self.plugins

    async def loaded(self):
        return dict(self.sessions)

    async def flush(self, session_id):
        pass

    async def deliver(self, session_id, text, *, source, key, after_turn, resume_goal):
        if self.fault:
            raise self.fault
        self.delivered.append((session_id, key, text))
        self.resumed_goals += [session_id] * resume_goal
        if log := self.logs.get(session_id):
            assert log.turn == after_turn
            log.reopen().ask(text, kind=source)
        self.sessions[session_id] = True
        return "sent"


class Bench:
    def __init__(self, home):
        self.home, self.now, self.logs = home, START, {}
        self.host = None
        self.folder = home / "interrupted-resume"

    def log(self, session_id="s", **header):
        self.logs[session_id] = Log(self, session_id, **header)
        return self.logs[session_id]

    def child(self, session_id, parent="s"):
        return self.log(session_id, parentSession=parent, origin="subagent")

    def boot(self, config="", *, after=60_000, others=None):
        """A new dsh, in which nothing is loaded."""
        self.now += after
        (self.home / "recovery.toml").write_text(f"[interrupted-resume]\n{config}", encoding="utf-8")
        self.host = FakeHost(self.logs)
        plugins = {"interrupted-resume": plugin, **(others or {})}
        self.plugins = load_plugins(self.home, plugins, host=self.host, clock=lambda: self.now)
        self.recovery = self.plugins["interrupted-resume"]
        self.scheduler = self.recovery.instance(Scheduler)
        return self

    def scan(self):
        """The messages that one scan sent."""
        before = len(self.host.delivered)
        anyio.run(self.scheduler.scan)
        return [text for _, _, text in self.host.delivered[before:]]

    def status(self):
        return in_english(anyio.run(overview.status, self.recovery))

    def verdict(self, session_id="s"):
        return in_english(anyio.run(overview.verdict, self.recovery, session_id))

    def code(self, session_id="s"):
        return self.verdict(session_id)["code"]

    def post(self, name, *body):
        """Through the route, as a button does."""
        [route] = [each for each in anyio.run(plugin.recovery_routes, self.recovery) if each.path.endswith(f"/{name}")]
        return anyio.run(route.handler, route.body(*body))

    def continue_now(self, session_id="s", turn=None, *, force=False):
        return self.post("continue", session_id, turn, force)

    def skip(self, session_id="s", turn=None):
        return anyio.run(self.recovery.instance(Sender).skip, session_id, turn)

    def attempts(self, session_id="s"):
        return json.loads((self.folder / "ledger.json").read_bytes())["sessions"][session_id]["attempts"]

    def logged(self):
        return (self.folder / "resume.log").read_text(encoding="utf-8")
