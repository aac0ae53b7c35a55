"""What a rewind of the conversation stops or drops besides the undone turns, and what it moves to the new session."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from dsh_recovery_core import Recovery, Session, Sessions, shorten
from recover_context.dsh.context import in_thread, moves_conversations
from recover_context.dsh.requests import Loss

_SCHEDULE_ID = re.compile(r"schedule-[0-9a-f-]{36}")
_CHANGE_SCHEDULES = {"schedule_edit", "schedule_update", "schedule_delete"}
_CALLS = ("tool/call", "tool/ptc-dispatch")  # the second is a call from inside `run_code`, logged with its result


async def losses(recovery: Recovery, session: Session, since: int) -> list[Loss]:
    """`since` is when the first undone turn started."""
    belongings = await recovery.host.belongings(session.id) if await moves_conversations(recovery) else {}
    return await in_thread(_losses, recovery.sessions, session, since, belongings)


def for_fork(sessions: Sessions, source: Session, since: int, belongings: dict[str, Any]) -> dict[str, Any]:
    """The belongings that go on in the fork: the pin, and each schedule that the undone turns did not make."""
    undone = _schedules_made(sessions, source, since) if belongings.get("schedules") else set()
    schedules = [each for each in belongings.get("schedules", []) if each["id"] not in undone]
    return {"pinned": belongings.get("pinned", False), "schedules": schedules}


async def running_jobs(recovery: Recovery, session: Session) -> list[str]:
    """The commands of the background jobs of a session and its subagents."""
    if await recovery.held_elsewhere(session):
        family = [session, *await in_thread(recovery.sessions.subagents, session)]
        labels = [label for each in family for label in await in_thread(_logged_jobs, recovery.sessions, each)]
    else:
        labels = await recovery.host.jobs(session.id) if recovery.in_dsh else []
    return [shorten(label, 200) for label in labels]


def _losses(sessions: Sessions, session: Session, since: int, belongings: dict[str, Any]) -> list[Loss]:
    own, elsewhere = belongings.get("schedules", []), belongings.get("schedulesElsewhere", [])
    made = _schedules_made(sessions, session, since) if own or elsewhere else set()
    found = [Loss("schedule", each["title"]) for each in own if each["id"] in made]
    found += [Loss("schedule-stays", each["title"]) for each in elsewhere if each["id"] in made]
    if {call["name"] for call in _since(sessions, session, since, *_CALLS)} & _CHANGE_SCHEDULES:
        found.append(Loss("schedule-change", ""))
    return found + _goal(sessions, session, since)


def _goal(sessions: Sessions, session: Session, since: int) -> list[Loss]:
    """A fork has the goal that was set before its cut. dsh does not work on it there until the user resumes it."""
    changes = [(at, data.get("goal")) for at, _, data in sessions.timed_events(session, "goal/change")]
    now = changes[0][1] if changes else None
    if not now or now["phase"] == "complete":
        return []
    at_cut = next((goal for at, goal in changes if at <= since), None)
    label = shorten(now["objective"], 200)
    if not at_cut or at_cut["objective"] != now["objective"]:
        return [Loss("goal", label)]
    return [Loss("goal-paused", label)] if now["phase"] == "active" else []


def _schedules_made(sessions: Sessions, session: Session, since: int) -> set[str]:
    calls = [call for call in _since(sessions, session, since, *_CALLS) if call["name"] == "schedule_create"]
    call_ids = [call["callId"] for call in calls if "callId" in call]
    results = map(str, _since(sessions, session, since, "tool/result") if call_ids else [])
    texts = [*(str(call.get("content")) for call in calls), *(r for r in results if any(c in r for c in call_ids))]
    return {name for text in texts for name in _SCHEDULE_ID.findall(text)}


def _since(sessions: Sessions, session: Session, since: int, *types: str) -> Iterator[dict[str, Any]]:
    events = takewhile(lambda event: event[0] >= since, sessions.timed_events(session, *types))
    return (data for _, _, data in events)


def _logged_jobs(sessions: Sessions, session: Session) -> list[str]:
    """dsh logs `session/end-seed` whenever it loads a session. No job outlives that."""
    events = sessions.events(session, "job/registered", "job/settled", "session/end-seed")
    jobs = list(takewhile(lambda event: event[0] != "session/end-seed", events))
    ended = {data["jobId"] for kind, data in jobs if kind == "job/settled"}
    return [str(data.get("label", "")) for _, data in reversed(jobs) if data["jobId"] not in ended]
