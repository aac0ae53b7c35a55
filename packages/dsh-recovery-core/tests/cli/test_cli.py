import json
import os
import shutil
import stat
import subprocess
import sys
import time
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from support.core_helpers import OUR_PLUGINS, PROBE, plugin

from dsh_recovery_core import RecoveryError, json_option
from dsh_recovery_core.cli import main
from dsh_recovery_core.plugins import loading
from dsh_recovery_core.setup import runtime
from dsh_recovery_core.testing import make_environment, write_log

RIVALRY = (
    "from dsh_recovery_core import hookimpl\n@hookimpl\ndef recovery_rivals(): return ['the-rival', 'off-rival']\n"
)


@pytest.fixture
def cli(dsh_home, monkeypatch):
    monkeypatch.setenv("DSH_RECOVERY_DISABLE", OUR_PLUGINS)
    return lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture
def only_plugin(monkeypatch):
    """Makes the module that `load()` gives the one installed plugin, `mine`, on a machine without dsh."""
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    return lambda load: monkeypatch.setattr(loading, "installed", lambda: [loading.Candidate("mine", "0", load)])


def tree(folder):
    return {path: (path.is_file() and path.read_bytes(), path.stat().st_mode) for path in folder.rglob("*")}


@pytest.mark.parametrize("restyle", [lambda text: text, lambda text: text.replace("  ", "\t").replace("\n", "\r\n")])
def test_uninstall_leaves_the_profile_as_it_was(cli, dsh_home, restyle):
    runtime.run_dsh(dsh_home, "--profile", "web", "--dump-config")
    profile = dsh_home / "profiles" / "web"
    (profile / "package.json").write_bytes(restyle((profile / "package.json").read_text()).encode())
    before = tree(profile)
    for _ in range(2):
        assert cli("install").exit_code == 0
    assert (profile / "package.json").read_text().count("dsh-recovery-bundle") == 1
    assert "Removed" in cli("uninstall").output
    assert "Not installed" in cli("uninstall").output
    assert tree(profile) == before


def test_uninstall_keeps_what_the_user_added_since(cli, dsh_home):
    cli("install")
    manifest = dsh_home / "profiles" / "web" / "package.json"
    manifest.write_text(manifest.read_text().replace('"dependencies": {}', '"dependencies": {"mine": "1"}'))
    cli("uninstall")
    assert json.loads(manifest.read_text())["dependencies"] == {"mine": "1"}
    assert "dsh-recovery" not in manifest.read_text()


@pytest.mark.parametrize("profile", ["../elsewhere", "no-such-profile"])
def test_install_refuses_a_bad_profile(cli, dsh_home, profile):
    done = cli("install", "--profile", profile)
    assert (done.exit_code, profile in done.output) == (1, True)
    assert not list(dsh_home.rglob("dsh-recovery-bundle*"))


def test_install_leaves_a_broken_manifest_alone(cli, dsh_home):
    manifest = dsh_home / "profiles" / "web" / "package.json"
    manifest.parent.mkdir(parents=True)
    manifest.write_text("{oops")
    assert "is not valid JSON" in cli("install").output
    assert list(manifest.parent.iterdir()) == [manifest]
    assert manifest.read_text() == "{oops"


def test_doctor_without_dsh_or_an_installation(cli, monkeypatch):
    monkeypatch.setattr(runtime.shutil, "which", lambda *_, **__: None)
    done = cli("doctor")
    assert done.exit_code == 1
    assert "dsh was not found.\n        Cure: Put dsh on PATH" in done.output
    assert "Not installed in the web profile" in done.output
    assert "Cure: Run `dsh-recovery install`" in done.output


def test_doctor_on_another_dsh_version_and_a_stray_section(cli, dsh_home, monkeypatch):
    monkeypatch.setattr("dsh_recovery_core.cli.setup_checks.TESTED_VERSION", "9.9")
    (dsh_home / "recovery.toml").write_text("[absent]\nx = 1\n")
    notes = [each for each in json.loads(cli("doctor", "--json").output) if each["level"] == "note"]
    assert "is untested" in notes[0]["text"]
    assert "use dsh 9.9" in notes[0]["cure"]
    assert "[absent]" in notes[-1]["text"]


