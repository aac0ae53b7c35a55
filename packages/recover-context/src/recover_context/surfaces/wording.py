"""Plans and outcomes as lines of text, for the slash command and the command line."""

from dsh_recovery_core import printable
from recover_context.dsh.requests import Outcome
from recover_context.engine import Author, Item, Plan, Reason, Via
from recover_context.surfaces.git_wording import git_lines
from recover_context.surfaces.language import ENGLISH, Say

_REASONS = {
    Reason.SAME_LINES: "someone else changed the same lines",
    Reason.BINARY: "someone else also changed this binary file",
    Reason.NO_MERGE: "someone else also changed it, and it cannot be merged",
    Reason.CREATED_THEN_EDITED: "someone else has edited it since it was created",
    Reason.DELETED_SINCE: "someone else has deleted it",
    Reason.RECREATED_SINCE: "someone else has made it again",
    Reason.KIND_CHANGED: "it has become another kind of file",
    Reason.UNIT_CHANGED: "someone else also changed it, and it can only go back whole",
    Reason.GIT_FAILED: "someone else also changed it, and git failed to merge it",
    Reason.OTHER_AUTHOR: "changed by someone else",
    Reason.UNCERTAIN: "its author is uncertain",
    Reason.MAYBE_YOURS: "ignored, and rewritten during a command that does not name it, so perhaps by you",
    Reason.IN_USE: "in use",
    Reason.OTHER_OWNER: "a database of another user, so it may be in use",
    Reason.LIVE_COPY: "our copy was taken while a program had this database open",
    Reason.CHANGED_MEANWHILE: "a running program rewrote it during the restore",
    Reason.EXCLUDED: "as you asked",
    Reason.CONFLICT: "in conflict",
    Reason.NOT_EMPTY: "the folder holds other files",
    Reason.IGNORED_CHANGED: "ignored, and someone else has changed it since",
    Reason.ONLY_COPY: "it may be the only copy of something that cannot be restored",
    Reason.IGNORED: "ignored, and its earlier content was not stored",
    Reason.TOO_LARGE: "larger than track_size_cap",
    Reason.UNREADABLE: "it could not be read",
    Reason.SPECIAL: "a socket, pipe or device",
    Reason.MAX_FILES: "the snapshot is incomplete: more files than max_files",
    Reason.UNSEEN: "its earlier state was not seen",
    Reason.NEVER_ENTERED: "in a folder that is never tracked",
    Reason.OUTSIDE: "outside the workspace",
    Reason.GIT_HEAD: "git's HEAD moved, and is not put back",
    Reason.CAPTURE_GAP: "a tool ran with no snapshot before it",
    Reason.BEING_WRITTEN: "this database was being written when we copied it",
    Reason.UNIT_INCOMPLETE: "part of this folder cannot be restored, so none of it is touched",
    Reason.CHECKOUT: "a repository or worktree made in these turns; it stays whole until you remove it",
    Reason.RAN_OUTSIDE: "a command ran here, outside the workspace",
    Reason.OUT_OF_STEP: "its packages are now out of step with the project; install them again",
    Reason.NEVER_STORE: "it matches never_store",
    Reason.RESCUE_LOST: "ignored, and a crash lost the copy that we held in memory",
    Reason.NOT_STORED: "that version was not stored",
    Reason.BLOCKED: "something that stays is in the way",
}
# The agent changed these files, and they are kept only as a precaution.
_HELD_BACK = (
    Reason.IGNORED_CHANGED,
    Reason.IN_USE,
    Reason.LIVE_COPY,
    Reason.MAYBE_YOURS,
    Reason.OTHER_OWNER,
    Reason.ONLY_COPY,
)
_INCLUDE = "dsh-recovery files restore SESSION TURN --include PATH"
_AUTHORS = {
    "user": ("changed by you", "你的改动"),
    "agent": ("changed by another turn or session", "其他轮次或会话的改动"),
    "rewind": ("changed by a rewind", "由回退改动"),
    "uncertain": ("changed by an unknown author", "无法确定是谁改动的"),
}
_SOURCES: dict[str, tuple[str, str]] = {
    Via.SHELL: (" (changed while a shell ran)", " (命令运行期间的改动)"),
    Via.IMPORT: (" (from an imported snapshot)", " (来自导入的快照)"),
}


