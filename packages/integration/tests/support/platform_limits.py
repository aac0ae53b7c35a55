"""Skips a test where the platform, or the disk of the temporary folder, lacks something that the test uses."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest

_symlink = os.symlink


def _symlinks(file):
    _symlink(file.name, file.with_name("link"))
    return file.with_name("link").is_symlink()  # Wine reports success, and makes nothing


def _hard_links(file):
    os.link(file, file.with_name("link"))
    return True


def _modes(file):
    file.chmod(0o640)
    return file.stat().st_mode & 0o777 == 0o640


def _change_times(file):
    os.utime(file, (1e9, 1e9))
    return sys.platform == "win32" or file.stat().st_ctime > 1.1e9


def _fine_times(file):
    os.utime(file, (1e9 + 0.5,) * 2)
    return file.stat().st_mtime == 1e9 + 0.5


def _unpacked_times(file):
    """On exFAT through FUSE, what tar unpacks is dated now."""
    os.utime(file, (1e9, 1e9))
    for action in ("cf", "xf"):
        subprocess.run(["tar", action, "archive", file.name], cwd=file.parent, capture_output=True, check=False)
    return file.stat().st_mtime == 1e9


def _deleting_open_files(file):
    with file.open():
        file.unlink()
        return not os.listdir(file.parent)


def _spellings_in_step(file):
    """FUSE remembers for a second what it found under another spelling."""
    found = file.with_name("FILE").exists()
    file.unlink()
    return found and not file.with_name("FILE").exists()


_PROBES = {
    "symbolic links": _symlinks,
    "hard links": _hard_links,
    "file modes": _modes,
    "change times": _change_times,
    "times finer than a second": _fine_times,
    "times that tar restores": _unpacked_times,
    "spellings that stay in step": _spellings_in_step,
    "deleting open files": _deleting_open_files,
    "any file name": lambda file: file.with_name('\n"*').write_text("x"),
    "names that ignore case": lambda file: file.with_name(file.name.upper()).exists(),
    "fork": lambda _: hasattr(os, "fork"),
    "git": lambda _: shutil.which("git"),
    "POSIX": lambda _: os.name == "posix",
}


@cache
def has(feature):
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        (file := Path(folder, "file")).touch()
        return bool(_PROBES[feature](file))
    return False


def needs(*features):
    """Call this in a test, or in a helper just before it uses the feature."""
    for feature in features:
        if not has(feature):
            pytest.skip(f"needs {feature}")


def needing(feature):
    """As `needs`, for a decorator or a parameter."""
    return pytest.mark.skipif(not has(feature), reason=f"needs {feature}")
