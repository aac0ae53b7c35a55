"""An ACP agent that writes its pid to `agent.pid`, then works until a file named `go` appears."""

import json
import os
import sys
import threading
import time
from pathlib import Path


def answer(request, **result):
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)


def work(request):
    Path("agent.pid").write_text(str(os.getpid()))
    while not Path("go").exists():
        time.sleep(0.05)
    answer(request, stopReason="end_turn")


for request in map(json.loads, sys.stdin):
    if request["method"] == "initialize":
        answer(request, protocolVersion=1, agentCapabilities={})
    elif request["method"] == "session/new":
        answer(request, sessionId="only")
    elif request["method"] == "session/prompt":
        threading.Thread(target=work, args=(request,), daemon=True).start()
