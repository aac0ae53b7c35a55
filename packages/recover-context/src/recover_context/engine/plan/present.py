"""What the planner may ask about the workspace as it is now. `restore/present.py` answers."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from recover_context.engine.model.files import Entry
from recover_context.engine.model.git import GitChange, GitState, Pair
from recover_context.engine.model.plans import Passage
from recover_context.engine.model.reasons import GitReason, Reason
from recover_context.engine.model.targets import Side


class PresentGit(Protocol):
    """`folder` is that of a nested repository. The workspace's own has the folder `b""`."""

    def state(self, folder: bytes) -> GitState | None: ...

    def index_entries(self, paths: set[bytes]) -> Mapping[bytes, bytes] | None:
        """None if git does not answer."""

    def extras(self) -> Mapping[bytes, bytes] | None:
        """Those of the workspace's own repository. None if git does not answer."""

    def hindrances(self, move: GitChange) -> set[GitReason]:
        """What git itself knows against `move`."""

    def passage(self, folder: bytes, name: bytes, commits: Pair) -> Passage | None:
        """What the ref `name` loses and gains by going from the first to the second. None if git cannot tell."""

    def copy_of(self, members: Mapping[bytes, Entry]) -> AbstractContextManager["CopiedGit"]:
        """git as it will be once the workspace's lost `.git`, which holds these `members`, is back."""


class CopiedGit(PresentGit, Protocol):
    def changed_by(self, move: GitChange) -> dict[bytes, Entry | None] | None:
        """What `move` makes of the members that it changes, adds or removes. None if git fails."""


class Present(Protocol):
    @property
    def git(self) -> PresentGit: ...

    def blind_spots(self) -> Mapping[bytes, Reason]:
        """The paths that no capture could see, so that the agent may have changed them unnoticed."""

    def tracked_by_git(self, path: bytes) -> bool: ...

    def get(self, path: bytes) -> Entry | None: ...

    def names(self, folder: bytes) -> list[bytes]: ...

    def left_out(self, digest: bytes) -> bool: ...

    def can_back_up(self, entry: Entry) -> bool:
        """Whether a file whose content was never read can be stored before it is replaced."""

    def is_forgotten(self, path: bytes) -> bool:
        """Whether `files forget` bars the file's present content from the store, so that it cannot be backed up."""

    def exists(self, path: bytes) -> bool:
        """Asks the disk, so `path` may lie where no capture looks. An absolute one is outside the workspace."""

    def is_output(self, path: bytes) -> bool: ...

    def merge(self, base: Entry, ours: Entry, theirs: Entry, winner: Side | None = None) -> Entry | Reason:
        """`ours` with the difference from `base` to `theirs` applied, or the reason why that cannot be done.

        Lines that both changed are taken from the `winner`, if there is one.
        """

    def output_folder(self, path: bytes) -> bytes | None:
        """The outermost folder at or above `path` that holds nothing but ignored files."""

    def ignored_folder(self, path: bytes) -> bytes | None:
        """The outermost ignored folder above `path`, unless that is build output or git tracks `path`."""

    def is_sqlite(self, path: bytes, versions: list[Entry]) -> bool:
        """Whether any of these versions of `path` is an SQLite database."""

    def holders(self, path: bytes, *, database: bool = False) -> tuple[str, ...]:
        """The processes that have `path`, or anything below it, open for writing. For a database, open at all."""

    def shared_inode(self, path: bytes) -> tuple[int, int] | None:
        """What identifies the file, if it has other hard links."""

    def is_another_users(self, path: bytes) -> bool: ...
