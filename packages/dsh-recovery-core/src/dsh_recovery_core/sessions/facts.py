"""What the reader reports about a session. Times are milliseconds since the epoch."""

from typing import Any

import msgspec


class _Fact(msgspec.Struct, frozen=True, rename="camel"):
    pass


class LastTurn(_Fact, frozen=True, kw_only=True):
    """How the last turn ended. A turn with no recorded end is `interrupted`, even while it runs."""

    number: int
    ending: str  # completed, interrupted, aborted, error, blocked, forked, max-tokens
    cause: str | None = None  # of an abort: user, disposed, parent, hook
    error: str | None = None
    error_code: str | None = None  # such as RATE_LIMIT or CONTEXT_WINDOW_EXCEEDED
    is_open: bool = False
    inherited: bool = False  # copied from the parent by a fork


class Session(_Fact, frozen=True, kw_only=True):
    """A log's header and its last turn. With a `problem`, the other fields may be blank."""

    id: str
    log: str
    format: int
    created_at: int = 0
    cwd: str | None = None
    parent_id: str | None = None
    is_subagent: bool = False
    is_fork: bool = False  # its `parent_id` is None if the parent can no longer be found
    preset: str | None = None  # the sdk and headless profiles set none
    last_turn: LastTurn | None = None
    last_event_at: int = 0
    archived: bool = False
    problem: str | None = None  # why nothing of the log can be read
    damaged: bool = False  # near its end. `Sessions.damage` also finds damage further back.

    @property
    def is_cut(self) -> bool:
        """Whether a crash or shutdown ended its last turn. A running turn looks the same: see `Sessions.is_running`."""
        turn = self.last_turn
        return turn is not None and not turn.inherited and (turn.ending == "interrupted" or turn.cause == "disposed")


class Damage(_Fact, frozen=True, kw_only=True):
    """The first unreadable place in a log. dsh refuses to open such a log, and we read around the damage."""

    offset: int  # in bytes
    events_before: int
    events_after: int  # those that can still be read

    @property
    def is_at_end(self) -> bool:
        """If so, `dsh-recovery repair` mends it."""
        return not self.events_after


class Message(_Fact, frozen=True, kw_only=True):
    """A message in the user's role. `source` is `user` for a person; plugins and dsh use other words."""

    id: str
    source: str
    content: list[dict[str, Any]]
    at: int
    request_id: str | None = None  # set when it came through dsh's prompt call

    @property
    def text(self) -> str:
        return "\n".join(str(part.get("text", "")) for part in self.content if part.get("type") == "text")


class OpenCall(_Fact, frozen=True, kw_only=True):
    """A tool call whose outcome the log does not hold."""

    id: str
    name: str
    arguments: str  # JSON, as the model wrote it
    awaiting_approval: bool = False  # if true, the tool never ran


class Tail(_Fact, frozen=True, kw_only=True):
    """What was in progress where the log ends."""

    last_prompt: Message | None  # the user's last prompt, whether or not the model saw it
    inbox: list[Message]  # messages that are queued for a later step or turn
    unseen: list[Message]  # prompts taken from the inbox that the model never got
    dropped: list[Message]  # prompts cancelled from the inbox as the last turn was cut
    open_calls: list[OpenCall]
    finished_calls: int  # in the last turn
    retried_at: int = 0  # when the user last pressed dsh's own Continue, which sends no text


class PastTurn(_Fact, frozen=True, kw_only=True):
    number: int
    start_seq: int
    end_seq: int | None
    started_at: int
    prompt: Message | None  # None where a job, a subagent or a plugin started the turn
    inherited: bool


class Process(_Fact, frozen=True, kw_only=True):
    pid: int
    command: str
