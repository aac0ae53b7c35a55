"""git's branches, stash and index go back with the files. Real git does everything, and judges the result."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support.git_bench import (
    COMMIT,
    HISTORY,
    WORK_UNDER_WAY,
    agent,
    everything,
    goes_back_and_forth,
    rows,
    use_git_with_reftable,
)
from support.plan_text import plan_lines
from support.platform_limits import needing
from support.rewind_bench import Bench, advance_clock, paths, reasons, refused, tree_of

from recover_context.engine.model.targets import Choices, Lineage, Revert, Rewind
from recover_context.engine.upkeep.gc import collect

MAIN = "refs/heads/main"
PRUNE = "git reflog expire --expire=now HEAD main; git gc -q --prune=now"
TURN_1 = Rewind(Lineage("s"), 1)


COMMANDS = {
    "commit": ["echo x >> a; echo n > new; git add -A; git commit -qm x", COMMIT],
    "amend": ["git rm -q b; git commit -q --amend -m other"],
    "reset": [COMMIT, "git reset -q --hard HEAD~2"],
    "rebase": ["git stash -q; git checkout -q old; git rebase -X theirs main"],
    "rebase with a conflict": [
        "git stash -q; ! git rebase old",
        "echo r > b; git add b",
        "git -c core.editor=true rebase --continue",
    ],
    "switch": ["git switch -q old"],
    "detach": ["git checkout -q --detach HEAD~"],
    "new branch": ["git switch -qc topic/deep/er", COMMIT],
    "deleted branch": ["git branch -D old; git branch old/inner"],
    "renamed branch": ["git branch -m main trunk"],
    "orphan": ["git checkout -q --orphan fresh"],
    "staging": ["git add mine c; git rm -q --cached a; git update-index --chmod=+x b"],
    "unstaging": ["git reset -q"],
    "odd names": [
        """echo x > "$(printf 'a\\nb*\\377')"; git add -A; git commit -qm x; git branch "$(printf 'b\\377')" """
    ],
    "file to folder": ["git rm -q b; mkdir b; echo x > b/inner; git add b; git commit -qm x"],
    "intent to add": ["git add -N mine; touch empty; git add empty"],
    "stash": ["git stash push -qu"],
    "stash pop": ["git stash pop -q"],
    "stash pop with a conflict": [COMMIT, "! git stash pop -q stash@{1}"],
    "lower stash dropped": ["git stash drop -q stash@{1}"],
    "stash clear": ["git stash clear", "git stash -q"],
    "packed refs": [f"{COMMIT}; git pack-refs --all", "git branch -D old"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_git_reads_as_it_did_and_undo_is_exact(repo, name):
    repo.sh(WORK_UNDER_WAY)
    goes_back_and_forth(repo, *COMMANDS[name])


def test_a_first_commit_is_taken_back(bench):
    bench.git_init()
    bench.sh("echo a > a; echo b > b; git add a; git add -N b")
    goes_back_and_forth(bench, "git add .; git commit -qm first")


def test_in_a_linked_worktree(repo, tmp_path):
    linked = Bench(tmp_path / "linked")
    repo.sh(f"git worktree add -q {linked.root} old")
    goes_back_and_forth(linked, COMMIT, "git switch -qc other; git stash drop -q")
    with linked.turn(2), linked.tool(command="git commit"):
        linked.sh(COMMIT)
        repo.sh(COMMIT)  # someone else, in the main worktree
    main = repo.sh("git rev-parse main")
    plan = linked.rewind(2, git=True)
    assert rows(plan) == {"refs/heads/other": None, "index": None, MAIN: "other-worktree"}
    assert repo.sh("git rev-parse main") == main
    linked.engine.close()


@pytest.mark.parametrize("options", ["--ref-format=reftable", "--ref-format=files --object-format=sha256"])
def test_with_reftable_and_a_new_git(bench, monkeypatch, tmp_path, options):
    use_git_with_reftable(monkeypatch)
    bench.sh(f"git init -q {options}; {HISTORY} {WORK_UNDER_WAY}")
    agent(bench, "git tag v1", turn=2)
    assert rows(bench.preview(2)) == {"refs/tags/v1": "tag"}
    goes_back_and_forth(bench, COMMIT, "git branch -D old; git switch -qc old/inner", "git stash drop -q stash@{1}")
    bench.sh(f"git config hook.spy.event reference-transaction; git config hook.spy.command 'touch {tmp_path}/ran'")
    assert bench.undo().git
    assert not (tmp_path / "ran").exists()


def test_the_preview_names_each_change_and_its_commands_work(repo):
    before, (old, main) = everything(repo), repo.sh("git rev-parse old main").decode().split()
    agent(repo, COMMIT, COMMIT, "git branch -D old; git switch -qc new; git stash drop -q")
    now = repo.sh("git rev-parse HEAD").decode().strip()
    preview = repo.preview(1)
    assert (rows(preview, "now")[MAIN], rows(preview, "to")[MAIN]) == (now, main)
    text = "\n".join(plan_lines(preview))
    for words in (
        f"main: 2 commits taken back ({now[:7]} → {main[:7]})",
        f"Bring back branch old (∅ → {old[:7]})",
        f"    − {now[:7]} agent (t)",
        f"    + {old[:7]} old (t)",
        "Delete branch new",
        "Return to branch main",
        "Restore stash: On main: upper",
        "--git",
    ):
        assert words in text
    chinese = "\n".join(plan_lines(preview, "zh"))
    assert all(words in chinese for words in ("main：撤回 2 个提交", "找回分支 old", "删除分支 new", "恢复储藏"))

    outcome = repo.rewind(1, include=frozenset("a"))  # the dropped stash holds this file too
    assert repo.sh("git rev-parse HEAD").decode().strip() == now
    assert reasons(outcome.not_restorable) == {".git/HEAD": "git-head"}
    for item in outcome.git:
        repo.sh(item.command)
    assert everything(repo) == before


def test_the_users_later_edits_staging_and_stashes_stay(repo):
    agent(repo, COMMIT, "git stash drop -q")
    repo.sh("echo s >> c; git stash push -qm later; echo user >> b; git add b; sed -i 1d a")
    repo.rewind(1, git="if-safe")
    assert repo.sh("git status --short; git log -1 --format=%s") == b" M a\nM  b\ntwo\n"
    assert repo.sh("git stash list --format=%gs") == b"On main: later\nOn main: upper\nOn main: lower\n"


def test_rewinds_follow_each_other_and_git_can_follow_the_files(repo):
    states = []
    for turn in (1, 2, 3):
        states.append(everything(repo))
        agent(repo, COMMIT, turn=turn)
    assert set(rows(repo.workspace.previews.plan(Revert(Lineage("s"), 2))).values()) == {"moved-since"}
    repo.rewind(3, git=True)
    assert everything(repo) == states[2]
    assert repo.preview(3).git == []
    repo.undo()
    repo.undo()
    repo.restart()
    repo.restore(Revert(Lineage("s"), 2), git=True)
    assert everything(repo) == states[1]
    repo.rewind(1)
    only_git = repo.rewind(1, git=True)
    assert only_git.changes == []
    assert everything(repo) == states[0]
    repo.undo()
    assert repo.sh("git log -1 --format=%s") == b"agent\n"


# Whose change it is


def test_a_turn_that_never_ran_git_says_nothing_of_the_users_commit(repo):
    agent(repo, "echo agent >> a")
    repo.sh("git commit -qam user")
    plan = repo.rewind(1, git=True)
    assert (plan.git, plan.not_restorable, repo.sh("git log -1 --format=%s")) == ([], [], b"user\n")


def test_what_a_script_did_to_git_goes_back_only_if_it_is_claimed_as_the_agents(repo):
    before = everything(repo)
    with repo.turn(1), repo.tool(command="make release .gitignore digit"):
        repo.sh(COMMIT)
    worked, plan = everything(repo), repo.rewind(1, git=True)
    assert {(item.reason, item.restorable, item.put_back) for item in plan.git} == {("unexplained", False, False)}
    assert (everything(repo), reasons(plan.kept)) == (worked, {"a": "uncertain"})
    repo.rewind(1, git=True, include={".git"})
    assert everything(repo) == before


@pytest.mark.parametrize(
    ("command", "run"),
    [
        ("pytest -q; git status -s", None),
        ("git add c && pytest", None),
        ("git commit -qm agent --allow-empty && pytest", "git commit -qm agent --allow-empty"),
        ("pytest && git commit -am 'Fix it'", None),
        ("git checkout -qb fix && pytest", "git checkout -qb fix"),
        ("sleep 15", None),
    ],
)
@pytest.mark.parametrize("users", ["echo mine >> a; git commit -qam mine", "git checkout -q old"])
def test_what_the_user_does_in_git_during_a_command_stays_with_its_files(repo, command, run, users):
    with repo.turn(1), repo.long_command(command):
        repo.sh(f"{run or 'true'}; {users}")
    worked = everything(repo)
    repo.rewind(1, git=True)
    assert everything(repo) == worked


@pytest.mark.parametrize(
    "command", ["git checkout -q old", "git commit -qm 'Fix it' --allow-empty", "git stash pop -q"]
)
def test_a_long_command_is_the_author_of_what_it_names_in_git_and_of_the_files_that_came_with_it(repo, command):
    before = everything(repo)
    with repo.turn(1), repo.long_command(f"{command} && pytest", command):
        pass
    repo.rewind(1, git="if-safe")
    assert everything(repo) == before


def test_a_fresh_edit_that_git_throws_away_comes_back_with_no_question(repo):
    repo.workspace.capture()
    repo.sh("echo mine >> a")
    before = everything(repo)
    agent(repo, "git reset -q --hard")
    repo.rewind(1)
    assert everything(repo) == before


def test_an_edit_does_not_become_the_agents_by_being_committed(repo):
    with repo.turn(1), repo.long_command("pytest && git commit -qam fix"):
        repo.sh("echo mine >> a; git commit -qam fix")
    assert reasons(repo.preview(1).conflicts) == {"a": "unsure"}


def test_of_two_sessions_at_work_the_one_that_ran_git_is_the_author(repo):
    with repo.turn(1, "other"), repo.tool(command="sleep 9"):
        agent(repo, "git branch new")
    assert (rows(repo.preview(1)), repo.preview(1, "other").git) == ({"refs/heads/new": None}, [])


@pytest.mark.parametrize(
    ("command", "listed"), [("npm run dev", {}), ("sleep 9; git branch new", {"refs/heads/new": "maybe-yours"})]
)
def test_a_background_job_is_a_suspect_only_if_it_names_git(repo, command, listed):
    with repo.turn(1):
        job = repo.tracking.job_started("s", 1, command)
    repo.sh("git branch new")
    repo.tracking.after_tool(job)
    assert rows(repo.preview(1)) == listed


def test_a_preview_does_not_cover_a_later_commit(repo):
    agent(repo, COMMIT)
    preview = repo.preview(1)
    repo.sh("git commit -qm user --allow-empty")
    with refused("plan-changed"):
        repo.workspace.restores.run(TURN_1, Choices(git=True), preview.plan_id)
    repo.workspace.restores.run(TURN_1, Choices(), preview.plan_id)


# Refusals

REMOTE = "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main"
REFUSALS = [
    ("pushed", REMOTE, f"{COMMIT}; git push -q origin main", ""),
    (
        "pushed",
        f"{REMOTE}; rm -r .git/logs/HEAD .git/logs/refs/heads; git config core.logAllRefUpdates false",
        COMMIT,
        "git push -q origin main:x",
    ),
    ("moved-since", "", COMMIT, "git commit -qm user --allow-empty"),
    ("moved-since", "", COMMIT, "git switch -qc user"),
    ("moved-since", "", "echo agent >> a; git add a", "git commit -qm user"),
    ("moved-since", "", "echo agent >> a; git branch new", "git switch -q new"),
    ("moved-since", "", "echo agent >> a; git branch -D old", "git branch old/inner"),
    ("other-worktree", "", "git switch -qc new; echo agent >> a", "git worktree add -q ../linked main"),
    ("other-worktree", "", "echo agent >> a; git branch new", "git worktree add -q ../linked new"),
    ("pruned", "", "echo agent >> a; git branch -D old", PRUNE),
    ("pruned", "echo staged > c; git add c; echo later > c", "echo agent >> a; git add c", PRUNE),
    ("shared-repository", "mkdir .jj", COMMIT, ""),
    ("in-progress", "", COMMIT, "! git merge -q old"),
    ("in-progress", "", f"{COMMIT}; ! git merge -q old", "echo mine > .git/MERGE_MSG"),
    ("in-progress", "", f"{COMMIT}; git bisect start", ""),
    ("sparse-checkout", "", COMMIT, "git update-index --skip-worktree a"),
    ("locked", "", COMMIT, "touch .git/index.lock"),
]


@pytest.mark.parametrize(("reason", "setup", "command", "later"), REFUSALS)
def test_a_refusal_leaves_git_alone_and_the_files_still_go_back(repo, reason, setup, command, later):
    repo.sh(setup)
    text = repo.read("a")
    agent(repo, command)
    repo.sh(later)
    repository = tree_of(repo.root / ".git")
    plan = repo.rewind(1, git=True)
    assert {(item.reason, item.restorable, item.put_back) for item in plan.git} == {(reason, False, False)}
    # No command brings back what is gone, or safely changes the index alone.
    assert any(item.command for item in plan.git) == (reason != "pruned" and set(rows(plan)) != {"index"})
    assert (repo.read("a"), tree_of(repo.root / ".git")) == (text, repository)


def test_commits_that_were_only_pulled_can_be_taken_back(repo):
    repo.sh(f"{REMOTE}; git clone -qb main ../remote ../other")
    repo.sh("cd ../other; git -c user.name=o -c user.email=o@example.com commit -qm theirs --allow-empty; git push -q")
    goes_back_and_forth(repo, "git pull -q --ff-only origin main", COMMIT)


def test_a_repository_that_is_gone_is_said_so(repo):
    repo.restart(rescue_ignored=False)
    agent(repo, COMMIT, "rm -rf .git")
    assert set(rows(repo.rewind(1, git=True)).values()) == {"git-failed"}


def test_undo_survives_gc_until_git_prunes_the_commits(repo):
    agent(repo, "git switch -qc new", COMMIT)
    after = everything(repo)
    repo.rewind(1, git=True)
    repo.sh("git gc -q --prune=now")
    repo.undo()
    assert everything(repo) == after
    repo.undo()
    repo.sh(PRUNE)
    assert set(rows(repo.undo()).values()) == {"pruned"}
    assert (everything(repo)[1], repo.sh("git branch --show-current")) == (after[1], b"main\n")


def test_tags_and_nested_repositories_are_only_reported(repo, template):
    shutil.copytree(template, repo.root / "inner")
    (repo.root / "broken" / ".git").mkdir(parents=True)
    agent(repo, f"{COMMIT}; git tag v1; cd inner; {COMMIT}")
    plan = repo.rewind(1, git=True)
    left = {(item.repository, item.ref): item.reason for item in plan.git if not item.put_back}
    assert left == {(None, "refs/tags/v1"): "tag", ("inner", MAIN): "nested-repository"}
    assert repo.sh("git log -1 --format=%s; git tag; git -C inner log -1 --format=%s") == b"two\nv1\nagent\n"


def test_a_submodules_commit_is_reported(repo, template):
    repo.sh(f"git -c protocol.file.allow=always submodule add -q {template} sub; git commit -qm sub")
    agent(repo, "git -C sub checkout -q HEAD~; git commit -qam bump")
    plan = repo.rewind(1, git=True)
    assert {(item.repository, item.ref) for item in plan.git if not item.put_back} == {("sub", "HEAD")}
    assert repo.sh("git log -1 --format=%s; git diff --cached") == b"sub\n"


# The stash


@pytest.mark.parametrize("commands", [["git stash pop -q"], ["git stash apply -q", "git stash drop -q"]])
def test_files_from_a_stash_that_is_not_put_back_are_kept(repo, commands):
    agent(repo, *commands, "echo agent >> b")
    plan = repo.rewind(1)
    assert (reasons(plan.kept), paths(plan.changes)) == ({"a": "only-copy", "untracked": "only-copy"}, ["b"])
    assert repo.read("a").endswith("upper\n")
    assert repo.read("untracked") == "new\n"


def test_they_are_kept_too_when_git_has_pruned_the_stash(repo):
    agent(repo, f"git stash pop -q; {PRUNE}")
    assert rows(repo.rewind(1, git=True)) == {"refs/stash": "pruned"}
    assert repo.read("a").endswith("upper\n")


def test_a_stash_that_the_agent_made_and_popped_keeps_nothing(repo):
    before = everything(repo)
    agent(repo, "echo agent >> a; git stash -q", "git stash pop -q")
    assert repo.rewind(1).git == []
    assert everything(repo) == before


def test_a_stash_is_not_dropped_while_it_holds_a_file_that_does_not_come_back(repo):
    repo.restart(track_size_cap=1000, rescue_ignored=False)
    repo.write("large", "x" * 2000)
    agent(repo, "git stash push -qu", "git branch new")
    assert rows(repo.rewind(1, git=True)) == {"refs/heads/new": None, "refs/stash": "stash-needed"}
    assert repo.sh("git show stash^3:large; git branch --list new") == b"x" * 2000


def test_a_workspace_inside_a_larger_repository(repo):
    repo.sh("mkdir sub; echo s > sub/a; git add sub; git commit -qm sub")
    repo.root /= "sub"
    repo.restart()
    goes_back_and_forth(repo, COMMIT, "echo more >> a; git stash -q")
    repo.sh("echo user >> ../c")
    agent(repo, "git stash -q", "git rm -q ../b", turn=2)
    assert rows(repo.preview(2)) == {"index": "outside", "refs/stash": "stash-needed"}


# Costs and side effects


def test_recording_and_previews_write_nothing_in_the_repository(repo):
    repo.sh(WORK_UNDER_WAY)
    with repo.turn(1), repo.tool(command="git"):
        repo.sh(f"{COMMIT}; git add -N mine; git stash drop -q; touch b")
        untouched = tree_of(repo.root / ".git")
    assert repo.preview(1).git
    assert tree_of(repo.root / ".git") == untouched


@needing("times finer than a second")
def test_a_call_that_does_not_touch_git_starts_no_git(repo, monkeypatch):
    started, real = [], subprocess.Popen.__init__
    with repo.turn(1):
        repo.shell(f"{COMMIT}; git branch -D old")
        monkeypatch.setattr(
            subprocess.Popen, "__init__", lambda self, what, **how: started.append(what) or real(self, what, **how)
        )
        repo.shell("echo x >> b")
    assert started == ["echo x >> b"]


def test_no_hook_runs_and_the_reflog_names_the_restore(repo, tmp_path):
    agent(repo, COMMIT, "git switch -qc new; git stash drop -q stash@{1}")
    for hook in ("reference-transaction", "post-index-change", "post-checkout"):
        repo.write(f".git/hooks/{hook}", f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    repo.sh("chmod +x .git/hooks/*")
    repo.rewind(1, git=True)
    assert not (tmp_path / "ran").exists()
    assert repo.sh("git reflog -1 --format=%gs main").decode() == f"recover-context: restore {repo.last}\n"


# The store


def test_gc_drops_old_git_states_but_not_what_undo_needs(repo, monkeypatch):
    def stored_after(days):
        advance_clock(monkeypatch, days * 24 * 3600)
        with repo.workspace.access.locked() as (store, capturer):
            collect(store, capturer.config, force=True, keep_newest=False)
            return [store.db.value(f"SELECT count(*) FROM {table}") for table in ("git_changes", "git_moves")]

    repo.restart(retention_days=1)
    agent(repo, COMMIT)
    after = everything(repo)
    repo.rewind(1, git=True)
    assert stored_after(days=3) == [0, 1]
    repo.undo()
    assert everything(repo) == after
    assert stored_after(days=30) == [0, 0]


def test_a_damaged_record_of_git_costs_only_the_turns_that_need_it(repo):
    agent(repo, COMMIT)
    with repo.workspace.access.locked() as (store, _):
        for table in ("git_states", "git_changes"):
            store.db.run(f"UPDATE {table} SET data = x'00'")
    repo.restart()
    before = everything(repo)
    agent(repo, COMMIT, turn=2)
    with refused("snapshot-damaged"):
        repo.preview(1)
    repo.rewind(2, git=True)
    assert everything(repo) == before


def test_the_sample_of_stored_git_rows_still_rewinds_and_undoes(bench):
    """The sample holds the rows that these very commands left. With fixed dates, git makes the same commits."""
    sample = json.loads((Path(__file__).parents[2] / "samples" / "git-rows-v2.json").read_text())
    dates = "export GIT_AUTHOR_DATE='@1700000000 +0000' GIT_COMMITTER_DATE='@1700000000 +0000';"
    bench.sh(f"git init -q --template=; {dates} {HISTORY} {WORK_UNDER_WAY}")

    def load(table):
        with bench.workspace.access.locked() as (store, _):
            assert store.db.run(f"UPDATE {table} SET data = ?", bytes.fromhex(sample[table])).rowcount == 1

    before = everything(bench)
    agent(bench, f"{dates} {COMMIT}; git switch -qc new; git stash drop -q")
    after = everything(bench)
    load("git_states")
    load("git_changes")
    assert set(rows(bench.preview(1)).values()) == {"maybe-yours"}  # its command was only known to name git
    bench.rewind(1, git=True)
    assert everything(bench) == before
    load("git_moves")
    bench.undo()
    assert everything(bench) == after


@pytest.mark.parametrize(
    "commands", [("git stash pop -q", "git mv a renamed"), ("git stash pop -q; git mv a renamed",)]
)
def test_stashed_work_is_followed_through_a_rename(repo, commands):
    repo.sh("echo stashed >> a; git stash -q")
    agent(repo, *commands)
    assert reasons(repo.rewind(1).kept) == {"renamed": "only-copy"}
    assert "stashed" in repo.read("renamed")


def test_a_stash_that_the_user_made_after_the_turn_began_is_protected_too(repo):
    agent(repo, "true")
    repo.sh("echo stashed >> a; git stash -q")
    with repo.turn(2):
        repo.shell("git stash pop -q")
    repo.rewind(1)
    assert "stashed" in repo.read("a")


def test_the_users_commit_between_two_of_the_agents_changes_is_named_and_their_work_comes_back(repo):
    repo.sh("echo stashed >> a; git stash -q")
    agent(repo, "echo agent > new; git add new; git commit -qm agent")
    users = repo.sh("git stash pop -q; git commit -qam mine; git rev-parse HEAD").decode().strip()
    with repo.turn(2):
        repo.shell("git reset -q --hard HEAD~2")
    [row] = [each for each in repo.rewind(1, git=True).git if each.ref == MAIN]
    assert (row.reason, row.command) == ("moved-since", f"git update-ref {MAIN} {users} {row.now}")
    assert "stashed" in repo.read("a")


def test_a_replaced_repository_gets_no_advice_that_would_break_it(repo):
    identity = "-c user.name=t -c user.email=t@example.com"
    agent(repo, f"rm -rf .git; git init -q; git checkout -qb other; git add -A; git {identity} commit -qm new")
    assert (repo.preview(1).git, paths(repo.preview(1).changes)) == ([], [".git"])
