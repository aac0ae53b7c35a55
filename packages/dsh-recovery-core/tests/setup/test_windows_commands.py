"""Command lines as Windows needs them. Only the last test runs cmd.exe, and none runs PowerShell."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import click
import pytest

from dsh_recovery_core import RecoveryError, as_typed, command_line
from dsh_recovery_core.cli import main


@pytest.fixture
def npx(tmp_path, monkeypatch):
    """Found as Windows finds it, by an ending from PATHEXT."""
    monkeypatch.setattr(shutil, "which", lambda name, path: str(tmp_path / f"{name}.CMD"))
    monkeypatch.setenv("COMSPEC", "cmd.exe")
    return tmp_path / "npx.CMD"


def test_a_batch_file_is_found_and_each_argument_is_quoted(npx):
    line = command_line(["npx", "dsh", "R&D|^<x>", "C:\\a b\\", ""])
    assert line == f'"cmd.exe" /d /v:off /s /c ""{npx}" "dsh" "R&D|^<x>" "C:\\a b\\\\" """'


@pytest.mark.parametrize("argument", ['a" & b', "%PATH%", "a\nb"])
def test_what_quotes_do_not_protect_is_refused(npx, argument):
    with pytest.raises(RecoveryError, match="is a batch file"):
        command_line(["npx", argument])


def test_click_expands_nothing(monkeypatch):
    typed, got = ["Document $VAR", "~", "*"], []
    echo = click.Command("echo", params=[click.Argument(["words"], nargs=-1)], callback=lambda words: got.extend(words))
    monkeypatch.setitem(main.commands, "echo", echo)
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**{**vars(os), "name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["dsh-recovery", "echo", *typed])
    monkeypatch.setenv("VAR", "secret")
    main(standalone_mode=False)
    assert got == typed


@pytest.mark.parametrize("name", ["it's", "a\u2019;rm b;\u2018", "$env:HOME", "a,b", "@a", "stash@{0}", "a b`", "1#"])
def test_a_command_to_paste_is_quoted_for_powershell(monkeypatch, name):
    monkeypatch.setattr("dsh_recovery_core.setup.process.sys", SimpleNamespace(platform="win32"))
    doubled = name.replace("'", "''").replace("\u2019", "\u2019" * 2).replace("\u2018", "\u2018" * 2)
    assert as_typed(["git", "branch", "-D", "a/b.c", name]) == f"git branch -D a/b.c '{doubled}'"
    assert as_typed(["C:\\a b\\git", "--x=1"]) == "& 'C:\\a b\\git' --x=1"


@pytest.mark.skipif(sys.platform != "win32", reason="needs cmd.exe")
def test_a_real_batch_file_passes_its_arguments_on_as_typed(tmp_path):
    (tmp_path / "echo.py").write_text("import sys; print(sys.argv[1:])")
    (tmp_path / "npx.cmd").write_text(f'@"{sys.executable}" "{tmp_path / "echo.py"}" %*\n')
    typed = ["Document $VAR", "R&D", "a|b>c", "*"]
    said = subprocess.check_output(command_line(["npx", *typed], str(tmp_path)), text=True)
    assert said.strip() == repr(typed)
