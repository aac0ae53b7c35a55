"""A change to a path, who made it, and the history of a path."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from recover_context.engine.model.files import (
    Entry,
    Kind,
)
from recover_context.engine.model.git import (
    GitChange,
)
from recover_context.roles import is_version_control


class Change(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    path: bytes
    before: Entry | None
    after: Entry | None
    reverses: tuple[int, ...] = ()  # the changesets whose change to this path it takes back
    named: bool = False  # the call that made it named the path
    brief: bool = False  # that call was so short that nobody else is likely to have made it
    moved_in: bool = False  # the content is older than the call, and comes from a place that we do not capture
    cache: bool = False  # see `capture/caches.py`

    @property
    def is_marker(self) -> bool:
        return self.after is not None and self.after == self.before

    @classmethod
    def marker(cls, path: bytes, kind: Kind) -> "Change":
        """A change with equal sides. It records that something happened at `path` which cannot be restored."""
        return cls(path, Entry(kind), Entry(kind))


class Via(StrEnum):
    """How an author is known, or why not. The values are stored, and shown in previews."""

    # The agent made the change
    EDIT = "edit"
    SHELL = "shell"
    IMPORT = "import"
    # The author is uncertain
    APPROVAL = "approval"
    BACKGROUND_JOB = "background-job"
    CAPTURE_GAP = "capture-gap"
    CONCURRENT = "concurrent"
    INTERRUPTED = "interrupted"
    OTHER_WORKSPACE = "other-workspace"
    UNWATCHED = "unwatched"


class Author(Struct, frozen=True, omit_defaults=True):
    kind: Literal["agent", "user", "rewind", "uncertain"]
    via: str = ""  # a `Via`; for a rewind, the operation's id
    session: str = ""
    turn: int = 0
    during: tuple[tuple[str, int], ...] = ()  # if uncertain: each session and turn whose call or job was running


USER = Author("user")


class Changeset(Struct, frozen=True):
    """One entry of the timeline: what one author changed between two captures.

    A snapshot is the tree as it stood after some changeset.
    """

    id: int
    author: Author
    changes: list[Change]
    git: GitChange | None = None  # filled in only for the planner


WindowKind = Literal["edit", "shell", "job", "approval", "capture-gap", "restore"]


class Window(Struct, frozen=True):
    """A stretch of time in which a tool call, a job or a restore may write to `path`, or below it."""

    id: str
    workspace: bytes
    path: bytes  # absolute
    kind: WindowKind
    session: str
    turn: int
    over: bool = False  # it has ended, and this workspace made no capture at that moment
    # The rest is never stored, since a command may hold secrets. Only the process that opened the window knows it.
    command: str = ""
    cwd: bytes = b""  # the absolute folder that the command runs in
    began: float = 0


def digests(changes: list[Change]) -> Iterator[bytes]:
    return (entry.digest for change in changes for entry in (change.before, change.after) if entry and entry.digest)


PathHistory = list[tuple[Changeset, Change]]


def by_path(changesets: Iterable[Changeset]) -> dict[bytes, PathHistory]:
    histories: dict[bytes, PathHistory] = {}
    for changeset in changesets:
        for change in changeset.changes:
            histories.setdefault(change.path, []).append((changeset, change))
    # Release 0.1.0 entered the folders of every version control system but git, so its stores hold such paths.
    return {path: history for path, history in histories.items() if not _is_version_control(path, history[-1][1])}


def _is_version_control(path: bytes, change: Change) -> bool:
    """Whether `path` is part of a version control system's own state. A new or deleted repository is still reported."""
    *folders, name = path.split(b"/")
    if change.is_marker or not (any(map(is_version_control, folders)) or is_version_control(name)):
        return False
    return any(entry and entry.kind is not Kind.NEVER_ENTERED for entry in (change.before, change.after))


def not_reversed(history: PathHistory) -> PathHistory:
    """`history` without the changes that a rewind, revert or undo has taken back."""
    cancelled: set[int] = set()
    for changeset, change in reversed(history):
        if changeset.id not in cancelled:
            cancelled.update(change.reverses)
    return [(changeset, change) for changeset, change in history if changeset.id not in cancelled]
