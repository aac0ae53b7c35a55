import io
import json
from unittest.mock import patch

import anyio
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_recovery_core import RecoveryError
from dsh_recovery_core.bridge import rpc

junk = st.binary(max_size=300) | st.sampled_from([b"[" * 50, b'{"id":"x"}', b"null", b'{"params":"\\ud800"}'])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(junk, st.text(max_size=10))))
def test_junk_and_long_lines_cost_only_themselves(pairs):
    lines = [(noise, json.dumps({"method": "real", "params": text}).encode()) for noise, text in pairs]
    stream = io.BytesIO(b"".join(b"%s\n%s\n" % pair for pair in lines) + b'{"method":"real"')
    with patch.object(rpc, "MAX_LINE_BYTES", 200):
        received = [message.params for message in rpc.read_messages(stream) if message.method == "real"]
    assert received == [text for _, text in pairs]


def test_every_request_gets_one_answer(monkeypatch):
    monkeypatch.setattr(rpc, "MAX_LINE_BYTES", 300)
    output = io.BytesIO()

    async def handle(params):
        if params == "refuse":
            raise RecoveryError("no", "bad \udcff name")
        return {"fine": 1, "huge": "x" * 300, "odd": object()}[params]

    async def serve():
        requests = [("m", "fine"), ("m", "refuse"), ("m", "huge"), ("m", "odd"), ("m", "raise"), ("other", None)]
        lines = [json.dumps({"id": n, "method": method, "params": p}) + "\n" for n, (method, p) in enumerate(requests)]
        async with anyio.create_task_group() as tasks:
            peer = rpc.Peer(output, tasks)
            peer.handlers = {"m": handle}
            for message in rpc.read_messages(io.BytesIO("".join(lines).encode())):
                peer.receive(message)

    anyio.run(serve)
    replies = [json.loads(line) for line in output.getvalue().splitlines()]
    outcomes = [reply.get("result") or reply["error"]["data"] for reply in replies]
    assert outcomes == [1, "no", "too-large", "internal", "internal", "unknown-method"]
    assert "was carried out" in replies[2]["error"]["message"]
