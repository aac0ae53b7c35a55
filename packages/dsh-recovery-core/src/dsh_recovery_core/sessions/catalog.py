"""The sessions under one dsh home."""

import os
import re
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from dsh_recovery_core.catalogue import words
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.sessions import forks, naming, processes, replay
from dsh_recovery_core.sessions.facts import Damage, PastTurn, Process, Session, Tail
from dsh_recovery_core.sessions.lines import DamagedLog
from dsh_recovery_core.sessions.rows import Row, read_header, rows_backwards

FORMATS = (3, 4)
_LOG_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(?:\.zstd)?")
_MAX_NAME = 255


_SETTINGS = (
    *("permission/preset", "sandbox/mode", "approval/policy", "agent-preset/selected"),
    *("model/selection", "request/header", "plan/mode", "goal/change"),
)


class Sessions:
    """Reads logs and never writes. The calls block, so make them in a worker thread.

    dsh writes a running session's log up to 200 ms late. Call `Host.flush` first to see every event.
    """

    def __init__(self, home: Path) -> None:
        self._home = home
        self._known: dict[str, tuple[tuple[int, int], Session]] = {}
        self._parents: dict[str, str | None] = {}  # by log, of the forks whose header names none
        self._damage: dict[str, tuple[tuple[int, ...], Damage | None]] = {}  # by log, as of its last whole reading

    def all(self, *, since: int = 0) -> list[Session]:
        """Every session and subagent, most recently active first. An unreadable one has a `problem`.

        Logs last written before `since` are left out, unread.
        """
        return sorted(map(self._with_parent, self._listed(since)), key=lambda session: -session.last_event_at)

    def get(self, session_id: str) -> Session:
        """Raises `RecoveryError` with code `not-found`."""
        name = folder_name(session_id)
        if 0 < len(name) <= _MAX_NAME:
            for project in self._projects():
                folder = os.path.join(project, name)
                if os.path.isdir(folder) and (session := self._load(folder, self._archived())):
                    return self._with_parent(session)
        raise RecoveryError("not-found", words("error.not-found", session=repr(session_id[:100])), status=404)

    def resolve(self, text: str, folder: str | os.PathLike[str] | None = None) -> Session:
        """The session that a person means: by its id, a unique start of its id, or `last`.

        `last` is the root session that last began a turn, or was forked, in `folder`: by default, the current one.
        Raises `RecoveryError` with code `not-found` or `ambiguous-id`.
        """
        text = text.strip()
        if text.lower() == "last":
            return naming.last_in(os.curdir if folder is None else folder, self.all(), _asked_at)
        try:
            return self.get(text)
        except RecoveryError as error:
            if error.code != "not-found":
                raise
        return naming.starting_with(text, self.all())

    def short_ids(self) -> dict[str, str]:
        """For each root session's id, a start of it that `resolve` takes for no other."""
        return naming.short_ids(self.all())

    def subagents(self, session: Session, among: Collection[Session] | None = None) -> list[Session]:
        """The session's subagents, at any depth. Pass the result of `all` as `among` to avoid listing again."""
        rest = [other for other in (self.all() if among is None else among) if other.is_subagent]
        family = [session]
        for parent in family:
            family += [other for other in rest if other.parent_id == parent.id and other not in family]
        return family[1:]

    def tail(self, session: Session) -> Tail:
        """What was in progress where the log ends. Reads back only as far as the last prompt.

        This and the other methods that read events pass over damage. If the session has a `problem`, they raise
        `RecoveryError` with code `damaged-log`.
        """
        with _rows(session) as rows:
            return replay.tail(rows)

    def turns(self, session: Session) -> list[PastTurn]:
        """Every turn, oldest first. Reads the whole log."""
        with _rows(session) as rows:
            return replay.turns(rows)

    def damage(self, session: Session) -> Damage | None:
        """Reads the whole log, unless its events have been read to the end since it last changed."""
        with _readable(session):
            known = self._damage.get(session.log)
            if known is None or known[0] != _stamp(session):
                deque(self.events(session), maxlen=0)
        return self._damage[session.log][1]

    def salvage(self, session: Session) -> dict[str, Any] | None:
        """For `Host.create_like`: the last settings that can be read, if dsh cannot open the log for its damage."""
        if not self.damage(session):
            return None
        latest: dict[str, Any] = {}
        for kind, data in self.events(session, *_SETTINGS):
            latest.setdefault(kind, {"type": kind, "data": data})
        header = {"cwd": session.cwd, "agentPreset": session.preset}
        return {"header": header, "events": list(latest.values()), "folder": session.cwd}

    def events(self, session: Session, *types: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """The type and data of each event of these types, newest first, read as they are consumed."""
        return ((kind, data) for _, kind, data in self.timed_events(session, *types))

    def timed_events(self, session: Session, *types: str) -> Iterator[tuple[int, str, dict[str, Any]]]:
        """As `events`, with each one's time first."""
        return (event[1:] for event in self.numbered_events(session, *types))

    def numbered_events(self, session: Session, *types: str) -> Iterator[tuple[int, int, str, dict[str, Any]]]:
        """As `timed_events`, with each one's number in the log first. `Host.fork` takes such a number."""
        with _readable(session):
            stamp = _stamp(session)
        with _rows(session) as rows:
            for row in replay.noting_damage(rows, lambda found: self._damage.update({session.log: (stamp, found)})):
                if row.type in types:
                    yield row.seq, row.time, row.type, row.read(dict)

    def title(self, session: Session) -> str | None:
        return next((str(data.get("title", "")) for _, data in self.events(session, "session/title")), None)

    def is_reply_empty(self, session: Session) -> bool:
        """Whether the last turn's last reply had nothing but reasoning and blank text."""
        match next(self.events(session, "assistant/message", "turn/start"), None):
            case "assistant/message", {"message": {"content": list(parts)}}:
                said = [part for part in parts if isinstance(part, dict) and part.get("type") != "reasoning"]
                return all(part.get("type") == "text" and not str(part.get("text", "")).strip() for part in said)
        return False

    def is_held(self, session: Session) -> bool:
        """Whether any dsh has the session open, running or idle."""
        return processes.is_locked(Path(session.log).with_name("session.lock"))

    def is_running(self, session: Session, loaded: Mapping[str, bool] | None = None) -> bool:
        """Whether the session is in a turn, in any dsh. Inside dsh, pass `Host.loaded()`: the log can lag."""
        # dsh closes a cut turn when it loads the session. So if a dsh has it open, an open turn is running.
        is_open = session.last_turn is not None and session.last_turn.is_open
        return bool(loaded and loaded.get(session.id)) or (is_open and self.is_held(session))

    def processes(self, session: Session) -> list[Process]:
        """The processes that the session or its subagents have started, and that still run."""
        return [process for _, process in self._started_by(session, None)]

    def orphans(self, session: Session, *, among: Collection[Session] | None = None) -> list[Process]:
        """Processes that the session or its subagents started under a dsh that has since died."""
        found = self._started_by(session, among)
        if found and self.is_held(session):
            with _rows(session) as rows:
                opened_at = next((row.time for row in rows if row.type == "session/end-seed"), 0)
            found = [(started_at, process) for started_at, process in found if started_at < opened_at]
        return [process for _, process in found]

    def _started_by(self, session: Session, among: Collection[Session] | None) -> list[tuple[int, Process]]:
        return processes.started_for({session.id, *(child.id for child in self.subagents(session, among))})

    def _listed(self, since: int = 0) -> Iterator[Session]:
        archived = self._archived()
        found = (self._load(folder, archived, since) for project in self._projects() for folder in _folders(project))
        return filter(None, found)

    def _with_parent(self, session: Session) -> Session:
        if session.parent_id or not session.is_fork:
            return session
        if session.log not in self._parents:
            if recorded := forks.recorded_parent(self._home, session.id):
                self._parents[session.log] = recorded
            elif cut := forks.last_inherited(session, _rows):  # there is none until dsh has written the whole copy
                self._parents[session.log] = forks.first_with(cut, session, self._listed(), _rows)
        return replace(session, parent_id=self._parents.get(session.log))

    def has_database(self) -> bool:
        """Whether a newer dsh has kept sessions in its optional SQLite store. We cannot read those."""
        return (self._home / "sessions" / ".segments" / "sessions.sqlite").exists()

    def _projects(self) -> list[str]:
        return _folders(os.path.join(self._home, "sessions"))

    def _archived(self) -> frozenset[str]:
        path = self._home / "storages" / "workspace.json"
        try:
            return frozenset(msgspec.json.decode(path.read_bytes())["global"].get("archivedSessionIds", ()))
        except FileNotFoundError:
            return frozenset()
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            # Assuming that none is archived would let a plugin continue sessions that the user has archived.
            raise RecoveryError("damaged-archive-list", f"{path} cannot be read: {error}") from None

    def _load(self, folder: str, archived: frozenset[str], since: int = 0) -> Session | None:
        try:
            logs = [(int(found[1] or 0), found[0]) for found in map(_LOG_NAME.fullmatch, os.listdir(folder)) if found]
            if not logs:
                return None
            version, name = max(logs)
            log = os.path.join(folder, name)
            stat = os.stat(log)
        except OSError:
            return None  # removed since it was listed
        if since and stat.st_mtime * 1000 < since:
            return None
        stamp = (stat.st_size, stat.st_mtime_ns)
        known = self._known.get(log)
        if known is None or known[0] != stamp:
            blank = Session(id=_session_id(folder), log=log, format=version, last_event_at=int(stat.st_mtime * 1000))
            known = self._known[log] = (stamp, _read(blank))
        return replace(known[1], archived=True) if known[1].id in archived else known[1]


def folder_name(session_id: str) -> str:
    """A session id, escaped as dsh does for a folder name. It holds no separator, and is never `.` or `..`."""

    def escape(found: re.Match[str]) -> str:
        units = found[0].encode("utf-16-be", "surrogatepass").hex("~", 2).upper()
        return f"~{units}"

    return re.sub(r"[^A-Za-z0-9._-]+|\A\.\.?\Z", escape, session_id)


def _session_id(folder: str) -> str:
    def unescape(found: re.Match[str]) -> str:
        return bytes.fromhex(found[0].replace("~", "")).decode("utf-16-be", "replace")

    return re.sub(r"(?:~[0-9A-F]{4})+", unescape, os.path.basename(folder))


def _folders(parent: str) -> list[str]:
    try:
        with os.scandir(parent) as entries:
            return [entry.path for entry in entries if entry.is_dir()]
    except OSError:
        return []


def _read(session: Session) -> Session:
    if session.format not in FORMATS:
        age = "newer" if session.format > max(FORMATS) else "older"
        return replace(session, problem=f"its log has format {session.format}, {age} than this release reads")
    compressed = session.log.endswith(".zstd")
    try:
        with open(session.log, "rb", buffering=0) as file:
            header = read_header(file, compressed)
            session = replace(
                session,
                id=header.id,
                created_at=header.created_at,
                cwd=header.cwd,
                parent_id=header.parent_session,
                is_subagent=header.origin == "subagent",
                is_fork=header.is_seeded and header.origin != "subagent",
                preset=header.agent_preset,
            )
            turn, time, damaged = replay.last_turn(rows_backwards(file, compressed))
    except (DamagedLog, OSError) as error:
        return replace(session, problem=f"its log is damaged: {error}")
    return replace(session, last_turn=turn, last_event_at=time or header.created_at, damaged=damaged)


def _asked_at(session: Session) -> int:
    """A log's last event is no guide: dsh also writes to idle sessions, as when it stops."""
    with suppress(RecoveryError), _rows(session) as rows:
        return max(session.created_at, next((row.time for row in rows if row.type == "turn/start"), 0))
    return session.last_event_at


def _stamp(session: Session) -> tuple[int, ...]:
    stat = os.stat(session.log)
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


@contextmanager
def _rows(session: Session) -> Iterator[Iterator[Row]]:
    with _readable(session), open(session.log, "rb", buffering=0) as file:
        yield rows_backwards(file, session.log.endswith(".zstd"))


@contextmanager
def _readable(session: Session) -> Iterator[None]:
    try:
        if session.problem:
            raise DamagedLog(session.problem)
        yield
    except (DamagedLog, OSError) as error:
        raise RecoveryError("damaged-log", words("error.damaged-log", session=session.id, cause=error)) from None
