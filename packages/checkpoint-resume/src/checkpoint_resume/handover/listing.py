"""Which sessions are on offer, and why the others are not."""

from contextlib import suppress

import msgspec
from anyio import to_thread

from checkpoint_resume.errors import Code, wire_code
from checkpoint_resume.handover.sources import Sources
from checkpoint_resume.handover.story import Stories, Story
from checkpoint_resume.handover.summary import CHECKPOINTS_TOLD
from checkpoint_resume.logs.messages import summary_sent_to
from checkpoint_resume.masking import excerpt
from checkpoint_resume.recording.rules import MAX_ARG_SUMMARY
from checkpoint_resume.store import Store
from dsh_recovery_core import Language, Recovery, RecoveryError, say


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
    """The sessions with a fresh checkpoint. `caller_id` is listed although it runs, since it is the one asking."""
    survey = await to_thread.run_sync(recovery.instance(Store).survey)
    sources = recovery.instance(Sources)
    candidates = []
    withheld = [
        Withheld(session_id, say(error.text, language or "en"), wire_code(error))
        for session_id, error in survey.refused.items()
    ]
    for source in await sources.load(*survey.counts):
        objection = await sources.objection(source, language=language)
        if objection and not (source.id == caller_id and objection.code == Code.SESSION_RUNNING):
            withheld.append(
                Withheld(source.id, say(objection.text, language or "en"), wire_code(objection), source.title)
            )
        elif source.checkpoints:
            candidates.append(candidate(await recovery.instance(Stories).of(source)))
    candidates.sort(key=lambda each: (not each.unfinished, -each.last_timestamp))
    waiting = await to_thread.run_sync(_waiting, recovery, survey.handed_over)
    return Listing(candidates, withheld, waiting, await to_thread.run_sync(_handed_over, recovery, survey.handed_over))


def candidate(story: Story) -> Candidate:
    source = story.source
    last = source.checkpoints[-1] if source.checkpoints else None
    return Candidate(
        session_id=source.id,
        steps=len(source.checkpoints),
        last_timestamp=last.timestamp if last else 0,
        last_step_type=last.step_type if last else "",
        last_tool_name=last.tool_name if last else "",
        last_summaries=[excerpt(each.arg_summary, MAX_ARG_SUMMARY) for each in source.checkpoints[-CHECKPOINTS_TOLD:]],
        title=source.title,
        folder=source.session.cwd if source.session else None,
        ending=source.ending,
        unfinished=source.unfinished,
        summary=story.summary,
    )


def _handed_over(recovery: Recovery, handed_over: dict[str, str]) -> list[HandedOver]:
    """Those whose new session can still be opened."""
    found = ((recovery.instance(Sources).find(new_id), source_id) for new_id, source_id in handed_over.items())
    return [HandedOver(source_id, new.id) for new, source_id in found if new and not new.archived]


def _waiting(recovery: Recovery, handed_over: dict[str, str]) -> list[Waiting]:
    """Found by their logs, because a summary goes on waiting after its source's marker has expired."""
    found = []
    for new in recovery.sessions.all():
        with suppress(RecoveryError):  # a damaged log is not worth opening
            if new.last_turn or new.archived or not (summary := summary_sent_to(recovery.sessions, new)):
                continue
            source_id = handed_over.get(new.id)
            old = recovery.instance(Sources).find(source_id) if source_id else None
            title = recovery.sessions.title(old or new)
            found.append(Waiting(new.id, old.id if old else None, title, new.cwd, summary))
    return found
