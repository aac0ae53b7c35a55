"""On a dsh that has changed, only the affected feature turns off, and no rewind reports a false success."""

import json
import shutil

import pytest
from click.testing import CliRunner
from support.changed_dsh import FORK_ROUNDS_UP, change
from support.core_helpers import write

from dsh_recovery_core.cli import main
from dsh_recovery_core.testing import DshError, script


def test_a_fork_that_keeps_the_question(dsh, workspace):
    change(dsh, FORK_ROUNDS_UP)
    session = dsh.install().start().create_session(workspace)
    dsh.ask(session, "One. " + script(write("a")))
    dsh.ask(session, "Two. " + script(write("b")))

    for _ in range(2):  # the first is taken back, and the second is refused before it starts
        with pytest.raises(DshError, match="did not fork the conversation where it was asked to"):
            dsh.call("recover-context/rewind", sessionId=session, turn=2)
        assert sorted(path.name for path in workspace.iterdir()) == ["a", "b"]
        assert [each.id for each in dsh.sessions.all() if not each.archived] == [session]
        assert len(dsh.sessions.all()) == 2

    dsh.call("recover-context/rewind", sessionId=session, turn=2, what="files")
    assert [path.name for path in workspace.iterdir()] == ["a"]
    done = dsh.cli("doctor")
    assert done.returncode == 1
    assert "rewind is off: dsh 0.2.1-rc.2 did not fork" in done.stdout


@pytest.mark.parametrize(
    ("version", "level"),
    [
        ("0.1.0-rc.8", "problem"),
        ("0.1.5", "problem"),
        ("0.2.1-alpha.9", "problem"),
        ("0.2.1-rc.1", "problem"),
        ("0.2.1-rc.2", "ok"),
        ("0.2.1-rc.10", "note"),
        ("0.2.1", "note"),
        ("0.10.0", "note"),
        ("nightly", "note"),
    ],
)
def test_doctor_judges_the_version(dsh_home, monkeypatch, version, level):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: "dsh")
    monkeypatch.setattr("dsh_recovery_core.cli.setup_checks.run_dsh", lambda *_: version)
    finding = json.loads(CliRunner().invoke(main, ["doctor", "--json"]).stdout)[0]
    assert finding["level"] == level
    assert "0.2.1-rc.2" in f"{finding['text']} {finding['cure']}"
