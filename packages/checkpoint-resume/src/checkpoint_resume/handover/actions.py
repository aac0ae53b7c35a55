"""Handing a session over, and dismissing one.

A hand-over keeps no journal. The new session's id is computed from the source's last turn and last checkpoint.
So when a hand-over is repeated after a crash, it finds what was already made, and makes only the rest.
"""

import itertools
import os
import uuid
from contextlib import suppress
from typing import NamedTuple

from anyio import to_thread

from checkpoint_resume.config import NAME
from checkpoint_resume.errors import Code
from checkpoint_resume.handover.listing import waiting
from checkpoint_resume.handover.sources import Source, Sources
from checkpoint_resume.handover.story import Stories
from checkpoint_resume.handover.summary import Story, resumed_title
from checkpoint_resume.logs.messages import last_turn_started_at, summary_sent_to
from checkpoint_resume.store import Store
from dsh_recovery_core import Language, Recovery, RecoveryError, Session


class HandOver(NamedTuple):
    new_session_id: str
    summary: str


async def hand_over(
    recovery: Recovery, session_id: str, *, caller_id: str | None, force: bool = False, language: Language | None = None
) -> HandOver:
    """If the source's log is gone, the new session is made like that of `caller_id`."""
    sources, stories, store = recovery.instance(Sources), recovery.instance(Stories), recovery.instance(Store)
    source, _ = await stories.to_hand_over(session_id, look=False)
    if done := await to_thread.run_sync(_finished, recovery, source):
        return done
    if not await recovery.host.ready():
        raise Code.NO_SESSIONS_SERVICE.error()
    if objection := await sources.objection(source, force=force, language=language):
        raise objection
    async with recovery.lease(session_id):
        source, story = await stories.to_hand_over(session_id)  # again: another plugin may have acted while we waited
        if objection := await sources.objection(source, force=True):
            raise objection
        done = await to_thread.run_sync(_finished, recovery, source) or await _start(
            recovery, source, story, caller_id, language
        )
        if source.session:
            await recovery.claim("hand-over", source.session)
        for outdated in await to_thread.run_sync(waiting, recovery):
            if outdated.session_id == session_id and outdated.new_session_id != done.new_session_id:
                with suppress(RecoveryError):  # the user has just begun to use it
                    await _archive_unused(recovery, outdated.new_session_id)
        await to_thread.run_sync(store.mark, session_id, done.new_session_id)
    recovery.log.info("handed %s over to %s", session_id, done.new_session_id)
    return done


async def check(recovery: Recovery, session_id: str, *, force: bool) -> tuple[Source, Story]:
    """Raise what `hand_over` would raise, as far as that is known without dsh."""
    source, story = await recovery.instance(Stories).to_hand_over(session_id)
    if source.session is None:
        raise Code.LOG_GONE.error()
    if objection := await recovery.instance(Sources).objection(source, force=force):
        raise objection
    await _require_folder(source.session)
    return source, story


async def reserve(recovery: Recovery, source: Source) -> None:
    """Claim the source for a hand-over that must wait for dsh to start. Otherwise dsh might continue it first."""
    if source.session:
        async with recovery.lease(source.id):
            await recovery.claim("hand-over", source.session)


async def dismiss(recovery: Recovery, session_id: str) -> None:
    store = recovery.instance(Store)
    [source] = await recovery.instance(Sources).load(session_id)
    if source.session is None:
        await to_thread.run_sync(store.mark, session_id)
        return
    async with recovery.lease(session_id):
        await recovery.claim("dismiss", source.session)
        await to_thread.run_sync(store.mark, session_id)


async def offer_again(recovery: Recovery, session_id: str) -> None:
    """Take back a dismissal or a hand-over. The claim becomes a skip, so that nothing continues it unasked."""
    [source] = await recovery.instance(Sources).load(session_id)
    async with recovery.lease(session_id):
        claim = await to_thread.run_sync(recovery.handled, source.session) if source.session else None
        if source.session and claim and claim.action in ("dismiss", "hand-over"):
            await recovery.claim("skip", source.session)
        await to_thread.run_sync(recovery.instance(Store).unmark, session_id)


