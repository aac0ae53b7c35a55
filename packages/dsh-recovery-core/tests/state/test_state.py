import os
import sys

import pytest

from dsh_recovery_core import append_log, dsh_home, write_atomic
from dsh_recovery_core.state import log


def test_the_home_defaults_to_dot_dsh(monkeypatch, tmp_path):
    monkeypatch.setenv("DSH_HOME", " ")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert dsh_home() == tmp_path / ".dsh"


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_failed_write_keeps_the_old_bytes_and_leaves_no_litter(tmp_path, monkeypatch, step):
    def fail(*_):
        raise OSError(28, "No space left on device")

    write_atomic(tmp_path / "a", b"old")
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(OSError, match="No space"):
        write_atomic(tmp_path / "a", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"old")]


@pytest.mark.skipif(sys.platform != "win32", reason="needs the sharing rules of Windows")
def test_a_write_waits_for_a_reader_to_close_the_file(tmp_path, monkeypatch):
    write_atomic(tmp_path / "a", b"old")
    with open(tmp_path / "a") as reader:
        monkeypatch.setattr("time.sleep", lambda _: reader.close())
        write_atomic(tmp_path / "a", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"new")]


def test_a_log_rotates_and_keeps_one_entry_a_line(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "ROTATE_BYTES", 100)
    for number in range(7):
        append_log(tmp_path / "x.log", f"{number}\nforged")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["x.log", "x.log.1"]
    assert (tmp_path / "x.log").read_text().endswith("Z] 6\\nforged\n")
