"""git's config, its hooks, and a merge or rebase that was left open go back with the rest. git judges the result."""

import zlib

import msgspec
import pytest
from support.git_bench import COMMIT, HISTORY, WORK_UNDER_WAY, agent, everything, rows, use_git_with_reftable
from support.plan_text import plan_lines
from support.platform_limits import needing
from support.rewind_bench import Bench, paths, reasons, tree_of

TOKEN = "s3cret-t0ken"
REMOTE = (
    "git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main old;"
    "git remote set-head origin main"
)
HOOKS = "mkdir -p .git/hooks; echo 'exit 0' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push"
TWO_MORE = "git checkout -q old; echo p > p; git add p; git commit -qm p; git checkout -q main"


def all_of(bench):
    hooks = tree_of(bench.root / ".git" / "hooks")
    about = "git config --local --list | sort; git for-each-ref --format='%(refname) %(objectname) %(symref)'"
    return everything(bench), hooks, bench.sh(f"{about}; git --no-optional-locks status; git fsck --no-dangling")


def back_and_forth(bench, *commands):
    before = all_of(bench)
    agent(bench, *commands)
    after = all_of(bench)
    plan = bench.rewind(1, git="if-safe")
    assert after != before == all_of(bench), plan
    assert {row.put_back for row in plan.git} == {True}
    bench.undo()
    assert all_of(bench) == after
    return [(row.ref, row.message, row.now, row.to) for row in plan.git if row.ref in ("config", "hook")]


def stored(bench):
    """Every byte of the store, with git's rows unpacked."""
    with bench.workspace.access.reading() as store:
        tables = ("git_states", "git_changes", "git_moves")
        unpacked = [zlib.decompress(data) for table in tables for (data,) in store.db.run(f"SELECT data FROM {table}")]
    return b"".join([*unpacked, *(path.read_bytes() for path in bench.store.rglob("*") if path.is_file())])


@pytest.mark.parametrize(
    ("command", "listed"),
    [
        ("git remote remove origin", {"remote.origin", "branch.main", "branch.old"}),
        ("git remote rename origin far", {"remote.origin", "remote.far", "branch.main", "branch.old"}),
        ("git branch -D old", {"branch.old"}),
        ("git config user.name -- ; git config --add remote.origin.fetch '\"a\\\n#'", {"user.name", "remote.origin"}),
        ("echo 'exit 1' > .git/hooks/pre-commit; chmod -x .git/hooks/pre-push", {"hooks/pre-commit", "hooks/pre-push"}),
        ("rm -r .git/hooks", {"hooks/pre-push"}),
        pytest.param("rm -r .git/hooks; ln -s ../.. .git/hooks", {"hooks/pre-push"}, marks=needing("symbolic links")),
    ],
)
def test_the_config_and_the_hooks_go_back(repo, command, listed):
    repo.sh(f"{REMOTE}; {HOOKS}")
    before = all_of(repo)
    agent(repo, command)
    assert {row.message for row in repo.rewind(1, git="if-safe").git if row.ref in ("config", "hook")} == listed
    assert all_of(repo) == before
    assert not (repo.root.parent / "pre-push").exists()


def test_undo_takes_them_away_again(repo):
    repo.sh(REMOTE)
    assert back_and_forth(repo, "git remote remove origin", HOOKS)[-2:] == [
        ("config", "remote.origin", None, "set"),
        ("hook", "hooks/pre-push", "set", None),
    ]


def test_a_hook_that_an_edit_tool_wrote_goes_back(repo):
    with repo.turn(1):
        repo.edit(".git/hooks/pre-commit", "exit 1")
    plan = repo.rewind(1, git="if-safe")
    assert (plan.not_restorable, (repo.root / ".git" / "hooks" / "pre-commit").exists()) == ([], False)


def test_the_users_own_settings_stay(repo, monkeypatch):
    monkeypatch.setattr("recover_context.engine.capture.authors.BRIEF_SECONDS", 0)
    with repo.turn(1):
        repo.shell("git config a.agent 1; git config a.both 1")
        with repo.tool(command="git add a; pytest"):
            repo.sh("git config a.during 1")
    repo.sh("git config a.both 2; git config a.later 1")
    plan = repo.rewind(1, git=True)
    assert repo.sh("git config --get-regexp '^a[.]'") == b"a.both 2\na.during 1\na.later 1\n"
    assert {row.message: row.put_back for row in plan.git} == {"a.agent": True, "a.both": False, "a.during": False}


def test_credentials_are_never_shown_and_are_stored_only_once_harmed(repo):
    repo.sh(f"git remote add origin https://u:{TOKEN}@example.com; git config url.https://{TOKEN}@a/.insteadOf b")
    before = all_of(repo)
    agent(repo, f"{COMMIT}; git config user.name agent")
    repo.rewind(1, git=True)
    assert TOKEN.encode() not in stored(repo)
    agent(repo, f"git remote remove origin; git config --remove-section url.https://{TOKEN}@a/", turn=2)
    assert TOKEN.encode() not in msgspec.json.encode([preview := repo.preview(2), repo.rewind(2, git=True)])
    assert {"  Setting remote.origin brought back", "  Setting url brought back"} <= set(plan_lines(preview))
    assert all_of(repo) == before
    assert TOKEN.encode() in stored(repo)
    repo.workspace.forgetting.forget([b".git/config"], set())
    agent(repo, "git remote remove origin", turn=3)
    assert TOKEN.encode() not in stored(repo)


