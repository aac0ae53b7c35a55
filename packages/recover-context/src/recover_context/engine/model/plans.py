"""What the planner answers."""

from typing import Literal

from msgspec import Struct, field

from dsh_recovery_core import Text, printable
from recover_context.engine.model.changes import Author, Change, Whose
from recover_context.engine.model.git import GitChange
from recover_context.engine.model.reasons import GitReason, Reason
from recover_context.errors import words

UnitKind = Literal["database", "folder", "links"]


class Item(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """One path in a plan. `action` is what restoring it does, or would do if it were ticked."""

    path: str
    action: Literal["create", "delete", "rewrite", "merge"] | None = None
    folder: bool = False
    reason: Reason | None = None
    author: Author | None = None
    unit: UnitKind | None = None  # set if the row stands for several paths that go together
    files: int = 0  # how many files of the unit would change
    holders: tuple[str, ...] = ()  # the processes that have it open
    ticked: bool = False  # a leftover that is only build output or a log
    later_turn: int = 0  # for a conflict in a revert: the first later turn that changed it too
    overwritten: bool = False  # it was a conflict, and the other change gives way
    partial: bool = False  # for a conflict: even if it is kept, the edits that do not clash go back. Else: hunks stay.
    ignored_folder: str | None = None  # it is ignored output, and lists show one row for all of this folder


class GitCommit(Struct, frozen=True, rename="camel"):
    id: str
    subject: str
    author: str
    taken_back: bool  # or else brought back


class Passage(Struct, frozen=True):
    """The commits that a ref loses and gains by going from one value to another. `commits` has the newest few."""

    taken_back: int = 0
    brought_back: int = 0
    commits: tuple[GitCommit, ...] = ()


class GitItem(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """One change to git's state. Putting it back takes `ref` from `now` to `to`; None means that there is none."""

    ref: str  # a full ref, `HEAD`, `index`, or the name of a command left open, such as `merge`
    now: str | None = field(name="from")
    to: str | None
    restorable: bool
    put_back: bool  # whether this plan does so
    reason: GitReason | None = None
    command: str | None = None  # does by hand what is not put back
    first: str | None = None  # for a switch: a command after which git can be put back
    repository: str | None = None  # the folder of a nested one
    taken_back: int = 0  # commits
    brought_back: int = 0
    commits: tuple[GitCommit, ...] = ()  # the newest few of those
    files: int = 0  # entries of the index
    message: str | None = None  # of a stash


class Question(Struct, frozen=True, kw_only=True, rename="camel"):
    """Whose are the changes that were found during one command? Each of its paths is also a conflict."""

    id: str  # `Author.call`, if that was recorded
    turn: int
    seconds: float | None  # how long the command ran
    paths: list[str]
    only_copies: list[str]  # those of `paths` that may be all that is left of something
    command: str | None = None  # the store keeps none, so the caller adds it from dsh's log


class Notice(Struct, frozen=True):
    code: str
    message: Text | str


class Install(Struct, frozen=True):
    """A command that makes the installed packages fit the lock file at `path` again."""

    path: str
    folder: str
    command: str

    @property
    def words(self) -> Text:
        path, folder = printable(self.path), printable(self.folder)
        return words("install" if folder == "." else "install.in", command=self.command, path=path, folder=folder)


class Plan(Struct, frozen=True, rename="camel"):
    """`plan_id` does not depend on the choices, so one preview serves whatever the user then ticks.

    The path `.` stands for the workspace as a whole.
    """

    plan_id: str
    changes: list[Item]
    kept: list[Item]
    conflicts: list[Item]
    not_restorable: list[Item]
    leftovers: list[Item]
    warnings: list[Notice] = []  # why the snapshots may be incomplete
    git: list[GitItem] = []
    questions: list[Question] = []
    installs: list[Install] = []
    unwatched: bool = False  # there is nothing to take back, but commands ran that may have acted where nobody looks

    def items(self) -> list[Item]:
        return [*self.changes, *self.kept, *self.conflicts, *self.not_restorable, *self.leftovers]


class Draft(Struct, frozen=True, kw_only=True):
    """A plan, with the moves that carry it out."""

    plan: Plan
    moves: list[Change]
    conflicts: list[Change]  # those that are still undecided
    in_use: list[bytes]  # the rows that are kept because a process has them open
    offers: list[Change]  # what each listed path would undergo, chosen or not
    git: GitChange | None = None  # the move of git's state
    answers: dict[tuple[int, bytes], Whose] = {}  # by changeset and path; they are stored with the operation
    settled: list[Change] = []  # taken back without a write: see `plan/switching.py`
    git_settled: GitChange | None = None  # likewise
    wants_git: bool = False  # there is git state to put back and it was asked for, whether or not it can be done
