"""Cuts the damaged end off a log. Nothing else of ours writes to one."""

import stat
from pathlib import Path

from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.sessions.catalog import Sessions
from dsh_recovery_core.sessions.facts import Damage, Session
from dsh_recovery_core.state.atomic import write_atomic
from dsh_recovery_core.state.locks import file_lock


def refuse_if_held(sessions: Sessions, session: Session) -> None:
    if sessions.is_held(session):
        raise RecoveryError("busy", f"A running dsh has session {session.id} open. Stop that dsh, then try again.")


def cut_off(sessions: Sessions, session: Session, damage: Damage, now: int) -> Path:
    """Keep the bytes before `damage`, as they are. Returns the copy of the original, which is on the disk first."""
    log = Path(session.log)
    original = log.with_name(f"damaged-{now}.{log.name}.bak")
    refuse_if_held(sessions, session)
    with file_lock(log.with_name("session.lock"), timeout=0):  # on POSIX, the very lock that dsh takes
        if sessions.damage(session) != damage:
            raise RecoveryError("moved-on", "The log has changed meanwhile, so nothing was done. Try again.")
        data, mode = log.read_bytes(), stat.S_IMODE(log.stat().st_mode)
        write_atomic(original, data, mode=mode)
        write_atomic(log, data[: damage.offset], mode=mode)
    return original
