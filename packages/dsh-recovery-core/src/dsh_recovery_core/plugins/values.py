"""What hooks receive and return."""

import json
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import msgspec

from dsh_recovery_core.catalogue import Language, Text
from dsh_recovery_core.sessions.facts import Session


class LiveSession(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """A session or subagent that dsh has loaded."""

    id: str
    root_id: str  # the same as `id`, unless this is a subagent
    turn: int  # the root session's latest turn; 0 before its first
    step: int = 0  # the latest step of that turn; 0 before its first
    workspace: str | None = None  # the folder that the root session was started in
    cwd: str | None = None  # where relative paths resolve now


class ToolCall(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """A call by the model. `tool_use` says what it does."""

    id: str
    name: str
    arguments: dict[str, Any]  # `command` and `input` are cut at 1,048,576 characters, and other strings at 4,096
    session: LiveSession
    cut: tuple[str, ...] = ()  # the names of the text arguments that were cut
    in_persistent_shell: bool = False
    at: int = 0  # when dsh was ready to run it, in ms since 1970; 0 if that is not known

    @classmethod
    def from_log(cls, id: str, name: str, arguments: object, session: LiveSession) -> Self:
        """The log may hold `arguments` as the text that the model wrote, which need not be valid JSON."""
        try:
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        except (ValueError, RecursionError):
            arguments = {}
        return cls(id=id, name=name, arguments=arguments if isinstance(arguments, dict) else {}, session=session)


class ToolResult(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """How a tool call, or the job that it left running, ended.

    At most one of the two ids is set. `recovery_job_ended` later carries the same id in the same field.
    """

    is_error: bool = False  # false for a command that ran and failed: see `exit_code`
    exit_code: int | None = None  # None unless a shell command ran to its end
    output: str = ""  # the end of a shell command's output
    job_id: str | None = None  # the command goes on in the background, so it has no result yet
    released_early: bool = False  # the tool started before this plugin's `recovery_before_tool` had finished
    leftover_job_id: str | None = None  # the call has its result, but something that it started is still running
    at: int = 0  # when the call returned, in ms since 1970; 0 if that is not known


@dataclass(frozen=True)
class Intent:
    """What a plugin is about to do to a root session."""

    action: Literal["continue", "hand-over", "rewind"]
    session: Session
    _: KW_ONLY
    automatic: bool = False
    language: Language = "en"
    # These three are set only when `action` is "rewind".
    operation: Literal["rewind", "revert", "undo"] | None = None
    turn: int | None = None  # the turn that is rewound or reverted
    step: int | None = None  # the step within `turn`, or None for the whole turn


class Restored(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """An operation that has put a workspace's files, a conversation, or both back to an earlier state."""

    id: str
    kind: Literal["rewind", "revert", "undo", "restore"]
    session_id: str  # the session that it acted on
    new_session_id: str | None = None  # the session that takes its place, if the conversation moved
    workspace: str | None = None
    turn: int | None = None
    step: int | None = None  # the step within `turn`, or None for the whole turn
    paths: tuple[str, ...] = ()  # what it wrote or deleted, relative to `workspace`


@dataclass(frozen=True)
class Veto:
    """Denies an action or, with `retry_in_ms`, defers it for that long. Core fills in `plugin`."""

    reason: str
    _: KW_ONLY
    retry_in_ms: int | None = None
    plugin: str = ""


@dataclass(frozen=True)
class Off:
    """Why a plugin is off: `rival` is active in dsh. If `rival` is None, `enabled` is false in the plugin's config."""

    rival: str | None = None


@dataclass(frozen=True)
class Tool:
    """A tool for the model. `handler(arguments, session)` returns JSON data; dsh does not validate `arguments`."""

    name: str
    description: str
    parameters: dict[str, Any]
    handler: Callable[[dict[str, Any], LiveSession], Any]


@dataclass(frozen=True)
class Command:
    """A slash command. `handler(text after the name, session)` returns the text to show.

    If Python dies during it, the next Python calls `after_crash` with the same and the time at which it was sent.
    """

    name: str
    description: str | Text
    hint: str
    handler: Callable[[str, LiveSession], Any]
    after_crash: Callable[[str, LiveSession, int], Any] | None = None


@dataclass(frozen=True)
class Route:
    """An HTTP route under `/api/`, behind dsh's authentication.

    With a `body` type it is a POST: `handler(body)` gets the validated JSON, and its result is sent as
    `{ok: true, value}`. Without one, it is a GET: the result of `handler()` is sent as it is.
    """

    path: str
    handler: Callable[..., Any]
    body: type | None = None


@dataclass(frozen=True)
class Finding:
    """A line of `dsh-recovery doctor`. A `problem` makes it exit with 1."""

    level: Literal["ok", "note", "problem"]
    text: str
    cure: str | None = None
