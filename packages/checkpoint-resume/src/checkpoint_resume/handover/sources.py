"""A source is a session that may be handed over. This gathers its present state, and says if that forbids it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from anyio import to_thread

from checkpoint_resume.errors import Code
from checkpoint_resume.handover.digest import Digests
from checkpoint_resume.handover.task import says_something
from checkpoint_resume.logs.messages import requests
from checkpoint_resume.store import Checkpoint, Store
from dsh_recovery_core import Damage, Intent, Language, Recovery, RecoveryError, Session


@dataclass(frozen=True)
class Source:
    id: str
    checkpoints: list[Checkpoint]
    session: Session | None  # None if its log is gone or unreadable
    subagents: Sequence[Session]
    lost_subagents: Sequence[Session]  # those that a crash cut, and that nobody has dealt with
    title: str | None
    ending: str  # `running`, or what `Sources.ending` gives
    language: Language
    damage: Damage | None = None

    @property
    def unfinished(self) -> bool:
        return self.ending not in ("completed", "running", "unknown")

    @property
    def folder(self) -> str | None:
        return self.session.cwd if self.session else None

    @property
    def is_stuck(self) -> bool:
        """Whether it cannot be continued in place, so that a hand-over is the only way on."""
        turn = self.session.last_turn if self.session else None
        overflowed = turn is not None and turn.error_code == "CONTEXT_WINDOW_EXCEEDED"
        return overflowed or self.damage is not None


class _Heading(NamedTuple):
    title: str | None = None
    last_prompt: str = ""  # the last that says something, since a closing "thanks" tells no language
    asked_at: int = 0


class _Condition(NamedTuple):
    damage: Damage | None = None
    is_reply_empty: bool = False


class Sources:
    def __init__(self, recovery: Recovery) -> None:
        self._recovery = recovery
        # An open tab asks every few seconds. A `Session` is a new cache key whenever its log has a newer event.
        self._heading = lru_cache(maxsize=256)(self._read_heading)
        self._is_reply_empty = lru_cache(maxsize=1024)(recovery.sessions.is_reply_empty)

    def find(self, session_id: str) -> Session | None:
        """The session, if it has a readable log. Blocks."""
        try:
            session = self._recovery.sessions.get(session_id)
        except RecoveryError as error:
            if error.code != "not-found":
                raise
            return None
        return None if session.problem else session

    def ending(self, session: Session, lost_subagent: bool = False) -> str:
        """How a session that is not running ended, in dsh's own word unless we know better. Blocks."""
        turn, condition = session.last_turn, self._condition_of(session)
        if condition.damage:
            return "damaged"
        if turn is None or turn.inherited:
            return "unknown"
        if session.is_cut or (lost_subagent and turn.ending == "completed"):
            return "interrupted"
        if turn.ending == "completed" and condition.is_reply_empty:
            return "empty"
        return "stopped" if turn.ending == "aborted" else turn.ending

    def handed_to(self, session_id: str) -> list[tuple[str, int]]:
        """The session's source, then that one's source, and so on, each with the time of its hand-over. Blocks.

        A fork has the sources of its parent.
        """
        handed: list[tuple[str, int]] = []
        seen = set()
        current: str | None = session_id
        while current and current not in seen:
            seen.add(current)
            session, source_id = self.find(current), self._recovery.instance(Store).source_of(current)
            if source_id:
                handed.append((source_id, session.created_at if session else self._recovery.now()))
            current = source_id or (session.parent_id if session else None)
        return handed

    async def load(self, *session_ids: str, for_story: bool = False) -> list[Source]:
        """`for_story` says that a running session's story is wanted too, so that one pass over its log serves both."""
        loaded = await self._recovery.host.loaded() if self._recovery.in_dsh and session_ids else {}
        for session_id in loaded.keys() & session_ids:
            await self._recovery.host.flush(session_id)
        return await to_thread.run_sync(self._load, session_ids, loaded, for_story)

    async def objection(
        self, source: Source, *, force: bool = False, language: Language | None = None
    ) -> RecoveryError | None:
        """Why it cannot be handed over now. `force` passes over other plugins' vetoes, and nothing else.

        Those plugins are asked for their reason in `language`, by default the session's own.
        """
        if source.session is None:
            return None
        if source.session.archived:
            return Code.SESSION_ARCHIVED.error()
        intent = Intent("hand-over", source.session, language=language or source.language)
        if not force and (veto := await self._recovery.veto(intent)):
            return Code.VETOED.error(plugin=veto.plugin, reason=veto.reason)
        if source.ending == "running":
            return Code.SESSION_RUNNING.error()
        return None

    def _load(self, session_ids: tuple[str, ...], loaded: dict[str, bool], for_story: bool) -> list[Source]:
        everyone = self._recovery.sessions.all() if session_ids else []
        return [self._source(session_id, everyone, loaded, for_story) for session_id in session_ids]

    def _source(self, session_id: str, everyone: list[Session], loaded: dict[str, bool], for_story: bool) -> Source:
        sessions = self._recovery.sessions
        checkpoints = self._recovery.instance(Store).checkpoints(session_id)
        session, heading, ending = self.find(session_id), _Heading(), "unknown"
        subagents = sessions.subagents(session, everyone) if session else []
        lost, damage = [], None
        if session:
            is_running = any(sessions.is_running(each, loaded) for each in (session, *subagents))
            with suppress(RecoveryError):  # a log that is damaged further back can still be handed over
                heading = self._heading(session, for_story or not is_running)
            if is_running:
                ending = "running"
            else:
                lost = [each for each in subagents if self._is_lost(each, heading.asked_at)]
                ending, damage = self.ending(session, bool(lost)), self._condition_of(session).damage
        language = self._recovery.language(heading.last_prompt)
        return Source(session_id, checkpoints, session, subagents, lost, heading.title, ending, language, damage)

    def _condition_of(self, session: Session) -> _Condition:
        with suppress(RecoveryError):
            return _Condition(self._recovery.sessions.damage(session), self._is_reply_empty(session))
        return _Condition()

    def _read_heading(self, session: Session, for_story: bool) -> _Heading:
        sessions = self._recovery.sessions
        # The title is near the start of the log. The pass that finds it serves the story too.
        title = self._recovery.instance(Digests).of(session).title if for_story else sessions.title(session)
        last = sessions.tail(session).last_prompt
        texts = (each.text for each in requests(sessions, session))
        return _Heading(title, next(filter(says_something, texts), last.text if last else ""), last.at if last else 0)

    def _is_lost(self, subagent: Session, asked_at: int) -> bool:
        """Whether a crash cut the subagent, and its root has been neither prompted nor continued since.

        Its own log cannot tell, because dsh never closes a cut subagent's turn.
        """
        if not subagent.is_cut or subagent.last_event_at < asked_at:
            return False
        claim = self._recovery.handled(subagent)
        return claim is None or claim.action != "continue"
