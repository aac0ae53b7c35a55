"""Which sessions are on offer, and why the others are not."""

from contextlib import suppress

import msgspec
from anyio import to_thread

from checkpoint_resume.handover.sources import Source, Sources
from checkpoint_resume.handover.story import summary_sent_to
from checkpoint_resume.handover.summary import STEPS_TOLD
from checkpoint_resume.masking import excerpt
from checkpoint_resume.recording.steps import MAX_ARG_SUMMARY
from checkpoint_resume.store import Marker, Store
from dsh_recovery_core import Recovery, RecoveryError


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
    title: str | None = None


class Waiting(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """A hand-over whose new session has had no prompt yet. dsh's session list hides such a session."""

    session_id: str
    new_session_id: str
    title: str | None
    folder: str | None
    summary: str


class Listing(msgspec.Struct, frozen=True):
    candidates: list[Candidate] = []
    withheld: list[Withheld] = []
    waiting: list[Waiting] = []


async def list_sessions(recovery: Recovery, caller_id: str | None = None) -> Listing:
    """`caller_id` is a session that is running only because it asked: it sees its own checkpoints."""
    listing = Listing()
    sources = recovery.instance(Sources)
    for source in await sources.load(*await to_thread.run_sync(_unmarked, recovery, listing)):
        objection = await sources.objection(source)
        if objection and not (source.id == caller_id and objection.code == "session-running"):
            listing.withheld.append(Withheld(source.id, objection.message, source.story.title))
        elif source.checkpoints:
            listing.candidates.append(candidate(source))
    listing.candidates.sort(key=lambda each: (not each.unfinished, -each.last_timestamp))
    return listing


def candidate(source: Source) -> Candidate:
    last = source.checkpoints[-1]
    return Candidate(
        session_id=source.id,
        steps=len(source.checkpoints),
        last_timestamp=last.timestamp,
        last_step_type=last.step_type,
        last_tool_name=last.tool_name,
        last_summaries=[excerpt(each.arg_summary, MAX_ARG_SUMMARY) for each in source.checkpoints[-STEPS_TOLD:]],
        title=source.story.title,
        folder=source.session.cwd if source.session else None,
        ending=source.ending,
        unfinished=source.unfinished,
        summary=source.summary,
    )


def _unmarked(recovery: Recovery, listing: Listing) -> list[str]:
    """The fresh, unmarked sessions. What the files say of the others goes into `listing`."""
    store = recovery.instance(Store)
    found = []
    for session_id in store.session_ids():
        try:
            if not store.checkpoints(session_id):
                continue
            marker = store.marker(session_id)
        except RecoveryError as error:
            listing.withheld.append(Withheld(session_id, error.message))
            continue
        if marker is None:
            found.append(session_id)
        elif waiting := _waiting(recovery, marker):
            listing.waiting.append(waiting)
    return found


def _waiting(recovery: Recovery, marker: Marker) -> Waiting | None:
    find = recovery.instance(Sources).find
    with suppress(RecoveryError):  # a damaged log is not worth opening
        new = find(marker.new_session_id) if marker.new_session_id else None
        if new and not new.last_turn and not new.archived and (summary := summary_sent_to(recovery.sessions, new)):
            title = recovery.sessions.title(old) if (old := find(marker.session_id)) else None
            return Waiting(
                session_id=marker.session_id, new_session_id=new.id, title=title, folder=new.cwd, summary=summary
            )
    return None
