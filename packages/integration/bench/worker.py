"""The engine in a process of its own, so that its CPU time and memory can be told apart.

Captures and restores use the public `Snapshots` API. A rewind calls the engine as the web UI's routes do.
"""

import json
import os
import sys

from recover_context import Snapshots
from recover_context.engine import Choices, Lineage, Rewind

root, store, options = sys.argv[1:]
snapshots, taken, opened = Snapshots.open(root, store, **json.loads(options)), [], []


class Turns:
    """Each has one shell call, during which the benchmark edits files."""

    def __init__(self) -> None:
        self.workspace, self.turn = snapshots._workspace, 0

    def begin(self) -> None:
        self.turn += 1
        self.workspace.tracking.turn_started("session", self.turn)
        self.call = self.workspace.tracking.before_tool("session", self.turn, step=1)

    def preview(self) -> None:
        self.workspace.tracking.after_tool(self.call)
        self.workspace.tracking.turn_ended("session", self.turn)
        self.target = Rewind(Lineage("session"), self.turn, last_turn=self.turn)
        self.plan = self.workspace.previews.plan(self.target)

    def confirm(self) -> None:
        """The engine's part of `carry_out` in dsh/rewind.py."""
        restores = self.workspace.restores
        checked = self.workspace.previews.check(self.target, Choices(), self.plan.plan_id)
        operation = restores.begin("rewind", session="session", turn=self.turn)
        restores.apply(operation.id, self.target, Choices(), checked.draft.plan.plan_id, checked=checked)
        restores.finish(operation.id)


def note_open(event: str, arguments: tuple) -> None:
    if event == "open" and not isinstance(arguments[0], int):
        path = os.fsdecode(arguments[0])
        if path.startswith(root + "/") and not os.path.isdir(path):
            opened.append(path)


turns = Turns()
print("ready", flush=True)
with snapshots:
    for word in map(str.strip, sys.stdin):
        if word == "capture":
            taken.append(snapshots.capture())
        elif word in ("begin", "preview", "confirm"):
            getattr(turns, word)()
        elif word == "audit":
            sys.addaudithook(note_open)
        elif word != "opened":
            snapshots.restore(taken[int(word)])
        print(len(opened) if word == "opened" else len(taken) - 1, flush=True)
