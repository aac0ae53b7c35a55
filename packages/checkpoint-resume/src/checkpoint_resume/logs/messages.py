"""The conversation in a log: the user's requests, the agent's answers and its todo list."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from checkpoint_resume.config import NAME
from dsh_recovery_core import Session, Sessions


class Request(NamedTuple):
    text: str
    is_summary: bool = False  # it is the summary that an earlier hand-over left, not the user's own words


class Todo(NamedTuple):
    content: str
    status: str


def requests(sessions: Sessions, session: Session) -> Iterator[Request]:
    """Newest first, with any that a crash took before the model saw it."""
    yield from (Request(each.text) for each in reversed(sessions.tail(session).unseen))
    yield from filter(None, (request_in(data) for _, data in sessions.events(session, "user/message")))


def request_in(message: dict[str, Any]) -> Request | None:
    author = _author(message)
    return Request(text_of(message), is_summary=author == NAME) if author in ("user", NAME) else None


def queued(sessions: Sessions, session: Session) -> list[str]:
    """The user's prompts that were still waiting for their turn, oldest first."""
    tail = sessions.tail(session)
    return [each.text for each in (*tail.inbox, *tail.dropped) if each.source == "user"]


def open_todos(written: dict[str, Any]) -> list[Todo]:
    """The open items of a `todo/write` event, those in progress first."""
    todos = [Todo(each.get("content", ""), each.get("status", "")) for each in written.get("todos", ())]
    return [todo for status in ("in_progress", "pending") for todo in todos if todo.status == status]


def last_answer(sessions: Sessions, session: Session) -> str | None:
    texts = (text_of(data.get("message", {})) for _, data in sessions.events(session, "assistant/message"))
    return next((text for text in texts if text.strip()), None)


def last_turn_started_at(sessions: Sessions, session: Session) -> int:
    return next((at for at, _, _ in sessions.timed_events(session, "turn/start")), 0)


def summary_sent_to(sessions: Sessions, session: Session) -> str | None:
    """The summary that a hand-over left in this session, whether or not the model has read it."""
    splices = sessions.events(session, "agent/inbox/spliced")
    inserted = (message for _, splice in splices for message in splice.get("inserted", ()))
    return next((text_of(message) for message in inserted if _author(message) == NAME), None)


def text_of(message: dict[str, Any]) -> str:
    return "\n".join(part["text"] for part in message.get("content", ()) if part.get("type") == "text")


def _author(message: dict[str, Any]) -> object:
    return message.get("source", {}).get("kind")
