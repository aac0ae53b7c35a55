"""The shim and the Python side refuse another version of each other."""

import json
import shutil
from importlib.metadata import version

from support.core_helpers import OUR_PLUGINS

from dsh_recovery_core.setup.patch import SHIM


def test_the_shim_has_the_version_of_core():
    assert json.loads(SHIM.with_name("package.json").read_bytes())["version"] == version("dsh-recovery-core")


def test_a_shim_of_another_version_is_refused(dsh, tmp_path, monkeypatch):
    shim = shutil.copytree(SHIM.parent, tmp_path / "shim")
    manifest = json.loads((shim / "package.json").read_bytes())
    (shim / "package.json").write_text(json.dumps({**manifest, "version": "0.0.1"}))
    monkeypatch.setattr("dsh_recovery_core.setup.patch.SHIM", shim / SHIM.name)
    dsh.env["DSH_RECOVERY_DISABLE"] = OUR_PLUGINS
    dsh.install().start(wait=False).wait_for(lambda: dsh.bridge().get("state") in ("down", "running"))
    assert "but dsh has loaded version 0.0.1; restart dsh" in dsh.bridge()["detail"]
