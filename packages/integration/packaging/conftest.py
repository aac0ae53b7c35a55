import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from deepseek_harness_runtime import bundled_runtime_path
from packages.integration.tests.conftest import browser, open_ui  # noqa: F401
from support.pnpm_helpers import node_and_pnpm


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    if built := os.environ.get("DSH_RECOVERY_TARBALL"):  # by `nox -s release`
        return built
    command = [sys.executable, Path(__file__).with_name("bundle.py"), tmp_path_factory.mktemp("npm")]
    return subprocess.check_output(command, encoding="utf-8").strip()


@pytest.fixture(scope="session")
def dsh_on_node(tmp_path_factory):
    """The command for dsh's JavaScript on plain Node, as npx runs it. The files come out of the PyPI executable."""
    folder = tmp_path_factory.mktemp("node")
    executable = Path(bundled_runtime_path()).read_bytes()

    def asset(name):
        start = executable.rindex(len(name).to_bytes(8, "little") + name) + 8 + len(name)
        size = int.from_bytes(executable[start : start + 8], "little")
        return memoryview(executable)[start + 8 : start + 8 + size]

    archive = asset(b"__pkg_archive__")
    for name, (start, size) in json.loads(bytes(asset(b"__pkg_manifest__")))["offsets"].items():
        (path := folder / name.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(archive[start : start + size])
    # The executable has this package in the wrong place, which `web-fix.yml` repairs for that build alone.
    dsh = folder / "node/node_modules/@deepseek-ai/dsh"
    scope, picker = dsh / "node_modules/@deepseek-ai", "dsh-host-directory-picker"
    (scope / f"{picker}-browse/node_modules/@deepseek-ai/{picker}").rename(scope / picker)
    return [os.path.join(node_and_pnpm()[0], "node"), str(dsh / "lib/bin.js")]
