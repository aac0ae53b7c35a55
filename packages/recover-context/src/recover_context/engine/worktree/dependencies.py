"""Notices that packages were installed or removed, without entering the dependency folders, which are huge."""

import glob
import os

from recover_context.engine.index import Index
from recover_context.engine.model.files import Kind
from recover_context.engine.worktree.stamps import stamp
from recover_context.folder_roles import SKIPPED_FOLDERS, Role, role_of

_FOLDERS = tuple(name for name in SKIPPED_FOLDERS if role_of(name, ignored=True) is Role.DEPENDENCIES)
_PACKAGE_LISTS = (b"/lib/python*/site-packages", b"/Lib/site-packages")
_INSTALL_RECORDS = (b"/.package-lock.json", b"/.modules.yaml", b"/.yarn-state.yml", b"/.yarn-integrity")


def fingerprints(root: bytes, index: Index) -> dict[bytes, int]:
    """For each dependency folder, a number that changes when its packages do."""
    return {path: _fingerprint(root + b"/" + path) for path in index.named(_FOLDERS, Kind.NEVER_ENTERED)}


def _fingerprint(folder: bytes) -> int:
    lists = [folder]
    if not folder.endswith(b"node_modules"):
        lists = [path for pattern in _PACKAGE_LISTS for path in glob.glob(glob.escape(folder) + pattern)]
    try:
        # Test runs and dev servers put their caches here too, under names that start with `.` or `_`.
        names = frozenset(name for each in lists for name in os.listdir(each) if name[:1] not in (b".", b"_"))
        records = [stamp(os.stat(folder + name)) for name in _INSTALL_RECORDS if os.path.exists(folder + name)]
    except OSError:
        return 0
    return hash((names, *records))
