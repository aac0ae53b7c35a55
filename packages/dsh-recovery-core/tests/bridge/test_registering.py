"""What a plugin adds either reaches dsh, or is reported."""

from support.core_helpers import OUR_PLUGINS

from dsh_recovery_core.testing import make_environment

PLUGIN = """
from dsh_recovery_core import Command, hookimpl

@hookimpl
def recovery_commands():
    return [Command("ping", "Answers.", "", lambda *_: "pong"), Command("No Name", "Refused.", "x", print)]
"""


def test_a_command_needs_no_hint_and_one_that_dsh_refuses_is_reported(dsh, workspace, tmp_path):
    dsh.python = make_environment(tmp_path / "env", {"mine": PLUGIN})
    dsh.env["DSH_RECOVERY_DISABLE"] = OUR_PLUGINS
    session = dsh.install().start().create_session(workspace)
    assert dsh.run_command(session, "/ping") == {"kind": "success", "text": "pong"}
    done = dsh.cli("doctor")
    assert done.returncode == 1
    assert "mine has had 1 fault(s); the last: dsh refused No Name" in done.stdout
