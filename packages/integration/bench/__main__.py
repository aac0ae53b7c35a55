"""Times recover-context against git and jj, and the plugins on a real dsh. docs/performance.md has the method."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import chart
import engine_limits
import long_log
import msgspec
import on_dsh
import rewinding
import startup_scan
import waiting
from contenders import BEST_GIT, GIT, JJ, OURS, UNWATCHED, Contender, Jj, Ours, ShadowGit, TunedGit, has_monitor
from race import race
from report import Results, markdown
from trees import Tree, download_django

# Each takes the trees, smallest first, a scratch folder and the number of repeats.
FIGURES = {
    "restart": engine_limits.restart,
    "big-file": engine_limits.big_file,
    "preview": rewinding.preview,
    "mass-restore": rewinding.mass_restore,
    "tenfold": rewinding.tenfold,
    "ageing": engine_limits.ageing,
    "memory": on_dsh.memory,
    "workspaces": on_dsh.workspaces,
    "chain": on_dsh.chain,
    "turn": waiting.turn,
    "unwatched": waiting.unwatched,
    "sessions": startup_scan.sessions,
    "long-log": long_log.details,
}
# Each of these is a race against one peer, whose program is given by the option of the same name.
PEERS = {"git": (GIT, ShadowGit), "tuned-git": (BEST_GIT, TunedGit), "jj": (JJ, Jj)}
PARTS = [*PEERS, *FIGURES]


def parse() -> argparse.Namespace:
    def positive(text: str) -> int:
        return int(text) if int(text) > 0 else parser.error("a repeat count must be at least 1")

    parser = argparse.ArgumentParser(prog="nox -s bench --", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all); `report` only prints --results")
    add("--tree", dest="trees", action="append", default=[], type=Path, help="a folder or tar (default: get Django)")
    add("--repeats", type=positive, default=9, help="timed rounds (default: %(default)s)")
    add("--firsts", type=positive, default=3, help="first captures, but one in a large tree (default: 3)")
    add("--turns", type=int, default=100, help="turns over which growth is measured (default: %(default)s)")
    add("--git", default="git", help="for plain shadow git")
    add("--tuned-git", default="git", help="a git that has a file monitor")
    add("--jj", default="jj")
    add("--scratch", type=Path, help="where the copies go; needs 8 times the size of the largest tree, and 5 GB")
    add("--results", type=Path, help="a JSON file in which the parts that are run replace their earlier results")
    add("--chart", type=Path, help="an SVG file to draw")
    arguments = parser.parse_args()
    if unknown := {*arguments.parts} - {*PARTS, "report"}:
        parser.error(f"there is no part called {min(unknown)!r}")
    arguments.parts = [part for part in arguments.parts or PARTS if part != "report"]
    if missing := [path for path in [*arguments.trees, arguments.scratch] if path and not path.exists()]:
        parser.error(f"{missing[0]} does not exist")
    if sys.platform != "linux" or not shutil.which("time"):
        parser.error("the benchmark needs Linux and GNU time")
    return arguments


def contenders(part: str, wanted: str) -> tuple[dict[str, Callable[[Path], Contender]], str]:
    """How to make each contender of a race, and the peer's version. If the peer cannot run, there are none."""
    (name, kind), program = PEERS[part], shutil.which(wanted)
    if program is None:
        return {}, f"left out, since {wanted!r} was not found"
    if kind is TunedGit and not has_monitor(program):
        return {}, f"left out, since {wanted!r} has no file monitor"
    ours = {OURS: Ours} | ({UNWATCHED: partial(Ours, watch=False)} if kind is ShadowGit else {})
    version = subprocess.check_output([program, "--version"], text=True).strip()
    return ours | {name: partial(kind, program=os.path.abspath(program))}, version


def run(arguments: argparse.Namespace, results: Results, scratch: Path) -> None:
    sources = arguments.trees or [download_django(scratch)]
    trees = sorted((Tree(source.resolve(), scratch) for source in sources), key=lambda tree: tree.files)
    if poor := [tree.name for tree in trees if len(tree.editable) < 30]:
        sys.exit(f"{poor[0]} has too few source files to edit.")
    results.versions["Python"] = f"{platform.python_version()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
    for part in arguments.parts:
        print(f"{time.strftime('%X')} Running {part}", file=sys.stderr)
        if part in PEERS:
            peer = PEERS[part][0]
            makers, results.versions[peer] = contenders(part, getattr(arguments, part.replace("-", "_")))
            for tree in trees if makers else ():
                with tempfile.TemporaryDirectory(dir=scratch) as folder:
                    counts = arguments.firsts, arguments.repeats, arguments.turns
                    results.races.setdefault(tree.name, {})[peer] = race(tree, Path(folder), makers, *counts)
        else:
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                results.figures[part] = list(FIGURES[part](trees, Path(folder), arguments.repeats))
        if arguments.results:
            arguments.results.write_bytes(msgspec.json.encode(results))


def main() -> None:
    arguments, results = parse(), Results()
    if arguments.results and arguments.results.exists():
        results = msgspec.json.decode(arguments.results.read_bytes(), type=Results)
    if arguments.parts:
        with tempfile.TemporaryDirectory(prefix="bench-", dir=arguments.scratch) as scratch:
            run(arguments, results, Path(scratch).resolve())
    print(markdown(results))
    if arguments.chart:
        arguments.chart.write_text(chart.svg(results.by_tree()), encoding="utf-8")


main()
