"""`/rewind`."""

from contextlib import nullcontext
from functools import partial
from typing import Any

from dsh_recovery_core import Command, LiveSession, Recovery, RecoveryError, Sessions, printable, shorten
from recover_context.dsh.context import in_thread, require_on, workspaces_of
from recover_context.dsh.operations import actions
from recover_context.dsh.previewing import previews
from recover_context.dsh.previewing.undo_preview import preview_undo
from recover_context.dsh.requests import (
    About,
    AboutRewind,
    Outcome,
    PreviewRequest,
    RevertRequest,
    RewindRequest,
    UndoRequest,
)
from recover_context.engine import Point
from recover_context.errors import Code
from recover_context.surfaces.language import ENGLISH, Say, Worded, browser_languages
from recover_context.surfaces.session_wording import job_lines, offering_chat_only, preview_lines, undo_preview_lines
from recover_context.surfaces.slash_history import show
from recover_context.surfaces.wording import outcome_lines, plan_lines

_MAX_LINES = 30
_FORMS = """\
/rewind show <point>
/rewind preview [revert] <point> [everything] [git]
/rewind <point> [files|conversation] [everything] [git] [keep|overwrite] [force]
/rewind revert <point> [git] [keep|overwrite] [force]
/rewind preview undo
/rewind undo|redo [yes] [keep|overwrite] [force]
"""
_USAGE = (
    _FORMS + "A point is a turn, such as 3, or a step of one, such as 3.12.",
    _FORMS.replace("<point>", "<位置>") + "位置可以是某一轮（如 3），也可以是其中的某一步（如 3.12）。",
)
_TICK = ("press ↶ on the question, and tick the file", "点击该提问的 ↶，并勾选该文件")
_UNDOABLE = (" /rewind undo takes this back.", "可用 /rewind undo 撤销。")
_NOT_UNDOABLE = (
    " The snapshot store cannot be written, so this cannot be undone with /rewind undo."
    " To go back, unarchive the old session in dsh's sidebar.",
    "快照存储无法写入，因此无法用 /rewind undo 撤销。如需返回，请在侧边栏中取消归档原会话。",
)
_OPTIONS: dict[str, tuple[str, object]] = {
    "files": ("what", "files"),
    "conversation": ("what", "conversation"),
    "everything": ("scope", "everything"),
    "git": ("git", True),
    "keep": ("on_conflict", "keep"),
    "overwrite": ("on_conflict", "overwrite"),
    "force": ("force", True),
    "revert": ("revert", True),
    "yes": ("yes", True),
}
_TAKES = {
    "list": (),
    "show": ("turn",),
    "preview": ("turn", "scope", "git", "revert"),
    "to": ("turn", "what", "scope", "git", "on_conflict", "force"),
    "revert": ("turn", "git", "on_conflict", "force"),
    "undo": ("on_conflict", "force", "yes"),
    "redo": ("on_conflict", "force", "yes"),
}


def command(recovery: Recovery) -> Command:
    description = "Take the conversation and its files back to before a question or a step"
    return Command(
        "rewind", description, "[show|preview|revert] <turn>[.<step>] | undo | redo", partial(_run, recovery)
    )


def parse(text: str, say: Say = ENGLISH) -> tuple[str, dict[str, Any]]:
    words = text.lower().split() or ["list"]
    if words == ["preview", "undo"]:
        return "preview-undo", {}
    verb = words.pop(0) if words[0] in _TAKES else "to"
    options: dict[str, Any] = {}
    for word in words:
        point = Point.parse(word)
        name, value = ("turn", point.turn) if point else _OPTIONS.get(word.removeprefix("--"), ("", None))
        if name not in _TAKES[verb] or name in options:
            shown = printable(shorten(word, 40))
            raise _misuse(say(f"`{shown}` does not fit here.", f"此处不能使用 `{shown}`。"), say)
        options |= {name: value, "step": point.step} if point and point.step else {name: value}
    if "turn" in _TAKES[verb] and not options.get("turn"):
        raise _misuse(say("Name a turn: /rewind lists them.", "请指定某一轮，/rewind 可列出各轮。"), say)
    if "git" in options and options.get("what") == "conversation":
        raise _misuse(say("git goes back only with the files.", "git 状态只能随文件一起恢复。"), say)
    return verb, options


def _misuse(problem: str, say: Say) -> Worded:
    return Worded(Code.BAD_REQUEST, f"{problem}{say(' Use:', '用法：')}\n{say(*_USAGE)}")


async def _run(recovery: Recovery, text: str, session: LiveSession) -> str:
    say = Say(recovery.instance(browser_languages).get(session.id, "en"))
    try:
        require_on(recovery)
        verb, options = parse(text, say)
        point = Point(options.get("turn", 0), options.get("step"))
        with offering_chat_only(point, say) if verb in ("to", "preview") and "revert" not in options else nullcontext():
            answer = _look if verb in ("list", "show", "preview", "preview-undo") else _act
            return "\n".join(await answer(recovery, verb, point, options, session, say))
    except RecoveryError as error:
        raise say.error(error) from None


