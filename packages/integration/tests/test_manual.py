"""The manual is true: its links lead somewhere, its samples work, and it covers every public name."""

import importlib
import json
import os
import posixpath
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.core_helpers import bash, write
from support.manual import PAGES, ROOT, commands, samples

from dsh_recovery_core.plugins import hookspecs
from dsh_recovery_core.testing import script

PUBLIC = [
    "dsh_recovery_core",
    "dsh_recovery_core.testing",
    "checkpoint_resume",
    "interrupted_resume",
    "recover_context",
]
# Getting uv, and the tests themselves, have happened by now. `nox -s packaging` tests each way to `uv tool install`.
RUN_ELSEWHERE = ("pip install uv", "uv tool ", "uv run nox")
BIN = Path(sys.executable).parent


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", PAGES[page], flags=re.M | re.S)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", prose, re.M)}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"""(?:\]\(|src=")(?!https?:)([^)"]+)""", PAGES[page]):
        path, _, anchor = link.partition("#")
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), path)) if path else page
        assert (ROOT / target).exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page.startswith("docs/") and f"({page})" not in PAGES["README.md"]] == []


def test_the_manual_stays_short():
    pages = [text for page, text in PAGES.items() if page == "README.md" or page.startswith("docs/")]
    assert sum(len(text.split()) for text in pages) < 22_000


def test_every_public_name_hook_and_key_is_described(dsh):
    names = {name for module in PUBLIC for name in getattr(importlib.import_module(module), "__all__", ())}
    names |= {name.removeprefix("recovery_") for name in vars(hookspecs) if name.startswith("recovery_")}
    names |= {row["key"] for row in json.loads(dsh.cli("config", "--json").stdout)}
    as_code = " ".join(re.findall(r"`+[^`]+`+", "\n".join(PAGES.values())))
    assert names - set(re.findall(r"\w+", as_code)) == set()


@pytest.mark.parametrize("name", samples("toml"))
def test_a_config_sample_is_accepted(dsh, name):
    done = dsh.configure(samples("toml")[name]).cli("config")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", samples("python"))
def test_a_python_sample_runs(dsh, workspace, tmp_path, name):
    source = samples("python")[name]
    (sample := tmp_path / "test_sample.py").write_text(source, encoding="utf-8")
    runner = ["-m", "pytest"] if "def test_" in source else []
    subprocess.run([sys.executable, *runner, sample], cwd=workspace, env=dsh.env, check=True)


def test_the_nox_sessions_named_exist():
    named = set(re.findall(r"nox -s (\w+)", "\n".join(PAGES.values())))
    assert named <= set(re.findall(r"@nox.session\ndef (\w+)", (ROOT / "noxfile.py").read_text(encoding="utf-8")))


def test_the_demo_shows_each_plugin_at_work(dsh):
    done = dsh.cli("demo")
    assert done.returncode == 0, done.stderr
    for proof in ("model is scripted", "[Auto-resume", "login.css", "Files: mine.txt, plan.md"):
        assert proof in done.stdout
    if sys.platform != "win32":
        opening = done.stdout.partition("interrupted-resume:")[0]
        assert re.search(r"folder is gone.*Files: \.env, \.git, .*Add pay\.py", opening, re.DOTALL)
    assert "now sees: Write the plan.\n" in done.stdout
    assert "just before it.\n  Files: app.py, mine.txt, plan.md, test_app.py\n" in done.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="the samples are for a POSIX shell")
def test_the_shell_commands_succeed(dsh, workspace):
    lines = [line.removeprefix("uv run ") for line in commands() if not line.startswith(RUN_ELSEWHERE)]
    lines = [line for line in dict.fromkeys(lines) if line != "dsh-recovery demo"]
    lines.remove("dsh-recovery web")
    dsh.env["PATH"] = f"{BIN}{os.pathsep}{dsh.env['PATH']}"
    session = dsh.start(command=[BIN / "dsh-recovery", "web"]).create_session(workspace)
    assert [plugin["problem"] for plugin in dsh.bridge()["plugins"]] == [None] * 3
    dsh.ask(session, "One. " + script(write("a.txt"), write("b.txt")))
    dsh.ask(session, "Two. " + script(bash("echo changed > a.txt")))
    env = {**dsh.env, "PORT": str(dsh.port), "TOKEN": dsh.login_url.partition("token=")[2], "SESSION": session}
    for line in lines:
        assert shlex.split(line)[0] in ("dsh-recovery", "curl"), f"no test runs `{line}`"
        done = subprocess.run(line, shell=True, cwd=workspace, env=env, input="y\n", capture_output=True, text=True)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        assert '"ok":false' not in done.stdout, line
