"""Points by meaning, and marks, through the `files` commands."""

import json
import random

import pytest
from support.history_tools import output, refusal, story
from support.rewind_bench import advance_clock
from support.store_tools import files

from recover_context.dsh.reading import points
from recover_context.engine import Lineage, Point, parse_point
from recover_context.engine.points import RESERVED
from recover_context.surfaces.slash import parsing

__all__ = ["story"]  # a fixture


def offer(story):
    found = points.green_offer(story.recovery, story.recovery.sessions.get(story.id))
    return found and (found.turn, found.step)


def test_a_mark_cannot_be_mistaken_for_anything_else(story):
    assert {*parsing._OPTIONS, *parsing._TAKES, "mine", "agent"} <= RESERVED
    for name in ("3", "3.end", "GREEN", "now", "undo", "files", "a:b", "a b", "_x", "x" * 41, ""):
        assert "`" in refusal("mark", name)
    assert output("mark") == "There are no marks.\n"
    assert [parse_point(each) for each in ("0.end", "3.", "3.end.1", "keep")] == [None] * 4
    output("mark", "重构前")
    assert "already" in refusal("mark", "重构前")
    assert "The marks are 重构前" in refusal("mark", "other", "--remove")


def test_last_and_end(story):
    story.ask("echo 1 > a")
    story.bench.write("a", "user\n")
    story.ask("echo 2 > a", "echo 2 > b")
    story.bench.write("a", "user again\n")
    seen = {point: output("cat", "last", point, "a") for point in ("1.end", "LAST", "end", "2.end", "now")}
    assert list(seen.values()) == ["1\n", "user\n", "2\n", "2\n", "user again\n"]
    assert output("show", "last", "last") == output("show", "last", "1.end") == output("show", "last", "2")
    assert "no turn 3" in refusal("cat", "last", "3.end", "a")
    assert "no turn or step after" in refusal("restore", "last", "end", "--revert", "--yes")
    stat = output("compare", "last:1.end", "last:end", "--stat")
    assert " ".join(stat.split()) == "changed +1 -1 a created +1 -0 b"
    output("restore", "last", "end", "--scope", "everything", "--yes")
    assert story.bench.read("a") == "2\n"
    output("restore", "last", "1.end", "--yes")
    assert (list(story.bench.tree()), story.bench.read("a")) == (["a"], "user\n")


def test_green(story):
    story.ask("echo 0 > a")
    assert "There is no green step" in refusal("restore", "last", "green", "--yes")
    with story.turn():
        story.step("echo good > a")
        story.step(True)
    assert offer(story) is None
    with story.turn():
        story.step("echo bad > a")
        story.step(False)
        story.step("echo fixed > a")
        story.step(True)
        story.step("echo worse > a")
        story.step(False)
    assert (output("cat", "last", "green", "a"), offer(story)) == ("fixed\n", (3, 4))
    fork = story.fork("session-77", 3, 3)  # it never saw the fix
    assert (output("cat", "77", "green", "a"), output("cat", "77", "end", "a")) == ("good\n", "bad\n")
    assert offer(fork) == (2, 2)
    output("restore", story.id, "green", "--yes")
    assert (story.bench.read("a"), offer(story)) == ("fixed\n", None)


def test_an_edit_after_the_tests_in_the_same_step_is_not_green(story):
    story.ask("echo 0 > a")
    with story.turn():
        story.step("echo 1 > b")
        story.step("echo good > a", True, "echo bad > a")
    story.bench.workspace.upkeep.gc(force=True)
    assert (output("cat", "last", "green", "a"), story.page().turns[0].tests_outdated) == ("good\n", True)
    assert story.bench.workspace.places.work_since(Lineage(story.id), {}, Point(1)).tests_outdated
    with story.turn():
        story.step(False)
    assert offer(story) == (2, 2)
    output("restore", "last", "green", "--yes")
    assert (story.bench.read("a"), story.bench.read("b")) == ("good\n", "1\n")


def test_two_sessions_now_point_to_end(story):
    story.ask("echo 1 > a", "echo 2 > a")
    story.fork("session-77", 1, 2).ask("echo 3 > a")
    assert "files compare 3f2a:end 77:end" in files("compare", "3f2a:now", "77:now").stderr
    assert "-2\n+3" in output("compare", "3f2a:end", "77:end")


@pytest.mark.parametrize("before_the_session", [True, False])
def test_a_mark_outlives_age_and_size_until_it_is_removed(story, monkeypatch, before_the_session):
    bench, marked = story.bench, random.Random(0).randbytes(30_000)
    if not before_the_session:
        story.ask("echo 1 > first")
    bench.write("data", marked)
    output("mark", "Safe")
    tree = bench.tree()
    for number in range(1, 23):
        with story.turn(), bench.tool("data", step=1):
            bench.write("data", random.Random(number).randbytes(30_000))
    advance_clock(monkeypatch, 400 * 24 * 3600)
    bench.restart(max_total_blob_bytes=300_000)
    bench.workspace.upkeep.gc(force=True)
    [usage] = json.loads(output("usage", "--json"))
    assert (usage["marks"], usage["markedBytes"] >= 30_000, usage["contentBytes"] < 330_000) == (1, True, True)
    assert bench.workspace.upkeep.verify().problems == []
    output("restore", "last", "safe", "--yes")
    assert bench.tree() == tree
    output("mark", "safe", "--remove")
    bench.workspace.upkeep.gc(force=True)
    assert "no snapshot" in refusal("cat", "last", "2", "data")


def test_a_mark_made_in_another_conversation_keeps_the_turns_before_it(story):
    story.ask("echo 1 > a")
    story.ask()
    with story.bench.turn(1, "neighbour"):
        pass
    output("mark", "here")
    story.ask("echo 2 > a")
    assert output("show", "last", "here") == output("show", "last", "3") != ""


def test_a_mark_at_a_step(story):
    story.ask("echo 1 > a", "echo 2 > a", "echo 3 > a")
    output("mark", "two", "--at", "last:1.3")
    assert output("show", "last", "two") == output("show", "last", "1.3")
    output("restore", "last", "two", "--yes")
    assert story.bench.read("a") == "2\n"
