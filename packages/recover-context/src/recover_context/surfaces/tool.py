"""`file_history`, the model's tool. We run outside dsh's sandbox, so it keeps to the session's limits by itself."""

import os
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from dsh_recovery_core import LiveSession, Recovery, RecoveryError, Tool
from recover_context.dsh.context import in_thread, require_on, tracked, workspaces_of
from recover_context.dsh.previewing.previews import up_to_date
from recover_context.dsh.reading import history, points
from recover_context.engine import Author, OwnChange, Rewind, Via, real_path
from recover_context.errors import Code, words

_DESCRIPTION = (
    "Earlier versions of files that you changed or deleted in this conversation. "
    "log lists your changes; show prints a version; restore puts it back."
)
_PARAMETERS = {
    "type": "object",
    "properties": {
        "action": {"type": "string", "enum": ["log", "show", "restore"]},
        "path": {"type": "string"},
        "point": {"type": "string", "description": "From log. Default: before your last change."},
    },
    "required": ["action", "path"],
}
_MAX_ROWS = 50
_MAX_SHOWN = 100_000  # bytes


class _Arguments(Struct, frozen=True):
    action: Literal["log", "show", "restore"]
    path: str
    point: str | int | None = None


def tool(recovery: Recovery) -> Tool:
    return Tool("file_history", _DESCRIPTION, _PARAMETERS, partial(_answer, recovery))


async def _answer(recovery: Recovery, given: dict[str, Any], live: LiveSession) -> object:
    require_on(recovery)
    try:
        arguments = msgspec.convert(given, _Arguments)
    except msgspec.ValidationError:
        raise _refusal("action") from None
    await up_to_date(recovery, live.root_id)
    call = await in_thread(_Call, recovery, live, arguments)
    if arguments.action != "restore":
        return await in_thread(call.log if arguments.action == "log" else call.show)
    limits = [await recovery.host.limits(name) for name in {live.id, live.root_id}]
    sandboxes = {sandbox for sandbox, _ in limits}
    if any(is_planning for _, is_planning in limits):
        raise _refusal("plan-mode")
    if sandboxes - {"workspace-write", "danger-full-access"}:
        raise _refusal("read-only")
    return await in_thread(call.restore, is_confined="workspace-write" in sandboxes)


class _Call:
    def __init__(self, recovery: Recovery, live: LiveSession, arguments: _Arguments) -> None:
        session = recovery.sessions.get(live.root_id)
        self._live, self._typed = live, arguments.path
        self._workspace, self._lineage = tracked(workspaces_of(recovery), session), history.lineage(recovery, session)
        self._folder = real_path(Path(live.cwd or self._workspace.root))
        given = Path(os.path.normpath(self._folder / arguments.path))
        if not arguments.path or "\0" in arguments.path:
            raise _refusal("action")
        target = real_path(given.parent) / given.name  # a link is restored, and not what it leads to
        if not target.is_relative_to(self._workspace.root):
            raise _refusal("outside", path=self._typed)
        self._path = "/".join(target.relative_to(self._workspace.root).parts)
        self._since = points.find(recovery, session, str(arguments.point)) if arguments.point else None
        cuts, path = points.cuts(recovery, session), os.fsencode(self._path)
        self._changes = self._workspace.versions.changes(self._lineage, cuts, path, self._since)
        if not self._changes:
            raise _refusal("unchanged", path=self._typed)

    def log(self) -> object:
        rows = [f"{each.point} {each.change.action} {each.change.name}" for each in self._changes]
        return {"changes": rows[-_MAX_ROWS:], "earlier": len(rows[:-_MAX_ROWS])}

    def show(self) -> object:
        change = self._undone().change
        if change.path != os.fsencode(self._path):
            raise _refusal("folder", path=self._typed)
        if change.before is None:
            raise _refusal("absent", path=self._typed)
        if (text := self._workspace.versions.text(change.before, _MAX_SHOWN)) is None:
            raise _refusal("withheld", path=self._typed)
        return {"before": str(self._undone().point), "content": text}

    def restore(self, *, is_confined: bool) -> object:
        point, live, root = self._undone().point, self._live, self._workspace.root
        only = tuple({each.change.name for each in self._changes})
        target = Rewind(self._lineage, min(each.point.turn for each in self._changes), only=only, place=point.place)
        plan = self._workspace.previews.plan(target)
        if plan.conflicts:
            raise _refusal("conflict", paths=[each.path for each in plan.conflicts[:_MAX_ROWS]])
        boundary = self._folder if is_confined else root
        if not all(
            (root / each.path).is_relative_to(root) and (root / each.path).is_relative_to(boundary)
            for each in plan.changes
        ):
            raise _refusal("outside", path=self._typed)
        if plan.changes:
            author = Author("agent", Via.EDIT, live.root_id, live.turn)
            plan = self._workspace.restores.run_as(author, target, plan.plan_id)
        left = [each for each in (*plan.kept, *plan.not_restorable) if each.reason and each.path in only]
        return {
            "restored": [f"{each.action} {each.path}" for each in plan.changes[:_MAX_ROWS]],
            "count": len(plan.changes),
            "notRestored": [
                str(words("tool.left", path=e.path, why=words(f"reason.{e.reason}"))) for e in left[:_MAX_ROWS]
            ],
        }

    def _undone(self) -> OwnChange:
        """The oldest change that is to be taken back."""
        return self._changes[0 if self._since else -1]


def _refusal(why: str, **params: object) -> RecoveryError:
    return RecoveryError(Code.BAD_REQUEST, words(f"tool.{why}", **params))
