import os
import sys

import pytest
from click.testing import CliRunner

from dsh_recovery_core.cli import main
from dsh_recovery_core.cli.trial import without_paths


def test_the_trial_tries_each_job_and_leaves_the_home_alone(dsh):
    done = dsh.cli("doctor", "--trial")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [line[8:] for line in done.stdout.splitlines()[2:]] == [
        "A crash and its continuation worked.",
        "A hand-over worked.",
        "A rewind and its undo worked.",
    ]
    assert list(dsh.home.iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="its dsh is a shell script")
def test_a_dsh_that_fails_is_reported_without_paths(dsh_home, tmp_path):
    (program := tmp_path / "my dsh").write_text('#!/bin/sh\necho "no $DSH_HOME/a at /srv/ann/dsh.js" >&2; exit 1\n')
    program.chmod(0o755)
    done = CliRunner().invoke(main, ["doctor", "--trial", "--dsh", os.fspath(program)])
    assert done.exit_code == 1
    assert done.output.endswith("`dsh --version` failed: no <scratch>/home/a at …/dsh.js\n")


def test_bad_options_are_refused(dsh_home):
    assert CliRunner().invoke(main, ["doctor", "--dsh", "dsh"]).exit_code == 2
    for command in ("", "no-such-dsh web", "'open"):
        assert "is not a program" in CliRunner().invoke(main, ["doctor", "--trial", "--dsh", command]).output


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("in /home/Ann Lee/.npm/dsh/bin.js:3", "in …/bin.js:3"),
        ("in file:///home/Ann%20Lee/x/bin.js", "in …/bin.js"),
        (r"at C:\Users\ann\dsh\bin.js", "at …/bin.js"),
        ("session/not-found at http://127.0.0.1:9/?token=s3-cret", "session/not-found at http://127.0.0.1:9/?token=…"),
    ],
)
def test_a_report_holds_no_personal_path(text, shown):
    assert without_paths(text, {"/home/Ann Lee": "~"}) == shown