def test_doctor_finds_a_rival_with_dsh_down(dsh, tmp_path):
    dsh.python = make_environment(tmp_path / "env", {"ours": RIVALRY})
    dsh.env["DSH_RECOVERY_DISABLE"] = OUR_PLUGINS
    assert dsh.install().cli("doctor").returncode == 0
    rows = [
        {"id": "a", "name": "the-rival", "config": {"sound": {"disabled": True}}},
        {"id": "b", "name": "off-rival", "disabled": True},
    ]
    (dsh.home / "cordis.patch.yml").write_text(json.dumps([{"insert": rows}]))
    done = dsh.cli("doctor")
    assert done.returncode == 1
    assert "ours stands down, because the-rival is active" in done.stdout
    assert "off-rival" not in done.stdout


def test_web_needs_no_install_and_does_not_clash_with_one(dsh, tmp_path):
    dsh.python = make_environment(tmp_path / "other", {})
    dsh.install()
    dsh.python = make_environment(tmp_path / "env 环境", {"probe": PROBE})
    dsh.env["DSH_RECOVERY_DISABLE"] = OUR_PLUGINS
    dsh.start(command=[dsh.python, "-c", "from dsh_recovery_core.cli import main; main()", "web"])
    assert [plugin["name"] for plugin in dsh.bridge()["plugins"]] == ["probe"]
    [plugin] = json.loads(dsh.cli("plugins", "--json").stdout)
    assert "recovery_tools" in plugin["hooks"]
    [report] = json.loads(dsh.cli("status", "--json").stdout)["dsh"]
    assert (report["state"], report["restarts"]) == ("running", 0)
    if sys.platform != "win32":
        state = dsh.home / "dsh-recovery"
        assert not any(stat.S_IMODE(os.stat(path).st_mode) & 0o077 for path in [state, *state.rglob("*")])


def test_sessions_shows_users_text_as_text(cli, dsh_home):
    header = {"type": "session", "version": 4, "id": "s", "createdAt": 1, "cwd": "/[red]a\x1b[2J"}
    write_log(dsh_home, [json.dumps(header), '{"type":"turn/start","seq":0,"time":2,"data":{"turn":1}}'])
    write_log(dsh_home, [json.dumps({**header, "id": "new", "version": 5})])
    output = cli("sessions").output
    assert "/[red]a\\x1b[2J" in output
    assert "1: interrupted" in output
    assert "format 5, newer" in output
    assert [each["id"] for each in json.loads(cli("sessions", "--json").output)] == ["new", "s"]


def test_a_terminal_gets_short_ids_and_a_pipe_whole_ones(dsh_home, capsys, monkeypatch):
    ids = [f"session-{start}-0000-4000-8000-000000000001" for start in ("3f2a9c1b", "77aa00bb-1", "77aa00bb-2")]
    for name in ids:
        write_log(dsh_home, [json.dumps({"type": "session", "version": 4, "id": name, "createdAt": 1, "cwd": "/a"})])

    def listed():
        main(["sessions"], standalone_mode=False)
        return sorted(line.split()[0] for line in click.unstyle(capsys.readouterr().out).splitlines()[1:])

    assert listed() == ids
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert listed() == ["3f2a9c1b", "77aa00bb-1", "77aa00bb-2"]


def test_a_terminal_gets_titles_within_80_columns(dsh_home, capsys, monkeypatch):
    header = {"type": "session", "version": 4, "id": "s", "createdAt": 1, "cwd": "/home/someone/projects/shop" * 3}
    write_log(dsh_home, [json.dumps(header), '{"type":"session/title","seq":0,"time":2,"data":{"title":"Login"}}'])
    write_log(dsh_home, [json.dumps({**header, "id": "new", "version": 5})])
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    main(["sessions"], standalone_mode=False)
    lines = click.unstyle(capsys.readouterr().out).splitlines()
    assert ["s", "Login"] in [line.split()[:2] for line in lines]
    assert max(map(len, lines)) <= 80


