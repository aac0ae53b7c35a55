"""Throwaway Python environments with extra plugins, made without an installer."""

import site
import sys
import sysconfig
import venv
from collections.abc import Mapping
from pathlib import Path


def make_environment(folder: Path, plugins: Mapping[str, str]) -> str:
    """An interpreter that sees this environment's packages, and `plugins` (name to source) by entry point."""
    venv.create(folder, symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", {"base": str(folder), "platbase": str(folder)})
    packages = Path(paths["purelib"])
    links = "".join(f"import site; site.addsitedir({parent!a})\n" for parent in site.getsitepackages())
    (packages / "parent.pth").write_text(links)
    for name, source in plugins.items():
        module = name.replace("-", "_")
        (packages / f"{module}.py").write_text(source, encoding="utf-8")
        (info := packages / f"{module}-0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 0\n")
        (info / "entry_points.txt").write_text(f"[dsh_recovery]\n{name} = {module}\n")
    return str(Path(paths["scripts"], "python.exe" if sys.platform == "win32" else "python"))
