"""Leases and claims. They keep plugins that know nothing of each other from acting twice on one interruption."""

from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Literal

import anyio
import msgspec

from dsh_recovery_core.catalogue import words
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.sessions.catalog import folder_name
from dsh_recovery_core.state.atomic import write_atomic
from dsh_recovery_core.state.locks import file_lock
from dsh_recovery_core.state.paths import core_dir

ClaimAction = Literal["continue", "hand-over", "rewind", "dismiss", "skip"]


class Claim(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """Which plugin dealt with the interruption of a turn, and how. `session_id` may be a subagent of `root_id`."""

    version: Literal[1] = 1
    session_id: str
    turn: int
    root_id: str
    action: str
    plugin: str
    at: int


class ClaimStore:
    """Keeps claims in `claims/<session>/<turn>.json`, and leases in `leases/<session>.lock`."""

    def __init__(self, home: Path) -> None:
        self._folder = core_dir(home)

    @asynccontextmanager
    async def lease(self, root_id: str, wait: float) -> AsyncIterator[None]:
        path = self._folder / "leases" / f"{folder_name(root_id)}.lock"
        deadline = anyio.current_time() + wait
        with ExitStack() as held:
            while True:
                try:
                    held.enter_context(file_lock(path, timeout=0))
                    break
                except RecoveryError:
                    if anyio.current_time() >= deadline:
                        raise RecoveryError("busy", words("error.busy.session", session=root_id)) from None
                await anyio.sleep(0.02)
            yield

    def read(self, session_id: str, turn: int) -> Claim | None:
        try:
            return msgspec.json.decode(self._path(session_id, turn).read_bytes(), type=Claim)
        except FileNotFoundError:
            return None
        except (OSError, ValueError):
            # The file is damaged, or from a newer release. It still shows that somebody dealt with this turn.
            return Claim(session_id=session_id, turn=turn, root_id=session_id, action="unknown", plugin="unknown", at=0)

    def write(self, claims: Iterable[Claim]) -> None:
        for claim in claims:
            write_atomic(self._path(claim.session_id, claim.turn), msgspec.json.encode(claim))

    def _path(self, session_id: str, turn: int) -> Path:
        return self._folder / "claims" / folder_name(session_id) / f"{turn}.json"
