"""The power is cut at each write in turn. Afterwards everything is all old or all new, and git and SQLite are sound."""

import sqlite3
from contextlib import closing, contextmanager

import pytest
from support.faults import VISIBLE, Fault, strike
from support.git_bench import HISTORY, everything, litter
from support.rewind_bench import Bench, in_child

from interrupted_resume.ledger import Entry, LedgerFile
from recover_context.engine import Choices, Lineage, Rewind, Undo

pytestmark = pytest.mark.timeout(3600)
TURN_1 = Rewind(Lineage("s"), 1)
FLUSHES_TOO = (*VISIBLE, "fsync")
WORK = (
    "echo x > b; rm c; git commit -qam x; git branch -D old; git switch -qc old/inner; git stash drop -q stash@{1};"
    "git remote remove origin; ! git merge -q theirs"
)


@contextmanager
def started(disk):
    """The engine as it comes up after a crash."""
    bench = Bench(disk.path, watch=False)
    try:
        for operation in bench.workspace.restores.unfinished():
            bench.workspace.restores.finish(operation.id)
        yield bench
    finally:
        bench.engine.close()


def cuts(disk, action, writes=FLUSHES_TOO, stride=1):
    """Yields the engine after each cut in `action`, and whether `action` had ended by then."""
    met_fault = []

    def strike_at(point):
        with closing((bench := Bench(disk.path, watch=False)).engine):
            met_fault.append(strike(bench, "kill", point, action, writes))
        return met_fault[-1]

    for place in disk.each_cut(strike_at, stride):
        with started(disk) as bench:
            print("point and kind of cut:", place)
            yield bench, not met_fault[-1]
            assert (bench.workspace.upkeep.verify().problems, litter(bench)) == ([], [])
            for database in bench.store.rglob("*.db"):
                with closing(sqlite3.connect(database)) as connection:
                    assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def all_of(bench):
    bench.sh("git fsck --no-dangling && git log --all")
    return everything(bench), bench.sh(
        "git config --local --list | sort; git for-each-ref; ls .git | grep MERGE_HEAD; :"
    )


def all_old_or_all_new(disk, target, old, new, **how):
    with started(disk) as bench:
        earlier = len(bench.workspace.restores.all())
    for bench, ended in cuts(disk, lambda bench: bench.workspace.restores.run(target, Choices(git=True)), **how):
        committed = len(bench.workspace.restores.all()) > earlier
        assert committed or not ended
        assert all_of(bench) == (new if committed else old)


def worked_in(bench, setup, work):
    bench.sh(f"git init -q --template=; {HISTORY} {setup}")
    before = all_of(bench)
    with bench.turn(1):
        bench.shell(work)
    return before, all_of(bench)


@pytest.mark.parametrize("undo", [False, True])
def test_a_rewind_with_git_and_its_undo(disk, undo):
    with started(disk) as bench:
        setup = "git branch theirs old; git remote add origin ../none; git pack-refs --all"
        before, after = worked_in(bench, setup, WORK)
        if undo:
            bench.rewind(1, git=True)
    all_old_or_all_new(disk, *((Undo(bench.last), before, after) if undo else (TURN_1, after, before)))


def test_a_rewind_of_1500_refs(disk):
    with started(disk) as bench:
        setup = "seq 1500 | sed 's,.*,create refs/heads/b& HEAD,' | git update-ref --stdin"
        before, after = worked_in(bench, setup, "git branch -D $(git branch --list 'b*')")
    all_old_or_all_new(disk, TURN_1, after, before, writes=("replace",), stride=1100)


def test_a_capture_and_the_command_after_it(disk):
    """Once a command has been let go, what it destroys comes back, and its work never passes for the user's."""
    with started(disk) as bench:
        bench.write("kept", "old")
        bench.workspace.capture()
        bench.write("mine", "my only copy")

    def work(bench):
        with bench.turn(1), bench.tool(command="rm mine; sleep 90"):
            bench.sh("rm mine; sync .")

    for bench, _ in cuts(disk, work, ("COMMIT", "fsync", "INSERT", "UPDATE")):
        if not (bench.root / "mine").exists():
            plan = bench.preview(1)
            assert [item.author.kind in ("agent", "uncertain") for item in plan.changes + plan.kept] == [True]
            bench.rewind(1, include={"mine"})
        assert (bench.read("kept"), bench.read("mine")) == ("old", "my only copy")


def make_project(bench):
    bench.sh("git init -q --template=; echo a > a; echo .env > .gitignore; echo secret > .env; git add a")
    bench.sh("git -c user.name=t -c user.email=t@example.com commit -qm unpushed")
    return bench.tree()


def test_a_rescue(disk):
    """What a command names comes back, from the moment that the command is let go."""
    with started(disk) as bench:
        original = make_project(bench)
        bench.tracking.turn_started("s", 1)

    def work(bench):
        bench.current = ("s", 1)
        with bench.tool(command="rm -rf .git .env"):
            bench.sh("rm -rf .git .env; sync .")

    for bench, _ in cuts(disk, work):
        if bench.tree() != original:
            bench.rewind(1, scope="everything")
        assert bench.tree() == original


def test_bringing_back_a_rescued_repository(disk):
    with started(disk) as bench:
        original = make_project(bench)
        with bench.turn(1):
            bench.shell("rm -rf .git .env")
        harmed = bench.tree()
    for bench, ended in cuts(disk, lambda bench: bench.rewind(1), ("replace", "COMMIT")):
        assert bench.tree() == (original if bench.workspace.restores.all() or ended else harmed)


def test_a_rescue_of_the_whole_project(disk):
    """What a command names is on the disk before it runs, and stays there until the store has it."""
    with started(disk) as bench:
        bench.sh(f"git init -q --template=; {HISTORY} git gc -q; echo .env > .gitignore; echo KEY > .env")
        bench.workspace.capture()
        before = bench.tree()

    def work(bench):
        with bench.turn(1), bench.tool(command="cd .. && rm -rf work"):
            bench.sh("cd .. && rm -rf work; sync -f .")

    for bench, _ in cuts(disk, work, ("COMMIT", "fsync", "unlink")):
        if not bench.tree():
            bench.rewind(1, scope="everything")
        assert bench.tree() == before
        bench.sh("git fsck --no-dangling")


def test_a_continuations_ledger(disk):
    ledger, ended = LedgerFile(disk.path / "resume"), []

    def count(attempts):
        with ledger.changing(0) as book:
            book.sessions["s"] = Entry(attempts=attempts)

    def strike_at(point):
        def run():
            Fault("kill", point, (*FLUSHES_TOO, "chmod")).install(pytest.MonkeyPatch())
            count(2)

        ended.append(not in_child(run))
        return not ended[-1]

    count(1)
    for _ in disk.each_cut(strike_at):
        assert ledger.read().sessions["s"].attempts in ((2,) if ended[-1] else (1, 2))
