"""The rows that `files log` prints. Their field names are public, through `--json`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dsh_recovery_core import Recovery, RecoveryError
from recover_context.dsh.context import workspaces_of
from recover_context.dsh.reading.history import Edit, File, Step, Turn, described
from recover_context.dsh.reading.steps import turns_backwards
from recover_context.dsh.recording.record import record_of
from recover_context.engine import Operation, Workspace, is_among
from recover_context.errors import Code
from recover_context.surfaces.cli.arguments import Chosen, current_folder, workspace_path


class TurnRow(Struct, frozen=True, rename="camel"):
    workspace: Path
    session_id: str
    turn: int
    at: int
    changed: int
    snapshot: str
    # The rest needs the session's log.
    title: str | None = None
    question: str | None = None
    files: list[File] = []
    edits: list[Edit] = []
    steps: list[Step] | None = None  # only if asked for


class RewindRow(Struct, frozen=True, rename="camel"):
    workspace: Path
    rewind_id: str
    kind: str
    what: str
    session_id: str
    turn: int
    at: int
    state: str
    step: int | None


class Log(Struct, frozen=True):
    turns: list[TurnRow]
    rewinds: list[RewindRow]
    problems: list[str]  # one for each store that could not be read


def read_log(recovery: Recovery, chosen: Chosen | None, paths: Sequence[str], *, steps: bool) -> Log:
    """For one session, the turns that it inherited are listed too. With `paths`, only turns that changed them are."""
    workspaces = [chosen.workspace] if chosen else workspaces_of(recovery).stored()
    found = Log([], [], [])
    for workspace, wanted in _holding(workspaces, paths):
        try:
            found.turns.extend(_turn_rows(recovery, workspace, chosen, wanted, steps))
            found.rewinds.extend(
                _rewind_row(workspace.root, each)
                for each in ([] if paths else workspace.restores.all())
                if chosen is None or chosen.session.id in record_of(each).sessions
            )
        except RecoveryError as error:
            found.problems.append(error.message)
    return found


def _holding(workspaces: list[Workspace], texts: Sequence[str]) -> list[tuple[Workspace, list[bytes]]]:
    """The workspaces that these paths can be in, each with the paths as it names them."""
    here = [each for each in workspaces if current_folder().is_relative_to(each.root)]
    is_relative = any(not Path(text).is_absolute() for text in texts)
    found = []
    for workspace in here if here and is_relative else workspaces:
        with suppress(RecoveryError):
            found.append((workspace, [workspace_path(workspace, text) for text in texts]))
    if workspaces and not found:
        raise Code.UNKNOWN_PATH.error(case="outside-all", paths=list(texts))
    return found


def _turn_rows(
    recovery: Recovery, workspace: Workspace, chosen: Chosen | None, paths: list[bytes], steps: bool
) -> list[TurnRow]:
    stories: dict[str, tuple[str | None, dict[int, Turn]]] = {}
    rows = []
    for each in workspace.history.turns():
        if chosen and each.session != chosen.lineage.owner(each.turn):
            continue
        teller = chosen.session.id if chosen else each.session
        if teller not in stories:
            stories[teller] = _story(recovery, teller, paths)
        title, turns = stories[teller]
        row = TurnRow(workspace.root, each.session, each.turn, int(each.at * 1000), each.changed, each.snapshot, title)
        if turn := turns.get(each.turn):
            listed = [step for step in turn.steps if step.files or not paths] if steps else None
            row = replace(row, question=turn.question, files=turn.files, edits=turn.edits, steps=listed)
        if not paths or row.files or row.edits or row.steps:
            rows.append(row)
    return rows


def _story(recovery: Recovery, session_id: str, paths: list[bytes]) -> tuple[str | None, dict[int, Turn]]:
    try:
        session = recovery.sessions.get(session_id)
        title, logs = recovery.sessions.title(session), list(turns_backwards(recovery.sessions, session))[::-1]
    except RecoveryError:  # the store can outlive a session's log
        return None, {}
    turns = described(recovery, session, logs, wanted=lambda path: is_among(path, paths))
    return title, {each.turn: each for each in turns}


def _rewind_row(root: Path, operation: Operation) -> RewindRow:
    state = "unfinished" if operation.state != "done" else "undone" if operation.undone_by else "done"
    record, at = record_of(operation), int(operation.at * 1000)
    return RewindRow(
        root, operation.id, operation.kind, record.what, operation.session, operation.turn, at, state, record.step
    )
