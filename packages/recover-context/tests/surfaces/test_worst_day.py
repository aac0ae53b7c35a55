"""`dsh-recovery files`, when the project, the terminal's own folder or the session's log is gone."""

import json
import shlex

import pytest
from support.platform_limits import needing
from support.real_programs import insert
from support.store_tools import benches_in, files

from dsh_recovery_core.testing import write_log
from recover_context.engine import Lineage, Rewind


@pytest.fixture
def bench(dsh_home, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    with benches_in(dsh_home, tmp_path, "one") as [bench]:
        monkeypatch.chdir(bench.root)
        monkeypatch.setenv("PWD", str(bench.root))
        yield bench


def log_of(home, bench):
    rows = [
        {"type": f"turn/{kind}", "seq": seq, "time": 1, "data": {"turn": 1, "reason": {"kind": "completed"}}}
        for seq, kind in enumerate(["start", "end"])
    ]
    header = {"type": "session", "version": 4, "id": "s", "createdAt": 1, "cwd": str(bench.root)}
    write_log(home, map(json.dumps, [header, *rows]))
    return next(home.glob("sessions/*/*/*.jsonl*"))


@needing("fork")  # only POSIX lets a program's current folder be deleted
@pytest.mark.parametrize("log", ["sound", "ends in zeros", "garbled", "missing"])
def test_the_project_comes_back_from_inside_its_deleted_folder(bench, dsh_home, log):
    bench.sh("mkdir .vscode; echo a > a; echo b > .vscode/settings.json")
    before, file = bench.tree(), log_of(dsh_home, bench)
    with bench.turn(1):
        bench.shell(f"cd .. && rm -rf {bench.root.name}")
    damaged = {"sound": file.read_bytes(), "ends in zeros": file.read_bytes() + bytes(4096), "garbled": b"x" * 99}
    file.unlink() if log == "missing" else file.write_bytes(damaged[log])
    for arguments, tree in ((["restore", "last", "last"], before), (["undo"], {}), (["restore", "s", "1"], before)):
        result = files(*arguments, "--yes")
        assert (result.exit_code, bench.tree()) == (0, tree), result.output


def test_a_file_outside_can_be_named_and_forgotten(bench, dsh_home):
    outside = bench.root.parent / "notes"
    outside.write_text("private\n")
    log_of(dsh_home, bench)
    with bench.turn(1):
        bench.shell("rm ../notes; touch made")
    assert "private" not in files("diff", "s", "1").output
    assert "+private" in files("diff", "s", "1", str(outside)).output
    assert files("restore", "s", "1", "../notes", "--yes").exit_code == 0
    assert (outside.read_text(), set(bench.tree())) == ("private\n", {"made"})
    assert files("forget", str(outside), "--yes").exit_code == 0
    assert "private" not in files("show", "s", "1", str(outside)).output


@pytest.mark.parametrize("spelling", ["absolute", "relative"])
def test_every_argument_takes_the_path_of_a_database_outside(bench, dsh_home, spelling):
    outside = bench.root.parent / "other" / "app.db"
    insert(outside, "first")
    content, typed = outside.read_bytes(), str(outside) if spelling == "absolute" else "../other/app.db"
    log_of(dsh_home, bench)
    with bench.turn(1):
        bench.shell("rm ../other/app.db; touch made")
    assert files("cat", "s", "1", typed).stdout_bytes == content
    assert "No file" in files("cat", "s", "now", typed).output
    assert (files("restore", "s", "1", "--exclude", typed, "--yes").exit_code, outside.exists()) == (0, False)
    for arguments in ([], [typed], ["--include", typed]):
        result = files("restore", "s", "1", *arguments, "--yes")
        assert (result.exit_code, outside.exists()) == (0, True), result.output
        assert (files("undo", "--yes").exit_code, outside.exists()) == (0, False)


@pytest.mark.parametrize("log", ["sound", "missing"])
def test_from_beside_a_deleted_project_the_error_gives_the_command_that_works(bench, dsh_home, monkeypatch, log):
    bench.sh("echo a > 'a b'; echo c > c")
    file = log_of(dsh_home, bench)
    monkeypatch.chdir(bench.root.parent)
    with bench.turn(1):
        bench.shell(f"cd .. && rm -rf {bench.root.name}")
    if log == "missing":
        file.unlink()
    else:
        assert "dsh-recovery files cat s 1 c" in files("cat", "last", "1", "c").output
    refused = files("restore", "last", "last", "--exclude", "a b", "--yes")
    assert (refused.exit_code, str(bench.root) in refused.output) == (1, True)
    assert files(*shlex.split(refused.output.rpartition("dsh-recovery files ")[2])).exit_code == 0
    assert set(bench.tree()) == {"c"}


def test_a_restore_that_takes_nothing_back_after_a_script_says_what_is_not_watched(bench, dsh_home):
    bench.write("node_modules/x/index.js")
    log_of(dsh_home, bench)
    with bench.turn(1), bench.tool(command="sh patch.sh"):
        bench.write("node_modules/x/index.js", "patched")
    for flags in ([], ["--yes"]):
        assert "not watched" in files("restore", "s", "1", *flags).output


def test_an_answer_counts_although_nothing_else_goes_back(bench, dsh_home):
    bench.write(".gitignore", ".env\n")
    bench.write(".env", "old")
    log_of(dsh_home, bench)
    with bench.turn(1), bench.long_command("pytest"):
        bench.write(".env", "the user's")
    result = files("restore", "s", "1", "--whose", "mine")
    assert (result.exit_code, bench.workspace.previews.plan(Rewind(Lineage("s"), 1)).questions) == (0, []), (
        result.output
    )
