"""The agent changes git, and later destroys the repository. One rewind takes back both."""

import pytest
from support.git_bench import COMMIT, WORK_UNDER_WAY, agent, everything, git_state, litter, rows
from support.platform_limits import needing
from support.rewind_bench import refused, tree_of

from recover_context.engine.store import space

pytestmark = needing("POSIX")
REPLACE = "rm -rf .git; git init -q; git add a; git -c user.name=t -c user.email=t@e commit -qm new"


@pytest.mark.parametrize("destroy", ["rm -rf .git", REPLACE, "cd .. && rm -rf work"])
def test_one_rewind_takes_back_the_loss_and_what_came_before(repo, destroy):
    repo.sh(WORK_UNDER_WAY)
    before, config = everything(repo), repo.read(".git/config")
    work = "git branch -D old; git switch -qc old/new; git stash drop -q; git config a.b c; git add mine"
    agent(repo, COMMIT, work, destroy)
    after = repo.tree()
    plan = repo.rewind(1, git="if-safe")
    assert (everything(repo), repo.read(".git/config")) == (before, config)
    assert {row.put_back for row in plan.git} == {True}
    assert (repo.sh("git fsck --no-dangling"), litter(repo)) == (b"", [])
    again = repo.preview(1)
    assert (again.items(), again.git) == ([], [])
    repo.undo()
    assert repo.tree() == after
    repo.rewind(1, git="if-safe")
    assert everything(repo) == before
    assert repo.workspace.upkeep.verify().problems == []


@pytest.mark.parametrize("why", ["unticked", "pushed", "moved-since", "git-failed"])
def test_the_repository_comes_back_even_if_its_commits_stay(repo, why, monkeypatch):
    repo.sh("git init -q --bare ../remote; git remote add origin ../remote")
    agent(repo, COMMIT + "; git push -q origin main" * (why == "pushed"))
    if why == "moved-since":
        repo.sh("git commit -qm mine --allow-empty")
    log = repo.sh("git log --all --oneline")
    agent(repo, "rm -rf .git", turn=2)
    if why == "git-failed":  # there is no room for a copy to ask
        monkeypatch.setattr(space, "room", lambda _: 1000)
    plan = repo.rewind(1, git=why != "unticked" and "if-safe")
    assert repo.sh("git log --all --oneline") == log
    assert rows(plan)["refs/heads/main"] == (None if why == "unticked" else why)
    assert not any(row.put_back for row in plan.git)


def test_nothing_is_written_in_a_new_repository_that_stays(repo):
    agent(repo, COMMIT, REPLACE)
    repo.sh("git -c user.name=t -c user.email=t@e commit -qm mine --allow-empty")
    users = tree_of(repo.root / ".git")
    with refused("conflict"):
        repo.rewind(1, git=True)
    assert not any(row.put_back for row in repo.rewind(1, git=True, on_conflict="keep").git)
    assert tree_of(repo.root / ".git") == users


@pytest.mark.parametrize("link", ["mv .git ../real; echo gitdir: $PWD/../real > .git", None])
def test_a_copy_that_leads_to_another_repository_is_not_written(repo, link):
    repo.sh(link or "cp -r .git ../real; echo $PWD/../real > .git/commondir")
    agent(repo, COMMIT)
    state, real = git_state(repo.root), tree_of(repo.root.parent / "real")
    agent(repo, "rm -rf .git", turn=2)
    repo.rewind(1, git=True, exclude=frozenset({"a"}))
    assert (git_state(repo.root), tree_of(repo.root.parent / "real")) == (state, real)
