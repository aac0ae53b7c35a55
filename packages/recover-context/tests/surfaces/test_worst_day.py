"""`dsh-recovery files`, when the project, the terminal's own folder or the session's log is gone."""

import json

import pytest
from support.platform_limits import needing
from support.store_tools import benches_in, files

from dsh_recovery_core.testing import write_log


@pytest.fixture
def bench(dsh_home, tmp_path, monkeypatch):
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
