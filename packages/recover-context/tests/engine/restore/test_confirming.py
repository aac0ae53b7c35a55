"""Confirming checks the plan, stops the session, and writes. Anything may change in between."""

import time
from contextlib import ExitStack

from support.rewind_bench import LINES, paths, reasons, refused

from recover_context.engine import Lineage, Rewind

TARGET = Rewind(Lineage("s"), 1)


def previewed(bench):
    """The plan for a turn that changed `a`, which the user has also edited, and made `b`."""
    bench.write("a", LINES)
    with bench.turn(1):
        bench.edit("a", LINES.replace("line 2\n", "agent\n"))
        bench.edit("b")
    bench.write("a", bench.read("a") + "mine\n")
    time.sleep(0.03)  # or the next capture would take new stamps
    return bench.preview(1)


def test_with_no_change_the_plan_is_carried_out(bench):
    plan = previewed(bench)
    assert paths(bench.confirm(TARGET, plan).changes) == ["a", "b"]
    assert (list(bench.tree()), bench.read("a")) == (["a"], LINES + "mine\n")


def test_an_edit_after_the_check_stops_the_rewind(bench):
    with refused("plan-changed"):
        bench.confirm(TARGET, previewed(bench), lambda: bench.write("b", "mine"))
    assert (bench.read("b"), "agent" in bench.read("a")) == ("mine", True)


def test_a_file_that_is_opened_after_the_check_is_kept(bench):
    with ExitStack() as stack:
        done = bench.confirm(TARGET, previewed(bench), lambda: stack.enter_context(open(bench.root / "b", "a")))
    assert (reasons(done.kept), bench.read("b")) == ({"b": "in-use"}, "x")


def test_a_merged_file_that_gc_takes_after_the_check_is_made_again(bench):
    bench.confirm(TARGET, previewed(bench), lambda: bench.workspace.upkeep.gc(force=True))
    assert bench.read("a") == LINES + "mine\n"


def test_a_file_outside_the_workspace_that_changes_after_the_check_keeps_that_change(bench):
    (outside := bench.root.with_name("outside")).write_text(LINES)
    with bench.turn(1), bench.tool(str(outside)):
        outside.write_text(LINES.replace("line 2\n", "agent\n"))
    bench.confirm(TARGET, bench.preview(1), lambda: outside.write_text(outside.read_text() + "mine\n"))
    assert outside.read_text() == LINES + "mine\n"


def test_git_is_asked_again_after_the_check(repo):
    with repo.turn(1):
        repo.shell("echo x > made; git add made; git commit -qm made")
    time.sleep(0.03)
    done = repo.confirm(TARGET, repo.preview(1), lambda: repo.write(".git/index.lock", ""), git="if-safe")
    assert {(each.put_back, each.reason) for each in done.git} == {(False, "locked")}
