"""Our answers to a dsh that has changed, each made by altering the real one."""

import json

import pytest
from playwright.sync_api import expect
from support.changed_dsh import change
from support.core_helpers import OUR_PLUGINS, write

from dsh_recovery_core.testing import DshError, make_environment, script

UI_PLUGIN = """
from pathlib import Path
from dsh_recovery_core import hookimpl

@hookimpl
def recovery_ui():
    return Path({folder!r})
"""
KEEPS_ITS_QUEUE = """
scope.on('agent/created', ({ agent }) => { if (agent.session.header.isSeeded) agent.inbox.remove = () => false })
"""
HAS_OTHER_SCHEDULES = """
const table = { entries: () => [['one', { record: { id: 'one' }, status: 'active', owner: 'somebody' }]] }
ctx.inject(['schedule'], ({ schedule }) => {
  Object.getPrototypeOf(schedule).getDomain = async () => ({ table: () => table })
})
"""


def assert_refused(dsh, folder, reason):
    folder.mkdir(parents=True, exist_ok=True)
    session = dsh.create_session(folder)
    dsh.ask(session, script(write("a")))
    with pytest.raises(DshError, match=reason):
        dsh.call("recover-context/rewind", sessionId=session, turn=1)
    assert (folder / "a").exists()
    assert [each.id for each in dsh.sessions.all() if each.cwd == str(folder) and not each.archived] == [session]
    return session


def test_a_missing_method_turns_off_only_its_feature(dsh, workspace, open_ui):
    change(dsh, "delete registry.unarchiveSession").install().start()
    session = assert_refused(dsh, workspace, "lacks workspaceRegistry.unarchiveSession")
    assert list(dsh.bridge()["turnedOff"]) == ["rewind"]
    ui = open_ui(dsh)
    ui.open_session(session)
    expect(ui.page.locator(".dsh-recovery-notice")).to_contain_text("Rewinding conversations is off.")
    assert dsh.call("checkpoint-resume/resume", sessionId=session, force=True)["newSessionId"]
    assert dsh.cli("doctor").returncode == 1


def test_a_fork_that_would_ask_the_question_again_is_taken_back(dsh, workspace):
    assert_refused(change(dsh, KEEPS_ITS_QUEUE).install().start(), workspace, "kept the undone question")


def test_schedules_of_an_unknown_shape_are_not_discarded(dsh, workspace):
    assert_refused(change(dsh, HAS_OTHER_SCHEDULES).install().start(), workspace, "schedules in a shape")


def test_what_the_browser_lacks_is_told_there_and_by_doctor(dsh, workspace, tmp_path, open_ui):
    (folder := tmp_path / "ui").mkdir()
    (folder / "index.js").write_text("export function activate() { throw new Error('must not run') }")
    services = ["sessions", "gone", "sessions.list.subscribe", "sessions.lost"]
    needs = {"controls": ["Button", "Gone"], "services": services, "slots": ["main", "gone.slot"]}
    (folder / "needs.json").write_text(json.dumps(needs))
    dsh.python = make_environment(tmp_path / "env", {"mine": UI_PLUGIN.format(folder=str(folder))})
    dsh.env["DSH_RECOVERY_DISABLE"] = OUR_PLUGINS
    dsh.ask(session := dsh.install().start().create_session(workspace), "Hello.")
    ui = open_ui(dsh)
    ui.open_session(session)
    expect(ui.page.locator(".dsh-recovery-notice")).to_contain_text("lacks Gone, gone, sessions.lost, gone.slot in")
    assert ui.errors == []
    done = dsh.cli("doctor")
    assert (done.returncode, "ui:mine is off" in done.stdout) == (1, True)