def test_a_listing_survives_a_terminal_that_is_not_utf_8(dsh_home):
    write_log(dsh_home, [json.dumps({"type": "session", "version": 4, "id": "s", "createdAt": 1, "cwd": "/项目"})])
    done = CliRunner(charset="cp1252").invoke(main, ["sessions"], catch_exceptions=False)
    assert "/\\u9879\\u76ee" in done.output


def test_a_plugins_check_that_fails_is_a_problem_and_no_traceback(cli, only_plugin, caplog):
    def check():
        raise RecoveryError("unreadable", "Its store cannot be read.")

    only_plugin(lambda: plugin(doctor=check))
    assert "problem mine: recovery_doctor raised Its store cannot be read." in cli("doctor").output
    assert "Traceback" not in caplog.text


def test_a_plugin_that_hangs_on_import_is_off(cli, only_plugin, monkeypatch):
    monkeypatch.setattr(loading, "IMPORT_SECONDS", 0.05)
    only_plugin(lambda: time.sleep(2))
    assert "off: importing it took more than" in cli("plugins").output


def test_hooks_that_are_never_called_are_named_and_the_plugin_stays_on(cli, only_plugin):
    def around():
        return (yield)

    def again():
        return ["second"]

    mine = plugin(
        status=lambda: ["first"], status_2=(again, {"specname": "recovery_status"}), doctor=(around, {"wrapper": True})
    )
    only_plugin(lambda: mine)
    assert json.loads(cli("status", "--json").output)["plugins"] == {"mine": ["first"]}
    findings = [(each["level"], each["text"]) for each in json.loads(cli("doctor", "--json").output)]
    assert sorted(finding for finding in findings if "mine" in finding[1]) == [
        ("note", "In mine, `again` is never called, because only one implementation of recovery_status can be used."),
        ("note", "In mine, `around` is never called, because hook wrappers are not supported."),
        ("ok", "mine 0 loads."),
    ]


def test_a_plugins_command_gets_the_json_flag(cli, only_plugin):
    command = click.command("mine")(json_option(lambda as_json: print(as_json)))
    only_plugin(lambda: plugin(cli=lambda: [command]))
    assert (cli("mine").output, cli("mine", "--json").output) == ("False\n", "True\n")


def test_config_shows_values_and_sources(cli, dsh_home):
    (dsh_home / "recovery.toml").write_text('language = "zh"')
    source = str(dsh_home / "recovery.toml")
    assert json.loads(cli("config", "--json").output) == [
        {"section": None, "key": "language", "value": "zh", "source": source}
    ]
    (dsh_home / "recovery.toml").write_text("[recovery-context]\nrescue_ignored = false")
    assert "[recovery-context] belongs to no installed plugin" in cli("config").stderr
    (dsh_home / "recovery.toml").write_text('language = "fr"')
    assert cli("config").exit_code == 1
    assert cli("no-such-command").exit_code == 2


def test_an_installation_record_of_version_1_opens(cli, dsh_home):
    profile = dsh_home / "profiles" / "web"
    profile.mkdir(parents=True)
    (bundle := dsh_home / "node_modules" / "dsh-recovery-bundle-web").mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "samples" / "installation-v1.json", bundle / "installation.json")
    (profile / "package.json").write_text('{"dsh": {"profile": {"bundles": ["dsh-recovery-bundle-web"]}}}')
    assert "Installed in: web" in cli("status").output
    cli("uninstall")
    assert (profile / "package.json").read_text() == '{"dsh":{"profile":{"bundles":[]}}}'


def test_text_that_the_locale_cannot_show_is_escaped(dsh_home):
    dsh_home.mkdir(exist_ok=True)
    (dsh_home / "recovery.toml").write_text('[recover-context]\nignore_names = ["构建"]\n', encoding="utf-8")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-c", "from dsh_recovery_core.cli import main; main()", "config"]
    assert b"\\u6784\\u5efa" in subprocess.check_output(command, env={**os.environ, **locale})
