"""The short ways in which a person can name a session. These take the sessions most recently active first."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.sessions.facts import Session

_IDS_SHOWN = 5
_SHORT_ID = 8


def starting_with(text: str, sessions: Sequence[Session]) -> Session:
    """The one root session whose id starts with `text`, in any letter case, with or without `session-`."""
    start = text.lower()
    roots = [each for each in sessions if start and not each.is_subagent]
    found = [each for each in roots if start in (each.id.lower(), each.id.lower().removeprefix("session-"))]
    found = found or [each for each in roots if each.id.lower().startswith((start, f"session-{start}"))]
    if not found:
        message = f"There is no session {text[:100]!r}. Give an id, the start of one, or `last`."
        raise RecoveryError("not-found", message, status=404)
    if len(found) > 1:
        ids = ", ".join(each.id for each in found[:_IDS_SHOWN]) + (", …" if len(found) > _IDS_SHOWN else "")
        raise RecoveryError("ambiguous-id", f"{len(found)} sessions start with {text!r}: {ids}. Type more of the id.")
    return found[0]


def last_in(folder: str | os.PathLike[str], sessions: Sequence[Session], asked_at: Callable[[Session], int]) -> Session:
    """The latest root session of `folder` or, if it has none, of the nearest folder above it that has one."""
    here = Path(folder).resolve()
    by_folder: dict[Path, list[Session]] = {}
    for session in sessions:
        # dsh makes an empty session whenever its new-session screen opens. Nobody means one of those.
        if session.cwd and not session.is_subagent and (session.last_turn or session.parent_id):
            by_folder.setdefault(Path(session.cwd).resolve(), []).append(session)
    for found in filter(None, map(by_folder.get, (here, *here.parents))):
        candidates = [each for each in found if not each.archived] or found
        latest, moment = candidates[0], asked_at(candidates[0])
        for session in candidates[1:]:
            if session.last_event_at > moment and (other := asked_at(session)) > moment:
                latest, moment = session, other
        return latest
    raise RecoveryError("not-found", f"No session has worked in {here}, so `last` names none.", status=404)


def short_ids(sessions: Sequence[Session]) -> dict[str, str]:
    bare = {each.id: each.id.removeprefix("session-") for each in sessions if not each.is_subagent}
    ordered = ["", *sorted(text.lower() for text in bare.values()), ""]
    shared = {
        text: max(_shared_start(text, other) for other in (earlier, later))
        for earlier, text, later in zip(ordered, ordered[1:], ordered[2:], strict=False)
    }
    return {name: text[: max(_SHORT_ID, shared[text.lower()] + 1)] for name, text in bare.items()}


def _shared_start(a: str, b: str) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