def plan_lines(
    plan: Plan, limit: int | None = None, *, how_to_include: str = _INCLUDE, say: Say = ENGLISH
) -> list[str]:
    uncertain, kept = _split_kept(plan.kept, limit, how_to_include, say)
    none = say("No file will change.", "不会改动任何文件。")
    no_other = say("No other file will change.", "不会改动其他文件。")
    return [
        *(say("Warning: ", "警告：") + printable(say.failure(each.code, str(each.message))) for each in plan.warnings),
        *uncertain,
        *(_group(say("Will change", "将改动"), plan.changes, limit, say) or [no_other if uncertain else none]),
        *_group(say("In conflict", "冲突"), plan.conflicts, limit, say),
        *kept,
        *_group(say("Cannot be restored", "无法恢复"), plan.not_restorable, limit, say),
        *_group(say("Left by earlier conversations, and kept", "之前的对话遗留，将保留"), plan.leftovers, limit, say),
        *git_lines(plan.git, limit, say, done=False),
    ]


def outcome_lines(
    outcome: Outcome, limit: int | None = None, *, how_to_include: str = _INCLUDE, say: Say = ENGLISH
) -> list[str]:
    uncertain, kept = _split_kept(outcome.kept, limit, how_to_include, say)
    none, no_other = say("No file changed.", "没有文件被改动。"), say("Nothing else changed.", "没有其他改动。")
    return [
        *uncertain,
        *(_group(say("Changed", "已改动"), outcome.changes, limit, say) or [no_other if uncertain else none]),
        *kept,
        *_group(say("Not restored", "未能恢复"), outcome.not_restorable, limit, say),
        *git_lines(outcome.git, limit, say, done=True),
    ]


def _split_kept(items: list[Item], limit: int | None, how_to_include: str, say: Say) -> tuple[list[str], list[str]]:
    """The lines for the kept files that may be the agent's work, which come first, and for the other kept files."""
    uncertain = [item for item in items if item.reason is Reason.UNCERTAIN]
    title = say(
        "Changed while the agent worked, but perhaps by someone else, so kept",
        "在智能体工作期间改动，但可能来自其他人，因此保留",
    )
    first = _group(title, uncertain, limit, say)
    others = _group(say("Kept", "保留"), [item for item in items if item.reason is not Reason.UNCERTAIN], limit, say)
    hint = [say("  To take one back: ", "  如需撤回：") + how_to_include]
    is_held_back = not first and any(item.reason in _HELD_BACK for item in items)
    return first + hint if first else [], others + hint if is_held_back else others


def _group(title: str, items: list[Item], limit: int | None, say: Say) -> list[str]:
    rows: dict[object, list[Item]] = {}
    for item in sorted(items, key=lambda item: item.ignored_folder is not None):
        rows.setdefault((item.ignored_folder or item.path, item.action, item.reason), []).append(item)
    shown = list(rows.values())[:limit]
    hidden = len(items) - sum(map(len, shown))
    rest = [say(f"  and {hidden} more", f"  另有 {hidden} 项")] if hidden else []
    return [f"{title} ({len(items)}):", *(_line(row, say) for row in shown), *rest] if items else []


def _line(row: list[Item], say: Say) -> str:
    """A row is one item, or the ignored output in one folder."""
    item, ignored = row[0], sum(not each.folder for each in row)
    path = printable(item.path) + "/" * item.folder
    if item.ignored_folder and len(row) > 1:
        count = say.as_ui(f"{ignored} ignored file{'s' * (ignored != 1)}", "unit.ignored", n=ignored)
        path = f"{printable(item.ignored_folder)}/ ({count})"
    elif item.files > 1:
        path += say(f" ({item.files} files)", f" ({item.files} 个文件)")
    if why := _why(item, say):
        names = printable(", ".join(item.holders))
        return f"  {path}: {why}" + (say(f", open in process {names}", f"，正被进程 {names} 使用") if names else "")
    action = say.as_ui(f"{item.action:<7}", f"action.{item.action}")
    return f"  {action} {path}{_inferred(item.author, say)}"


def _why(item: Item, say: Say) -> str:
    if item.later_turn and item.reason:
        return say.as_ui(f"turn {item.later_turn} changed it too", "reason.laterTurn", turn=item.later_turn)
    if item.reason is Reason.OTHER_AUTHOR and item.author:
        return say(*_AUTHORS[item.author.kind])
    if item.reason and item.reason is not Reason.UNCERTAIN:
        return say.as_ui(_REASONS[item.reason], f"reason.{item.reason}")
    return ""


def _inferred(author: Author | None, say: Say) -> str:
    return say(*_SOURCES[author.via]) if author and author.via in _SOURCES else ""


def reason_words(reason: Reason) -> str:
    return _REASONS[reason]


def size(count: int) -> str:
    return f"{count / (1 << 20):.1f} MiB"
