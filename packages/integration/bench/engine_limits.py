"""What must not grow: the work after a restart, the cost of a huge file, and of a long history."""

import json
import os
import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from contenders import Ours
from measuring import MIB, Figure, resident
from trees import Tree

from dsh_recovery_core import Recovery
from dsh_recovery_core.testing import load_plugins, write_log
from recover_context import plugin
from recover_context.config import NAME
from recover_context.dsh.context import workspaces_of
from recover_context.dsh.reading.history import HistoryRequest, read_page
from recover_context.engine.model.targets import Lineage, Rewind
from recover_context.engine.workspace import Workspace

_AGES = (100, 1_000)
_BIG_FILE_MIB = 2048


def restart(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    for tree in trees:
        root = tree.copy(scratch / tree.name / "tree")
        time.sleep(0.1)  # a file that changed in the last clock tick is rightly read twice
        with closing(Ours(root)) as ours:
            ours.start()
            ours.capture()
            costs = []
            for _ in range(repeats):
                ours.close()
                ours.start()
                costs.append(ours.measure(ours.capture).wall)
            ours.close()
            ours.start()
            ours.note_opens()
            ours.capture()
            yield Figure(f"First capture after a restart, {tree.name}", statistics.median(costs) * 1000, "ms")
            yield Figure(f"Files that it opens, {tree.name}", ours.files_opened(), "", at_most=0)


def big_file(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    (root := scratch / "tree").mkdir()
    with closing(Ours(root, track_size_cap=1 << 32, max_total_blob_bytes=1 << 33)) as ours:
        ours.start()
        ours.capture()
        with (root / "big.bin").open("wb") as file:
            for number in range(_BIG_FILE_MIB):
                file.write(random.Random(number).randbytes(MIB))
        before = resident(ours.daemon.pid)
        cost = ours.measure(ours.capture, memory=True)
        if ours.size() < _BIG_FILE_MIB * MIB:
            raise SystemExit("The big file was not stored.")
    yield Figure("Storing a 2 GiB file that does not compress", cost.wall, "s")
    yield Figure("Memory that this adds", (cost.peak - before) / MIB, "MiB", at_most=32)


def ageing(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    """Two histories, a short and a long one, take turns."""
    tree = trees[0]
    recovery = load_plugins(scratch / "home", {NAME: plugin})[NAME]
    with closing(workspaces_of(recovery)) as engine:
        spaces = {age: engine.get(tree.copy(scratch / str(age) / "tree")) for age in _AGES}
        for age, workspace in spaces.items():
            for turn in range(1, age):
                _play_turn(tree, workspace, turn)
        os.sync()
        samples = {age: [] for age in _AGES}
        for extra in range(repeats):
            for age, workspace in spaces.items():
                times = _play_turn(tree, workspace, age + extra, preview=True)
                samples[age].append([*times, _first_page(recovery, workspace, age + extra)])
    for column, what in enumerate(("Capture of 10 edits", "Preview of the last turn", "First page of history")):
        young, old = (statistics.median(each[column] for each in samples[age]) for age in _AGES)
        yield Figure(f"{what} at turn {_AGES[0]:,}", young * 1000, "ms")
        yield Figure(f"The same at turn {_AGES[1]:,}", old / young, "× as long", at_most=2)


def _play_turn(tree: Tree, workspace: Workspace, turn: int, *, preview: bool = False) -> list[float]:
    tracking, session = workspace.tracking, _session_in(workspace)
    tracking.turn_started(session, turn)
    call = tracking.before_tool(session, turn, step=1)
    tree.edit(workspace.root, f"turn {turn}")
    times = [_timed(lambda: tracking.after_tool(call))]
    tracking.turn_ended(session, turn)
    if preview:
        times.append(_timed(lambda: workspace.previews.plan(Rewind(Lineage(session), turn))))
    return times


def _first_page(recovery: Recovery, workspace: Workspace, turns: int) -> float:
    """The time to read it, from the store and from a log of that many turns."""
    session, events = _session_in(workspace), []
    for turn in range(1, turns + 1):
        step, call = {"turn": turn, "step": 1}, {"name": "bash", "arguments": '{"command": "make"}'}
        events += [
            ("turn/start", {"turn": turn}),
            ("step/start", step),
            ("user/message", {"source": {"kind": "user"}, "content": [{"type": "text", "text": "Go on."}]}),
            ("tool/call", step | call),
            ("tool/result", step | {"output": "x" * 2000}),
            ("step/end", step),
            ("turn/end", {"turn": turn, "reason": {"kind": "completed"}}),
        ]
    header = {"type": "session", "version": 4, "id": session, "createdAt": 1, "cwd": str(workspace.root)}
    rows = ({"type": kind, "seq": seq, "time": 1, "data": data} for seq, (kind, data) in enumerate(events))
    write_log(recovery.home, map(json.dumps, [header, *rows]))
    start = time.perf_counter()
    page = read_page(recovery, HistoryRequest(session_id=session))
    seconds = time.perf_counter() - start
    if not all(turn.steps[0].files for turn in page.turns):
        raise SystemExit("The page of history lacks its files.")
    return seconds


def _session_in(workspace: Workspace) -> str:
    return workspace.root.parent.name


def _timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start
