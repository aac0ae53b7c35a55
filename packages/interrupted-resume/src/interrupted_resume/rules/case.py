"""What is known about one session when it is judged. Times are milliseconds since the epoch."""

import msgspec

from dsh_recovery_core import Claim, Damage, OpenCall, Session, Tail
from interrupted_resume.rules.endings import Ending


class Job(msgspec.Struct, frozen=True):
    """A command that dsh started and never saw end."""

    label: str
    call_id: str | None


class DeadSubagent(msgspec.Struct, frozen=True):
    session: Session
    open_calls: list[OpenCall]
    claim: Claim | None


class Prompt(msgspec.Struct, frozen=True):
    text: str
    at: int


class Failure(msgspec.Struct, frozen=True):
    """The error that ended a session's last turn."""

    code: str  # dsh's, such as RATE_LIMIT
    message: str
    at: int
    retries: int  # turns before it that failed too, since the model last answered or a person last wrote


class Case(msgspec.Struct, frozen=True, kw_only=True):
    """The facts about one root session. The fields after `held` are filled in only if it has lost work."""

    session: Session
    ending: Ending = Ending.COMPLETED
    damage: Damage | None = None
    for_program: bool = False  # judged for the headless job or SDK program that is in charge of it
    failure: Failure | None = None
    running: bool = False  # our dsh is running a turn of it
    unsaved: bool = False  # its turn has ended in our dsh, but the log does not show that yet
    held: bool = False  # another process has it open
    subagents: list[DeadSubagent] = []
    jobs: list[Job] = []
    has_goal: bool = False  # a goal was driving its turns, and dsh has disarmed it
    folder_exists: bool = True
    prompt: Prompt | None = None  # the last one that a person sent
    tail: Tail | None = None
    claim: Claim | None = None
    # A probe is another session that is trying the model again after an error. This is when it was last active.
    probe_at: int | None = None

    @property
    def turn(self) -> int:
        return self.session.last_turn.number if self.session.last_turn else 0

    @property
    def cut_sessions(self) -> list[Session]:
        """The session and its dead subagents. A claim covers the last turn of each."""
        return [self.session, *(child.session for child in self.subagents)]

    @property
    def open_calls(self) -> list[OpenCall]:
        own = self.tail.open_calls if self.tail else []
        return [*own, *(call for child in self.subagents for call in child.open_calls)]
