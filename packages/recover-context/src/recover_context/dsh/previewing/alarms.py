"""What the bar above the composer says when a call has destroyed something that git cannot bring back."""

from contextlib import suppress

from msgspec import Struct

from dsh_recovery_core import Recovery, RecoveryError, Text
from recover_context.config import MIB
from recover_context.dsh.context import workspaces_of
from recover_context.dsh.reading.conversation import root_session
from recover_context.dsh.requests import About
from recover_context.engine import Harm, Workspace
from recover_context.errors import listed, words

_MANY_FILES = 10
_MANY_BYTES = 5 * MIB
_MAX_BARS = 3
_MAX_NAMES = 3


class Button(Struct, frozen=True):
    """It opens the preview of reverting that step, which keeps the work done since."""

    label: Text
    turn: int
    step: int | None


class Alarm(Struct, frozen=True):
    id: int
    label: Text
    sentences: list[Text]
    button: Button | None  # None if nothing can come back


def of_session(recovery: Recovery, request: About) -> dict[str, list[Alarm]]:
    """Takes no lock, so it answers during a long capture."""
    session = root_session(recovery.sessions, request.session_id)
    return {"alarms": alarms(workspaces_of(recovery).journal_of(session.cwd), session.id)}


def alarms(workspace: Workspace, session: str) -> list[Alarm]:
    with suppress(RecoveryError):  # the tracking bar says why there is no store to ask
        found = (_alarm_of(harm, missing) for harm, missing in workspace.missing.of(session, _is_grave))
        return list(filter(None, found))[-_MAX_BARS:]
    return []


def _is_grave(harm: Harm) -> bool:
    is_much = harm.saved.files >= _MANY_FILES or harm.saved.size >= _MANY_BYTES
    return bool(harm.workspace or harm.repositories or harm.unsaved.files or is_much)


def _alarm_of(harm: Harm, missing: bool) -> Alarm | None:
    saved, unsaved = harm.saved, harm.unsaved
    lost = [words("alarm.unsaved", paths=listed(unsaved.paths[:_MAX_NAMES], unsaved.files))] * bool(unsaved.files)
    if not missing:
        return Alarm(harm.changeset, words("alarm.lost", n=unsaved.files), lost, None) if lost else None
    if harm.workspace:
        label = words("alarm.workspace")
    elif harm.repositories:
        label = words("alarm.repository", paths=listed(harm.repositories[:_MAX_NAMES], len(harm.repositories)))
    else:
        label = words("alarm.files", n=saved.files + unsaved.files)
    names, count = [*harm.repositories, *saved.paths], len(harm.repositories) + saved.files
    if saved.files and (lost or not harm.workspace):
        kept = [words("alarm.saved", paths=listed(names[:_MAX_NAMES], count))]
    else:
        kept = [] if lost else [words("alarm.canReturn")]
    return Alarm(harm.changeset, label, [*kept, *lost], Button(words("alarm.restore"), harm.turn, harm.step or None))
