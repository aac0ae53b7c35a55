"""What each setting does to the files, and what can be tried on Linux of other platforms' ways."""

import errno
import os

import pytest
from support.rewind_bench import LINES, advance_clock, die, in_child, paths, reasons, refused

from recover_context.engine.model.targets import Lineage, Revert


def test_a_given_ignore_list_replaces_the_default_but_never_opens_git_or_dependencies(bench):
    names = ["dist/a", "run.log", "deep/private/b", "deep/c.bak", "node_modules/d", "lib/.git/e"]
    for name in names:
        bench.write(name, "old")
    bench.restart(ignore_names=("private",), ignore_patterns=("*.bak",), rescue_ignored=False)
    with bench.turn(1):
        bench.shell(f"echo changed | tee {' '.join(names)}")
    assert reasons(bench.rewind(1).not_restorable) == {"deep/private": "unit-incomplete", "deep/c.bak": "ignored"}
    assert [name for name in names if bench.read(name) == "old"] == ["dist/a", "run.log"]


@pytest.mark.parametrize("threads", [1, 8])
def test_any_io_concurrency_stores_the_same_files(bench, threads):
    bench.restart(io_concurrency=threads)
    for number in range(40):
        bench.write(f"small{number}", os.urandom(20_000))
    bench.write("large", os.urandom(3_500_000))
    before, tree = bench.workspace.capture(), bench.tree()
    bench.sh("rm *")
    bench.restore(before)
    assert bench.tree() == tree


def test_the_end_of_a_turn_drops_what_is_past_retention_days_except_the_newest_twenty_turns(bench, monkeypatch):
    bench.restart(retention_days=2)
    bench.write("a", os.urandom(500_000))
    for turn in range(1, 21):
        with bench.turn(turn):
            bench.edit("a", str(turn))
    advance_clock(monkeypatch, 3 * 86_400)
    with bench.turn(21):
        bench.edit("a", "last")
    assert bench.database.stat().st_size < 200_000
    with refused("no-snapshot"):
        bench.rewind(1)
    bench.rewind(2)
    assert bench.read("a") == "1"


def test_a_killed_capture_leaves_nothing_that_outgrows_the_cap(bench):
    def killed_turn():
        bench.tracking.turn_started("s", 8)
        bench.tracking.before_tool("s", 8)
        bench.write("bulk", os.urandom(300_000))
        bench.workspace.capture(progress=lambda *_: die())  # the content is written, but not committed

    bench.restart(max_total_blob_bytes=1 << 20)
    trees = {}
    for turn in range(1, 11):
        trees[turn] = bench.tree()
        if turn == 8:
            bench.restart()
            assert in_child(killed_turn)
            continue
        with bench.turn(turn):
            bench.edit("bulk", os.urandom(300_000))
    bench.restart()
    assert sum(file.stat().st_size for file in bench.database.parent.iterdir()) < 1 << 20
    kept = [each.turn for each in bench.workspace.history.turns() if each.restorable]
    assert (10 in kept, 1 in kept) == (True, False)
    for turn in reversed(kept):
        bench.rewind(turn, scope="everything")
        assert bench.tree() == trees[turn]
    assert bench.workspace.upkeep.verify().problems == []


def test_reverting_a_turn_keeps_a_later_turns_lines_in_the_same_file(bench):
    bench.write("a", LINES)
    for turn, line in enumerate(["line 1\n", "line 10\n", "line 20\n"], 1):
        with bench.turn(turn):
            bench.edit("a", bench.read("a").replace(line, f"turn {turn}\n"))
    assert [item.action for item in bench.restore(Revert(Lineage("s"), 2)).changes] == ["merge"]
    assert bench.read("a") == LINES.replace("line 1\n", "turn 1\n").replace("line 20\n", "turn 3\n")


@pytest.mark.parametrize(("old", "new"), [("README", "readme"), ("readme", "README")])
def test_two_spellings_of_a_name_never_exist_together(bench, monkeypatch, old, new):
    """A case-insensitive disk would take them for one file."""
    real, listings = os.replace, []

    def replace(source, target):
        real(source, target)
        listings.append([name for name in os.listdir(bench.root) if not name.endswith(".tmp")])

    bench.write(old)
    with bench.turn(1):
        bench.shell(f"mv {old} between; mv between {new}")  # Wine ignores a rename that changes only the case
    monkeypatch.setattr(os, "replace", replace)
    bench.rewind(1)
    bench.undo()
    assert listings == [[old], [new]]


def test_a_file_that_another_program_has_locked_stops_the_whole_rewind_until_it_is_free(bench, monkeypatch):
    real = os.replace

    def replace(source, target):
        if os.fsdecode(target).endswith("locked"):
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        real(source, target)

    bench.sh("echo old | tee a locked")
    with bench.turn(1):
        bench.shell("echo new | tee a locked made")
    worked = bench.tree()
    with monkeypatch.context() as patch, refused("write-failed"):
        patch.setattr(os, "replace", replace)
        bench.rewind(1)
    assert bench.tree() == worked
    assert paths(bench.rewind(1).changes) == ["a", "locked", "made"]


def test_long_work_reports_its_progress(bench):
    heard = []
    bench.sh("echo 1 > a; echo 2 > b")
    before = bench.workspace.capture(lambda *now: heard.append(now))
    assert heard[-1] == ("read", 2, 0)
    bench.sh("rm a b")
    bench.workspace.restores.run(before, progress=lambda *now: heard.append(now))
    assert heard[-1] == ("write", 2, 2)
    bench.workspace.upkeep.verify(lambda *now: heard.append(now))
    assert heard[-1] == ("verify", 2, 2)
