"""A change to a path, who made it, and the history of a path."""

from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum, StrEnum
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from recover_context.engine.model.files import Entry, Kind, is_folder
from recover_context.engine.model.git import GitChange
from recover_context.folder_roles import is_version_control


class Whose(IntEnum):
    """How well it is known that a change found during the agent's call is the agent's. The numbers are stored."""

    UNRECORDED = 0  # not found during a call, or stored before version 3
    AGENT = 1
    UNSURE = 2
    SAID_AGENT = 3  # a person has answered
    SAID_USER = 4


class Change(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    path: bytes
    before: Entry | None
    after: Entry | None
    reverses: tuple[int, ...] = ()  # the changesets whose change to this path it takes back
    named: bool = False  # the call that made it named the path
    brief: bool = False  # only before version 3: that call took at most 2 s
    older: bool = False  # the content is older than the call, and nothing explains where it came from
    cache: bool = False  # see `capture/unlisted.py`
    whose: Whose = Whose.UNRECORDED
    origins: tuple[bytes, ...] = ()  # the paths that it was moved or copied from; absolute if outside the workspace
    sources: tuple[bytes, ...] = ()  # likewise, what it is an archive of, or may have been made from
    unindexed: bool = False  # no scan looks there: it is outside the workspace, or in a folder that is not entered

    @property
    def is_marker(self) -> bool:
        return self.after is not None and self.after == self.before and not self.reverses

    @property
    def is_midway(self) -> bool:
        """A marker with content: a version that the file had only while a command ran."""
        return self.after is not None and bool(self.after.digest) and self.is_marker

    @classmethod
    def marker(cls, path: bytes, kind: Kind) -> "Change":
        """A change with equal sides. It records that something happened at `path` which cannot be restored."""
        return cls(path, Entry(kind), Entry(kind))


def is_new_folder(change: Change) -> bool:
    return is_folder(change.after) and not is_folder(change.before)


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
    UNEXPLAINED = "unexplained"  # git's state changed during a command that is not known to change it so
    UNWATCHED = "unwatched"


class Author(Struct, frozen=True, omit_defaults=True):
    kind: Literal["agent", "user", "rewind", "uncertain"]
    via: str = ""  # a `Via`; for a rewind, the operation's id
    session: str = ""
    turn: int = 0
    during: tuple[tuple[str, int], ...] = ()  # if uncertain: each session and turn whose call or job was running
    call: str = ""  # for a shell: `<session id> <call id>`, which finds its command in dsh's log
    seconds: float = 0  # how long that call took, if it had ended


USER = Author("user")


class Changeset(Struct, frozen=True):
    """One entry of the timeline: what one author changed between two captures.

    A snapshot is the tree as it stood after some changeset.
    """

    id: int
    author: Author
    changes: list[Change]
    git: GitChange | None = None  # filled in only for the planner

    def with_answers(self, answers: Mapping[tuple[int, bytes], Whose]) -> "Changeset":
        """`answers` are by changeset and path."""
        given = [(each, answers.get((self.id, each.path))) for each in self.changes]
        return replace(self, changes=[replace(each, whose=whose) if whose else each for each, whose in given])


def by_author(changeset: Changeset) -> list[Changeset]:
    """Split off what the user has said is theirs. Both parts keep the id, and have no path in common."""
    users = [each for each in changeset.changes if each.whose is Whose.SAID_USER]
    if not users:
        return [changeset]
    rest = [each for each in changeset.changes if each.whose is not Whose.SAID_USER]
    return [replace(changeset, changes=rest), Changeset(changeset.id, USER, users)]


def digests(changes: list[Change]) -> Iterator[bytes]:
    return (entry.digest for change in changes for entry in (change.before, change.after) if entry and entry.digest)


PathHistory = list[tuple[Changeset, Change]]


def by_path(changesets: Iterable[Changeset]) -> dict[bytes, PathHistory]:
    histories: dict[bytes, PathHistory] = {}
    for changeset in changesets:
        for change in changeset.changes:
            if not change.is_midway:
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
