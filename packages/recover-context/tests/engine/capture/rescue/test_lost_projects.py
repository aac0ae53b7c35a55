"""The project, its repository and its large files come back."""

import os
import shutil
import subprocess
import sys

import pytest
from support.disasters import LARGE, by_script, everything, is_on_disk, make_project, needs_descriptors, open_below
from support.real_programs import insert
from support.rewind_bench import advance_clock, die, in_child, paths, reasons, refused, tree_of

from recover_context.engine.capture.rescue import copies, ignored, repositories, rescuer
from recover_context.engine.store import space
from recover_context.engine.worktree.processes import OpenFiles

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks at descriptors through /proc")


@pytest.fixture
def original(bench):
    make_project(bench.root)
    return everything(bench.root)


def harm(bench):
    [found] = bench.workspace.harms("s")
    return found


@pytest.mark.parametrize("command", ["cd .. && rm -rf work", "cd .. && rm -rf work && mkdir work", None])
def test_a_deleted_project_comes_back_and_undo_takes_it_away(bench, original, command):
    if not command:
        needs_descriptors(bench)
    with bench.turn(1):
        bench.shell(command) if command else by_script(bench, ".")
    assert (harm(bench).workspace, harm(bench).repositories, harm(bench).unsaved.files) == (True, (".git",), 0)
    assert set(harm(bench).saved.paths) == {".env", "c", "data/train.bin"}
    bench.restart()
    plan = bench.rewind(1)
    assert (plan.not_restorable, plan.kept, plan.git) == ([], [], [])
    assert everything(bench.root) == original
    assert bench.preview(1).items() == []
    bench.sh("git status")
    bench.undo()
    assert bench.tree() == {}
    bench.rewind(1)
    assert everything(bench.root) == original
    assert bench.workspace.upkeep.verify().problems == []


def test_the_folders_above_the_project_come_back_too(bench, original, tmp_path):
    bench.root = shutil.move(bench.root, tmp_path / "user" / "work")
    bench.restart()
    (tmp_path / "user" / "notes").write_text("mine")
    before = tree_of(tmp_path / "user")
    with bench.turn(1):
        bench.shell(f"rm -rf {tmp_path}/user")
    bench.rewind(1)
    assert tree_of(tmp_path / "user") == before


def test_a_project_that_a_command_names_survives_a_crash_during_the_call(bench, original):
    def crash():
        bench.tracking.turn_started("s", 1)
        bench.tracking.before_tool("s", 1, command="cd .. && rm -rf work")
        bench.sh("cd .. && rm -rf work")
        die()

    assert in_child(crash)
    bench.restart()
    bench.rewind(1, scope="everything")
    assert everything(bench.root) == original


def test_an_unmounted_drive_is_not_a_deletion(bench, original, monkeypatch, tmp_path):
    mounted, real = {os.fsencode(bench.root)}, os.path.ismount
    monkeypatch.setattr(os.path, "ismount", lambda path: os.fsencode(path) in mounted or real(path))
    with bench.turn(1):
        call = bench.tracking.before_tool("s", 1, command="umount .")
        bench.root.rename(tmp_path / "away")
        bench.root.mkdir()
        mounted.clear()
        with refused("workspace-missing"):
            bench.tracking.after_tool(call)
        (tmp_path / "away").replace(bench.root)
    assert bench.preview(1).items() == []


@pytest.mark.parametrize(
    "command",
    ["rm -rf .git", "rm -rf .git; git init -q", "sh wipe.sh", "git commit -qm more; sh wipe.sh", "rm -rf .git/objects"],
)
def test_a_repository_comes_back_whole_in_place_of_the_git_part(bench, command):
    if "wipe" in command or "objects" in command:
        needs_descriptors(bench)
    bench.write("wipe.sh", "rm -rf .git; git init -q; git add a; git -c user.name=t -c user.email=t@e commit -qm new")
    make_project(bench.root)
    original = everything(bench.root)
    with bench.turn(1):
        bench.shell(command)
        bench.shell("git add c 2>/dev/null || true" if "wipe" in command else "touch -c nothing")
    worked = bench.tree()
    plan = bench.rewind(1, git=True)
    assert ([(each.path, each.unit) for each in plan.items()], plan.git) == ([(".git", "folder")], [])
    assert everything(bench.root) == original
    again = bench.preview(1)
    assert (again.items(), again.git) == ([], [])
    bench.undo()
    assert bench.tree() == worked


