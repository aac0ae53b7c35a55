"""What a call names outside the workspace, or in a folder that no scan enters, comes back. Nothing else is written."""

import os

import pytest
from support.disasters import by_script, is_on_disk
from support.platform_limits import needing
from support.real_programs import insert, rows
from support.rewind_bench import LINES, paths, reasons, tree_of

from recover_context.engine import Lineage, Rewind
from recover_context.engine.capture.rescue import named
from recover_context.engine.worktree import admission


@pytest.fixture
def api(tmp_path, monkeypatch):
    """A folder beside the workspace. Only `tmp` counts as temporary, although the tests themselves run in one."""
    monkeypatch.setattr(
        named, "is_temporary", lambda path: b"/tmp/" in path.removeprefix(os.fsencode(tmp_path.as_posix()))
    )
    for name in ("api", "tmp"):
        (tmp_path / name).mkdir()
    (tmp_path / "api/draft").write_bytes(LINES.encode())
    return tmp_path / "api"


@pytest.mark.parametrize(
    "command",
    [
        "sed -i d ../api/draft",
        "rm ../api/draft",
        "cd ../api && rm draft",
        "rm -r ../api",
        "rm ../api/*",
        "echo x > ../work/../api/./draft",
        "mv ../api/draft here",
        "cp a ../api/draft",
        "cp a ../api",
        "mv a ../api",
        "cp -r folder ../api",
        "mkdir -p ../api/x/y; echo new > ../api/x/y/z",
    ],
)
def test_a_commands_change_outside_goes_back_and_undo_is_exact(bench, api, command):
    bench.write("a")
    bench.write("folder/b", "b")
    before = tree_of(api), bench.tree()
    with bench.turn(1):
        bench.shell(command)
    worked = tree_of(api), bench.tree()
    assert worked != before
    bench.restart()
    assert bench.rewind(1).kept == []
    assert (tree_of(api), bench.tree()) == before
    bench.undo()
    assert (tree_of(api), bench.tree()) == worked
    assert bench.workspace.upkeep.verify().problems == []


def test_the_users_later_edit_is_merged_or_refused_and_shown_only_when_named(bench, api, scratch_home):
    file, target = scratch_home / ".zshrc", Rewind(Lineage("s"), 1)
    file.write_bytes(LINES.encode())
    with bench.turn(1):
        bench.edit(str(file), LINES.replace("line 1\n", "agent\n"))
    file.write_bytes(LINES.replace("line 1\n", "user\n").encode())
    assert reasons(bench.preview(1).conflicts) == {file.as_posix(): "same-lines"}
    file.write_bytes((LINES.replace("line 1\n", "agent\n") + "user\n").encode())
    [hidden], [shown] = (bench.workspace.previews.diffs(target, [file.as_posix()], reveal=each) for each in (0, 1))
    assert (hidden.text, hidden.reason, "+line 1" in shown.text) == ("", "hidden", True)
    bench.rewind(1)
    assert file.read_text() == LINES + "user\n"


def test_a_late_change_to_a_file_that_a_long_command_names_is_a_question(bench, api):
    with bench.turn(1), bench.long_command("echo x > ../api/draft; pytest"):
        (api / "draft").write_text("the user's")
    assert reasons(bench.preview(1).conflicts) == {(api / "draft").as_posix(): "unsure"}


def test_temporary_files_are_not_listed_unless_they_were_there_before(bench, api, tmp_path):
    (tmp_path / "tmp/old").write_text("mine")
    with bench.turn(1):
        bench.shell("echo 1 > ../tmp/new; echo 1 > ../tmp/other")
        bench.shell("echo 22 > ../tmp/new; rm ../tmp/other ../tmp/old")
    assert paths(bench.preview(1).items()) == [(tmp_path / "tmp/old").as_posix()]


@needing("symbolic links")
@pytest.mark.parametrize("command", ["rm ../api/draft", "echo x > ../api/draft", "echo x > ../api/new"])
@pytest.mark.parametrize("swap", ["folder", "file", "during the call"])
def test_nothing_is_written_through_a_link_that_was_swapped_in(bench, api, scratch_home, command, swap):
    for name in ("draft", "new"):
        (scratch_home / name).write_text("x\n")
    guarded, name = tree_of(scratch_home), command.rpartition("/")[2]
    folder = f"rm -r ../api; ln -s {scratch_home} ../api"
    with bench.turn(1):
        with bench.tool(command=command):
            bench.sh(f"{command}; {folder}" if swap == "during the call" else command)
        with bench.tool(command="sh swap.sh"):
            bench.sh({"folder": folder, "file": f"ln -sf {scratch_home}/{name} ../api/{name}"}.get(swap, "true"))
    bench.rewind(1, scope="everything", on_conflict="overwrite")
    assert tree_of(scratch_home) == guarded


