"""What a hand-over needs of one log, gathered in one pass. A log can be hundreds of MB, so little of it is kept."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain

from checkpoint_resume.config import Config
from checkpoint_resume.handover.task import tasks_in
from checkpoint_resume.logs import calls, messages
from checkpoint_resume.logs.calls import CUT_OFF, Event, Finished
from checkpoint_resume.logs.messages import Request, Todo
from checkpoint_resume.logs.work import Work, add_up
from dsh_recovery_core import OpenCall, Recovery, RecoveryError, Session, ToolCall, ToolResult

_MAX_KEPT = 50


class Ends:
    """The first and the latest of many texts, which are added newest first."""

    def __init__(self) -> None:
        self.kept: deque[str] = deque()  # oldest first
        self.left_out = 0

    def add(self, text: str) -> None:
        if len(self.kept) == _MAX_KEPT:
            self.kept.popleft()
            self.left_out += 1
        self.kept.appendleft(text)


@dataclass
class Digest:
    title: str | None = None
    requests: Ends = field(default_factory=Ends)  # as the user typed them
    tasks: Ends = field(default_factory=Ends)  # those that say something, and those that earlier hand-overs passed on
    todos: list[Todo] | None = None  # the open items of the latest list
    moves: list[tuple[int, str]] = field(default_factory=list)  # of the session's folder, newest first
    unfinished: list[ToolCall] = field(default_factory=list)
    work: Work = field(default_factory=Work)

    def note_request(self, request: Request) -> None:
        if not request.is_summary:
            self.requests.add(request.text)
        for task in reversed(tasks_in(request)):
            self.tasks.add(task)

    def note_all_but_calls(self, events: Iterable[Event]) -> Iterator[Event]:
        """Passes on the events of the calls."""
        for at, kind, data in events:
            if kind in calls.EVENTS:
                yield at, kind, data
            elif kind in calls.MOVES:
                self.moves.append((at, data.get("cwd", "")))
            elif kind == "session/title" and self.title is None:
                self.title = str(data.get("title", ""))
            elif kind == "todo/write" and self.todos is None:
                self.todos = messages.open_todos(data)
            elif kind == "user/message" and (request := messages.request_in(data)):
                self.note_request(request)


class Digests:
    def __init__(self, recovery: Recovery) -> None:
        self._recovery = recovery
        self._cached = lru_cache(maxsize=1024)(self._read)  # a `Session` is a new key whenever its log has grown

    def of(self, session: Session, root: Session | None = None, until: int | None = None) -> Digest:
        """`root` is a subagent's root session. Calls that began after `until` are not in the work. Blocks."""
        return self._cached(session, (root or session).id, (root or session).cwd, until)

    def _read(self, session: Session, root_id: str, workspace: str | None, until: int | None) -> Digest:
        sessions, digest, running = self._recovery.sessions, Digest(), list[OpenCall]()

        def add_up_calls(events: Iterable[Event]) -> None:
            place = calls.Place(session, root_id, workspace, tuple(digest.moves))
            digest.unfinished = calls.unfinished_calls(running, place)
            at, no_result = session.last_event_at, ToolResult(is_error=True, output=CUT_OFF)
            cut = (Finished(call, no_result, at, at) for call in digest.unfinished)
            made = chain(cut, calls.finished_calls(events, place))
            told = (each for each in made if until is None or each.started_at <= until)
            digest.work = add_up(told, self._recovery.config(Config).test_commands)

        with suppress(RecoveryError):
            tail = sessions.tail(session)
            running = tail.open_calls
            for message in reversed(tail.unseen):
                digest.note_request(Request(message.text))
        with suppress(RecoveryError):  # with an unreadable log, the checkpoints can still be handed over
            kinds = (*calls.EVENTS, *calls.MOVES, "session/title", "todo/write", "user/message")
            add_up_calls(digest.note_all_but_calls(sessions.timed_events(session, *kinds)))
            # The log is read backwards, so a move is found only after the calls whose paths it changes.
            if digest.moves:
                add_up_calls(sessions.timed_events(session, *calls.EVENTS))
        return digest
