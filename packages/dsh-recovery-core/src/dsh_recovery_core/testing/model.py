"""A model server on loopback, so that the real dsh runs real tools with no API key."""

import json
import threading
import time
import uuid
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

Json = dict[str, Any]
Step = Json | list[Json]

_MARK = "SCRIPT["
_AUTOMATIC = ("[Auto-resume", "[自动续跑")


def script(*steps: Step) -> str:
    """Text to put in a prompt, which makes the model answer it with these steps, one per request.

    A step is `{"tool": name, "input": {...}}`, a list of those (parallel calls), `{"text": ...}`,
    `{"hang": True}` (the stream stays open) or `{"status": 429}` (an HTTP error, with an optional `"message"`).
    `"stop": "max_tokens"` ends a step at the output limit. With `"gate": name`, a step waits for
    `ScriptedModel.release(name)`, and with `"pause": seconds` for that long. Past the last step, the answer is "done".
    """
    return "SCRIPT" + json.dumps(steps, ensure_ascii=False)


class ScriptedModel:
    """Answers by the script in the newest message that has one. After an automatic continuation, it says "done"."""

    def __init__(self) -> None:
        self.requests: list[Json] = []  # every request of an agent, without those for titles
        self._rules: dict[str, tuple[Step, ...]] = dict.fromkeys(_AUTOMATIC, ())
        self._gates: defaultdict[str, threading.Event] = defaultdict(threading.Event)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        for gate in list(self._gates.values()):
            gate.set()
        self._server.shutdown()
        self._server.server_close()

    def when(self, start: str, *steps: Step) -> None:
        """Answer messages that begin with `start` by these steps, with no script in their text."""
        self._rules[start] = steps

    def release(self, gate: str) -> None:
        self._gates[gate].set()

    def texts(self, request: Json | None = None) -> list[str]:
        """Each text sent in the user's role, in a request: by default the latest."""
        messages = (request or self.requests[-1])["messages"]
        return [text for message in messages for text in _user_texts(message)]

    def asked(self, fragment: str) -> list[Json]:
        """The requests in which such a text holds `fragment`."""
        return [request for request in list(self.requests) if any(fragment in text for text in self.texts(request))]

    def _answer(self, request: Json) -> list[Json]:
        if not request.get("tools"):  # a title or a compaction
            return [{"text": "Scripted session"}]
        self.requests.append(request)
        step = self._next_step(request["messages"])
        blocks = step if isinstance(step, list) else [step]
        if "gate" in blocks[0]:
            self._gates[blocks[0]["gate"]].wait()
        time.sleep(blocks[0].get("pause", 0))
        return blocks

    def _next_step(self, messages: list[Json]) -> Step:
        taken = 0
        for message in reversed(messages):
            taken += message["role"] == "assistant"
            for text in reversed(_user_texts(message)):
                if (steps := self._steps_for(text)) is not None:
                    return steps[taken] if taken < len(steps) else {"text": "done"}
        return {"text": "done"}

    def _steps_for(self, text: str) -> tuple[Step, ...] | None:
        if starts := [start for start in self._rules if text.startswith(start)]:
            return self._rules[max(starts, key=len)]
        try:
            return tuple(json.JSONDecoder().raw_decode(text, text.index(_MARK) + len(_MARK) - 1)[0])
        except ValueError:  # no script here, or one that is quoted in part
            return None


def _user_texts(message: Json) -> list[str]:
    if message["role"] != "user":
        return []
    content = message["content"]
    return [content] if isinstance(content, str) else [part["text"] for part in content if part["type"] == "text"]


class _Server(ThreadingHTTPServer):
    model: ScriptedModel

    def handle_error(self, *_: object) -> None:
        """A killed dsh drops its connections."""


class _Handler(BaseHTTPRequestHandler):
    """The streamed Messages protocol, as far as dsh uses it."""

    server: _Server

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        blocks = self.server.model._answer(request)
        if "status" in blocks[0]:
            self.send_response(blocks[0]["status"])
            self.end_headers()
            self.wfile.write(json.dumps({"error": {"message": blocks[0].get("message")}}).encode())
            return
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        message = {"id": uuid.uuid4().hex, "type": "message", "role": "assistant", "model": request["model"]}
        self._event(
            "message_start", message={**message, "content": [], "usage": {"input_tokens": 10, "output_tokens": 1}}
        )
        for index, block in enumerate(blocks):
            if "tool" in block:
                start = {"type": "tool_use", "id": f"call_{uuid.uuid4().hex[:12]}", "name": block["tool"], "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            else:
                start = {"type": "text", "text": ""}
                delta = {"type": "text_delta", "text": block.get("text", "thinking")}
            self._event("content_block_start", index=index, content_block=start)
            self._event("content_block_delta", index=index, delta=delta)
            if block.get("hang"):
                self.rfile.read(1)  # until dsh hangs up
                return
            self._event("content_block_stop", index=index)
        stop = "tool_use" if any("tool" in block for block in blocks) else "end_turn"
        self._event("message_delta", delta={"stop_reason": blocks[-1].get("stop", stop)}, usage={"output_tokens": 5})
        self._event("message_stop")

    def _event(self, kind: str, **fields: object) -> None:
        self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())
