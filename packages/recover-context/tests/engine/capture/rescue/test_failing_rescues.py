"""Fail the first write of a rescue, then the second, and so on. What was saved is never lost."""

import itertools
import os
import shutil

import pytest
from support.disasters import is_on_disk
from support.faults import VISIBLE, strike
from support.rewind_bench import Bench, tree_of

COMMAND = "rm -rf ../user/notes ../work; false && rm ../user/spared"
SPARED = os.urandom(200)


def project(base):
    for name in ("live", "user"):
        shutil.rmtree(base / name, ignore_errors=True)
    bench = Bench(base / "live", watch=False)
    for path, content in {".gitignore": ".env", ".env": "KEY", ".hg/store/a": "a", "../user/notes": "n"}.items():
        bench.write(path, content)
    bench.write("../user/spared", SPARED)
    bench.tracking.turn_started("s", 1)
    bench.restart()
    return bench


def state(bench):
    return bench.tree(), tree_of(bench.root.parent / "user")


def destroy(bench):
    call = bench.tracking.before_tool("s", 1, command=COMMAND)
    if call.error is None and list(bench.store.glob("*/held/*")):  # otherwise the user has been told, or will be
        bench.sh(f"{COMMAND} || true")
    bench.tracking.after_tool(call)


@pytest.mark.parametrize("kind", ["kill", "full disk", "denied"])
def test_every_step_of_saving_can_fail(tmp_path, kind):
    for point in itertools.count():
        bench = project(tmp_path)
        before = state(bench)
        struck = strike(bench, kind, point, destroy)
        bench.restart()
        bench.rewind(1, scope="everything")
        assert state(bench) == before, point
        assert (is_on_disk(bench, SPARED), bench.workspace.upkeep.verify().problems) == (False, []), point
        bench.engine.close()
        if not struck:
            break
    assert point > 20


@pytest.mark.parametrize("kind", ["kill", "denied"])
def test_every_step_of_bringing_back_can_fail(tmp_path, kind):
    for point in itertools.count():
        bench = project(tmp_path)
        new = state(bench)
        destroy(bench)
        bench.restart()
        old = state(bench)
        struck = strike(bench, kind, point, lambda each: each.rewind(1), (*VISIBLE, "mkdir"))
        bench.restart()
        for operation in bench.workspace.restores.unfinished():
            bench.workspace.restores.finish(operation.id)
        assert state(bench) == (new if bench.workspace.restores.all() else old), point
        bench.rewind(1)
        assert state(bench) == new, point
        bench.engine.close()
        if not struck:
            break
    assert point > 10
