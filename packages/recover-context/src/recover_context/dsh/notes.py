"""What the model is told when the files are not as its conversation suggests, and what a fork is called."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

from dsh_recovery_core import Language, printable
from recover_context.dsh.requests import beside_git
from recover_context.engine import Item, Plan, Point, Reason
from recover_context.errors import words
from recover_context.folder_roles import Role, role_of

Occasion = Literal[
    "rewound", "reverted", "overwritten", "partly", "part", "undone", "left", "left-unknown", "cut", "git"
]

_NOT_THE_AGENTS = (Reason.OTHER_AUTHOR, Reason.SAVED_MIDWAY)
_MAX_PATHS = 40
_MAX_TITLE_BYTES = 80  # dsh cuts a longer title, and would take the number with it
_NUMBERED = re.compile(r"(?: \(rewind |（回退 )(\d{1,6})[)）]$")


def sentence(
    occasion: Occasion, language: Language, paths: Iterable[str] = (), turn: int = 0, step: int | None = None
) -> str:
    """Empty if it would name no file."""
    names = [printable(path) for path in sorted(set(paths))]
    if not names and occasion != "left-unknown":
        return ""
    more = [words("model.more", n=len(names) - _MAX_PATHS).say(language)] if names[_MAX_PATHS:] else []
    listed = ", ".join(names[:_MAX_PATHS] + more)
    return words(f"model.{occasion}", point=Point(turn, step).words, paths=listed).say(language)


def left(language: Language, paths: Collection[str]) -> str:
    """The note for files that keep changes from dropped turns. The path `.` stands for files that nobody saw."""
    unknown = sentence("left-unknown", language) if "." in paths else ""
    return "\n".join(filter(None, [sentence("left", language, {*paths} - {"."}), unknown]))


def with_git(note: str, language: Language, plan: Plan, *, conversation_moves: bool) -> str:
    """`note`, and a warning if git's state and the conversation do not go back together."""
    out_of_step = any(item.put_back != conversation_moves for item in plan.git)
    return "\n".join(filter(None, [note, words("model.git").say(language) * out_of_step]))


def with_installs(note: str, language: Language, plan: Plan) -> str:
    advice = "".join(each.words.say(language) for each in plan.installs[:_MAX_PATHS]).strip()
    return "\n".join(filter(None, [note, advice and words("model.install", advice=advice).say(language)]))


def taken_back(occasion: Literal["rewound", "reverted", "part"], language: Language, plan: Plan, point: Point) -> str:
    """The note for files that went back while the conversation stayed."""

    def occasion_of(item: Item) -> Occasion:
        if item.partial or occasion == "part":
            return "part"
        if item.reason is Reason.CONFLICT:
            return "partly"
        return "overwritten" if item.overwritten and occasion == "reverted" else occasion

    occasions: tuple[Occasion, ...] = (occasion, "overwritten", "partly", "part")
    paths = {each: files(item for item in plan.changes if occasion_of(item) == each) for each in occasions}
    return "\n".join(filter(None, (sentence(each, language, paths[each], point.turn, point.step) for each in paths)))


def files(items: Iterable[Item]) -> list[str]:
    """A repository that comes back whole counts as one."""
    return [
        item.path
        for item in items
        if not item.folder or (item.unit and role_of(item.path.encode()) is Role.VERSION_CONTROL)
    ]


def fully_restored(plan: Plan) -> set[str]:
    """The paths that keep none of their present changes."""
    return {item.path for item in plan.changes if item.action != "merge"}


def not_taken_back(plan: Plan) -> list[str]:
    """The files that stay as they are, although the turns in question changed them or may have."""
    kept = [item for item in plan.kept if item.reason not in _NOT_THE_AGENTS or _by(item, "uncertain")]
    stuck = [item for item in beside_git(plan) if _by(item, "agent", "uncertain", "rewind")]
    return files([*kept, *plan.conflicts, *stuck])


def fork_title(title: str, taken: Iterable[str], language: Language) -> str:
    """`title` with the next free rewind number. `taken` holds the titles of earlier forks."""
    room = _MAX_TITLE_BYTES - len(words("fork.suffix", number=999_999).say("zh").encode())
    stem = _NUMBERED.sub("", title).encode()[:room].decode(errors="ignore").rstrip()
    numbers = [int(found[1]) for each in (title, *taken) if each.startswith(stem) and (found := _NUMBERED.search(each))]
    return stem + words("fork.suffix", number=max(numbers, default=0) + 1).say(language)


def _by(item: Item, *kinds: str) -> bool:
    return item.author is not None and item.author.kind in kinds
