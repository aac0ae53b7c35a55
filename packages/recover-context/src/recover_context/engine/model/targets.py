"""What a restore can be asked for: where to go back to, and the user's choices."""

from collections.abc import Callable, Container, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from recover_context.engine.model.changes import Author, Changeset

Scope = Literal["agent", "everything"]
Side = Literal["ours", "theirs"]  # of a merge: the file as it is now, or the version that it goes back to
OnConflict = Literal["refuse", "keep", "overwrite"]
GitChoice = bool | Literal["if-safe"]  # whether to put git's state back; `if-safe` does so unless there is a doubt


class Lineage(Struct, frozen=True):
    """A session and the sessions that it was forked from, parent first. Each comes with the last turn taken from it."""

    session: str
    ancestors: tuple[tuple[str, int], ...] = ()

    def owner(self, turn: int) -> str:
        """The session in which `turn` of this conversation ran."""
        owner = self.session
        for ancestor, cut in self.ancestors:
            if turn > cut:
                break
            owner = ancestor
        return owner

    def made(self, author: Author) -> bool:
        return author.kind == "agent" and author.session == self.owner(author.turn)

    def ran_during(self, author: Author) -> list[int]:
        """For an uncertain author: the turns of this conversation that were working at the time."""
        return [turn for session, turn in author.during if session == self.owner(turn)]


class Rewind(Struct, frozen=True):
    """Back to before `turn`, or its `step`. A first question lists leftovers, except those of `busy` sessions."""

    lineage: Lineage
    turn: int
    scope: Scope = "agent"
    first_question: bool = False
    busy: frozenset[str] = frozenset()
    last_turn: int = 0  # of the conversation, so that a turn which was never captured is noticed
    step: int | None = None
    only: tuple[str, ...] = ()  # if given, just these files and folders go back
    place: int | None = None  # see `Point.place`
    stops: frozenset[int] = frozenset()  # the processes that are ended before any file is written

    def takes_back(self, changeset: Changeset) -> bool:
        return self.lineage.made(changeset.author) and changeset.author.turn >= self.turn

    def may_have_made(self, author: Author) -> bool:
        return any(turn >= self.turn for turn in self.lineage.ran_during(author))


class Piece(Struct, frozen=True, forbid_unknown_fields=True):
    """A change to one file, by the changesets that hold its two versions. With `hunk`, only that hunk of its diff."""

    first: Annotated[int, Meta(ge=1, lt=1 << 62)]
    last: Annotated[int, Meta(ge=1, lt=1 << 62)]
    hunk: str | None = None


class Hunk(Struct, frozen=True, forbid_unknown_fields=True):
    """Of the diff that a plan has for `path`."""

    path: str
    id: str


class Revert(Struct, frozen=True):
    """Take back one turn, or one `step` of it, and keep the later ones."""

    lineage: Lineage
    turn: int
    step: int | None = None
    only: tuple[str, ...] = ()
    piece: Piece | None = None  # just this goes back, of the one path in `only`

    def takes_back(self, changeset: Changeset) -> bool:
        return self.lineage.made(changeset.author) and changeset.author.turn == self.turn

    def may_have_made(self, author: Author) -> bool:
        return self.turn in self.lineage.ran_during(author)

    def later_turn(self, author: Author) -> int:
        """The author's turn if it is a later one of this conversation, else 0."""
        return author.turn if self.lineage.made(author) and author.turn >= self.turn else 0


class Switch(Struct, frozen=True):
    """To the files of the attempt `to`, as they were when it was left. What others have changed since then stays."""

    to: str
    attempts: tuple[str, ...]  # the sessions whose work and restores are taken back; `to` is among them
    opened_by: tuple[str, ...] = ()  # the operations after which the conversation went on in `to`

    def takes_back(self, changeset: Changeset) -> bool:
        return changeset.author.kind in ("agent", "rewind") and changeset.author.session in self.attempts

    def may_have_made(self, author: Author) -> bool:
        return any(session != self.to and session in self.attempts for session, _ in author.during)


class Undo(Struct, frozen=True):
    operation: str


class Snapshot(Struct, frozen=True):
    """A captured state of a workspace. `complete` is false if `max_files` cut the capture short."""

    store: str
    step: int  # the last changeset before it
    complete: bool


Target = Rewind | Revert | Switch | Undo | Snapshot


class Selection(Struct, frozen=True):
    """Which changesets a restore takes back."""

    takes_back: Callable[[Changeset], bool]
    everything: bool = False  # take back every author's changes, with no merging
    listed_until: float = float("inf")  # others' changes after this changeset are not worth listing as kept
    may_have_made: Callable[[Author], bool] = lambda _: False  # whether an uncertain author could be the session
    undoing: bool = False  # it takes back one restore, and the user cannot tick single rows
    switching: bool = False  # it takes back restores too, and so brings back what those took
    later_turn: Callable[[Author], int] | None = None  # for a revert: see `Revert.later_turn`
    only: tuple[str, ...] = ()  # if given, just these files and folders go back
    earlier: Sequence[Changeset] = ()  # for a first question: the whole timeline, in which to look for leftovers
    leaves_leftovers: Callable[[Author], bool] = lambda _: False
    was_in_use: Container[bytes] = ()  # the rows that a preview showed as in use

    def concerns(self, changeset: Changeset) -> bool:
        """Whether it is the session's, or may be."""
        return self.takes_back(changeset) or self.may_have_made(changeset.author)


class Answer(Struct, frozen=True, forbid_unknown_fields=True):
    """To a `Question` of the plan: for one of its paths or, with none, for all."""

    question: str
    whose: Literal["mine", "agent"]
    path: str | None = None


class Choices(Struct, frozen=True, kw_only=True):
    """`include` ticks a kept path or overwrites one conflict; `exclude` unticks a change or keeps one conflict.

    To a question that `answers` leaves open, overwriting says "the agent's", and keeping says "mine".
    """

    on_conflict: OnConflict = "refuse"
    include: frozenset[str] = frozenset()
    exclude: frozenset[str] = frozenset()
    leftovers: frozenset[str] = frozenset()
    git: GitChoice = False
    answers: tuple[Answer, ...] = ()
    keep_hunks: tuple[Hunk, ...] = ()


NO_CHOICES = Choices()
UNEXPLAINED_GIT = ".git"
"""To include this says that the changes to git which no command explains are the agent's."""
