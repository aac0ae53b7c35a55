"""The ways of Windows and macOS. `nox -s windows` and `nox -s ignoring_case` run the tests that Linux skips."""

import os
import sys
import unicodedata
from contextlib import ExitStack, contextmanager

import pytest
from support.platform_limits import needing, needs
from support.portable_shell import StandIn, run
from support.rewind_bench import advance_clock, paths, reasons, refused, tree_of

from recover_context.engine import Lineage, Rewind
from recover_context.engine.model.files import CHUNK
from recover_context.engine.worktree import writer
from recover_context.engine.worktree.content import read_chunks

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs the sharing rules of Windows")
ignoring_case = needing("names that ignore case")


@contextmanager
def opened_with_no_sharing(path):
    import _winapi

    handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)


def rewind_but(bench, after_first_write):
    bench.workspace.restores.run(
        Rewind(Lineage("s"), 1), progress=lambda *now: now[:2] == ("write", 1) and after_first_write()
    )


def change_three_files(bench):
    bench.sh("echo old | tee a b c")
    with bench.turn(1):
        bench.shell("echo new | tee a b c")
    return bench.tree()


@on_windows
def test_a_read_only_file_that_is_opened_during_the_rewind_rolls_back_cleanly(bench):
    bench.sh("echo old | tee a b")
    (bench.root / "b").chmod(0o444)
    original = bench.tree()
    with bench.turn(1), bench.tool(command="a b"):
        (bench.root / "b").chmod(0o666)
        bench.sh("echo new | tee a b")
        (bench.root / "b").chmod(0o444)
    worked = bench.tree()
    with ExitStack() as held, refused("write-failed"):
        rewind_but(bench, lambda: held.enter_context(open(bench.root / "b")))
    assert bench.tree() == worked
    bench.rewind(1)
    assert bench.tree() == original


@on_windows
def test_a_file_that_is_opened_with_no_sharing_during_the_rewind_leaves_every_file_as_it_was(bench):
    worked = change_three_files(bench)
    with ExitStack() as held, refused("write-failed"):
        rewind_but(bench, lambda: held.enter_context(opened_with_no_sharing(bench.root / "b")))
    assert bench.tree() == worked


@on_windows
def test_a_file_that_is_open_for_a_moment_does_not_stop_the_rewind(bench, monkeypatch):
    change_three_files(bench)
    with ExitStack() as held:
        monkeypatch.setattr("time.sleep", lambda _: held.close())
        rewind_but(bench, lambda: held.enter_context(open(bench.root / "b")))
    assert [bench.read(name) for name in "abc"] == ["old\n"] * 3


def test_a_command_can_move_and_delete_a_file_while_we_read_it(tmp_path):
    (path := tmp_path / "文件").write_bytes(b"a\r\n\x1a" * CHUNK)
    chunks = read_chunks(os.fsencode(path), path.stat())
    first = next(chunks)
    path.rename(tmp_path / "moved").unlink()
    assert first + b"".join(chunks) == b"a\r\n\x1a" * CHUNK


@on_windows
def test_a_file_that_is_only_being_read_is_kept_on_windows(bench):
    change_three_files(bench)
    with open(bench.root / "b"):
        plan = bench.rewind(1)
    assert (paths(plan.changes), reasons(plan.kept)) == (["a", "c"], {"b": "in-use"})


@pytest.mark.parametrize(("unreadable", "code"), [(b"/c", "write-failed"), (b"/b", "rollback-failed")])
def test_a_file_that_cannot_be_read_holds_up_the_roll_back_of_no_other(bench, monkeypatch, unreadable, code):
    """The rewind fails at `c`. It has written `b` by then, so the roll-back must come back to that file."""
    real, denied = writer.read_chunks, []

    def read(path, status):
        name = b"/" + os.path.basename(path)
        if name == b"/c":
            denied[:] = b"/c", unreadable
        if name in denied:
            raise PermissionError(13, "The file is being used by another process")
        return real(path, status)

    worked = change_three_files(bench)
    with monkeypatch.context() as patch, refused(code):
        patch.setattr(writer, "read_chunks", read)
        bench.rewind(1)
    assert bench.read("a") == "new\n"
    bench.workspace.capture()
    assert bench.tree() == worked


