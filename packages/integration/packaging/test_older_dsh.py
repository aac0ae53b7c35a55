"""On real builds of dsh that are too old, dsh still starts, and `doctor` and the page name the version needed."""

import json
import os
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect
from support.pnpm_helpers import UV, add_pnpm, node_and_pnpm

from dsh_recovery_core.bridge import reports
from dsh_recovery_core.setup import runtime

pytestmark = pytest.mark.timeout(900)

# dsh 0.1.0 does not start with later releases of these, although its version ranges allow them.
CORDIS = {
    "": "4.0.1",
    "-plugin-hmr": "1.0.16",
    "-plugin-include": "1.0.6",
    "-plugin-loader": "1.0.2",
    "-plugin-timer": "1.1.3",
}


def from_pypi(dsh, folder):
    subprocess.run([UV, "venv", "--quiet", folder], check=True)
    subprocess.run([UV, "pip", "install", "-q", "-p", folder, "deepseek-harness-runtime-bin==0.1.5rc1"], check=True)
    # That build's web profile does not start with this row, even with no plugin.
    (dsh.home / "cordis.patch.yml").write_text('[{"id": "session-title-llm", "disabled": true}]')
    return folder / "bin" / "dsh"


def from_npm(dsh, folder):
    add_pnpm(dsh)
    overrides = {f"@deepseek-ai/cordis{name}": version for name, version in CORDIS.items()}
    settings = {"nodeLinker": "hoisted", "ignoreScripts": True, "overrides": overrides}
    (folder / "pnpm-workspace.yaml").write_text(json.dumps(settings))
    (folder / "package.json").write_text("{}")
    pnpm = shutil.which("pnpm", path=node_and_pnpm()[1])
    subprocess.run([pnpm, "add", "@deepseek-ai/dsh@0.1.0-rc.8"], cwd=folder, env=dsh.env, check=True)
    return folder / "node_modules" / ".bin" / "dsh"


@pytest.mark.parametrize("get_dsh", [from_pypi, from_npm], ids=["0.1.5", "0.1.0"])
def test_too_old(dsh, tmp_path, browser, monkeypatch, get_dsh):
    (folder := tmp_path / "old").mkdir()
    program = get_dsh(dsh, folder)
    monkeypatch.setenv("PATH", dsh.env["PATH"])
    monkeypatch.setattr(runtime, "which_dsh", lambda: os.fspath(program))
    dsh.install()
    with (log := tmp_path / "output").open("wb") as output:  # the driver's login is not that of 0.1.0
        command = [program, "web", "--no-open", "--port", "0"]
        dsh.process = subprocess.Popen(command, env=dsh.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    address = dsh.wait_for(lambda: re.search(r"(http://127\S+)\s", log.read_text()), "dsh to start")[1]
    dsh.wait_for(lambda: [report for report in reports.running(dsh.home) if report.turned_off], "the shim's check")

    done = dsh.cli("doctor")  # it finds the newer dsh of this environment, but the older one is running
    assert (done.returncode, "needs dsh 0.2.1-rc.2" in done.stdout) == (1, True)
    with browser.new_context(locale="en-US") as context:
        (page := context.new_page()).goto(address)
        expect(page.get_by_text("It needs dsh 0.2.1-rc.2").first).to_be_visible()
    assert dsh.process.poll() is None
