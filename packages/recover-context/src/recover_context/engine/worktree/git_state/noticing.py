"""Tells whether git's state may have changed, from the stamps of git's files. It starts no process."""

import os
from contextlib import suppress

from recover_context.engine.worktree.disks import keeps_folder_times
from recover_context.engine.worktree.git import Repository
from recover_context.engine.worktree.git_state import extras
from recover_context.engine.worktree.stamps import settled_version

# git keeps refs either as files or, with reftable, in tables that `tables.list` names.
_OWN = (
    b"HEAD index reftable/tables.list MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD BISECT_LOG rebase-merge rebase-apply"
    b" sequencer"
)
_COMMON = b"packed-refs reftable/tables.list refs/stash logs/refs/stash worktrees config hooks"
_REF_FOLDERS = (b"refs/heads", b"refs/tags", b"refs/remotes")


class Noticer:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._versions: dict[bytes, bytes] = {}

    def may_have_changed(self) -> bool:
        """Since the last call. Ask git afterwards, so that a change in between is noticed by the next call."""
        known, by_folders = self._versions, keeps_folder_times(self.repository.common)
        if known and by_folders and all(settled_version(path) == version for path, version in known.items()):
            return False
        own, common = self.repository.own, self.repository.common
        paths = [own + b"/" + name for name in _OWN.split()]
        paths += [common + b"/" + name for name in (*_COMMON.split(), *_REF_FOLDERS)]
        self._versions = {path: settled_version(path) for path in paths}
        with suppress(OSError):
            paths = [common + b"/" + path for _, path, _ in extras.in_files(self.repository)]
            self._versions |= {path: settled_version(path) for path in paths}
        # git writes a ref by renaming a file into place, which on most disks changes the stamp of its folder.
        for top in _REF_FOLDERS:
            for folder, folders, files in os.walk(common + b"/" + top):
                paths = [folder + b"/" + name for name in (folders if by_folders else files)]
                self._versions |= {path: settled_version(path) for path in paths}
        return by_folders or self._versions != known