@pytest.mark.parametrize("lost", ["rescue_ignored", "restart"])
def test_a_setting_that_was_not_saved_is_named(repo, lost):
    repo.sh(f"git remote add origin https://{TOKEN}@example.com")
    repo.restart(rescue_ignored=lost != "rescue_ignored")
    with repo.turn(1), repo.tool(command="git remote remove origin"):
        repo.sh("git remote remove origin")
        if lost == "restart":
            repo.workspace.access.release()
    assert rows(repo.rewind(1, git=True)) == {"config": "not-saved"}
    assert TOKEN.encode() not in stored(repo)


def test_a_hook_is_not_written_into_another_repository_that_git_now_points_to(repo, tmp_path):
    agent(repo, HOOKS)
    agent(repo, "rm .git/hooks/pre-push", turn=2)
    repo.sh("mv .git ../other.git; echo 'gitdir: ../other.git' > .git")
    repo.restart()
    assert rows(repo.rewind(2, git=True)) == {"hook": "pruned"}
    assert tree_of(tmp_path / "other.git" / "hooks") == {}


LEFT_OPEN = {
    "merge": ("", "! git merge -q old"),
    "merge without a commit": ("", "git merge -q --no-commit -X ours old"),
    "rebase with autostash": (WORK_UNDER_WAY, "! git rebase --autostash old"),
    "interactive rebase": (WORK_UNDER_WAY, "! git -c sequence.editor=true rebase -i --autostash --rebase-merges old"),
    "first of two picks": (TWO_MORE, "! git cherry-pick old~ old"),
    "between two picks": (TWO_MORE, "! git cherry-pick old~ old; git commit -qam picked"),
    "revert": ("", "git revert --no-commit HEAD"),
    "am": ("", "git format-patch -1 --stdout old | git am -3 || true"),
    "the user's merge, finished": ("! git merge -q old", "git commit -qam merged"),
    "the user's rebase, aborted": (f"{WORK_UNDER_WAY}; ! git rebase --autostash old", "git rebase --abort"),
}


@pytest.mark.parametrize("name", LEFT_OPEN)
def test_an_open_command_goes_back(repo, name):
    repo.sh(LEFT_OPEN[name][0])
    back_and_forth(repo, LEFT_OPEN[name][1])


def test_a_rebase_that_is_open_again_can_be_aborted(repo):
    repo.sh(WORK_UNDER_WAY)
    back_and_forth(repo, "! git rebase --autostash old")
    repo.sh("git rebase --abort")
    assert (repo.read("c"), repo.sh("git branch --show-current")) == ("c\nstaged\nunstaged\n", b"main\n")


def test_in_a_linked_worktree_and_with_reftable(bench, tmp_path, monkeypatch):
    use_git_with_reftable(monkeypatch)
    linked = Bench(tmp_path / "linked")
    bench.sh(f"git init -q --ref-format=reftable; {HISTORY} {REMOTE}; {TWO_MORE}; git worktree add -qb w {linked.root}")
    back_and_forth(linked, "git remote remove origin", "! git cherry-pick old~ old")
    linked.engine.close()


def test_an_autostash_joins_the_stash_if_its_work_does_not_come_back(repo):
    repo.sh("echo mine >> c")
    agent(repo, "! git rebase --autostash old")
    repo.rewind(1, git=True, exclude=frozenset("c"))
    assert (
        repo.sh("git show stash:c; git stash list --format=%gs")
        == b"c\nmine\nautostash\nOn main: upper\nOn main: lower\n"
    )


def test_work_from_an_autostash_that_is_not_put_back_is_kept(repo):
    repo.sh("echo mine >> c; ! git rebase --autostash old")
    agent(repo, "git rebase --abort")
    plan = repo.rewind(1)
    assert (reasons(plan.kept), "c" in paths(plan.changes), repo.read("c")) == ({"c": "only-copy"}, False, "c\nmine\n")


@pytest.mark.parametrize(
    ("agents", "users", "reason"),
    [
        ("git push -q origin feature", "", "pushed"),
        ("git -c a.b=c push -q origin HEAD:other", "", "pushed"),
        ("git push -q ../remote", "", "pushed"),
        ("true", "git push -qu origin feature", "pushed"),
        ("git push -q --dry-run origin feature", "", None),
        ("git push -q origin main", "", None),
    ],
)
def test_a_push_from_a_shallow_clone_is_known(bench, template, agents, users, reason):
    bench.sh(f"git clone -q --bare {template} ../remote; git clone -q --depth 1 file://$PWD/../remote .")
    bench.sh("git config user.name t; git config user.email t@example.com; git config push.default current")
    agent(bench, f"git switch -qc feature; {COMMIT}", agents)
    bench.sh(users)
    assert rows(bench.preview(1))["refs/heads/feature"] == reason
