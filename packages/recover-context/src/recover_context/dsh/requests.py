"""What can be asked for, and the answers. The routes take and give these as they are."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from dsh_recovery_core import Language
from recover_context.engine import (
    Answer,
    Choices,
    GitChoice,
    GitItem,
    Hunk,
    Install,
    Item,
    OnConflict,
    Piece,
    Plan,
    Point,
    Reason,
    Scope,
)
from recover_context.errors import Code

TurnNumber = Annotated[int, Meta(ge=1, lt=1 << 31)]
What = Literal["both", "files", "conversation"]
Verb = Literal["rewind", "revert", "undo"]
RequestId = Annotated[str, Meta(min_length=1, max_length=100)]
TimeZone = Annotated[str, Meta(pattern=r"^(UTC|[A-Za-z][\w+.-]*(/[\w+.-]+)+)$", max_length=100)]
NO_CHANGES = Plan("", [], [], [], [], [])
LISTS = {  # of a plan, each with its name in the routes
    "changes": "changes",
    "kept": "kept",
    "conflicts": "conflicts",
    "not_restorable": "notRestorable",
    "leftovers": "leftovers",
}


class About(Struct, frozen=True, kw_only=True, rename="camel"):
    session_id: str


class StateRequest(About, frozen=True, kw_only=True):
    language: Language | None = None  # of the browser that shows the session


class AboutTurn(About, frozen=True, kw_only=True):
    turn: TurnNumber


class Request(About, frozen=True, kw_only=True):
    """A rewind, a revert or a switch, from any surface, to preview or to carry out."""

    turn: TurnNumber = 0  # `Resolved` fills it in for `at` or `to`
    at: str | None = field(default=None, name="point")  # any point, as it is typed
    to: int | str | None = None  # for a switch: an attempt's number, or its session id
    step: TurnNumber | None = None
    only: tuple[str, ...] = ()  # if given, just these files and folders are restored
    revert: bool = False
    change: Piece | None = None  # narrows a revert of `only` one file to a change that History lists
    scope: Scope = "agent"
    what: What = "both"
    git: GitChoice | None = None  # by default `if-safe` for a switch, and otherwise false
    on_conflict: OnConflict = "refuse"
    include: frozenset[str] = frozenset()
    exclude: frozenset[str] = frozenset()
    leftovers: frozenset[str] = frozenset()
    answers: tuple[Answer, ...] = ()
    keep_hunks: tuple[Hunk, ...] = ()
    plan_id: str | None = None
    force: bool = False
    request_id: RequestId | None = None
    text: str | None = None
    adds_images: bool = False  # the caller will ask with images, so a model that cannot read them is refused now
    keep_attachments: bool = True
    drop_attachments: frozenset[int] = frozenset()  # their positions among the question's attachments, from 0
    time_zone: TimeZone | None = None
    language: Language | None = None  # of the new session's title; by default the browser's

    @property
    def point(self) -> Point:
        """Nothing of a turn comes before its first step, so a rewind to there takes the question too."""
        return Point(self.turn, None if self.step == 1 and not self.revert else self.step)

    @property
    def moves_conversation(self) -> bool:
        return self.what != "files" and not self.revert

    @property
    def choices(self) -> Choices:
        return Choices(
            on_conflict=self.on_conflict,
            include=self.include,
            exclude=self.exclude,
            leftovers=self.leftovers,
            git=self.git if self.git is not None else self.to is not None and "if-safe",
            answers=self.answers,
            keep_hunks=self.keep_hunks,
        )

    def check(self) -> None:
        """Raise if two fields contradict each other, since either reading could change the wrong thing."""
        if sum([self.turn > 0, self.at is not None, self.to is not None]) != 1 or (self.step and not self.turn):
            raise Code.BAD_REQUEST.error(case="where")
        not_in_a_switch = {
            "scope": self.scope != "agent",
            "what": self.what == "files",
            "leftovers": bool(self.leftovers),
            "text": self.text is not None,
            "only": bool(self.only),
            "revert": self.revert,
        }
        for name, given in not_in_a_switch.items():
            if self.to is not None and given:
                raise Code.BAD_REQUEST.error(case="switch", field=name)
        not_in_a_revert = {
            "scope": self.scope != "agent",
            "what": self.what == "conversation",
            "leftovers": bool(self.leftovers),
            "text": self.text is not None,
        }
        for name, given in not_in_a_revert.items():
            if self.revert and given:
                raise Code.BAD_REQUEST.error(case="revert", field=name)
        contradictions = {
            "text": self.what == "files" and self.text is not None,
            "git": self.what == "conversation" and self.git is True,
            "only": self.only and self.moves_conversation,
            "change": self.change and not (self.revert and len(self.only) == 1),
            "only-git": self.only and self.git is True,
        }
        for case, found in contradictions.items():
            if found:
                raise Code.BAD_REQUEST.error(case=case)


class Resolved(Request, frozen=True, kw_only=True):
    """A checked request that gave `at` or `to`. For a switch, its point is where the two attempts parted."""

    place: int | None = None

    @property
    def point(self) -> Point:
        return replace(super().point, place=self.place)


class AboutRewind(Struct, frozen=True, kw_only=True, rename="camel"):
    rewind_id: str


class UndoRequest(AboutRewind, frozen=True, kw_only=True, forbid_unknown_fields=True):
    on_conflict: OnConflict = "refuse"
    plan_id: str | None = None
    force: bool = False
    request_id: RequestId | None = None

    @property
    def choices(self) -> Choices:
        return Choices(on_conflict=self.on_conflict, git="if-safe")


class Question(Struct, frozen=True):
    text: str
    attachments: int


class Loss(Struct, frozen=True):
    """Something besides the undone turns that the new session will not have."""

    kind: Literal["schedule", "schedule-stays", "schedule-change", "goal", "goal-paused"]
    label: str


class Objection(Struct, frozen=True):
    plugin: str
    reason: str


class Preview(Plan, frozen=True, kw_only=True):
    running: bool
    busy: bool  # whether more than background jobs is running
    moves_conversation: bool
    switch_to: str | None  # the session that a switch goes to
    turn: int  # with `step`, where the request's point is
    step: int | None
    turns: int  # that leave the conversation, in whole or in part. For a switch: that the other attempt has of its own.
    queued: int
    leftovers_ticked: bool
    question: Question
    jobs: list[str]
    losses: list[Loss]
    veto: Objection | None
    needs_review: bool = True  # whether an edited question has to stop at this preview
    omitted: dict[str, int] = field(default_factory=dict)  # how many items each list leaves out


class UndoPreview(Struct, frozen=True, kw_only=True, rename="camel"):
    later_turns: int  # asked since the operation; they are archived with their session
    staying: list[str]  # the first of the files that those turns changed, and that stay changed
    staying_count: int
    conflicts: list[str]  # the first of them
    conflict_count: int
    unsure: list[str]  # those of `conflicts` that may be the user's
    switch_to: str | None  # the session that it goes back to, if it takes back the files of the later turns too
    running: bool
    queued: int
    jobs: list[str]
    veto: Objection | None
    needs_review: bool


class Sample(Struct, frozen=True):
    count: int
    paths: list[str]  # the first few


class GitLeft(Struct, frozen=True):
    partly: bool  # whether some of git's state did go back
    reasons: list[str]  # none if it only was not asked for


class Account(Struct, frozen=True, kw_only=True):
    """What an operation did, in brief. It is stored in the journal too."""

    changed: int  # files, and parts of git's state
    uncertain: Sample  # kept, because their author is uncertain
    left: Sample  # not restored, although the user did not ask to keep them
    listed: dict[str, int]  # the length of each of the outcome's lists
    git: GitLeft | None = None  # set if any of git's state was not put back
    installs: list[Install] = []
    unwatched: bool = False  # see `Plan`

    @property
    def is_whole(self) -> bool:
        """Whether nothing stayed that was meant to go back."""
        return not (self.git or self.left.count or self.uncertain.count)


class Outcome(Struct, frozen=True, kw_only=True, rename="camel"):
    rewind_id: str
    session_id: str  # the one to go on in
    new_session_id: str | None = None
    question: Question | None = None
    changes: list[Item]
    kept: list[Item]
    not_restorable: list[Item]
    git: list[GitItem] = []
    omitted: dict[str, int] = {}  # how many items each list leaves out
    account: Account | None = None
    jobs: list[str] = []  # the session's background jobs, which were left running
    undoable: bool = True  # false if the store could not record the operation


def beside_git(subject: Plan | Outcome) -> list[Item]:
    """What cannot be restored, less the row for `.git/HEAD` where git's own rows say more."""
    return [item for item in subject.not_restorable if not (subject.git and item.reason is Reason.GIT_HEAD)]
