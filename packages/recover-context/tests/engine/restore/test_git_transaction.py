"""What the user does in git during a rewind survives it, and nothing that the repository names is run."""

import os
import subprocess
import threading

import pytest
from support.git_bench import COMMIT, HISTORY, agent, everything, goes_back_and_forth, litter, use_git_with_reftable
from support.platform_limits import has, needs
from support.rewind_bench import die, in_child, refused, tree_of

from recover_context.engine.model.targets import Choices, Lineage, Rewind
from recover_context.engine.worktree.git_state import files


def rewind_while(bench, action):
    """`action` happens once the files are written, and before git is."""

    def progress(phase, done, total):
        if phase == "write" and done == total:
            action()

    bench.workspace.restores.run(Rewind(Lineage("s"), 1), Choices(git=True), progress=progress)


@pytest.mark.parametrize(
    "users",
    [
        "echo mine >> c; git stash push -qm mine c",
        "git stash drop -q",
        "git checkout -qb mine",
        "git commit -qm mine --allow-empty",
        "git branch -f new old",
        "git branch -D new",
        "git rm -q --cached a -f",
        "git worktree add -q ../linked new",
    ],
)
def test_what_the_user_does_in_git_meanwhile_stays_and_the_rewind_is_refused(repo, users):
    agent(repo, COMMIT, "git branch new; echo x >> b; git stash -q")
    text, seen = repo.read("a"), []
    with refused("plan-changed"):
        rewind_while(repo, lambda: (repo.sh(users), seen.append(tree_of(repo.root / ".git"))))
    assert (repo.read("a"), [tree_of(repo.root / ".git")]) == (text, seen)


def test_no_git_can_write_while_we_do(repo, monkeypatch):
    before, codes, real = everything(repo), [], files.replace_files
    agent(repo, COMMIT, "git branch new; git stash drop -q; git config a.b c")
    commands = [
        "add a",
        "symbolic-ref HEAD refs/heads/old",
        "branch -f new old",
        "stash drop",
        "stash clear",
        "config a.b d",
        "pack-refs --all",
    ]
    impatient = ["git", "-c", "core.packedRefsTimeout=0", "-c", "core.filesRefLockTimeout=0"]

    def meddle(*arguments):
        assert (repo.root / ".git" / "index.lock").stat().st_nlink > 1 or not has("hard links")  # so it is never empty
        while commands:
            codes.append(subprocess.run([*impatient, *commands.pop().split()], cwd=repo.root).returncode)
        real(*arguments)

    monkeypatch.setattr(files, "replace_files", meddle)
    repo.rewind(1, git=True)
    assert [bool(code) for code in codes] == [True] * 7
    assert everything(repo) == before


def test_another_gits_lock_is_waited_for_and_never_removed(repo):
    before, lock = everything(repo), repo.root / ".git" / "refs" / "heads" / "main.lock"
    agent(repo, COMMIT)
    after = everything(repo)
    with refused("write-failed"):
        rewind_while(repo, lock.touch)
    assert (everything(repo), litter(repo)) == (after, [str(lock)])
    lock.unlink()
    rewind_while(repo, lambda: (lock.touch(), threading.Timer(0.3, lock.unlink).start()))
    assert everything(repo) == before


def test_a_commit_made_after_a_crash_survives_the_rollback(repo, monkeypatch):
    agent(repo, COMMIT, "git branch -D old")
    repo.restart()

    def crash():
        monkeypatch.setattr("recover_context.engine.restore.restoring.Restores._commit", lambda *_, **__: die())
        repo.rewind(1, git=True)

    assert in_child(crash)
    repo.sh("git commit -qm mine --allow-empty")
    repo.restart()
    repo.workspace.capture()
    assert repo.sh("git log -1 --format=%s; git branch --list old") == b"mine\n"