@pytest.mark.parametrize("by_agent", ["rm -rf .git", "rm -rf .git; git init -q"])
def test_the_users_commits_in_the_new_repository_are_a_conflict(bench, original, by_agent):
    with bench.turn(1):
        bench.shell(by_agent)
    bench.sh("git init -q; git add a; git -c user.name=t -c user.email=t@e commit -qm mine")
    assert reasons(bench.preview(1).conflicts) == {".git": "unit-changed"}
    bench.rewind(1, on_conflict="overwrite")
    assert everything(bench.root) == original
    bench.sh("git commit -qm later")
    with refused("conflict"):
        bench.undo()


def test_a_repository_that_the_agent_made_and_deleted_stays_away(bench):
    with bench.turn(1):
        bench.shell("git init -q sub")
        bench.shell("rm -rf sub")
    bench.rewind(1)
    assert bench.tree() == {}


@pytest.mark.parametrize("name", [".hg", ".jj"])
def test_another_systems_folder_comes_back(bench, name):
    needs_descriptors(bench)
    bench.write(f"{name}/store/data", "history")
    before = bench.tree()
    with bench.turn(1):
        by_script(bench, name)
    bench.rewind(1)
    assert bench.tree() == before


@pytest.mark.parametrize("memory", [1 << 20, 0])
def test_objects_past_the_descriptor_limit_are_held_in_memory_or_named_as_lost(bench, original, monkeypatch, memory):
    needs_descriptors(bench)
    monkeypatch.setattr(copies.Descriptor, "room", classmethod(lambda _: 10))
    monkeypatch.setattr(repositories, "MAX_MEMORY", memory)
    with bench.turn(1):
        by_script(bench, ".git")
    plan = bench.rewind(1)
    if memory:
        assert everything(bench.root) == original
    else:
        assert (paths(plan.not_restorable), harm(bench).unsaved.paths) == ([".git"], (".git",))
        assert not (bench.root / ".git").exists()


@pytest.mark.parametrize("command", ["rm data/train.bin", "git clean -qfdx", ": > data/train.bin", None])
@pytest.mark.parametrize("cap", [100 << 20, 1000])
def test_a_large_ignored_file_comes_back(bench, original, command, cap):
    if not command:
        needs_descriptors(bench)
    bench.restart(track_size_cap=cap, max_total_blob_bytes=200_000)
    with bench.turn(1):
        bench.shell(command) if command else by_script(bench, "data")
    worked = bench.tree()
    assert not bench.rewind(1).not_restorable
    assert everything(bench.root) == original
    bench.undo()
    assert bench.tree() == worked


def test_what_a_script_overwrites_in_place_is_named_as_lost(bench, original):
    with bench.turn(1), bench.tool(command="python3 train.py"):
        bench.write("data/train.bin", "")
    assert paths(bench.preview(1).not_restorable) == ["data"]


@pytest.mark.parametrize("command", ["Remove-Item -Recurse -Force .git, data", "cd ..; ri -r -fo work"])
def test_without_descriptors_what_powershell_names_comes_back(bench, original, monkeypatch, command):
    """An imitation of Windows: the grammar is real, but nothing is held open and Python does the deleting."""
    monkeypatch.setattr(copies, "_limit", lambda: 0)
    monkeypatch.setattr(rescuer, "can_hold_open", lambda _: False)
    with bench.turn(1), bench.tool(command=command, shell="pwsh"):
        assert open_below(bench.root) == []
        for name in (".git", "data") if "Remove" in command else (".",):
            shutil.rmtree(bench.root / name)
    bench.rewind(1)
    assert everything(bench.root) == original


@pytest.mark.parametrize("crash", [False, True])
def test_what_was_named_and_not_harmed_leaves_no_byte(bench, original, crash):
    secret = (bench.root / "data/train.bin").read_bytes()

    def call():
        bench.tracking.turn_started("s", 1)
        started = bench.tracking.before_tool("s", 1, command="test -e stop && rm -rf data .git")
        assert is_on_disk(bench, secret)
        die() if crash else bench.tracking.after_tool(started)

    assert in_child(call) == crash
    bench.restart()
    if crash:
        bench.workspace.tracking.settle()
    assert not is_on_disk(bench, secret)


