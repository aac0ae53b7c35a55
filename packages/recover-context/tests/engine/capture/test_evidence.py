"""Small facts that decide whose a change is, or where a file came from."""

import os

import pytest
from support.git_bench import HISTORY, rows
from support.platform_limits import needing
from support.rewind_bench import advance_clock, paths


@pytest.fixture
def repo(bench):
    bench.sh(f"git init -q --template=; {HISTORY} mkdir .git/hooks")
    return bench


def test_files_moved_into_a_folder_that_exists_keep_their_origins(bench):
    bench.restart(rescue_ignored=False)
    bench.sh("mkdir sorted ../papers; echo thesis > ../papers/a.pdf")
    with bench.turn(1):
        bench.shell("cp -r ../papers sorted; rm -r ../papers")
    bench.rewind(1, on_conflict="keep")
    assert bench.read("sorted/papers/a.pdf") == "thesis\n"


def test_a_renamed_ignored_file_is_followed_when_another_takes_its_name(bench):
    bench.restart(rescue_ignored=False)
    bench.sh("echo '*.env' > .gitignore; echo KEY > a.env")
    with bench.turn(1), bench.tool(command="sh rotate.sh"):
        bench.sh("mv a.env b.env; echo another > a.env")
    bench.rewind(1, on_conflict="keep")
    assert bench.read("b.env") == "KEY\n"


def test_the_folders_that_an_edit_tool_makes_go_with_its_file(bench):
    with bench.turn(1):
        bench.edit("new/deep/file")
    assert paths(bench.rewind(1).changes) == ["new", "new/deep", "new/deep/file"]


def test_a_hook_that_a_plain_command_writes_goes_back(repo):
    with repo.turn(1):
        repo.shell("echo 'exit 1' > .git/hooks/pre-push")
    repo.rewind(1, git="if-safe")
    assert os.listdir(repo.root / ".git/hooks") == []


def test_an_edit_of_gits_config_is_the_agents(repo):
    before = repo.read(".git/config")
    with repo.turn(1):
        repo.edit(".git/config", before + "[a]\n\tb = c\n")
    repo.rewind(1, git="if-safe")
    assert repo.read(".git/config") == before


def test_a_plain_commit_is_surely_the_agents(repo):
    with repo.turn(1):
        repo.shell("git commit -qm x --allow-empty")
    assert rows(repo.preview(1)) == {"refs/heads/main": None}


@needing("POSIX")
def test_a_change_in_a_nested_repository_is_noticed_while_the_outer_one_rests(repo, monkeypatch):
    repo.sh(f"git init -q --template= inner; cd inner; {HISTORY}")
    advance_clock(monkeypatch, 10)  # so that the times of git's files are trusted
    with repo.turn(1):
        repo.shell("git -C inner commit -qm x --allow-empty")
    assert [row.repository for row in repo.preview(1).git] == ["inner"]


def test_a_script_that_only_changes_an_old_ignored_files_mode_is_no_question(bench):
    bench.sh("echo .env > .gitignore; echo KEY > .env; chmod 644 .env; touch -d yesterday .env")
    with bench.turn(1), bench.tool(command="sh harden.sh"):
        bench.sh("chmod 600 .env")
    assert (paths(bench.preview(1).changes), bench.preview(1).conflicts) == ([".env"], [])


def test_a_long_command_is_the_author_of_a_setting_that_it_names(repo):
    with repo.turn(1), repo.long_command("git config pull.rebase true; pytest"):
        repo.sh("git config pull.rebase true")
    assert [row.reason for row in repo.preview(1).git] == [None]


def test_a_command_that_starts_in_an_unknown_folder_may_write_anywhere(bench):
    bench.write("deep/a", "old")
    with bench.turn(1), bench.tool(command="echo new > a", cwd=None):
        bench.write("deep/a", "new")
    assert paths(bench.rewind(1).changes) == ["deep/a"]
