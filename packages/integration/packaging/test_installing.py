"""Each way of installing, outside the checkout, ending in the demo on real dsh. Run by `nox -s packaging`."""

import email
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.manual import PAGES, samples

ROOT = Path(__file__).parents[3]
DSH = "deepseek-harness-runtime-bin==0.2.1rc2"
# For each plugin: what only the real thing prints in the demo, and the dependencies that only it needs.
PLUGINS = {
    "checkpoint-resume": ("login.css", set()),
    "interrupted-resume": ("[Auto-resume", set()),
    "recover-context": ("Files: mine.txt, plan.md", {"pathspec", "inotify-simple"}),
}
BIN = "Scripts" if sys.platform == "win32" else "bin"

pytestmark = pytest.mark.timeout(900)


def run(*command, cwd, **settings):
    """With nothing of this checkout's environment in reach."""
    path = os.pathsep.join(each for each in os.get_exec_path() if not each.startswith(sys.prefix))
    env = {**os.environ, "PATH": path, "DSH_HOME": str(cwd / "home"), "DSH_TELEMETRY_DISABLED": "1", **settings}
    env.pop("VIRTUAL_ENV", None)
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*arguments, cwd, **settings):
    return run(os.environ.get("UV", "uv"), *arguments, cwd=cwd, **settings)


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """uv builds each wheel from its sdist, so this proves both."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--all-packages", "--no-sources", "--out-dir", folder, "--project", ROOT, cwd=folder)
    assert len(list(folder.glob("*.tar.gz"))) == 5
    return {path.name.partition("-")[0].replace("_", "-"): path for path in folder.glob("*.whl")}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("git")
    run("git", "clone", "--quiet", ROOT, "clone", cwd=folder)
    return folder / "clone"


def newest_python(folder):
    found = json.loads(uv("python", "list", "--only-installed", "--output-format=json", cwd=folder))
    newest = max(found, key=lambda each: tuple(each["version_parts"].values()))
    return os.environ.get("DSH_RECOVERY_PYTHON") or newest["path"]


def install(folder, *requirements, python=sys.executable):
    uv("venv", "--python", python, "env", cwd=folder)
    uv("pip", "install", "--python", "env", DSH, *requirements, cwd=folder)
    return folder / "env" / BIN / "dsh-recovery"


def assert_works(command, folder, plugins):
    tour = run(command, "demo", cwd=folder, TMPDIR=str(folder))
    assert {name for name, (proof, _) in PLUGINS.items() if proof in tour} == set(plugins)
    run(command, "install", cwd=folder)
    run(command, "doctor", cwd=folder)


@pytest.mark.parametrize("name", ["dsh-recovery-core", *PLUGINS])
def test_a_wheel_is_complete(wheels, name):
    with zipfile.ZipFile(wheels[name]) as wheel:
        names = set(wheel.namelist())
        metadata = email.message_from_bytes(wheel.read(next(each for each in names if each.endswith("/METADATA"))))
    source = ROOT / "packages" / name / "src"
    files = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    assert {each for each in files if "__pycache__" not in each} <= names
    assert f"{name.replace('-', '_')}/py.typed" in names
    assert any(each.endswith(".js") for each in names)
    assert any(each.endswith("licenses/LICENSE") for each in names)
    assert (metadata["License-Expression"], metadata["Requires-Python"]) == ("MIT", ">=3.11")
    assert metadata.get_payload().startswith(f"# {name}")


def test_the_wheels_on_the_newest_python_under_an_awkward_path(wheels, tmp_path):
    (folder := tmp_path / "我的 tools (new)").mkdir()
    assert_works(install(folder, *wheels.values(), python=newest_python(folder)), folder, PLUGINS)


@pytest.mark.parametrize("name", PLUGINS)
def test_a_plugin_alone(wheels, tmp_path, name):
    command = install(tmp_path, wheels["dsh-recovery-core"], wheels[name])
    present = {each["name"] for each in json.loads(uv("pip", "list", "-p", "env", "--format=json", cwd=tmp_path))}
    assert not present & {each for other, (_, own) in PLUGINS.items() if other != name for each in (other, *own)}
    assert_works(command, tmp_path, [name])


@pytest.mark.parametrize(
    ("arguments", "plugins"),
    [
        (["dsh-recovery[dsh] @ git+{url}"], PLUGINS),
        (["{path}[dsh]", "--with-executables-from=deepseek-harness-runtime-bin"], PLUGINS),
        (
            [
                "dsh-recovery-core[dsh] @ git+{url}#subdirectory=packages/dsh-recovery-core",
                "--with=recover-context @ git+{url}#subdirectory=packages/recover-context",
            ],
            ["recover-context"],
        ),
    ],
    ids=["git-url", "clone", "one-plugin-by-git-url"],
)
def test_as_a_uv_tool(clone, tmp_path, arguments, plugins):
    arguments = [each.format(url=clone.as_uri(), path=clone) for each in arguments]
    folders = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    uv("tool", "install", "--python", sys.executable, *arguments, cwd=tmp_path, **folders)
    assert_works(tmp_path / "bin" / "dsh-recovery", tmp_path, plugins)
    assert (tmp_path / "bin" / "dsh").exists() == any("executables" in each for each in arguments)


def test_the_plugin_guides_install_line_follows_the_readmes(clone, tmp_path):
    settings = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    for page in ("README.md", "docs/writing-a-plugin.md"):
        line = re.search(r"^uv (tool install .*)", PAGES[page], re.M)[1]
        uv(*shlex.split(line), cwd=clone, **settings)
    assert "quiet-hours" in run(tmp_path / "bin" / "dsh-recovery", "plugins", cwd=tmp_path)
    assert run(tmp_path / "bin" / "dsh", "--version", cwd=tmp_path).strip()[0].isdigit()


def test_the_plugin_guide_gets_a_new_project_to_a_passing_test(clone, tmp_path):
    project = shutil.copytree(clone / "docs" / "example-plugin", tmp_path / "mine")
    line = re.search(r"`uv (add [^`]*)`", PAGES["docs/writing-a-plugin.md"])[1]
    uv(*[word.replace("$CLONE", str(clone)) for word in shlex.split(line)], cwd=project)
    [sample, *_] = [text for name, text in samples("python").items() if "a-plugin" in name and "def test_" in text]
    (project / "test_mine.py").write_text(sample, encoding="utf-8")
    assert " passed" in uv("run", "pytest", "test_mine.py", cwd=project)
