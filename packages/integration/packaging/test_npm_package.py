"""`dsh plugin add` of the npm package, with real pnpm and uv. Run by `nox -s packaging`."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.core_helpers import write
from support.pnpm_helpers import UV, add_pnpm, dsh_plugin, other_plugin

from dsh_recovery_core.setup.runtime import find_dsh
from dsh_recovery_core.testing import script

pytestmark = [pytest.mark.timeout(900), pytest.mark.skipif(sys.platform == "win32", reason="uses shell scripts")]

PLUGINS = ["checkpoint-resume", "interrupted-resume", "recover-context"]


@pytest.fixture
def tools(dsh, tmp_path):
    """An empty folder on dsh's PATH, which has neither uv nor `dsh-recovery`."""
    (folder := tmp_path / "tools").mkdir()
    for name in ("sh", "bash", "git", "env"):
        (folder / name).symlink_to(shutil.which(name))
    dsh.env |= {"PATH": str(folder), "HOME": str(tmp_path / "user")}
    dsh.timeout = 300
    add_pnpm(dsh)
    return folder


def add_uv(tools, *, after):
    """The real uv, with this user's cache and settings. It waits until the file `after` exists."""
    wait = f'while [ ! -e "{after}" ]; do sleep 0.1; done'
    settings = f'export HOME="{Path.home()}" PATH="{os.environ["PATH"]}"'
    (tools / "uv.tmp").write_text(f'#!/bin/sh\n{settings}\n{wait}\nexec "{shutil.which(UV)}" "$@"\n')
    (tools / "uv.tmp").chmod(0o755)
    (tools / "uv.tmp").rename(tools / "uv")


def assert_rewinds(dsh, workspace):
    assert [(each["name"], each["problem"]) for each in dsh.bridge()["plugins"]] == [(name, None) for name in PLUGINS]
    session = dsh.create_session(workspace)
    dsh.ask(session, "Write it. " + script(write("new.txt")))
    assert (workspace / "new.txt").exists()
    dsh.call("recover-context/rewind", sessionId=session, turn=1)
    assert not (workspace / "new.txt").exists()


@pytest.mark.parametrize("build", ["executable", "plain-node"])
def test_from_nothing_to_a_rewind_and_back(dsh, tools, tarball, workspace, tmp_path, open_ui, build, request):
    program = [find_dsh()] if build == "executable" else request.getfixturevalue("dsh_on_node")
    dsh_plugin(dsh, "add", tarball, program=program)
    dsh_plugin(dsh, "add", other_plugin(tmp_path / "other"), program=program)
    session = dsh.start(command=[*program, "web"], wait=False).create_session(workspace)
    dsh.ask(session, "First. " + script(write("a.txt")))
    ui = open_ui(dsh)
    ui.open_session(session)
    notice = ui.page.locator(".dsh-recovery-notice")
    expect(notice).to_contain_text("Install uv")
    expect(notice).not_to_contain_text("doctor")
    assert "It will find no Python" in dsh.cli("doctor").stdout
    assert "uv is installing" not in (dsh.home / "dsh-recovery/recovery.log").read_text()

    add_uv(tools, after=tmp_path / "go")
    expect(notice).to_contain_text("is being set up")
    dsh.ask(session, "Second. " + script(write("b.txt")))
    assert (workspace / "b.txt").exists()
    assert dsh.bridge()["setup"] == "installing"

    (tmp_path / "go").touch()
    dsh.wait_for(lambda: dsh.bridge()["state"] == "running", "uv")
    expect(notice).to_have_count(0)
    expect(ui.questions.first.get_by_role("button", name="Edit")).to_be_attached()
    assert_rewinds(dsh, workspace)
    assert ui.errors == []

    command = dsh.bridge()["command"]
    assert Path(command).is_relative_to(dsh.home)
    dsh.stop()
    (tools / "uv").unlink()
    dsh.start(command=[*program, "web"]).stop()  # the environment is there, so uv is not needed again
    (tools / "dsh").write_text(f'#!/bin/sh\nexec {" ".join(program)} "$@"\n')
    (tools / "dsh").chmod(0o755)
    assert "by `dsh plugin add`" in subprocess.check_output([command, "doctor"], env=dsh.env, encoding="utf-8")
    subprocess.run([command, "uninstall"], env=dsh.env, check=True)
    assert "dsh-recovery" not in (dsh.home / "profiles/web/package.json").read_text()
    assert not Path(command).exists()


