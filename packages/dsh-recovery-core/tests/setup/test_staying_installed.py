"""An installation survives pnpm and upgrades, and every way of running dsh has a way to install."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.core_helpers import OUR_PLUGINS, bash
from support.pnpm_helpers import add_pnpm, dsh_plugin, other_plugin

from dsh_recovery_core.bridge import reports
from dsh_recovery_core.cli import main
from dsh_recovery_core.setup import runtime
from dsh_recovery_core.setup.patch import SHIM
from dsh_recovery_core.testing import script

# What `install` of release 0.1.0 wrote. Only its two paths were changed, to ones under /opt/env.
RELEASED = Path(__file__).parents[1] / "samples" / "profile-0.1.0"


@pytest.fixture
def cli(dsh_home, monkeypatch):
    monkeypatch.setattr("dsh_recovery_core.cli.doctor._plugins", lambda _: [])
    monkeypatch.setenv("DSH_RECOVERY_DISABLE", OUR_PLUGINS)
    return lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)


def released_installation(home, *, name="web", folder="node_modules"):
    profile = home / "profiles" / name
    bundle = shutil.copytree(RELEASED / "bundle", profile / folder / "dsh-recovery-bundle")
    shutil.copy(RELEASED / "package.json", profile)
    for path in bundle.iterdir():
        text = path.read_text().replace('"/opt/env/bin/python"', json.dumps(sys.executable))
        path.write_text(text.replace('"/opt/env/host.mjs"', json.dumps(str(SHIM))))
    return profile


def blank_profile(home, name):
    (manifest := home / "profiles" / name / "package.json").parent.mkdir(parents=True)
    manifest.write_text('{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app"]}}}')


def loads_shim(home):
    return runtime.run_dsh(home, "--profile", "web", "--dump-config").count("id: dsh-recovery\n") == 1


def test_it_stays_through_dsh_plugin_add_install_and_remove(dsh, tmp_path):
    add_pnpm(dsh)
    dsh.install()
    for arguments in [("add", other_plugin(tmp_path / "other")), ("install", "--frozen-lockfile"), ("remove", "other")]:
        dsh_plugin(dsh, *arguments)
        assert loads_shim(dsh.home), arguments
    assert dsh.cli("uninstall").returncode == 0
    files = [path for path in dsh.home.rglob("*") if path.is_file()]
    assert [path for path in files if "dsh-recovery-bundle" in f"{path} {path.read_text(errors='replace')}"] == []


@pytest.mark.parametrize("folder", ["node_modules", "node_modules/.ignored"], ids=["intact", "moved-by-pnpm"])
def test_install_takes_the_place_of_an_installation_of_0_1_0(cli, dsh_home, folder):
    profile = released_installation(dsh_home, folder=folder)
    assert "0.1.0, which `dsh plugin` removes.\n        Cure: Run `dsh-recovery install`" in cli("doctor").output
    cli("install")
    assert loads_shim(dsh_home)
    assert cli("doctor").exit_code == 0
    cli("uninstall")
    assert "dsh-recovery" not in (profile / "package.json").read_text()


def test_install_protects_a_plain_headless_run(dsh, workspace):
    (workspace / "notes.txt").write_text("mine")
    assert dsh.cli("install").returncode == 0
    task = [runtime.find_dsh(), "headless", script(bash("rm notes.txt"))]
    subprocess.run(task, cwd=workspace, env=dsh.env, stdin=subprocess.DEVNULL, check=True)
    assert not (workspace / "notes.txt").exists()
    [session] = dsh.sessions.all()
    done = dsh.cli("files", "restore", session.id, "1", "--yes")
    assert done.returncode == 0, done.stderr
    assert (workspace / "notes.txt").read_text() == "mine"

    task = [*task[:2], "--session-id", session.id, script(*[bash("sleep 0.5")] * 3)]
    subprocess.run(task, cwd=workspace, env=dsh.env, stdin=subprocess.DEVNULL, check=True)
    assert any(text.startswith("[Rewind]") and "notes.txt" in text for text in dsh.model.texts())


def test_doctor_names_each_profile_that_is_not_protected(cli, dsh_home, monkeypatch):
    def unprotected():
        findings = json.loads(cli("doctor", "--json").output)
        return {each["text"].split()[1]: each["level"] for each in findings if "not protected" in each["text"]}

    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    for name in ("web", "headless", "mine"):
        blank_profile(dsh_home, name)
    cli("install", "--profile", "web")
    assert unprotected() == {"headless": "problem", "sdk": "note", "mine": "note"}
    assert "The sdk profile does not exist yet" in cli("install").output
    blank_profile(dsh_home, "sdk")
    cli("install")
    assert unprotected() == {"mine": "note"}
    cli("install", "--profile", "mine")
    assert cli("uninstall").output.endswith("Still installed in: mine.\n")


def test_dsh_that_is_run_by_npx(cli, dsh_home, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    assert "start it once" in cli("install").output
    assert "npx" in cli("web").output
    assert cli("demo").output == f"Error: The demo starts a dsh of its own, and found none. {runtime.GET_DSH}\n"
    blank_profile(dsh_home, "web")
    assert "dsh-recovery web" not in cli("install").output
    done = cli("doctor")
    assert done.exit_code == 0, done.output
    assert "run `doctor` while it is running" in done.output
    report = reports.Report(1, 1, "web", 0, "running", None, None, 0, [], {}, dsh_version=runtime.TESTED_VERSION)
    monkeypatch.setattr(reports, "running", lambda _: [report])
    assert cli("doctor").output.startswith(f"ok      dsh {runtime.TESTED_VERSION} is running as process 1.\n")


def test_uninstall_with_no_dsh_to_remove_the_package(cli, dsh_home, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    blank_profile(dsh_home, "web")
    (package := dsh_home / "profiles/web/node_modules/dsh-recovery").mkdir(parents=True)
    (package / "package.json").write_text('{"version": "0.1.0"}')
    done = cli("uninstall")
    assert (done.exit_code, "`dsh plugin --profile web remove dsh-recovery`" in done.output) == (1, True)
    assert "dsh-recovery install" not in done.output


def test_doctor_offers_web_only_as_the_cure_for_the_web_profile(cli, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    assert "Cure: Run `dsh-recovery install --profile headless`.\n" in cli("doctor", "--profile", "headless").output


def test_the_desktop_apps_profile(cli, dsh_home):
    for command in ("install", "doctor"):
        done = cli(command, "--profile", "desktop")
        assert (done.exit_code, "Open the desktop app once" in done.output) == (1, True)
    blank_profile(dsh_home, "desktop")
    for command in ("install", "doctor"):
        done = cli(command, "--profile", "desktop")
        assert done.exit_code == 0, done.output


@pytest.mark.parametrize(("command", "exit_code"), [("install", 1), ("doctor", 1), ("uninstall", 0)])
def test_a_misspelt_profile(cli, command, exit_code):
    done = cli(command, "--profile", "hedless")
    assert (done.exit_code, "Did you mean headless?" in done.output) == (exit_code, True)
    assert "install --profile hedless" not in done.output
    assert ("Cure: Did you mean headless?" in done.output) == (command == "doctor")


def test_a_failure_of_dsh_is_told_without_its_stack(cli, dsh_home):
    cli("install")
    (dsh_home / "profiles" / "web" / "cordis.patch.yml").write_text("{oops")
    [problem] = [each for each in json.loads(cli("doctor", "--json").output) if each["level"] == "problem"]
    assert "cordis.patch.yml" in problem["text"]
    assert "file:///snapshot" not in problem["text"]