async def _look(
    recovery: Recovery, verb: str, point: Point, options: dict[str, Any], session: LiveSession, say: Say
) -> list[str]:
    if verb == "list":
        return await _list(recovery, session.id, say)
    if verb == "show":
        await recovery.host.flush(session.id)
        return [await in_thread(show, recovery, session.id, point, say)]
    if verb == "preview-undo":
        about = AboutRewind(rewind_id=await _offered(recovery, session, "undo", say))
        return undo_preview_lines(await preview_undo(recovery, about), say)
    preview = await previews.preview(recovery, PreviewRequest(session_id=session.id, **options))
    words = say.point(point)
    if "revert" in options:
        doing = say(f"Reverting {words}: ", f"将撤回{words}的改动：")
    else:
        doing = say(f"Rewinding to before {words}: ", f"将回退到{words}之前：")
    files = plan_lines(preview, _MAX_LINES, how_to_include=say(*_TICK), say=say)
    return [doing + printable(shorten(preview.question.text, 80)), *files, *preview_lines(preview, say)]


async def _act(
    recovery: Recovery, verb: str, point: Point, options: dict[str, Any], session: LiveSession, say: Say
) -> list[str]:
    words = say.point(point)
    if verb in ("undo", "redo"):
        outcome = await _undo(recovery, verb, options, session, say)
        undone = say("Undone. /rewind redo takes this back.", "已撤销。可用 /rewind redo 重做。")
        heading = undone if verb == "undo" else say("Redone.", "已重做。")
    elif verb == "revert":
        outcome = await actions.revert(recovery, RevertRequest(session_id=session.id, **options))
        heading = say(f"Reverted {words}.", f"已撤回{words}的改动。") + say(*_UNDOABLE)
    else:
        outcome = await actions.rewind(recovery, RewindRequest(session_id=session.id, **options))
        way_back = say(*(_UNDOABLE if outcome.undoable else _NOT_UNDOABLE))
        heading = say(f"Rewound to before {words}.", f"已回退到{words}之前。") + way_back
    whereabouts = await in_thread(_whereabouts, recovery.sessions, session, outcome, say)
    first = say("/rewind undo, then ", "先用 /rewind undo 撤销，再") if outcome.new_session_id else ""
    files = outcome_lines(outcome, _MAX_LINES, how_to_include=first + say(*_TICK), say=say)
    return [heading, *whereabouts, *files, *job_lines(outcome, say)]


async def _undo(recovery: Recovery, verb: str, options: dict[str, Any], session: LiveSession, say: Say) -> Outcome:
    """Like the button, it asks before it archives later turns or stops work. A conflict or a veto is refused anyway."""
    rewind_id = await _offered(recovery, session, verb, say)
    choices = {name: value for name, value in options.items() if name != "yes"}
    if not options.keys() & {"yes", "force"}:
        preview = await preview_undo(recovery, AboutRewind(rewind_id=rewind_id))
        if preview.needs_review and (preview.later_turns or preview.running or preview.queued):
            again = f"/rewind {verb} yes {options.get('on_conflict', '')}".strip()
            ask = say(f"Nothing has changed yet. To go ahead: {again}", f"尚未做任何改动。如需继续，请输入 {again}")
            raise Worded(Code.BAD_REQUEST, "\n".join([*undo_preview_lines(preview, say), ask]))
    return await actions.undo(recovery, UndoRequest(rewind_id=rewind_id, **choices))


async def _offered(recovery: Recovery, session: LiveSession, verb: str, say: Say) -> str:
    """The id of the operation that `undo` or `redo` takes back."""
    state = await in_thread(previews.state, recovery, About(session_id=session.id))
    offer = state.undo if verb == "undo" else state.redo
    if offer is None:
        chinese = f"此会话没有可{'撤销' if verb == 'undo' else '重做'}的回退。"
        raise Worded(Code.UNKNOWN_REWIND, say(f"This session has no rewind to {verb}.", chinese))
    return offer.rewind_id


def _whereabouts(sessions: Sessions, session: LiveSession, outcome: Outcome, say: Say) -> list[str]:
    """In the past tense, since the reply is read again when an undo brings this session back."""
    if outcome.session_id == session.id:
        return []
    title = printable(sessions.title(sessions.get(outcome.session_id)) or "")
    english = f'This session was archived, and the conversation moved to "{title}" ({outcome.session_id}).'
    return [say(english, f"此会话随即归档，对话转到了“{title}” ({outcome.session_id})。")]


async def _list(recovery: Recovery, session_id: str, say: Say) -> list[str]:
    conversation = await previews.current(recovery, session_id)
    state = await in_thread(previews.state, recovery, About(session_id=session_id))
    logged = (
        {}
        if state.tracking == "off"
        else await in_thread(previews.restorable_turns, workspaces_of(recovery), conversation)
    )
    lines = [say.failure(**state.reason)] if state.reason else []
    for turn in conversation.turns[-_MAX_LINES:]:
        asked = printable(shorten(turn.prompt.text, 80)) if turn.prompt else say("(no question)", "(没有提问)")
        files = say("no snapshot", "没有快照")
        if found := logged.get(turn.number):
            files = say(f"{found.changed} file(s)", f"{found.changed} 个文件")
        lines.append(say(f"Turn {turn.number}, {files}: {asked}", f"第 {turn.number} 轮，{files}：{asked}"))
    if undo := state.undo:
        words = say.point(Point(undo.turn, undo.step))
        chinese = f"/rewind undo 可撤销对{words}的{'撤回' if undo.kind == 'revert' else '回退'}。"
        lines.append(say(f"/rewind undo takes back the {undo.kind} of {words}.", chinese))
    return [*(lines or [say("No question has been asked yet.", "还没有提问。")]), "", say(*_USAGE)]
