"""What the model is told when the files are not as its conversation suggests, and what a fork is called."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

from dsh_recovery_core import Language, printable
from recover_context.engine import Item, Plan, Point, Reason

Occasion = Literal["rewound", "reverted", "overwritten", "undone", "left", "left-unknown", "cut", "git"]

_MAX_PATHS = 40
_MAX_TITLE_BYTES = 80  # dsh cuts a longer title, and would take the number with it
_TEXTS: dict[Occasion, dict[Language, str]] = {
    "rewound": {
        "en": "[Rewind] The user returned these files to how they were before {point}: {paths}."
        " The conversation was kept, so it describes changes that are gone. Read them again before relying on them.",
        "zh": "[回退] 用户已将这些文件恢复到{point}之前的状态：{paths}。"
        "对话未变，其中提到的部分改动已不存在。使用前请重新读取。",
    },
    "reverted": {
        "en": "[Rewind] The user took back the changes that {point} made to these files: {paths}."
        " Later changes were kept. Read them again before relying on them.",
        "zh": "[回退] 用户撤销了{point}对这些文件的改动：{paths}。之后的改动仍然保留。使用前请重新读取。",
    },
    "overwritten": {
        "en": "[Rewind] The user took back the changes that {point} made to these files. They clashed with later"
        " changes, which were overwritten there: {paths}. Read them again before relying on them.",
        "zh": "[回退] 用户撤销了{point}对这些文件的改动，与之冲突的后续改动已被覆盖：{paths}。使用前请重新读取。",
    },
    "undone": {
        "en": "[Rewind] The user undid an earlier restore, so these files have changed again: {paths}."
        " Read them again before relying on them.",
        "zh": "[回退] 用户撤销了之前的一次恢复，这些文件因此再次变化：{paths}。使用前请重新读取。",
    },
    "left": {
        "en": "[Rewind] The user dropped some turns from this conversation, but these files keep changes that it does"
        " not show: {paths}. Read them before relying on them.",
        "zh": "[回退] 用户从对话中撤回了一些轮次，但这些文件仍保留着对话中看不到的改动：{paths}。使用前请先读取。",
    },
    "left-unknown": {
        "en": "[Rewind] The user dropped some turns from this conversation, but files may keep changes that it does"
        " not show. Which files is not known, so read a file before relying on it.",
        "zh": "[回退] 用户从对话中撤回了一些轮次，但可能仍有文件保留着对话中看不到的改动。"
        "无法得知是哪些文件，使用前请先读取。",
    },
    "git": {
        "en": "[Rewind] git's branches, stash or index are not as this conversation suggests."
        " Check `git status` and `git log` before relying on them.",
        "zh": "[回退] git 的分支、储藏或暂存区与对话中的情况不一致。使用前请先查看 `git status` 和 `git log`。",
    },
    "cut": {
        "en": "Files changed in the interrupted turn: {paths}.",
        "zh": "被中断的一轮中改动过的文件：{paths}。",
    },
}
_MORE: dict[Language, str] = {"en": "and {} more", "zh": "另有 {} 个"}
_SUFFIX: dict[Language, str] = {"en": " (rewind {})", "zh": "（回退 {}）"}
_NUMBERED = re.compile(r"(?: \(rewind |（回退 )(\d{1,6})[)）]$")


def sentence(
    occasion: Occasion, language: Language, paths: Iterable[str] = (), turn: int = 0, step: int | None = None
) -> str:
    """Empty if it would name no file."""
    names = [printable(path) for path in sorted(set(paths))]
    if not names and occasion != "left-unknown":
        return ""
    more = [_MORE[language].format(len(names) - _MAX_PATHS)] if names[_MAX_PATHS:] else []
    point = Point(turn, step).words if language == "en" else f"第 {turn} 轮" + (f"第 {step} 步" if step else "")
    return _TEXTS[occasion][language].format(point=point, paths=", ".join(names[:_MAX_PATHS] + more))


def left(language: Language, paths: Collection[str]) -> str:
    """The note for files that keep changes from dropped turns. The path `.` stands for files that nobody saw."""
    unknown = sentence("left-unknown", language) if "." in paths else ""
    return "\n".join(filter(None, [sentence("left", language, {*paths} - {"."}), unknown]))


def with_git(note: str, language: Language, plan: Plan, *, conversation_moves: bool) -> str:
    """`note`, and a warning if git's state and the conversation do not go back together."""
    out_of_step = any(item.put_back != conversation_moves for item in plan.git)
    return "\n".join(filter(None, [note, _TEXTS["git"][language] * out_of_step]))


def reverted(language: Language, plan: Plan, point: Point) -> str:
    clean = sentence(
        "reverted", language, files(item for item in plan.changes if not item.overwritten), point.turn, point.step
    )
    clashed = sentence(
        "overwritten", language, files(item for item in plan.changes if item.overwritten), point.turn, point.step
    )
    return "\n".join(filter(None, [clean, clashed]))


def files(items: Iterable[Item]) -> list[str]:
    return [item.path for item in items if not item.folder]


def fully_restored(plan: Plan) -> set[str]:
    """The paths that keep none of their present changes."""
    return {item.path for item in plan.changes if item.action != "merge"}


def not_taken_back(plan: Plan) -> list[str]:
    """The files that stay as they are, although the turns in question changed them or may have."""
    kept = [item for item in plan.kept if item.reason != Reason.OTHER_AUTHOR or _by(item, "uncertain")]
    stuck = [item for item in plan.not_restorable if _by(item, "agent", "uncertain", "rewind")]
    return files([*kept, *plan.conflicts, *stuck])


def fork_title(title: str, taken: Iterable[str], language: Language) -> str:
    """`title` with the next free rewind number. `taken` holds the titles of earlier forks."""
    room = _MAX_TITLE_BYTES - len(_SUFFIX["zh"].format(999_999).encode())
    stem = _NUMBERED.sub("", title).encode()[:room].decode(errors="ignore").rstrip()
    numbers = [int(found[1]) for each in (title, *taken) if each.startswith(stem) and (found := _NUMBERED.search(each))]
    return stem + _SUFFIX[language].format(max(numbers, default=0) + 1)


def _by(item: Item, *kinds: str) -> bool:
    return item.author is not None and item.author.kind in kinds
