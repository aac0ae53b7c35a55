"""A rewind never harms a repository, and reads git's settings as git does."""

import os

import pytest
from support.real_programs import as_root, require
from support.rewind_bench import paths, reasons, tree_of

from recover_context import folder_roles

JJ = "jj --config user.name=t --config user.email=t@example.com"
SYSTEMS = {
    "jj": (".jj", f"{JJ} git init --no-colocate", f"{JJ} status && {JJ} commit -m work", f"{JJ} log"),
    "hg": (".hg", "hg init && hg add a.txt", "hg commit -u t -m work", "hg verify"),
}


@pytest.mark.parametrize("scope", ["agent", "everything"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_folder_of_another_version_control_system_is_untouched(bench, system, scope):
    require(system)
    folder, init, commit, check = SYSTEMS[system]
    bench.write("a.txt", "old")
    bench.sh(init)
    with bench.turn(1):
        bench.edit("a.txt", "new")
        bench.shell(commit)
    state = tree_of(bench.root / folder)
    assert reasons(bench.rewind(1, scope=scope).items()) == {"a.txt": None, folder: "never-entered"}
    assert (bench.read("a.txt"), tree_of(bench.root / folder)) == ("old", state)
    bench.sh(check)


def test_such_paths_in_an_older_store_are_skipped(bench, monkeypatch):
    bench.write("lib/.svn/wc.db", "old")
    with monkeypatch.context() as patch, bench.turn(1):
        patch.setattr(folder_roles, "_VERSION_CONTROL", {b".git"})
        bench.shell("echo new > lib/.svn/wc.db; touch lib/.svn/more made")
    bench.restart(ignore_names=())  # as an upgrade does, this makes the next capture classify every path again
    assert paths(bench.rewind(1, scope="everything").items()) == ["made"]
    assert bench.read("lib/.svn/wc.db") == "new\n"


def test_a_bare_repository_is_untouched(bench):
    bench.git_init()
    bench.sh("mkdir remote; git commit -q --allow-empty -m one")
    bench.tracking.warm_up()
    bench.sh("git init -q --bare remote")
    with bench.turn(1):
        bench.shell("git push -q ./remote HEAD:refs/heads/main")
    state = tree_of(bench.root / "remote")
    bench.rewind(1)
    assert tree_of(bench.root / "remote") == state


def test_a_worktree_in_an_ignored_folder_is_restored_and_never_emptied(bench):
    bench.git_init()
    bench.write("src/a.py", "old")
    bench.sh("git add .; git commit -qm one")
    with bench.turn(1):
        bench.shell("mkdir -p .agents/wt; echo '*' > .agents/wt/.gitignore; git worktree add -q .agents/wt/one")
    made = bench.tree()
    with bench.turn(2):
        bench.shell("echo new > .agents/wt/one/src/a.py")
    assert paths(bench.rewind(2).changes) == [".agents/wt/one/src/a.py"]
    assert reasons(bench.rewind(1).not_restorable)[".agents/wt/one"] == "checkout"
    assert bench.tree() == made
    assert bench.sh("git status --short; git -C .agents/wt/one status --short") == b""


def test_a_clone_that_the_agent_made_stays_whole(bench):
    bench.sh("git init -q ../up; echo a > ../up/a; git -C ../up add a")
    bench.sh("git -C ../up -c user.name=t -c user.email=t@example.com commit -qm one")
    with bench.turn(1):
        bench.shell("git clone -q ../up lib; touch made")
    plan = bench.rewind(1)
    assert (paths(plan.changes), reasons(plan.not_restorable)) == (["made"], {"lib": "checkout"})
    assert bench.sh("git -C lib status --short") == b""


def test_ignore_rules_follow_core_ignorecase(bench):
    bench.git_init()
    bench.sh("git config core.ignorecase true; echo secrets.txt > .gitignore; echo MARKER > Secrets.txt")
    assert bench.sh("git check-ignore Secrets.txt")
    bench.workspace.capture()
    assert bench.workspace.upkeep.verify().blobs == 1


@as_root
def test_a_repository_that_git_refuses_is_reported_until_git_works_again(bench):
    bench.git_init()
    bench.sh("echo a > a.txt; git add .; chown -R 1234 .")
    if bench.sh("git status >/dev/null 2>&1 && echo works || true"):
        pytest.skip("this git does not mind who owns a repository")
    with bench.turn(1):
        bench.edit("a.txt")
    [warning] = bench.preview(1).warnings
    assert (warning.code, "dubious ownership" in str(warning.message)) == ("git-failed", True)
    assert bench.tracking.shortfall.code == "git-failed"
    assert [each.code for each in bench.tracking.probe()] == ["git-failed"]
    bench.sh(f"chown -R {os.geteuid()} .")
    assert (bench.preview(1).warnings, bench.tracking.probe()) == ([], [])


def test_work_that_the_agent_unshelved_is_an_only_copy(bench):
    require("hg")
    bench.sh("echo old > a.txt; hg init; hg add a.txt; hg commit -u t -m one; echo mine > a.txt; HGUSER=t hg shelve")
    with bench.turn(1):
        bench.shell("HGUSER=t hg unshelve")
    assert (reasons(bench.rewind(1).kept), bench.read("a.txt")) == ({"a.txt": "only-copy"}, "mine\n")
