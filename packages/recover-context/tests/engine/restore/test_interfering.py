"""Someone changes the files, or the system refuses, between a restore's plan and its writes."""

import errno
import os
import time

import pytest
from support.git_bench import COMMIT, agent, everything, litter
from support.platform_limits import needs
from support.rewind_bench import die, in_child, reasons, refused

from dsh_recovery_core import RecoveryError
from recover_context.engine import Choices, Lineage, Rewind
from recover_context.engine.worktree import writer
from recover_context.engine.worktree.git_state import files


def rewind_and(bench, action, after=1, **choices):
    """`action` happens after that many writes."""

    def progress(phase, done, _):
        if (phase, done) == ("write", after):
            action()

    return bench.workspace.restores.run(Rewind(Lineage("s"), 1), Choices(**choices), progress=progress)[1]


def edit_two_files(bench):
    bench.write("folder/a", "old")
    with bench.turn(1):
        bench.edit("folder/a", "new")
        bench.edit("made")


def test_a_stash_that_undoes_written_files_rolls_the_rewind_back(repo):
    agent(repo, "echo agent | tee a b c; git commit -qam agent")
    files = everything(repo)[1]
    with refused("write-failed"):
        rewind_and(repo, lambda: repo.sh("git stash -q"), git=True)
    assert (everything(repo)[1], litter(repo)) == (files, [])
    assert repo.sh("git log -1 --format=%s; git stash list | wc -l").split() == [b"agent", b"3"]
    repo.rewind(1, git=True)
    assert repo.read("c") == "c\n"


def test_git_sees_no_temporary_file_at_any_moment(repo, monkeypatch):
    needs("symbolic links")
    repo.sh("mkdir folder; echo old > folder/a; ln -s a link")
    before = repo.tree()
    with repo.turn(1):
        repo.shell("echo new > a; rm -r folder link")
    seen = set()

    def after_a_look(real):
        return lambda *given: (seen.update(repo.sh("git add -A --dry-run").split()[1::2]), real(*given))[1]

    with monkeypatch.context() as patch:
        for name in ("mkdir", "replace", "rmdir"):
            patch.setattr(os, name, after_a_look(getattr(os, name)))
        repo.rewind(1)
    assert (b"'folder/a'" in seen, [name for name in seen if b"recover-context" in name]) == (True, [])
    assert repo.tree() == before


@pytest.mark.parametrize("mine", ["printf old > z", "printf old > z-gone", "rm z-made"])
def test_a_rollback_spares_what_the_user_did_just_as_the_rewind_would_have(bench, mine):
    bench.sh("printf old | tee z z-gone")
    with bench.turn(1):
        bench.shell("printf new > z; rm z-gone; printf made > z-made; printf made > zz")
    expected = {}
    with refused("plan-changed"):
        rewind_and(bench, lambda: (bench.sh(mine), expected.update(bench.tree())))
    assert {path: state for path, state in bench.tree().items() if path != "zz"} == expected


@pytest.mark.parametrize("when", ["the rewind", "its rollback"])
def test_a_save_while_a_file_is_read_for_the_last_time_is_not_deleted(bench, monkeypatch, when):
    bench.sh("echo .env > .gitignore" + "; echo old > .env" * (when == "its rollback"))
    with bench.turn(1):
        bench.shell("rm .env" if when == "its rollback" else "echo new > .env")
    real = writer.read_chunks

    def read(*given):
        yield from real(*given)
        bench.write(".env", "my new key")

    monkeypatch.setattr(writer, "read_chunks", read)
    with pytest.raises((RecoveryError, ZeroDivisionError)):
        rewind_and(bench, lambda: 1 / 0)
    assert bench.read(".env") == "my new key"


@pytest.fixture(params=["../outside", ".env", "node_modules/patched.js"])
def unscanned(bench, request):
    """A file that no scan reads. The agent has changed it from `old` to `new`."""
    bench.write(".gitignore", ".env")
    bench.write(request.param, "old")
    file = (bench.root / request.param).resolve()
    with bench.turn(1), bench.tool(str(file)):
        file.write_text("new")
    return file


def disguised(file, text):
    """Saves `file`, and leaves its size and date as they were."""
    stat = file.stat()
    file.write_text(text)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))