@needing("symbolic links")
def test_a_path_is_recorded_as_it_really_is(bench, api):
    bench.sh("ln -s ../api way; ln -s ../api/draft link")
    with bench.turn(1):
        bench.shell("echo 1 >> way/draft; echo 2 >> link")
    assert paths(bench.rewind(1).items()) == [(api / "draft").as_posix()]
    assert (api / "draft").read_text() == LINES


@pytest.mark.parametrize("spelling", ["../store/settings", "../api/../store/settings"])
def test_our_own_folders_are_never_stored_or_written(bench, api, spelling):
    bench.workspace.capture()
    (bench.store / "settings").write_bytes(secret := os.urandom(200))
    with bench.turn(1):
        bench.shell(f"echo x > {spelling}")
    assert reasons(bench.rewind(1).not_restorable) == {(bench.store / "settings").as_posix(): "outside"}
    assert ((bench.store / "settings").read_text(), is_on_disk(bench, secret)) == ("x\n", False)


def test_without_rescue_a_change_outside_is_only_named(bench, api):
    bench.restart(rescue_ignored=False)
    (api / "draft").write_bytes(secret := os.urandom(200))
    with bench.turn(1):
        bench.shell("echo x > ../api/draft")
    assert reasons(bench.preview(1).not_restorable) == {(api / "draft").as_posix(): "outside"}
    assert not is_on_disk(bench, secret)


def test_a_file_outside_can_be_forgotten(bench, api):
    (api / "draft").write_bytes(secret := os.urandom(200))
    with bench.turn(1):
        bench.shell("rm ../api/draft")
    assert is_on_disk(bench, secret)
    bench.workspace.forgetting.forget([os.fsencode((api / "draft").as_posix())], set())
    assert not is_on_disk(bench, secret)


@pytest.mark.parametrize(
    "command", ["sed -i d node_modules/x/index.js", "rm node_modules/x/index.js", "rm -r .vscode build", "rm -r dump"]
)
def test_what_a_command_names_in_the_workspace_comes_back_wherever_it_lies(bench, monkeypatch, command):
    monkeypatch.setattr(admission, "IGNORED_BUDGET", 5)
    bench.write(".gitignore", "dump/\n")
    for path in ("node_modules/x/index.js", ".vscode/settings.json", "build/run.sh", *(f"dump/{n}" for n in range(9))):
        bench.write(path, path)
    before = bench.tree()
    with bench.turn(1):
        bench.shell(command)
    worked = bench.tree()
    assert bench.rewind(1).not_restorable == []
    assert (bench.tree(), bench.preview(1).items()) == (before, [])
    bench.undo()
    assert bench.tree() == worked


def test_small_files_under_the_ignored_names_come_back_after_a_script(bench):
    bench.write(".vscode/settings.json")
    bench.write("build/run.sh")
    before = bench.tree()
    with bench.turn(1):
        by_script(bench, ".vscode")
        by_script(bench, "build")
    bench.rewind(1)
    assert bench.tree() == before


@pytest.mark.parametrize("log", [False, True])
def test_a_database_outside_is_judged_by_the_side_files_that_it_really_has(bench, api, log):
    insert(api / "app.db", "first")
    if log:
        (api / "app.db-wal").write_text("frames")
    with bench.turn(1):
        bench.shell("rm ../api/app.db")
    assert list(reasons(bench.rewind(1).kept).values()) == ["live-copy"] * log
    assert log or rows(api / "app.db") == ["first"]


@pytest.mark.parametrize("folder", ["api", "work"])
def test_the_dependencies_of_a_deleted_folder_are_named_with_their_install_command(bench, api, folder):
    bench.write("yarn.lock" if folder == "api" else "a")
    bench.sh(f"cd ../{folder}; mkdir -p node_modules/x __pycache__; echo 1 | tee package.json node_modules/x/index.js")
    with bench.turn(1):
        bench.shell(f"rm -rf ../{folder}")
    plan, start = bench.rewind(1), f"{api.as_posix()}/" * (folder == "api")
    assert reasons(plan.not_restorable) == {f"{start}node_modules": "out-of-step"}
    assert [(each.path, each.command) for each in plan.installs] == [(f"{start}package.json", "npm install")]


def test_a_plan_that_takes_nothing_back_says_whether_a_script_ran(bench):
    for turn, command in enumerate(["sh make.sh", "sh deploy.sh", "rm -f absent"], 1):
        with bench.turn(turn), bench.tool(command=command):
            bench.sh("touch made" if turn == 1 else "true")
    assert [bench.preview(turn).unwatched for turn in (1, 2, 3)] == [False, True, False]
