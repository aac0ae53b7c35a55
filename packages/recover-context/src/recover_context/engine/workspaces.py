"""The workspaces of one store folder, as this process has them open."""

import hashlib
import itertools
import os
import re
import threading
from collections.abc import Iterable
from pathlib import Path

from recover_context.config import Config
from recover_context.engine.access import recorded_root
from recover_context.engine.capture.capturer import Shared
from recover_context.engine.store.activity import Activity
from recover_context.engine.store.journal import unknown_operation
from recover_context.engine.workspace import Workspace
from recover_context.engine.worktree.spelling import real_path
from recover_context.errors import Code


class Workspaces:
    def __init__(self, store_dir: Path, config: Config, *, watch: bool = True, private: Iterable[Path] = ()) -> None:
        """Nothing inside `store_dir` or the `private` folders is ever captured."""
        self.store_dir = real_path(store_dir)
        folders = (self.store_dir, *(real_path(folder) for folder in private))
        self._shared = Shared(config, watch, Activity(self.store_dir), folders)
        self._mutex = threading.Lock()
        self._open: dict[tuple[Path, Path], Workspace] = {}  # by root and store folder
        self._allowed: set[Path] = set()  # the roots that may be tracked
        self._folders: dict[Path, Path] = {}  # the store folder that was last found for each root

    def get(self, folder: str | os.PathLike[str]) -> Workspace:
        """The workspace at `folder`. Raises `RecoveryError` with the reason if it is not tracked."""
        root = real_path(folder)
        if root not in self._allowed:
            self._check_allowed(root)
            self._allowed.add(root)
        workspace = self._at(root)
        if not root.is_dir():
            if recorded_root(workspace.access.folder) is None:
                raise Code.WORKSPACE_MISSING.error(root=root)
            workspace.capture()  # which raises too, unless a call has deleted the folder
        return workspace

    def journal_of(self, folder: str | None) -> Workspace:
        """The workspace that keeps the operations of a session in `folder`. Its files need not be tracked."""
        return self._at(self.store_dir if folder is None else real_path(folder))

    def stored(self) -> list[Workspace]:
        """Every workspace that has a store, even if its folder is gone."""
        return [self._workspace(root, folder) for folder, root in self._stores().items()]

    def of_operation(self, name: str) -> Workspace:
        folder = self.store_dir / name[:16]
        root = recorded_root(folder) if re.fullmatch(r"[0-9a-f]{16}-[0-9a-f]{8}", name) else None
        if root is None:
            raise unknown_operation(name)
        moved = self._at(real_path(root))
        return moved if moved.access.folder == folder else self._workspace(root, folder)

    def release(self, idle_for: float | None = None) -> None:
        """Give back the watches and memory of workspaces unused for `idle_for` seconds, or of all."""
        with self._mutex:
            workspaces = list(self._open.values())
        for workspace in workspaces:
            workspace.access.release(idle_for)

    def close(self) -> None:
        self.release()
        self._shared.activity.shut()

    def _check_allowed(self, root: Path) -> None:
        if root == root.parent:
            raise Code.UNTRACKED_ROOT.error(root=root)
        if root == real_path(Path.home()):
            raise Code.UNTRACKED_HOME.error(root=root)
        if any(root.is_relative_to(own) for own in self._shared.private):
            raise Code.UNTRACKED_STATE.error(root=root)

    def _at(self, root: Path) -> Workspace:
        folder = self._folders.get(root)
        if folder is None or recorded_root(folder) != root:
            folder = self._folders[root] = self._find_folder(root)
        return self._workspace(root, folder)

    def _find_folder(self, root: Path) -> Path:
        """The folder of `root`'s store. It is named after the path, and keeps that name if the workspace moves."""
        for attempt in itertools.count():  # a workspace that used to be at this path may have taken the name along
            key = hashlib.sha256(os.fsencode(root) + b"\0" * attempt).hexdigest()[:16]
            recorded = recorded_root(named := self.store_dir / key)
            if recorded == root:
                return named
            if recorded is None:
                break
        stores = self._stores()
        own = (folder for folder, recorded in stores.items() if recorded == root)
        linked = (folder for folder, recorded in stores.items() if real_path(recorded) == root)
        return next(itertools.chain(own, linked), named)

    def _stores(self) -> dict[Path, Path]:
        """Each store's folder, with the root that it records."""
        folders = sorted(self.store_dir.glob("?" * 16))
        return {folder: root for folder in folders if (root := recorded_root(folder))}

    def _workspace(self, root: Path, folder: Path) -> Workspace:
        with self._mutex:
            if (root, folder) not in self._open:
                self._open[root, folder] = Workspace(root, folder, self._shared)
            return self._open[root, folder]
