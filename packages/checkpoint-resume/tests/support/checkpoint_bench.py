"""The plugin without dsh: a fake `Host` over logs that the test writes, and a clock that it moves."""

import json
from collections import defaultdict
from contextlib import suppress

import anyio

from checkpoint_resume import plugin
from checkpoint_resume.store import Store
from checkpoint_resume.surfaces.answers import Request, answer
from dsh_recovery_core import LiveSession, ToolCall, ToolResult
from dsh_recovery_core.testing import load_plugins, write_log

START = 1_790_000_010_000
HOUR = 3_600_000


def said(text, source="user"):
    return {"id": text, "source": {"kind": source}, "content": [{"type": "text", "text": text}]}


class Bench:
    """Its own `Host`, too."""

    def __init__(self, home, workspace, config="", **others):
        (home / "recovery.toml").write_text(config, encoding="utf-8")
        self.home, self.workspace, self.now = home, workspace, START
        self.logs = defaultdict(list)
        self.active, self.can_open = [], True
        self.passing = lambda point: None
        plugins = {"checkpoint-resume": plugin, **others}
        self.recovery = load_plugins(home, plugins, host=self, clock=lambda: self.now)["checkpoint-resume"]
        self.store = self.recovery.instance(Store)

    # What a test does

    def log(self, session, *events, **header):
        lines = self.logs[session]
        if not lines:
            lines.append({"type": "session", "version": 4, "id": session, "createdAt": self.now, **header})
            lines[0]["cwd"] = str(self.workspace)
        for kind, data in events:
            self.now += 1
            lines.append({"type": kind, "seq": len(lines) - 1, "time": self.now, "data": data})
        write_log(self.home, map(json.dumps, lines))

    def turn(self, session, prompt, *events, ending=None, **header):
        """With no `ending`, the turn was cut."""
        turn = {"turn": 1 + sum(line["type"] == "turn/start" for line in self.logs[session])}
        queue = {"target": "next-turn", "start": 0}
        asked = ("agent/inbox/spliced", {**queue, "inserted": [said(prompt)]})
        taken = ("agent/inbox/spliced", {**queue, "inserted": [], "removedCount": 1})
        end = [("turn/end", {**turn, "reason": {"kind": ending}})] if ending else []
        self.log(session, asked, ("turn/start", turn), taken, ("user/message", said(prompt)), *events, *end, **header)

    def call(self, root, tool, arguments, *, agent=None, cwd=None, **result):
        self.now += 1
        where = LiveSession(id=agent or root, root_id=root, turn=1, workspace=str(self.workspace), cwd=cwd)
        if tool == "write":
            self.touch(arguments.get("file_path", ""))
        call = ToolCall(id="call", name=tool, arguments=arguments, session=where)
        anyio.run(plugin.recovery_tool_ended, self.recovery, call, ToolResult(**result))

    def work(self, session, prompt, *actions, ending="completed", **header):
        """A turn that is both logged and recorded. An action is a path to write, or (command, exit code, output)."""
        self.turn(session, prompt, **header)
        for action in actions:
            command, exit_code, output = action if isinstance(action, tuple) else (None, None, "")
            tool, arguments = ("bash", {"command": command}) if command else ("write", {"file_path": action})
            call = {"callId": f"call-{self.now}", "name": tool, "arguments": json.dumps(arguments)}
            self.log(session, ("tool/call", call))
            root = header.get("parentSession", session)
            self.call(root, tool, arguments, agent=session, exit_code=exit_code, output=output)
            content = [{"type": "text", "text": f"{output}\n[exit code: {exit_code}]" if exit_code else output}]
            message = {"source": {"kind": "tool", "callId": call["callId"]}, "content": content}
            self.log(session, ("tool/result", {"message": message}))
        if ending:
            turn = sum(line["type"] == "turn/start" for line in self.logs[session])
            self.log(session, ("turn/end", {"turn": turn, "reason": {"kind": ending}}))

    def touch(self, *names):
        for path in (self.workspace / name for name in names):
            with suppress(OSError, ValueError):  # some names are there for their length
                if path.is_relative_to(self.workspace) and ".." not in path.parts:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.touch()

    def edits(self, root, *names, **options):
        for name in names or ("a.py", "b.py"):
            self.call(root, "write", {"file_path": name, "content": "x"}, **options)

    def ask(self, action, session=None, *, caller=None, **more):
        return anyio.run(answer, self.recovery, action, Request(session, **more), caller)

    def offered(self):
        return {each["sessionId"]: each for each in self.ask("list")["candidates"]}

    def claimed(self, session):
        claim = self.recovery.handled(self.recovery.sessions.get(session))
        return claim and claim.action

    def notes(self):
        """The session of each summary that was left."""
        return [
            name
            for name, lines in self.logs.items()
            for line in lines
            if line.get("data", {}).get("target") == "next-step"
        ]

    # What the plugin asks of dsh

    async def active_plugins(self):
        return self.active

    async def ready(self):
        return self.can_open

    async def loaded(self):
        return {}

    async def flush(self, session_id):
        pass

    async def archive(self, session_id):
        (self.home / "storages").mkdir(exist_ok=True)
        (self.home / "storages/workspace.json").write_text(json.dumps({"global": {"archivedSessionIds": [session_id]}}))

    async def create_like(self, source_id, *, session_id, salvaged=None):
        self.passing("begun")
        self.log(session_id)
        self.passing("created")
        return session_id

    async def rename(self, session_id, title):
        self.log(session_id, ("session/title", {"title": title}))
        self.passing("renamed")

    async def note(self, session_id, text, *, source, key):
        await anyio.sleep(0.01)  # lets a rival request in
        splice = {"target": "next-step", "start": 0, "inserted": [said(text, source)]}
        self.log(session_id, ("agent/inbox/spliced", splice))
        self.passing("noted")