async def discard(recovery: Recovery, new_id: str) -> None:
    """Drop a hand-over whose new session has had no message yet. Its source is on offer again."""
    store = recovery.instance(Store)
    await _archive_unused(recovery, new_id)
    if source_id := await to_thread.run_sync(store.source_of, new_id):
        marker = await to_thread.run_sync(store.marker, source_id)
        if marker is None or marker.new_session_id == new_id:
            await offer_again(recovery, source_id)


async def _archive_unused(recovery: Recovery, new_id: str) -> None:
    """Left alone, dsh would reuse the session, summary and all, the next time the user asks for a new one."""
    async with recovery.lease(new_id):
        await recovery.host.flush(new_id)
        new = await to_thread.run_sync(recovery.sessions.get, new_id)
        if not await to_thread.run_sync(summary_sent_to, recovery.sessions, new):
            raise Code.INVALID_SESSION_ID.error("no-hand-over")
        if new.last_turn:
            raise Code.ALREADY_STARTED.error()
        await recovery.host.archive(new_id)


async def _start(
    recovery: Recovery, source: Source, story: Story, caller_id: str | None, language: Language | None
) -> HandOver:
    wanted, sent = await to_thread.run_sync(_place, recovery, source)
    if sent:
        return HandOver(wanted, sent)
    like = source.id if source.session else caller_id
    if like is None:
        raise Code.LOG_GONE.error()
    if source.session:
        await _require_folder(source.session)
    salvaged = await to_thread.run_sync(recovery.sessions.salvage, source.session) if source.session else None
    new_id = await recovery.host.create_like(like, session_id=wanted, salvaged=salvaged)
    await to_thread.run_sync(recovery.instance(Store).link, new_id, source.id)
    if source.title:  # else dsh would name it after its first prompt, which is often "go on"
        await recovery.host.rename(new_id, resumed_title(source.title, language or source.language))
    await recovery.host.note(new_id, story.summary, source=NAME, key=new_id)
    return HandOver(new_id, story.summary)


async def _require_folder(session: Session) -> None:
    if session.cwd and not await to_thread.run_sync(os.path.isdir, session.cwd):  # dsh would make it again, empty
        raise Code.FOLDER_GONE.error(folder=session.cwd)


def _finished(recovery: Recovery, source: Source) -> HandOver | None:
    """The hand-over that was already made, unless the source has had another turn since."""
    marker = recovery.instance(Store).marker(source.id)
    if marker and source.session and last_turn_started_at(recovery.sessions, source.session) > marker.completed_at:
        return None
    new = recovery.instance(Sources).find(marker.new_session_id) if marker and marker.new_session_id else None
    if new and not new.archived and (sent := summary_sent_to(recovery.sessions, new)):
        return HandOver(new.id, sent)
    return None


def _place(recovery: Recovery, source: Source) -> tuple[str, str | None]:
    """The new session's id, and its summary if it has one already.

    An id is skipped if the user has archived that session, or used it for other work before the summary came.
    """
    turn = source.session.last_turn.number if source.session and source.session.last_turn else 0
    recorded_at = source.checkpoints[-1].timestamp if source.checkpoints else 0
    for attempt in itertools.count():
        name = f"{NAME}:{source.id}:{turn}:{recorded_at}:{attempt}"
        new_id = f"session-{uuid.uuid5(uuid.NAMESPACE_URL, name)}"
        new = recovery.instance(Sources).find(new_id)
        if new is None:
            return new_id, None
        if not new.archived and ((sent := summary_sent_to(recovery.sessions, new)) or new.last_turn is None):
            return new_id, sent
    raise AssertionError("unreachable")
