"""Command lines as Windows needs them. Windows is imitated: no cmd.exe runs here."""

import os
import shutil
import sys
from types import SimpleNamespace

import click
import pytest

from dsh_recovery_core import RecoveryError
from dsh_recovery_core.cli import main
from dsh_recovery_core.setup.process import command_line


@pytest.fixture
def npx(tmp_path, monkeypatch):
    """Found as Windows finds it, by an ending from PATHEXT."""
    monkeypatch.setattr(shutil, "which", lambda name: str(tmp_path / f"{name}.CMD"))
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