@pytest.mark.parametrize("how", ["off", "forgotten", "never_store"])
def test_what_the_user_keeps_out_is_not_even_saved_for_a_moment(bench, original, how):
    secret = (bench.root / "data/train.bin").read_bytes()
    bench.restart(**{"off": {"rescue_ignored": False}, "never_store": {"never_store": ("data/",)}}.get(how, {}))
    if how == "forgotten":
        bench.workspace.forgetting.forget([b"data"], set())
    with bench.turn(1), bench.tool(command="rm -rf data"):
        assert not is_on_disk(bench, secret)
        bench.sh("rm -rf data")
    assert (is_on_disk(bench, secret), harm(bench).unsaved.paths) == (False, ("data/train.bin",))


def test_descriptors_are_opened_once_and_neither_inherited_nor_kept(bench, original, monkeypatch):
    needs_descriptors(bench)
    with bench.turn(1):
        advance_clock(monkeypatch, 5)  # nothing is so new that it must be looked at again
        bench.shell("touch x")
        assert str(bench.root / "data/train.bin") in open_below(bench.root)
        assert b"train.bin" not in subprocess.run(["ls", "-l", "/proc/self/fd"], close_fds=False, stdout=-1).stdout
        with monkeypatch.context() as patch:
            for kind in (copies.Descriptor, copies.InMemory):
                patch.setattr(kind, "of", None)
            bench.shell("touch y")
        by_script(bench, "data")
        assert not [path for path in open_below(bench.root) if "train.bin" in path]
    assert open_below(bench.root) == []


def test_a_database_that_we_only_hold_is_not_in_use(bench, original, monkeypatch):
    needs_descriptors(bench)
    monkeypatch.setattr(ignored, "MAX_DATABASES", 0)
    insert(bench.root / "data/app.db", "x" * LARGE)
    with bench.turn(1):
        bench.shell("touch x")
        root, ours = os.fsencode(bench.root), str(bench.store / "activity.db")
        assert (len(OpenFiles(root).users(b"data/app.db")), OpenFiles(root, ours).users(b"data/app.db")) == (1, ())


def test_value_decides_when_the_allowance_is_short_and_a_week_ends_it(bench, original, monkeypatch):
    bench.restart(max_rescue_bytes=LARGE + 1000)
    with bench.turn(1):
        bench.shell("rm -rf .env .git data")
    assert (harm(bench).repositories, harm(bench).unsaved.paths) == ((".git",), ("data/train.bin",))
    for days, lost in ((6, ["data/train.bin"]), (2, [".env", ".git", "data/train.bin"])):
        advance_clock(monkeypatch, days * 86_400)
        bench.workspace.upkeep.gc(force=True)
        assert paths(bench.preview(1).not_restorable) == lost


def test_with_a_nearly_full_disk_the_call_goes_on_and_the_loss_is_named(bench, original, monkeypatch):
    with bench.turn(1):
        monkeypatch.setattr(space, "room", lambda _: LARGE)
        bench.shell("rm -rf .env data")
    assert (harm(bench).saved.paths, harm(bench).unsaved.paths) == ((".env",), ("data/train.bin",))


def test_a_named_file_that_the_store_had_no_room_for_is_saved(bench, monkeypatch):
    bench.write("asset.png", os.urandom(5000))
    before = bench.tree()
    with monkeypatch.context() as patch:
        patch.setattr(space, "room", lambda _: 0)
        bench.workspace.capture()
    with bench.turn(1):
        bench.shell("rm asset.png")
    bench.rewind(1)
    assert bench.tree() == before


def test_a_plain_git_clean_saves_only_what_it_removes(bench, original):
    bench.write(".vscode/settings.json", settings := os.urandom(200))
    with bench.turn(1), bench.tool(command="git clean -fd"):
        assert is_on_disk(bench, settings)
        assert not is_on_disk(bench, (bench.root / "data/train.bin").read_bytes())


def test_a_link_in_place_of_the_project_does_not_make_another_folder_the_agents(bench, original, scratch_home):
    (papers := scratch_home / "papers").mkdir()
    (papers / "thesis").write_text("mine")
    bench.tracking.turn_started("s", 1)
    call = bench.tracking.before_tool("s", 1, command="sh swap.sh")
    bench.sh(f"cd .. && rm -rf work && ln -s {papers} work")
    with refused("workspace-missing"):
        bench.tracking.after_tool(call)
    bench.restart()
    bench.rewind(1)
    assert os.listdir(papers) == ["thesis"]
