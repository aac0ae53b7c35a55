"""Starts, drives and kills a real `dsh web`, through the HTTP API that its own UI uses."""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
import sysconfig
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from dsh_recovery_core.sessions.catalog import Sessions
from dsh_recovery_core.setup.process import DshProcess
from dsh_recovery_core.setup.profile import Profile
from dsh_recovery_core.setup.runtime import find_dsh
from dsh_recovery_core.testing.model import Json, ScriptedModel, script

T = TypeVar("T")

_LOGIN_URL = re.compile(r"http://127\.0\.0\.1:(\d+)(/\?token=[\w-]+)\s")
_CLI = "from dsh_recovery_core.cli import main; main(prog_name='dsh-recovery')"


class DshError(Exception):
    """dsh did not start, or refused a call."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


class Dsh:
    """One dsh on a free loopback port, with a scratch `home`. Leaving the `with` block kills it.

    Its tools run with no sandbox, since many test machines have none: script only harmless commands.
    Change `env`, `python` and `command` before `install` and `start`.
    """

    def __init__(self, home: Path, model: ScriptedModel, *, timeout: float = 90.0) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.home = home
        self.model = model
        self.timeout = timeout
        self.sessions = Sessions(home)
        self.python = sys.executable
        self.command: Sequence[str] = ()  # runs dsh; by default, this environment's
        self.env = {
            **{name: value for name, value in os.environ.items() if not name.startswith(("DSH_", "DEEPSEEK_"))},
            # So that another `python` finds this environment's dsh, activated or not.
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
            "DSH_HOME": str(home),
            "DSH_TELEMETRY_DISABLED": "1",
            "DSH_PERMISSION_MODE": "danger-full-access",
            "DEEPSEEK_API_KEY": "scripted",
            "DEEPSEEK_BASE_URL": model.url,
        }
        self.process: subprocess.Popen[bytes] | None = None
        self.port = 0
        self.login_url = ""
        self._output = home / f"dsh-{uuid.uuid4().hex[:8]}.out"
        self._cookie = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    # Setting up

    def configure(self, toml: str) -> Self:
        (self.home / "recovery.toml").write_text(toml, encoding="utf-8")
        return self

    def install(self, profile: str = "web") -> Self:
        Profile(self.home, profile).install(self.python)
        return self

    def cli(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Run `dsh-recovery` on this home."""
        command = [self.python, "-c", _CLI, *arguments]
        return subprocess.run(
            command, env=self.env, input=stdin, capture_output=True, encoding="utf-8", timeout=self.timeout
        )

    # The process

    def start(self, *, command: Sequence[str] = (), port: int = 0, wait: bool = True) -> Self:
        """Run `command` (default `dsh web`) and log in. With `wait`, return once the Python side is running."""
        with self._output.open("wb") as output:
            process = self.process = DshProcess(
                [*(command or (*(self.command or [find_dsh()]), "web")), "--no-open", "--port", str(port)],
                cwd=self.home,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.wait_for(lambda: _LOGIN_URL.search(self.output()) or process.poll() is not None, "dsh to start")
        if not (found := _LOGIN_URL.search(self.output())):
            raise DshError("no-start", self.output() or f"dsh exited with code {process.returncode}, and said nothing")
        self.login_url, self.port = found[0].strip(), int(found[1])
        self.get(found[2])
        if wait:
            self.wait_for(lambda: self.bridge().get("state") == "running", "the Python side")
        return self

    def kill(self, signal_number: int | None = None) -> None:
        """Crash dsh, or send it a signal, and wait for it to end. Its children get no signal.

        On Windows, which has no signals, dsh and all its children are killed.
        """
        if self.process is not None:
            self.process.kill() if signal_number is None else self.process.send_signal(signal_number)
            self.process.wait(self.timeout)

    def stop(self) -> None:
        self.kill(signal.SIGTERM)

    def output(self) -> str:
        return self._output.read_text(encoding="utf-8", errors="replace")

    def bridge(self) -> Json:
        """The shim's report: `state`, `sidecarPid`, `plugins`, `faults`. Empty if the shim is not loaded."""
        reply = self.get("/api/dsh-recovery/status")
        return dict(reply.json()) if reply.status == 200 else {}

    def wait_for(self, condition: Callable[[], T | None], what: str = "a condition") -> T:
        """Poll until `condition` returns a true value, and return that value."""
        deadline = time.monotonic() + self.timeout
        while not (value := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {self.timeout:g} s for {what}")
            time.sleep(0.05)
        return value

    # HTTP

    def get(self, path: str, *, headers: Mapping[str, str] | None = None) -> Reply:
        return self._send("GET", path, None, headers or {})

    def post(self, path: str, body: object = None, *, headers: Mapping[str, str] | None = None) -> Reply:
        """`body` is sent as JSON, unless it is bytes."""
        data = body if isinstance(body, bytes) else json.dumps({} if body is None else body).encode()
        return self._send("POST", path, data, {"content-type": "application/json", **(headers or {})})

    def call(self, route: str, **body: object) -> Any:
        """The value from a plugin's POST route, named without `/api/`. A refusal raises `DshError`."""
        return _value(self.post(f"/api/{route}", body), lambda reply: reply)

    def rpc(self, method: str, **args: object) -> Any:
        """Call one of dsh's own methods, such as `session/list`."""
        envelope = {"type": "client-request", "rpcId": uuid.uuid4().hex, "method": method, "payload": {"args": args}}
        return _value(self.post(f"/api/{method}", envelope), lambda reply: reply["result"])

    def _send(self, method: str, path: str, body: bytes | None, headers: Mapping[str, str]) -> Reply:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=self.timeout)
        try:
            connection.request(method, path, body, {"cookie": self._cookie, **headers})
            response = connection.getresponse()
            self._cookie = response.getheader("set-cookie", self._cookie).partition(";")[0]
            return Reply(response.status, response.read())
        finally:
            connection.close()

    # Sessions

    def create_session(self, folder: Path, *, preset: str | None = None) -> str:
        """A session in `folder`, which becomes a workspace of the sidebar."""
        workspace = self.rpc("workspace/create", request={"path": str(folder)})["workspace"]["workspaceId"]
        request = {"workspaceId": workspace, **({"agentPreset": preset} if preset else {})}
        return str(self.rpc("session/create", request=request)["sessionId"])

    def prompt(self, session_id: str, text: str, *, mode: str = "queue", extra: Sequence[Json] = ()) -> None:
        """Send a prompt and return at once. `extra` holds further parts, such as images."""
        content = [{"type": "text", "text": text}, *extra]
        request = {"requestId": uuid.uuid4().hex, "sessionId": session_id, "mode": mode, "content": content}
        self.rpc("session/prompt", request=request)

    def ask(self, session_id: str, text: str) -> None:
        """Send a prompt and wait for its turn to end."""
        self.prompt(session_id, text)
        self.wait_idle(session_id)

    def run_tool(self, session_id: str, tool: str, /, **arguments: object) -> Any:
        """Have the model call a plugin's tool, and return the JSON result that the model was then sent."""
        prompt = f"{uuid.uuid4().hex} {script({'tool': tool, 'input': arguments})}"
        self.ask(session_id, prompt)
        parts = [part for message in self.model.asked(prompt)[-1]["messages"] for part in message["content"]]
        content = [part for part in parts if isinstance(part, dict) and part["type"] == "tool_result"][-1]["content"]
        return json.loads(content if isinstance(content, str) else content[0]["text"])

    def run_command(self, session_id: str, line: str) -> Json:
        """Run a slash command. Gives `{"kind": "success" or "error", "text": ...}`."""
        return dict(self.rpc("commands/execute", agentId=session_id, line=line, submittedAttachments=[])["result"])

    def wait_idle(self, session_id: str) -> None:
        """Wait until its turn has ended, in dsh and on disk. Its subagents and jobs may continue."""

        def idle() -> bool:
            items = self.rpc("session/list", _request={})["items"]
            if any(item["running"] for item in items if item["sessionId"] == session_id):
                return False
            turn = self.sessions.get(session_id).last_turn
            return turn is None or not turn.is_open

        self.wait_for(idle, f"{session_id} to be idle")

    def events(self, session_id: str, *types: str) -> list[Json]:
        """The data of the logged events of these types, oldest first."""
        return [data for _, data in self.sessions.events(self.sessions.get(session_id), *types)][::-1]


def _value(reply: Reply, result_of: Callable[[Any], Any]) -> Any:
    try:
        result = result_of(reply.json())
    except ValueError:
        raise DshError(f"http-{reply.status}", reply.body.decode(errors="replace")) from None
    if not result["ok"]:
        raise DshError(result["error"]["code"], result["error"]["message"])
    return result.get("value")
