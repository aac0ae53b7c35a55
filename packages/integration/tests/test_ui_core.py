"""The loader in the browser: a broken plugin takes nothing down, and a dead Python side is announced."""

import shutil

import psutil
from playwright.sync_api import expect
from support.core_helpers import OUR_PLUGINS
from support.manual import samples

from dsh_recovery_core.testing import make_environment

PLUGIN = """
from pathlib import Path
from dsh_recovery_core import hookimpl

@hookimpl
def recovery_ui():
    return Path({folder!r})
"""
MODULES = {
    "a-broken": "export function activate( {",
    "b-throwing": "export function activate() { throw new Error('no') }",
    "b-crashing": """export function activate(kit) {
      const slot = { name: 'conversation.chat.node', key: 'user', priority: -10 }
      kit.slot(slot, () => { throw new Error('cannot draw') })
    }""",
    "c-working": samples("js")["docs/writing-a-plugin.md:1"],
}


def test_faults_are_contained_and_announced(dsh, workspace, tmp_path, open_ui):
    for name, source in MODULES.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "index.js").write_text(source)
    plugins = {name: PLUGIN.format(folder=str(tmp_path / name)) for name in MODULES}
    dsh.python = make_environment(tmp_path / "env", {**plugins, "d-off": "raise ValueError('<b>bold</b>')"})
    dsh.env["DSH_RECOVERY_DISABLE"] = OUR_PLUGINS
    session = dsh.install().start().create_session(workspace)
    dsh.ask(session, "hello")

    ui = open_ui(dsh)
    ui.open_session(session)
    expect(ui.page.get_by_text("Hello from a plugin")).to_be_visible()
    notice = ui.page.locator(".dsh-recovery-notice")
    expect(notice).to_contain_text("d-off is off. it failed to load: ValueError: <b>bold</b>")

    for fault in ("b-throwing have failed in this page", "b-crashing have failed in this page", "cannot draw"):
        expect(notice).to_contain_text(fault)
    expect(ui.questions).to_contain_text("hello")  # dsh's own component has taken over

    shutil.rmtree(tmp_path / "env")
    psutil.Process(dsh.bridge()["sidecarPid"]).kill()
    expect(notice).to_contain_text("its Python side is down")
    expect(notice).to_contain_text("dsh-recovery doctor")
    ui.send("still there?")
    dsh.wait_for(lambda: dsh.model.asked("still there?"))
