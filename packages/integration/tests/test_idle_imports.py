"""What the sidecar and the three plugins leave unloaded until they have a use for it."""

import subprocess
import sys

PLUGINS = ("recover_context", "checkpoint_resume", "interrupted_resume")
LATER = {"click", "pathspec", "psutil", "tomlkit", "tree_sitter", "dsh_recovery_core.commands.programs"}


def test_an_idle_sidecar_has_loaded_no_parser_and_no_command_line():
    modules = ", ".join(["dsh_recovery_core.bridge.sidecar", *(f"{name}.plugin" for name in PLUGINS)])
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True)
    assert LATER.intersection(loaded.split()) == set()
