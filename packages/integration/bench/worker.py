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

    def end(self) -> None:
        self.workspace.tracking.after_tool(self.call)
        self.workspace.tracking.turn_ended("session", self.turn)

    def preview(self) -> int:
        self.target = Rewind(Lineage("session"), self.turn, last_turn=self.turn)
        self.plan = self.workspace.previews.plan(self.target)
        return len(self.plan.items())

    def confirm(self) -> None:
        """The engine's part of `carry_out` in dsh/operations/rewind.py. Any question is answered "the agent's"."""
        restores = self.workspace.restores
        choices = Choices(on_conflict="overwrite") if self.plan.questions else Choices()
        checked = self.workspace.previews.check(self.target, choices, self.plan.plan_id)
        operation = restores.begin("rewind", session="session", turn=self.turn)
        restores.apply(operation.id, self.target, choices, checked.plan_id, checked=True)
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
        answer = None
        if word == "capture":
            taken.append(snapshots.capture())
            answer = len(taken) - 1
        elif word in ("begin", "end", "preview", "confirm"):
            answer = getattr(turns, word)()
        elif word == "audit":
            sys.addaudithook(note_open)
        elif word == "opened":
            answer = len(opened)
        else:
            snapshots.restore(taken[int(word)])
        print(answer, flush=True)