@pytest.mark.parametrize("order", [["add"], ["add", "install"], ["install", "add"]], ids="-then-".join)
def test_an_installed_dsh_recovery_is_used_and_nothing_loads_twice(dsh, tools, tarball, workspace, order):
    (tools / "dsh-recovery").symlink_to(Path(sys.executable).with_name("dsh-recovery"))
    for way in order:
        dsh.install() if way == "install" else dsh_plugin(dsh, "add", tarball)
    assert_rewinds(dsh.start(), workspace)
    assert (dsh.home / "dsh-recovery/recovery.log").read_text().count(" is on") == len(PLUGINS)
    assert not (dsh.home / "dsh-recovery/python").exists()
    done = dsh.cli("doctor")
    assert (done.returncode, "Installed twice" in done.stdout) == (0, len(order) == 2), done.stdout
    assert json.loads(dsh.cli("status", "--json").stdout)["installedIn"] == ["web"]
    dsh.stop()
    assert dsh.cli("uninstall").returncode == 0
    assert "dsh-recovery" not in (dsh.home / "profiles/web/package.json").read_text()


def test_another_build_of_the_same_version_gets_its_own_python_side(dsh, tools, tarball, tmp_path):
    add_uv(tools, after=tmp_path)
    dsh_plugin(dsh, "add", tarball)
    run_until_set_up(dsh)
    dsh_plugin(dsh, "remove", "dsh-recovery")
    dsh_plugin(dsh, "add", with_a_new_module(tarball, tmp_path / "next"))
    run_until_set_up(dsh)
    assert list((dsh.home / "dsh-recovery/python").rglob("recover_context/rebuilt.py"))


def run_until_set_up(dsh):
    dsh.start(wait=False).wait_for(lambda: dsh.bridge().get("state") == "running", "uv")
    dsh.stop()


def with_a_new_module(tarball, folder):
    folder.mkdir()
    subprocess.run(["tar", "-xzf", tarball], cwd=folder, check=True)
    [wheel] = folder.glob("package/wheels/recover_context-*")
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("recover_context/rebuilt.py", "")
    return shutil.make_archive(folder, "gztar", folder, "package")


def test_another_version_is_not_used_and_a_failure_of_uv_is_told(dsh, tools, tarball):
    answer = json.dumps({"version": "99.0.0", "python": sys.executable})
    for name, line in {"dsh-recovery": f"echo '{answer}'", "uv": "echo 'error: no network' >&2; exit 2"}.items():
        (tools / name).write_text(f"#!/bin/sh\n{line}\n")
        (tools / name).chmod(0o755)
    dsh_plugin(dsh, "add", tarball)
    dsh.start(wait=False)
    dsh.wait_for(lambda: dsh.bridge().get("detail") == "uv could not install it: error: no network")

    (tools / "dsh-recovery").unlink()
    (tools / "dsh-recovery").symlink_to(Path(sys.executable).with_name("dsh-recovery"))
    dsh.wait_for(lambda: dsh.bridge()["state"] == "running", "the next try")
    done = dsh.cli("doctor")
    assert done.returncode == 0, done.stdout


def test_a_headless_run(dsh, tools, tarball, workspace):
    (tools / "dsh-recovery").symlink_to(Path(sys.executable).with_name("dsh-recovery"))
    dsh_plugin(dsh, "add", tarball, profile="headless")
    command = [find_dsh(), "headless", script(write("a.txt"))]
    done = subprocess.run(command, cwd=workspace, env=dsh.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "workspace-controller" not in done.stderr
    [session] = dsh.sessions.all()
    assert dsh.cli("files", "restore", session.id, "1", "--yes").returncode == 0
    assert not (workspace / "a.txt").exists()