def test_a_rewrite_that_keeps_the_size_and_the_date_is_seen(bench, monkeypatch):
    needs("change times")
    bench.write("a", "old")
    os.utime(bench.root / "a", (1e9, 1e9))
    advance_clock(monkeypatch, 5)  # so that the stamp is trusted
    before = bench.workspace.capture()
    bench.write("a", "new")
    os.utime(bench.root / "a", (1e9, 1e9))
    bench.restore(before)
    assert bench.read("a") == "old"


@needing("symbolic links")
def test_an_ignored_link_comes_back_where_a_links_date_cannot_be_set(bench, monkeypatch):
    real = os.utime

    def utime(path, *, ns, follow_symlinks=True):
        if not follow_symlinks:
            raise NotImplementedError("utime: follow_symlinks unavailable on this platform")
        real(path, ns=ns)

    bench.sh("ln -s nowhere latest.log")
    with bench.turn(1):
        bench.shell("rm latest.log")
    monkeypatch.setattr(os, "utime", utime)
    bench.rewind(1)
    assert os.readlink(bench.root / "latest.log") == "nowhere"


@needing("spellings that stay in step")
@pytest.mark.parametrize(("old", "new"), [("README", "readme"), ("src", "Src")])
def test_a_change_of_letter_case_is_rewound_and_undone(bench, old, new):
    bench.sh("echo a > README; mkdir src; echo b > src/b")
    original = bench.tree()
    with bench.turn(1):
        bench.shell(f"mv {old} between; mv between {new}")
    worked = bench.tree()
    bench.rewind(1)
    assert bench.tree() == original
    with bench.workspace.access.reading() as store:
        assert {os.fsdecode(path) for path, _ in store.index.load().walk()} == original.keys()
    bench.undo()
    assert bench.tree() == worked


@needing("spellings that stay in step")
def test_an_edit_that_spells_its_path_in_another_case_is_the_agents(bench):
    bench.write("Src/Main.py", "old")
    with bench.turn(1):
        bench.edit(str(bench.root.with_name("WORK") / "src" / "main.PY"), "new")
    assert (paths(bench.rewind(1).changes), bench.read("Src/Main.py")) == (["Src/Main.py"], "old")


@ignoring_case
def test_a_workspace_has_one_store_however_its_path_is_spelt(bench):
    assert bench.engine.get(bench.root.with_name("WORK")) is bench.workspace
    bench.workspace.capture()
    with refused("untracked-state"):
        bench.engine.get(bench.store.with_name("STORE"))


def test_an_edit_finds_a_name_whose_accents_are_encoded_differently(bench, monkeypatch):
    """Apple's disks find a name by either encoding. Here only the test's own write does."""
    listed, typed = (unicodedata.normalize(form, "café.txt") for form in ("NFD", "NFC"))
    real = os.path.lexists
    monkeypatch.setattr(os.path, "lexists", lambda path: real(path) or str(path).endswith(typed))
    needs("POSIX")
    bench.write(listed, "old")
    with bench.turn(1), bench.tool(typed):
        bench.write(listed, "new")
    assert (paths(bench.rewind(1).changes), bench.read(listed)) == ([listed], "old")


@needing("git")
def test_on_macos_gits_rules_cover_a_name_with_decomposed_accents(bench, monkeypatch):
    secret, tracked = (unicodedata.normalize("NFD", name) for name in ("clé", "été.log"))
    bench.git_init()
    bench.sh("echo clé > .gitignore; touch été.log; git add -f été.log; rm été.log")
    monkeypatch.setattr("recover_context.engine.worktree.spelling._GIT_COMPOSES", True)
    bench.sh(f"echo old | tee {secret} {tracked}")
    before = bench.workspace.capture()
    bench.sh(f"echo changed | tee {secret} {tracked}")
    assert paths(bench.restore(before).changes) == [tracked]


@needing("POSIX")
def test_the_stand_in_for_the_shell_does_what_the_shell_does(tmp_path):
    script = (
        "mkdir -p d/e 'x y' && echo a b | tee f1 f2 d/g; echo '*' >> f1; printf 'o\\no\\no\\n' > h; sed -i 1d h;"
        "sed -i '0~2s/o/n/' h; cp h i; cmp h i; mv i d; mv d/e e; rm -f f[2-9] none; cat none || true; touch t; cat f1"
    )
    (by_shell := tmp_path / "a").mkdir()
    (by_stand_in := tmp_path / "b").mkdir()
    assert StandIn(by_stand_in).run(script) == run(script, by_shell)
    assert tree_of(by_stand_in) == tree_of(by_shell)