@pytest.mark.parametrize("crash", [False, True])
@pytest.mark.parametrize("saved", [False, True])
def test_a_rollback_goes_by_content_where_no_scan_reads(bench, unscanned, crash, saved):
    def fail():
        saved and disguised(unscanned, "own")
        die() if crash else 1 / 0

    bench.restart()
    if crash:
        assert in_child(lambda: rewind_and(bench, fail))
    else:
        with pytest.raises(ZeroDivisionError):
            rewind_and(bench, fail)
    bench.workspace.capture()
    assert unscanned.read_text() == ("own" if saved else "new")


def test_a_write_that_is_undone_where_no_scan_reads_is_noticed(bench, unscanned):
    with refused("write-failed"):
        rewind_and(bench, lambda: unscanned.write_text("new"))


def test_a_save_where_no_scan_reads_stays_and_is_named(bench, unscanned):
    plan = rewind_and(bench, lambda: unscanned.write_text("own"))
    assert (plan.changes, [each.reason for each in plan.kept]) == ([], ["changed-meanwhile"])
    assert unscanned.read_text() == "own"


@pytest.mark.parametrize("undo", ["printf new > a", "rm gone", "printf made > made"])
def test_no_kind_of_write_is_undone_unnoticed(bench, undo):
    bench.sh("printf old | tee a gone")
    with bench.turn(1):
        bench.shell("printf new > a; rm gone; printf made > made")
    worked = bench.tree()
    with refused("write-failed"):
        rewind_and(bench, lambda: bench.sh(undo), after=3)
    assert bench.tree() == worked


@pytest.mark.parametrize(("path", "text"), [("app.ts", "mine"), ("out.js", "rebuilt"), ("out.js", "new")])
def test_a_written_file_that_is_saved_or_rebuilt_stays_and_is_named(bench, path, text):
    bench.sh("printf old | tee app.ts out.js")
    with bench.turn(1), bench.tool(command="sed -i s/old/new/ app.ts; node check.js"):
        bench.sh("printf new | tee app.ts out.js")
    plan = rewind_and(bench, lambda: bench.write(path, text), after=2)
    assert (len(plan.changes), reasons(plan.kept), bench.read(path)) == (1, {path: "changed-meanwhile"}, text)


def test_a_folder_that_gets_a_file_during_the_rewind_stays_and_is_named(bench):
    with bench.turn(1), bench.tool(command="sh build.sh"):
        bench.write("out/deep/made")
    plan = rewind_and(bench, lambda: bench.write("out/deep/mine"))
    assert reasons(plan.kept) == dict.fromkeys(("out", "out/deep"), "changed-meanwhile")
    assert set(bench.tree()) == {"out", "out/deep", "out/deep/mine"}


def test_not_even_a_temporary_file_goes_through_a_link_that_is_swapped_in(bench, tmp_path):
    needs("symbolic links")
    edit_two_files(bench)
    (tmp_path / "other").mkdir()
    os.utime(tmp_path / "other", (0, 0))
    with refused("plan-changed"):
        rewind_and(bench, lambda: bench.sh("mv folder moved; ln -s ../other folder"))
    assert (tmp_path / "other").stat().st_mtime == 0


@pytest.mark.parametrize("code", [errno.EBUSY, errno.EACCES])
def test_only_a_folder_that_is_busy_may_stay(bench, monkeypatch, code):
    def refuse(path, real=os.rmdir):
        if path.endswith(b"mount"):
            raise OSError(code, os.strerror(code))
        real(path)

    with bench.turn(1):
        bench.edit("mount/made")
    worked = bench.tree()
    monkeypatch.setattr(os, "rmdir", refuse)
    if code == errno.EBUSY:
        assert reasons(bench.rewind(1).kept) == {"mount": "in-use"}
    else:
        with refused("write-failed"):
            bench.rewind(1)
        assert bench.tree() == worked


