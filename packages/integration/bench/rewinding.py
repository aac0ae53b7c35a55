"""A preview or a restore should cost what it changes, whatever else the tree holds."""

import os
import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from contenders import Ours, ShadowGit
from measuring import MIB, Cost, Figure, median, resident
from on_dsh import SETTLE_SECONDS
from trees import Tree, fingerprint

from dsh_recovery_core.testing import Dsh, ScriptedModel, script
from recover_context.engine.capture.authors import BRIEF_SECONDS

_SIZES = (1, 40_000)
_DELETED = 30_000
_REWRITTEN = (2_000, 20_000)
_PAUSE = 0.05  # a file that changed in the last clock tick is rightly read twice


def preview(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    """Of a turn that changed one file. The two trees take turns."""
    roots = [trees[0].sample(scratch / str(size) / "tree", size) for size in _SIZES]
    path = f"part-0/{trees[0].editable[0]}"
    os.sync()
    for where, measure in (("through dsh", _previews_on_dsh), ("in the engine alone", _previews_in_engine)):
        small, large = (statistics.median(each[1:]) for each in measure(roots, path, scratch, 3 * repeats + 1))
        yield Figure(f"Preview of one change in a tree of one file, {where}", small * 1000, "ms")
        yield Figure(f"The same in {_SIZES[1]:,} files", large / small, "× as long", at_most=1.5)


def _previews_in_engine(roots: list[Path], path: str, scratch: Path, rounds: int) -> list[list[float]]:
    with ExitStack() as stack:
        times = {stack.enter_context(closing(Ours(root))): [] for root in roots}
        for ours in times:
            ours.start()
        for _ in range(rounds):
            for ours, seconds in times.items():
                ours.begin_turn()
                _add_line(ours.root / path)
                ours.end_turn()
                time.sleep(_PAUSE)
                seconds.append(ours.measure(partial(ours.preview, changes=1)).wall)
        return list(times.values())


def _previews_on_dsh(roots: list[Path], path: str, scratch: Path, rounds: int) -> list[list[float]]:
    work = script({"tool": "bash", "input": {"command": f"echo >> '{path}'", "description": "Add a line"}})
    with ScriptedModel() as model, Dsh(scratch / "home", model, timeout=300) as dsh:
        dsh.install().start()
        times = {dsh.create_session(root): [] for root in roots}
        time.sleep(SETTLE_SECONDS)
        for turn in range(1, rounds + 1):
            for session, seconds in times.items():
                dsh.ask(session, work)
                time.sleep(1)  # a person takes longer to click, and the turn's last scan is over by then
                start = time.perf_counter()
                changes = dsh.call("recover-context/preview", sessionId=session, turn=turn)["changes"]
                seconds.append(time.perf_counter() - start)
                if [each["path"] for each in changes] != [path]:
                    raise SystemExit("The preview lacks the turn's change.")
        return list(times.values())


def mass_restore(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    """Every file of a tree is deleted, and put back."""
    with ExitStack() as stack:
        contenders = ShadowGit(scratch / "git" / "tree", "git"), Ours(scratch / "ours" / "tree")
        costs, snapshots = {stack.enter_context(closing(each)): [] for each in contenders}, {}
        for contender in contenders:
            before = fingerprint(trees[-1].sample(contender.root, _DELETED))
            contender.reset()
            snapshots[contender] = contender.first()
        for _ in range(min(repeats, 3)):
            for contender, snapshot in snapshots.items():
                for folder in list(contender.root.iterdir()):
                    shutil.rmtree(folder)
                os.sync()
                costs[contender].append(contender.measure(partial(contender.restore, snapshot)))
                if fingerprint(contender.root) != before:
                    raise SystemExit(f"{type(contender).__name__} did not restore every file.")
    theirs, ours = map(median, costs.values())
    yield Figure(f"Restoring {_DELETED:,} deleted files of {trees[-1].name}, CPU time", ours.cpu, "s")
    yield Figure(f"The same, against shadow git's {theirs.cpu:.1f} s", ours.cpu / theirs.cpu, "× as much", at_most=2)
    yield Figure(f"Its wall time, against {theirs.wall:.1f} s for git, which skips `fsync`", ours.wall, "s")


def tenfold(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    """A turn rewrites every file of a tree, and then of one with ten times as many."""
    usual, large = (_rewind_all(trees[0].sample(scratch / str(count) / "tree", count), count) for count in _REWRITTEN)
    yield Figure(f"Preview and rewind of {_REWRITTEN[0]:,} edited files, CPU time", usual.cpu, "s")
    yield Figure(f"The same for {_REWRITTEN[1]:,}", large.cpu / usual.cpu, "× as much", at_most=10)
    yield Figure(f"Memory that this adds for {_REWRITTEN[0]:,}", usual.peak / MIB, "MiB")
    yield Figure(f"The same for {_REWRITTEN[1]:,}", large.peak / usual.peak, "× as much", at_most=10)


def _rewind_all(root: Path, count: int) -> Cost:
    before = fingerprint(root)
    with closing(Ours(root)) as ours:
        ours.start()
        idle = resident(ours.daemon.pid)
        ours.begin_turn()
        for file in filter(Path.is_file, root.rglob("*")):
            _add_line(file)
        time.sleep(BRIEF_SECONDS)  # the longer call raises a question, so both must
        ours.end_turn()
        os.sync()
        cost = ours.measure(partial(ours.rewind, changes=count), memory=True)
    if fingerprint(root) != before:
        raise SystemExit("The rewind did not restore every file.")
    return Cost(cost.wall, cost.cpu, cost.peak - idle)


def _add_line(file: Path) -> None:
    with file.open("a") as stream:
        stream.write("\n")
