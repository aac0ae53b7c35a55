"""A session as a rewind sees it: its turns, and the sessions that it inherited them from."""

import os
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace

from dsh_recovery_core import Message, PastTurn, RecoveryError, Session, Sessions
from recover_context.dsh.requests import Question
from recover_context.engine import Lineage, spans
from recover_context.errors import Code


class _Origin(Struct, frozen=True):
    """Where a session was forked. That never changes, since a log is only added to."""

    log: str
    parent_id: str | None
    last_inherited_turn: int


_ANCESTORS = WeakKeyDictionary[Sessions, dict[str, _Origin]]()  # by session id


class Conversation(Struct, frozen=True):
    session: Session
    turns: list[PastTurn]
    lineage: Lineage

    def turn(self, number: int) -> PastTurn:
        for turn in self.turns:
            if turn.number == number:
                return turn
        raise unknown_turn(number, [turn.number for turn in self.turns])

    def attachments(self, number: int) -> list[dict[str, Any]]:
        prompt = self.turn(number).prompt
        return [part for part in prompt.content if part.get("type") != "text"] if prompt else []

    def question(self, number: int) -> Question:
        prompt = self.turn(number).prompt
        return Question(prompt.text if prompt else "", len(self.attachments(number)))

    def turns_since(self, seconds: float) -> list[int]:
        return [turn.number for turn in self.turns if turn.started_at >= seconds * 1000]

    def is_first_question(self, number: int) -> bool:
        return not any(turn.prompt for turn in self.turns if turn.number < number)

    @property
    def last_prompt(self) -> str:
        return next((turn.prompt.text for turn in reversed(self.turns) if turn.prompt), "")


def unknown_turn(number: int, known: list[int]) -> RecoveryError:
    if not known:
        return Code.UNKNOWN_TURN.error(case="none", turn=number)
    return Code.UNKNOWN_TURN.error(turn=number, turns=spans(known))


def root_session(sessions: Sessions, session_id: str) -> Session:
    session = sessions.get(session_id)
    if session.is_subagent:
        raise Code.SUBAGENT.error(session=session.parent_id)
    return session


def read_conversation(sessions: Sessions, session_id: str) -> Conversation:
    session = root_session(sessions, session_id)
    turns = sessions.turns(session)
    if turns and turns[-1].prompt is None and (unseen := sessions.tail(session).unseen):
        turns[-1] = replace(turns[-1], prompt=unseen[0])  # asked, but not yet handed to the model
    return Conversation(session, turns, lineage_of(sessions, session))


def as_typed(sessions: Sessions, session: Session, prompt: Message) -> str:
    """A prompt's text as it was sent. In the history, dsh has reduced each @mention of a session to its label."""
    for _, splice in sessions.events(session, "agent/inbox/spliced"):
        for message in splice.get("inserted", []):
            if message.get("id") == prompt.id:
                return replace(prompt, content=message["content"]).text
    return prompt.text


def inherited_turns(turns: list[PastTurn]) -> int:
    return max((turn.number for turn in turns if turn.inherited), default=0)


def lineage_of(sessions: Sessions, session: Session) -> Lineage:
    """Reads each log back only to where it was forked, and an ancestor's only once."""
    cuts: dict[str, int] = {}
    known = _ANCESTORS.setdefault(sessions, {})
    with suppress(RecoveryError):  # an ancestor whose log is gone ends the line
        origin = _origin(sessions, session)
        while (parent := origin.parent_id) and parent not in cuts:
            cuts[parent] = origin.last_inherited_turn
            if parent not in known or not os.path.exists(known[parent].log):
                known[parent] = _origin(sessions, sessions.get(parent))
            origin = known[parent]
    return Lineage(session.id, tuple(cuts.items()))


def _origin(sessions: Sessions, session: Session) -> _Origin:
    return _Origin(session.log, session.parent_id, _last_inherited_turn(sessions, session) if session.parent_id else 0)


def _last_inherited_turn(sessions: Sessions, fork: Session) -> int:
    inherited = False
    for kind, data in sessions.events(fork, "session/end-seed", "turn/start"):
        if kind == "turn/start" and inherited:
            return int(data["turn"])
        inherited = inherited or bool(data.get("inherited"))
    return 0
