"""Fail the first write, then the second, and so on: recovery leaves all old or all new, and a sound store."""

import itertools
import os
import random
import shutil

import pytest
from support.faults import VISIBLE, strike
from support.git_bench import HISTORY, git_state, litter
from support.platform_limits import has, needs
from support.rewind_bench import LINES, Bench, die, in_child, permissions_enforced, refused

from recover_context.engine.model.targets import Choices, Lineage, Rewind

TARGET = Rewind(Lineage("s"), 1)


def prepare(bench):
    def given(feature, command):
        return command if has(feature) else "true"

    bench.write("merged", LINES)
    bench.sh(f"echo old | tee edited deleted mode swap; {given('symbolic links', 'ln -s old link')}")
    with bench.turn(1):
        bench.shell(
            f"{given('file modes', 'chmod +x mode')}; {given('symbolic links', 'ln -sf new link')};"
            "sed -i 1d merged; echo new > edited; rm deleted swap; mkdir swap; echo new | tee swap/inner run.log"
        )
    bench.sh(given("git", "echo user >> merged"))


def capture(bench):
    bench.workspace.capture()


def rewind(bench):
    operation = bench.workspace.restores.begin("rewind", payload="before the fork")
    bench.workspace.restores.apply(operation.id, TARGET)
    bench.workspace.restores.update(operation.id, "forked")
    bench.workspace.restores.finish(operation.id)


def gc(bench):
    bench.workspace.upkeep.gc(force=True)


@pytest.mark.parametrize("kind", ["kill", "full disk", "denied"])
@pytest.mark.parametrize("action", [capture, rewind, gc])
def test_every_step_can_fail(tmp_path, action, kind, record_property):
    bench = Bench(tmp_path / "live", watch=False, max_total_blob_bytes=50_000)
    if action is gc:
        for number in range(4):
            bench.write("bulk", random.Random(number).randbytes(20_000))
            bench.workspace.capture()
        bench.config["max_total_blob_bytes"] = 1 << 20
        bench.restart()
    prepare(bench)
    if action is capture:
        bench.write("fresh/large", bytes(1_500_000))
    bench.restart(max_total_blob_bytes=50_000)
    shutil.copytree(tmp_path / "live", tmp_path / "saved", symlinks=True)
    old = bench.tree()
    bench.restore(TARGET)
    new = bench.tree()
    for point in itertools.count():
        bench.restart()
        shutil.rmtree(tmp_path / "live")
        shutil.copytree(tmp_path / "saved", tmp_path / "live", symlinks=True)
        struck = strike(bench, kind, point, action)
        bench.restart()
        for operation in bench.workspace.restores.unfinished():
            bench.workspace.restores.finish(operation.id)
        committed = bench.workspace.restores.all()
        assert [each.state for each in committed] in ([], ["done"])
        assert bench.tree() == (new if committed else old), point
        assert bench.workspace.upkeep.verify().problems == [], point
        if committed:
            bench.last = committed[0].id
            bench.undo()
            assert bench.tree() == old, point
        elif action is not rewind or point % 5 == 0:
            bench.restore(TARGET)
            assert bench.tree() == new, point
        if not struck:
            break
    bench.engine.close()
    assert point > 5
    record_property("points", point)
    print(f"{action.__name__}, {kind}: {point} points")


@pytest.mark.parametrize("kind", ["kill", "denied"])
def test_every_step_with_git_can_fail(tmp_path, kind):
    def everything():
        return git_state(bench.root), bench.read("b"), bench.sh("git config --local --list | sort")

    bench = Bench(tmp_path / "live", watch=False)
    bench.sh(f"git init -q --template=; {HISTORY} echo x > intended; git add -N intended; git pack-refs --all")
    bench.sh("git config branch.old.remote origin")
    new = everything()
    with bench.turn(1):
        bench.shell("echo x > b; git commit -qam x; git branch -D old; git switch -qc new; git stash drop stash@{1}")
    bench.restart()
    shutil.copytree(tmp_path / "live", tmp_path / "saved")
    old = everything()
    for point in itertools.count():
        struck = strike(bench, kind, point, lambda _: bench.workspace.restores.run(TARGET, Choices(git=True)), VISIBLE)
        bench.restart()
        for operation in bench.workspace.restores.unfinished():
            bench.workspace.restores.finish(operation.id)
        committed = bench.workspace.restores.all()
        assert everything() == (new if committed else old), point
        assert litter(bench) == [], point
        if not struck:
            break
        bench.restart()
        shutil.rmtree(tmp_path / "live")
        shutil.copytree(tmp_path / "saved", tmp_path / "live")
    bench.engine.close()
    assert committed
    assert point > 15
    print(f"rewind with git, {kind}: {point} points")


def test_recovery_spares_a_file_edited_since_the_crash(bench):
    bench.sh("echo old | tee a b c")
    with bench.turn(1):
        bench.shell("echo new | tee a b c")
    bench.restart()

    def crash():
        operation = bench.workspace.restores.begin("rewind", payload={"queue": [1]})
        bench.workspace.restores.apply(operation.id, TARGET, progress=lambda *now: now == ("write", 2, 3) and die())

    assert in_child(crash)
    assert [bench.read(name) for name in "abc"] == ["old\n", "old\n", "new\n"]
    bench.write("a", "user")
    bench.restart()
    operation = bench.workspace.restores.get(bench.workspace.restores.unfinished()[0].id)
    assert (operation.state, operation.payload_as(dict)) == ("begun", {"queue": [1]})
    assert [bench.read(name) for name in "abc"] == ["user", "new\n", "new\n"]


def test_a_living_owners_operation_is_not_adopted(bench, tmp_path):
    bench.workspace.restores.begin("rewind")
    other = Bench(tmp_path)
    assert other.workspace.restores.unfinished() == []
    other.engine.close()


def test_a_file_edited_during_the_restore_is_not_overwritten(bench):
    with bench.turn(1):
        bench.shell("touch a b")
    with refused("plan-changed"):
        bench.workspace.restores.run(TARGET, progress=lambda phase, *_: phase == "write" and bench.write("a", "user"))
    assert (bench.read("a"), bench.read("b")) == ("user", "")


def test_a_write_that_the_kernel_denies_rolls_everything_back(bench):
    bench.write("locked/file", "old")
    with bench.turn(1):
        bench.shell("touch created; echo new > locked/file")
    bench.sh("chmod 555 locked")
    tree = bench.tree()
    with permissions_enforced(), refused("write-failed"):
        bench.rewind(1)
    assert bench.tree() == tree


def test_a_store_that_the_kernel_will_not_grow_fails_cleanly(bench):
    resource = pytest.importorskip("resource")
    before = bench.workspace.capture()
    bench.write("big", os.urandom(3_000_000))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    bench.restart()

    def capture_without_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
        with refused("store-failed"):
            bench.workspace.capture()

    assert not in_child(capture_without_room)
    bench.restore(before)
    assert (bench.tree(), bench.workspace.upkeep.verify().problems) == ({}, [])


def test_a_folders_mode_is_rolled_back_too(bench):
    needs("file modes")
    bench.sh("mkdir -m 755 d; echo old > z")
    with bench.turn(1):
        bench.shell("chmod 700 d; echo new > z")
    with refused("plan-changed"):
        bench.workspace.restores.run(TARGET, progress=lambda phase, *_: phase == "write" and bench.write("z", "user"))
    assert (bench.root / "d").stat().st_mode & 0o777 == 0o700
