"""Which sessions are on offer, and why the others are not."""

from contextlib import suppress

import msgspec
from anyio import to_thread

from checkpoint_resume.config import Config
from checkpoint_resume.errors import Code, wire_code
from checkpoint_resume.handover.sources import Source, Sources
from checkpoint_resume.handover.story import Stories
from checkpoint_resume.handover.summary import CHECKPOINTS_TOLD, Story
from checkpoint_resume.logs.messages import last_turn_started_at, summary_sent_to
from checkpoint_resume.masking import excerpt
from checkpoint_resume.recording.rules import MAX_ARG_SUMMARY
from checkpoint_resume.store import Store, Survey
from dsh_recovery_core import Language, Recovery, RecoveryError, Session, say


class Candidate(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    session_id: str
    steps: int
    last_timestamp: int
    last_step_type: str
    last_tool_name: str
    last_summaries: list[str]
    title: str | None
    folder: str | None
    ending: str
    unfinished: bool
    summary: str


class Withheld(msgspec.Struct, frozen=True, rename="camel"):
    session_id: str
    reason: str
    code: str
    title: str | None = None


class Waiting(msgspec.Struct, frozen=True, rename="camel"):
    """A hand-over whose new session has had no prompt yet. dsh hides it, and may reuse it as a new session."""

    new_session_id: str
    session_id: str | None
    title: str | None
    folder: str | None
    summary: str


class HandedOver(msgspec.Struct, frozen=True, rename="camel"):
    session_id: str
    new_session_id: str


class Listing(msgspec.Struct, frozen=True, rename="camel"):
    candidates: list[Candidate]
    withheld: list[Withheld]
    waiting: list[Waiting]
    handed_over: list[HandedOver]


async def list_sessions(recovery: Recovery, caller_id: str | None = None, language: Language | None = None) -> Listing:
    """Recent sessions with a checkpoint or unfinished work. `caller_id` is listed although it runs, since it asks."""
    survey = await to_thread.run_sync(recovery.instance(Store).survey)
    sources = recovery.instance(Sources)
    candidates = []
    withheld = [
        Withheld(session_id, say(error.text, language or "en"), wire_code(error))
        for session_id, error in survey.refused.items()
    ]
    for source in await sources.load(*survey.counts, *await to_thread.run_sync(_left_unfinished, recovery, survey)):
        if not (source.checkpoints or source.unfinished):
            continue
        objection = await sources.objection(source, language=language)
        if objection and not (source.id == caller_id and objection.code == Code.SESSION_RUNNING):
            held = Withheld(source.id, say(objection.text, language or "en"), wire_code(objection), source.title)
            withheld += [held] if source.checkpoints else []
        elif not (story := await recovery.instance(Stories).of(source, look=False)).is_empty or source.is_stuck:
            candidates.append(candidate(source, story))
    candidates.sort(key=lambda each: (not each.unfinished, -each.last_timestamp))
    handed_over = await to_thread.run_sync(_handed_over, recovery, survey.handed_over)
    return Listing(candidates, withheld, await to_thread.run_sync(waiting, recovery), handed_over)


def candidate(source: Source, story: Story) -> Candidate:
    last = source.checkpoints[-1] if source.checkpoints else None
    return Candidate(
        session_id=source.id,
        steps=len(source.checkpoints),
        last_timestamp=last.timestamp if last else source.session.last_event_at if source.session else 0,
        last_step_type=last.step_type if last else "",
        last_tool_name=last.tool_name if last else "",
        last_summaries=[excerpt(each.arg_summary, MAX_ARG_SUMMARY) for each in source.checkpoints[-CHECKPOINTS_TOLD:]],
        title=source.title,
        folder=source.folder,
        ending=source.ending,
        unfinished=source.unfinished,
        summary=story.summary,
    )


def _handed_over(recovery: Recovery, handed_over: dict[str, str]) -> list[HandedOver]:
    """Those whose new session can still be opened."""
    found = ((recovery.instance(Sources).find(new_id), source_id) for new_id, source_id in handed_over.items())
    return [HandedOver(source_id, new.id) for new, source_id in found if new and not new.archived]


def waiting(recovery: Recovery) -> list[Waiting]:
    """Found by their logs, because a summary goes on waiting after its source's marker has expired. Blocks."""
    blank = (new for new in recovery.sessions.all() if not (new.last_turn or new.archived))
    return list(filter(None, (_origin(recovery, new) for new in blank)))


def origin(recovery: Recovery, session_id: str) -> Waiting | None:
    """The hand-over that made this session, if one did. Blocks."""
    new = recovery.instance(Store).source_of(session_id) and recovery.instance(Sources).find(session_id)
    return _origin(recovery, new) if new else None


def _origin(recovery: Recovery, new: Session) -> Waiting | None:
    with suppress(RecoveryError):  # an unreadable log is not worth opening
        if summary := summary_sent_to(recovery.sessions, new):
            source_id = recovery.instance(Store).source_of(new.id)
            old = recovery.instance(Sources).find(source_id) if source_id else None
            return Waiting(new.id, old.id if old else None, recovery.sessions.title(old or new), new.cwd, summary)
    return None


def _left_unfinished(recovery: Recovery, survey: Survey) -> list[str]:
    """The recent sessions that did not finish, and that nobody has handed over or dismissed, but have no checkpoint."""
    oldest = recovery.now() - recovery.config(Config).max_age_ms
    found = []
    for session in recovery.sessions.all():
        turn = session.last_turn
        if not turn or session.last_event_at < oldest or session.id in survey.counts:
            continue
        if session.is_subagent or session.archived or session.problem or session.id in survey.refused:
            continue
        if turn.ending == "completed" and recovery.instance(Sources).ending(session) in ("completed", "unknown"):
            continue
        claim, marker = recovery.handled(session), recovery.instance(Store).marker(session.id)
        is_marked = marker and not 0 < marker.completed_at < last_turn_started_at(recovery.sessions, session)
        if not is_marked and (claim is None or claim.action in ("skip", "continue")):
            found.append(session.id)
    return found