def test_without_hard_links(repo, monkeypatch):
    def unsupported(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", unsupported)
    goes_back_and_forth(repo, COMMIT)
    assert litter(repo) == []


def test_a_split_index_and_a_groups_permissions(repo):
    needs("file modes")
    repo.sh("git config core.sharedRepository group; chmod -R g+w .git; git update-index --split-index")
    repo.sh("git branch deep/er")
    goes_back_and_forth(repo, COMMIT, "git branch -D deep/er")
    repo.undo()
    assert repo.sh("git fsck --no-dangling; find .git/refs .git/logs .git/index ! -perm -g+w") == b""


def test_refs_that_are_links_to_another_folder_are_not_written(repo):
    needs("symbolic links")
    agent(repo, COMMIT, "mv .git/refs/heads ../heads; ln -s ../../../heads .git/refs/heads")
    outside = tree_of(repo.root.parent / "heads")
    assert {row.reason for row in repo.rewind(1, git=True).git} == {"shared-repository"}
    assert tree_of(repo.root.parent / "heads") == outside


# Every key of git-config(1) whose value is a program, or a folder of them.
PROGRAMS = """
alias.ls-files alias.update-ref browser.spy.cmd browser.spy.path core.alternateRefsCommand core.askPass core.editor
core.fsmonitor core.gitProxy core.pager core.sshCommand credential.helper diff.external diff.spy.command
diff.spy.textconv difftool.spy.cmd filter.spy.clean filter.spy.smudge filter.a=b.process gc.recentObjectsHook
gpg.ssh.defaultKeyCommand gpg.ssh.program gpg.x509.program guitool.spy.cmd hook.spy.command imap.tunnel instaweb.httpd
interactive.diffFilter man.spy.cmd merge.spy.driver mergetool.spy.cmd pager.branch pager.config pager.log pager.stash
remote.origin.receivepack remote.origin.uploadpack sendemail.smtpServer sequence.editor submodule.spy.update
gpg.program tar.spy.command trailer.spy.cmd uploadpack.packObjectsHook
"""
HOOKS = ("reference-transaction", "post-index-change", "post-checkout", "pre-auto-gc", "fsmonitor-watchman")


@pytest.mark.parametrize("where", ["--local", "--global"])
@pytest.mark.parametrize("newest", [False, True])
def test_no_program_that_git_is_told_of_is_run(bench, tmp_path, monkeypatch, where, newest):
    needs("POSIX")
    if newest:
        use_git_with_reftable(monkeypatch)
    monkeypatch.setenv("HOME", str(tmp_path))
    spy, ran = tmp_path / "spy", tmp_path / "ran"
    spy.write_text(f'#!/bin/sh\necho "$0 $@" >> {ran}\n')
    spy.chmod(0o755)
    bench.sh(
        f"git init -q --template=; {HISTORY} echo x > intended; git add -N intended; git remote add origin ../none"
    )
    with bench.turn(1), bench.tool(command="git commit; git stash drop; git switch -c new"):
        bench.sh("echo x >> a; git commit -qam x; git switch -qc new; git stash drop -q stash@{1}")
        # git reads a file through its filter if it cannot trust the file's time.
        bench.sh("touch -d tomorrow b c; git update-index --refresh; mkdir -p .git/hooks")
        settings = [f"{key} {'!' * key.startswith(('alias', 'submodule'))}{spy}" for key in PROGRAMS.split()]
        settings += [f"--add hook.spy.event {hook}" for hook in HOOKS]
        settings += ["log.showSignature true", "remote.origin.promisor true", "filter.spy.required true"]
        bench.sh("; ".join(f"git config {where} {setting}" for setting in settings))
        bench.sh("; ".join(f"cp {spy} .git/hooks/{hook}" for hook in HOOKS))
        bench.write(".git/info/attributes", "* filter=spy diff=spy merge=spy\nc filter=a=b\n")
    assert all(row.put_back for row in bench.rewind(1, git=True).git)
    assert (bench.root / ".git" / "HEAD").read_text() == "ref: refs/heads/main\n"
    assert all(row.put_back for row in bench.undo().git)
    assert not ran.exists(), ran.read_text()
    subprocess.run(["git", "status"], cwd=bench.root, capture_output=True)
    assert ran.exists()


def test_a_git_in_the_current_folder_is_not_run(repo, monkeypatch, tmp_path):
    needs("POSIX")
    agent(repo, COMMIT)
    (tmp_path / "git").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
    assert {row.reason for row in repo.preview(1).git} == {None}


def test_a_stashs_message_is_exact_whatever_gits_output_encoding(repo):
    repo.sh("echo x >> a; git stash push -qm 写了一半; git config i18n.logOutputEncoding gbk")
    agent(repo, "git stash drop -q")
    assert [row.message for row in repo.rewind(1, git=True).git] == ["On main: 写了一半"]
    assert repo.sh("git stash list -1 --encoding=utf-8 --format=%gs").decode() == "On main: 写了一半\n"