def test_a_secret_is_nobody_elses_to_read_while_it_is_written(bench, monkeypatch):
    needs("file modes")
    bench.sh("echo KEY > key; chmod 600 key")
    with bench.turn(1):
        bench.shell("rm key")
    modes, real = set(), os.fsync

    def fsync(descriptor):
        modes.update(each.stat().st_mode & 0o777 for each in bench.root.rglob("*") if each.is_file())
        real(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    bench.rewind(1)
    assert modes == {0o600}


@pytest.mark.parametrize("work", ["echo agent > .git/hooks/pre-push", "rm .git/hooks/pre-commit"])
def test_a_hook_that_the_user_saves_during_the_rewind_stays_and_git_is_rolled_back(repo, monkeypatch, work):
    repo.write(".git/hooks/pre-commit", "old")
    agent(repo, COMMIT, work)
    after, hook, real = everything(repo), work.split()[-1], files.replace_files

    def save_first(*arguments):
        monkeypatch.setattr(files, "replace_files", real)
        repo.write(hook, "mine")
        real(*arguments)

    monkeypatch.setattr(files, "replace_files", save_first)
    with refused("write-failed"):
        repo.rewind(1, git=True)
    assert (everything(repo), repo.read(hook), litter(repo)) == (after, "mine", [])


def test_git_is_rolled_back_after_a_kill_just_before_the_commit(repo, monkeypatch, caplog):
    agent(repo, COMMIT, "git stash drop -q")
    after = everything(repo)
    repo.restart()

    def crash():
        monkeypatch.setattr("recover_context.engine.restore.restoring.Restores._commit", lambda *_, **__: die())
        repo.rewind(1, git=True)

    assert in_child(crash)
    assert everything(repo)[0] != after[0]
    repo.restart()
    for _ in range(2):
        repo.workspace.capture()
    assert (everything(repo), litter(repo)) == (after, [])
    [warning] = caplog.messages  # which the command line prints
    assert f"unfinished rewind in {repo.root} was rolled back" in warning


def test_git_is_flushed_in_an_order_that_a_power_cut_cannot_break(repo, monkeypatch):
    """`nox -s power_cuts` really cuts the power, but needs root."""
    needs("POSIX")
    repo.sh(COMMIT)
    commit = repo.sh("git rev-parse HEAD").decode().strip()
    agent(repo, "git reset -q --hard HEAD~")
    events, fsync, rename, git = [], os.fsync, os.replace, repo.root / ".git"
    monkeypatch.setattr(os, "fsync", lambda number: (events.append(os.fstat(number).st_ino), fsync(number)))
    monkeypatch.setattr(os, "replace", lambda old, new: (events.append(os.fsdecode(new)), rename(old, new)))
    repo.rewind(1, git=True)
    ref, folder = git / "refs/heads/main", git / "objects" / commit[:2]
    moment = events.index(str(ref))
    assert {each.stat().st_ino for each in (ref, folder, folder / commit[2:])} <= set(events[:moment])
    assert events[moment:].count(ref.parent.stat().st_ino) >= 2  # for the ref, and for the removal of its lock


def test_a_branch_comes_back_where_deleted_ones_have_left_folders(repo):
    before = everything(repo)
    agent(repo, "git branch -D old; git branch old/a/b/c")
    repo.rewind(1, git=True)
    assert everything(repo) == before


def test_a_rollback_is_flushed_before_the_journal_forgets_it(bench, monkeypatch):
    needs("POSIX")
    edit_two_files(bench)
    flushed, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda number: (flushed.append(os.fstat(number).st_ino), fsync(number)))
    with pytest.raises(ZeroDivisionError):
        rewind_and(bench, lambda: (flushed.clear(), 1 / 0), after=2)
    assert (bench.read("folder/a"), (bench.root / "folder").stat().st_ino in flushed) == ("new", True)


def test_a_restored_source_is_newer_than_its_build_and_a_rescued_file_keeps_its_date(bench):
    bench.sh("echo .env > .gitignore; echo old | tee a.c .env")
    os.utime(bench.root / ".env", (1e9, 1e9))
    with bench.turn(1):
        bench.shell("rm a.c .env")
    began = time.time()
    bench.rewind(1)
    assert (bench.root / "a.c").stat().st_mtime > began - 3
    assert (bench.root / ".env").stat().st_mtime == 1e9


def test_a_folder_that_is_deleted_during_the_rewind_is_a_changed_plan_and_no_fault(bench):
    bench.write("folder/a", "old")
    with bench.turn(1):
        bench.shell("rm folder/a; echo x > made")
    with refused("plan-changed"):
        rewind_and(bench, (bench.root / "folder").rmdir)
    assert set(bench.tree()) == {"made"}


def test_only_root_gives_files_away(bench, monkeypatch):
    needs("POSIX")
    bench.write("a", "old")
    with bench.turn(1):
        bench.edit("a", "new")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.delattr(os, "lchown")
    bench.rewind(1)
    assert bench.read("a") == "old"
