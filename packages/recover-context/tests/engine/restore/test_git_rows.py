"""What a preview says of git's commits, and whether its advice is safe to follow."""

import subprocess
from contextlib import suppress

import pytest
from support.git_bench import COMMIT, agent, rows
from support.plan_text import plan_lines

MAIN = "refs/heads/main"
USERS_COMMIT = "echo user >> b; git -c user.name=李雷 commit -qm 我的 b"


def commits(row):
    return [(each.subject, each.author, each.taken_back) for each in row.commits]


def test_rows_name_the_commits_that_go_and_come(repo):
    repo.sh(USERS_COMMIT)
    agent(repo, "git reset -q --hard HEAD~", *[COMMIT] * 6, "git branch -D old", "git switch -qc new", COMMIT)
    found = {row.ref: row for row in repo.preview(1).git}
    assert (found[MAIN].taken_back, found[MAIN].brought_back) == (6, 1)
    assert commits(found[MAIN]) == [("agent", "t", True)] * 5 + [("我的", "李雷", False)]
    assert commits(found["refs/heads/old"]) == [("old", "t", False)]
    assert commits(found["refs/heads/new"]) == [("agent", "t", True)]


def test_a_tag_that_stays_does_not_contradict_the_rest(repo):
    agent(repo, COMMIT, "git tag v9")
    text = "\n".join(plan_lines(repo.rewind(1, git=True)))
    assert ("git will be put back" in text, "left as it is" in text, "This part of git" in text) == (True, False, True)


def follow(repo, plan):
    for row in plan.git:
        with suppress(subprocess.CalledProcessError):
            repo.sh(row.command or "")


@pytest.mark.parametrize("setup", ["", "git checkout -q --detach"])
def test_the_advice_takes_commits_back_and_spares_what_the_user_staged(repo, setup):
    repo.sh(setup)
    agent(repo, COMMIT, "echo new > new; git add new; git commit -qm more")
    repo.sh("echo staged >> c; git add c")
    follow(repo, repo.rewind(1))
    assert repo.sh("git log --format=%s; git status --short").decode() == "two\none\nM  c\n"


LATE = {
    "a stash": ("echo s >> a; git stash -q", "echo precious >> c; git stash -q"),
    "staging": ("echo s >> a; git add a", "echo staged >> a; git add a; echo unstaged >> a"),
    "staging in a committed file": (COMMIT, f"{USERS_COMMIT}; echo staged >> a; git add a"),
    "a merge": ("git merge -q --no-commit old || true", "git reset -q --hard; git merge -q old; echo solved > b"),
    "a detached commit": ("git switch -q --detach", USERS_COMMIT),
    "a commit off the new branch": ("git switch -qc new", f"git switch -q --detach; {USERS_COMMIT}"),
    "nothing, on a new branch": ("git switch -qc new", ""),
}


@pytest.mark.parametrize(("work", "users"), LATE.values(), ids=LATE)
def test_advice_that_is_followed_late_takes_nothing_of_the_users(repo, work, users):
    agent(repo, work)
    plan = repo.rewind(1)
    repo.sh(users)
    mine = "git rev-parse HEAD; git stash list; git ls-files --stage; cat a b c"
    before = repo.sh(mine)
    follow(repo, plan)
    assert plan.git
    assert repo.sh(mine) == before


@pytest.mark.parametrize("setup", ["", "git checkout -q --detach"])
def test_the_advice_spares_a_commit_that_the_user_made_on_top(repo, setup):
    repo.sh(setup)
    agent(repo, COMMIT, "echo new > new; git add new; git commit -qm more")
    repo.sh(f"{USERS_COMMIT}; echo unsaved >> c")
    plan = repo.rewind(1, git=True)
    assert [subject for row in plan.git for subject, _, _ in commits(row)] == ["more", "agent"]
    follow(repo, plan)
    assert repo.sh("git log --format=%s; git status --short").decode() == "我的\ntwo\none\n M c\n"


def test_no_advice_unstages_the_work_of_a_user_who_committed_on_top(repo):
    agent(repo, COMMIT)
    repo.sh(f"{USERS_COMMIT}; echo staged >> c; git add c")
    follow(repo, repo.rewind(1, git=True))
    assert repo.sh("git log -1 --format=%s; git status --short c").decode() == "我的\nM  c\n"


@pytest.mark.parametrize(
    ("work", "users"), [("git switch -qc new", USERS_COMMIT), ("git switch -q old", "git commit -q --amend -m mine")]
)
def test_there_is_no_advice_where_any_would_drop_the_users_commit(repo, work, users):
    agent(repo, work, COMMIT)
    repo.sh(users)
    assert rows(repo.preview(1), "command")[f"refs/heads/{work.split()[-1]}"] is None


def test_advice_that_is_followed_late_is_refused_by_git(repo):
    agent(repo, COMMIT)
    command = rows(repo.rewind(1), "command")[MAIN]
    repo.sh(USERS_COMMIT)
    with pytest.raises(subprocess.CalledProcessError):
        repo.sh(command)
    assert repo.sh("git log -1 --format=%s").decode() == "我的\n"
