"""Whether a workspace's files have changed since a moment, for a plugin that reports test results."""

from contextlib import suppress

from dsh_recovery_core import Recovery, RecoveryError, Session
from recover_context.dsh.context import tracked, workspaces_of
from recover_context.dsh.reading.history import lineage

_LOOK_EVERY_MS = 15_000


class Freshness:
    def __init__(self, recovery: Recovery) -> None:
        self._recovery = recovery
        self._looked_at: dict[str | None, int] = {}  # by workspace

    def changed_since(self, session: Session, since: int, look: bool) -> bool | None:
        """An edit by hand is in no snapshot until the next capture, so this makes one: with `look`, or now and then."""
        now = self._recovery.now()
        with suppress(RecoveryError):
            workspace = tracked(workspaces_of(self._recovery), session)
            if not workspace.access.folder.is_dir():  # make no store
                return None
            if look or now - self._looked_at.get(session.cwd, 0) > _LOOK_EVERY_MS:
                if workspace.access.is_busy():  # never wait
                    return workspace.history.changed_since(lineage(self._recovery, session), since / 1000) or None
                workspace.history.look()
                self._looked_at[session.cwd] = now
            return workspace.history.changed_since(lineage(self._recovery, session), since / 1000)
        return None
