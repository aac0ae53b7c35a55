"""The file engine on its own, without dsh."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import msgspec

from dsh_recovery_core import dsh_home
from recover_context.config import Config
from recover_context.engine import Plan, Snapshot, Workspaces
from recover_context.errors import Code


class Snapshots:
    """Snapshots of one folder. Safe to use from several threads and processes; failures are `RecoveryError`s.

    with Snapshots.open(workspace, store_dir) as snapshots:
        before = snapshots.capture()
        ...
        snapshots.restore(before)
    """

    def __init__(self, workspaces: Workspaces, workspace: str | os.PathLike[str]) -> None:
        self._workspaces = workspaces
        self._workspace = workspaces.get(workspace)
        self._latest: Snapshot | None = None

    @classmethod
    def open(
        cls,
        workspace: str | os.PathLike[str],
        store_dir: str | os.PathLike[str],
        *,
        watch: bool = True,
        config: Mapping[str, object] | None = None,
    ) -> Self:
        """`watch=False` makes every capture a full scan. `config` takes the keys of `[recover-context]`."""
        try:
            settings = msgspec.convert(config or {}, Config)
        except msgspec.ValidationError as error:
            raise Code.BAD_CONFIG.error(cause=error) from None
        return cls(Workspaces(Path(store_dir), settings, watch=watch, private=[dsh_home()]), workspace)

    def capture(self) -> Snapshot:
        """Record the folder as it is now. Durable on return."""
        snapshot = self._workspace.capture()
        if snapshot != self._latest:
            self._latest = snapshot
            self._workspace.upkeep.gc()
        return snapshot

    def restore(self, snapshot: Snapshot) -> Plan:
        """Return the folder to `snapshot`, wholly or not at all, after storing what that replaces.

        The result lists the `changes` made, and what was left: `kept` and `not_restorable`.
        """
        return self._workspace.restores.run(snapshot)[1]

    def close(self) -> None:
        self._workspaces.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
