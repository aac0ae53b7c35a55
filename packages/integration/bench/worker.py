"""The public `Snapshots` API in a process of its own, so that its CPU time and memory can be told apart."""

import json
import os
import sys

from recover_context import Snapshots

workspace, store, options = sys.argv[1:]
snapshots, taken, opened = Snapshots.open(workspace, store, **json.loads(options)), [], []


def note_open(event: str, arguments: tuple) -> None:
    if event == "open" and not isinstance(arguments[0], int):
        path = os.fsdecode(arguments[0])
        if path.startswith(workspace + "/") and not os.path.isdir(path):
            opened.append(path)


print("ready", flush=True)
with snapshots:
    for line in sys.stdin:
        if line == "capture\n":
            taken.append(snapshots.capture())
        elif line == "audit\n":
            sys.addaudithook(note_open)
        elif line != "opened\n":
            snapshots.restore(taken[int(line)])
        print(len(opened) if line == "opened\n" else len(taken) - 1, flush=True)
