"""Writes a sample of the present store format. In the folder above this one:

    PYTHONPATH=.:../../integration/tests uv run python -m support.write_store_sample samples/store-vN [evidence]

NAME.sql is the store. NAME.json has the files as they were at the end, before each turn, and before the last rewind.
Run it once for each new format version. A released sample is never written again.
"""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from support.rewind_bench import LINES, Bench

from recover_context.engine.store.marks import Mark


def texts(bench):
    return {path: content.decode() for path, (_, content) in bench.tree().items() if content is not None}


def play(bench):
    """Leaves packs, differences, a merge, an undone rewind, and a rewind whose undo needs an ignored file's backup."""
    bench.write("d/a.txt", LINES * 8)
    bench.write("merged.txt", LINES)
    for number in range(16):
        bench.write(f"packed/{number}", str(number))
    commands = ["echo one >> d/a.txt; rm packed/3", "echo two >> d/a.txt; sed -i 1d merged.txt", "echo log > run.log"]
    before = {}
    for turn, command in enumerate(commands, 1):
        before[turn] = texts(bench)
        with bench.turn(turn):
            bench.shell(f"{command}; echo {turn} > made{turn}")
    bench.sh("echo user >> merged.txt")
    for files in before.values():
        files["merged.txt"] += "user\n"
    bench.rewind(1)
    bench.undo()
    undone = texts(bench)
    bench.rewind(3)
    if hasattr(bench.workspace, "forgetting"):  # from version 2
        bench.workspace.forgetting.forget([b"secret"], set())
    return {"now": texts(bench), "before": before, "undone": undone}


def play_evidence(bench):
    """Leaves what version 3 added: an open question, an answer, an origin, a rescue, a mark, and git's config."""
    bench.git_init()
    for name in (".env", "a", "b", "c"):
        bench.write(name, f"old {name}\n")
    bench.write(".gitignore", ".env\n")
    with bench.turn(1):
        with bench.long_command("pytest", name="s call-1"):
            bench.write("a", "unsure\n")
        bench.shell("rm .env; mv b renamed; git config sample.key value")
    with bench.turn(2), bench.long_command("make", name="s call-2"):
        bench.write("c", "mine\n")
    bench.rewind(2, on_conflict="keep")
    with bench.workspace.access.locked() as (store, _):
        store.marks.add(Mark("start", 1_790_000_000, 0, "s", 1, None))
    return {"now": {name: bench.read(name) for name in (".gitignore", "a", "c", "renamed")}}


def main(name, scene=None):
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        files = (play_evidence if scene else play)(bench)
        bench.engine.close()
        with closing(sqlite3.connect(bench.database)) as store:
            [version] = store.execute("PRAGMA user_version").fetchone()
            lines = [f"PRAGMA user_version = {version};", *store.iterdump()]
    Path(f"{name}.sql").write_text("\n".join(lines) + "\n")
    Path(f"{name}.json").write_text(json.dumps(files, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
