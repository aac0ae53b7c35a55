"""A source's story: its task, the files that it changed and its test results, as they stand now.

The story comes from the logs, not from the checkpoints. So a session has one however old it is, and a session that
a rewind made has the story of the turns that it kept. It includes the sessions that were handed over to this one.
"""

import os
from collections.abc import Sequence

from anyio import to_thread

from checkpoint_resume.errors import Code
from checkpoint_resume.handover.digest import Digests
from checkpoint_resume.handover.sources import Source, Sources
from checkpoint_resume.handover.summary import Story, Unfinished
from checkpoint_resume.logs.work import TestRun, Work, combine, with_checkpoints
from checkpoint_resume.recording.rules import input_of
from checkpoint_resume.testruns.scope import moved
from dsh_recovery_core import Recovery, Session

_MAX_CHAIN = 20
_MAX_FAILURES = 5


class Stories:
    def __init__(self, recovery: Recovery) -> None:
        self._recovery = recovery
        self._digests = recovery.instance(Digests)

    async def of(self, source: Source, *, look: bool = True) -> Story:
        """Without `look`, a change to the files in the last few seconds may be missed."""
        works = await to_thread.run_sync(self._works, source)
        session = source.session
        work = with_checkpoints(combine(list(works.values())), source.checkpoints, moved("/", source.folder or "."))
        passes = [run for run in [work.last_test] if run and run.passed]
        failures = [await self._dated(work, run, list(works), look) for run in work.unresolved[:_MAX_FAILURES]]
        tests = [*failures[::-1], *[await self._dated(work, run, list(works), look) for run in passes]]
        if session is None:
            return Story(source.checkpoints, source.language, work.files, tests, work)
        digest = await to_thread.run_sync(self._digests.of, session)
        cut = () if source.ending == "running" else (session, *source.lost_subagents)
        unfinished = [
            Unfinished(call.name, input_of(call))
            for each in cut
            for call in (await to_thread.run_sync(self._digests.of, each, session)).unfinished
        ]
        files, gone = await self._files(works, work, source.folder)
        return Story(
            source.checkpoints,
            source.language,
            files,
            tests,
            work,
            requests=list(digest.tasks.kept),
            todo=digest.todos[0].content if digest.todos else None,
            unfinished=unfinished,
            gone=gone,
            damage=source.damage,
        )

    async def to_hand_over(self, session_id: str, *, look: bool = True) -> tuple[Source, Story]:
        """The story of a session that has something worth handing over."""
        [source] = await self._recovery.instance(Sources).load(session_id, for_story=True)
        if source.session and source.session.is_subagent:
            raise Code.NO_CHECKPOINTS.error("subagent")
        story = await self.of(source, look=look)
        if story.is_empty and not source.is_stuck:
            raise Code.NO_CHECKPOINTS.error()
        return source, story

    async def _dated(self, work: Work, run: TestRun, sessions: Sequence[Session], look: bool) -> TestRun:
        for session in sessions:
            if (changed := await self._recovery.files_changed(session, run.at, look=look)) is not None:
                return work.dated(run, changed)
        return work.dated(run, None)

    async def _files(self, works: dict[Session, Work], whole: Work, folder: str | None) -> tuple[list[str], list[str]]:
        """Those whose change is still there, and the others.

        The edit tools' files come last, since a crowded summary names the last.
        """
        seen: dict[str, None] = {}
        edited = set() if any(work.edits for work in works.values()) else set(whole.files)
        for session, work in reversed(works.items()):
            watched = dict.fromkeys(await self._recovery.changed_files(session))
            # A plugin that has watched since the first edit also knows which edits a rewind took back.
            knows = work.edits and await self._recovery.files_changed(session, min(work.edits)[0]) is not None
            edited.update(path for path in work.files if not knows or path in watched or os.path.isabs(path))
            seen |= watched
        files = [*(path for path in seen if path not in edited), *(path for path in whole.files if path in edited)]
        there = dict.fromkeys(await to_thread.run_sync(_existing, files, folder))
        return list(there), [path for path in dict.fromkeys([*seen, *whole.files]) if path not in there]

    def _works(self, source: Source) -> dict[Session, Work]:
        """Of the session, and then of each earlier one up to its hand-over, each with its subagents."""
        sources, sessions = self._recovery.instance(Sources), self._recovery.sessions
        members: list[tuple[Session, Sequence[Session], int | None]] = []
        if source.session:
            members.append((source.session, source.subagents, None))
            for session_id, until in sources.handed_to(source.id)[:_MAX_CHAIN]:
                if earlier := sources.find(session_id):
                    members.append((earlier, sessions.subagents(earlier), until))
        return {
            root: combine([self._digests.of(each, root, until).work for each in (root, *subagents)])
            for root, subagents, until in members
        }


def _existing(paths: list[str], folder: str | None) -> list[str]:
    if folder is None or not os.path.isdir(folder):  # its drive may only be unplugged
        return paths
    return [path for path in paths if os.path.lexists(os.path.join(folder, path))]
