"""`/rewind`."""

from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import structs

from dsh_recovery_core import (
    Command,
    Language,
    LiveSession,
    Recovery,
    RecoveryError,
    Text,
    local_time,
    printable,
    say,
    shorten,
)
from recover_context.dsh.context import in_thread, require_on, workspaces_of
from recover_context.dsh.operations import actions
from recover_context.dsh.operations.repeats import since_a_crash
from recover_context.dsh.previewing import previews
from recover_context.dsh.previewing.undo_preview import preview_undo
from recover_context.dsh.reading import comparing, points
from recover_context.dsh.recording.record import point_of
from recover_context.dsh.requests import About, Outcome, Preview, Request, UndoRequest
from recover_context.engine import Point
from recover_context.errors import Code, words
from recover_context.surfaces.answering import answers_in, questions_in
from recover_context.surfaces.lines import Layout, offering_chat_only
from recover_context.surfaces.slash.parsing import USAGE, line_for, parse, point_in
from recover_context.surfaces.slash.show import show
from recover_context.surfaces.view import View, view_of
from recover_context.surfaces.view.notes import left_undone, notes_on_undo
from recover_context.surfaces.view.rows import Authors

_HINT = "[show|preview|revert] <turn>[.<step>]|last|green | switch [<attempt>] | mark <name> | undo | redo"
_MAX_LINES = 30

Lines = list[Text | str]


def command(recovery: Recovery) -> Command:
    answer = partial(_answer, recovery)
    return Command("rewind", words("slash.description"), _HINT, answer, after_crash=answer)


def browser_languages(_: Recovery) -> dict[str, Language]:
    """By session, of the tab that last asked for its state."""
    return {}


async def _answer(recovery: Recovery, text: str, session: LiveSession, sent_at: int | None = None) -> str:
    """With `sent_at`, the command was sent before, and Python died before it had answered."""
    language = recovery.instance(browser_languages).get(session.id) or recovery.reader_language
    try:
        require_on(recovery)
        lines = await _Reply(recovery, session.id, language, *parse(text)).lines(sent_at)
    except RecoveryError as error:
        raise RecoveryError(error.code, say(error.text, language or "en")) from None
    return "\n".join(say(line, language or "en") for line in lines)


def _attempt_lines(attempts: list[comparing.Attempt]) -> Lines:
    lines: Lines = []
    for each in attempts[-_MAX_LINES:]:
        asked = printable(shorten(each.question, 80)) if each.question else words("slash.noQuestion")
        time = local_time(each.at)[5:16]
        lines.append(words("slash.attempt", title=each.title, time=time, result=each.result, question=asked))
    return [*lines, words("slash.attempts")] if lines else []


class _Reply:
    def __init__(
        self, recovery: Recovery, session_id: str, language: Language | None, verb: str, options: dict[str, Any]
    ) -> None:
        self._recovery, self._session_id, self._language = recovery, session_id, language
        self._verb, self._options = verb, options
        self._whose = options.pop("whose", ())
        self._point = Point(options.get("turn", 0), options.get("step"))
        self._layout = Layout(
            language or "en", _MAX_LINES, words("lines.include.slash"), "force", words("lines.answer.one.slash")
        )

    async def lines(self, sent_at: int | None) -> Lines:
        looks = {"list": self._list, "show": self._show, "preview": self._preview, "preview-undo": self._preview_undo}
        looks |= {"preview-switch": self._preview, "mark": self._mark}
        if self._verb.endswith("switch") and "to" not in self._options and sent_at is None:
            attempts = await self._attempts()
            others = [each.number for each in attempts if not each.current]
            if others[1:]:
                return _attempt_lines(attempts)
            self._options["to"] = others[0] if others else 0
        is_rewind = self._verb in ("to", "preview") and "revert" not in self._options
        with offering_chat_only(point_in(self._options)) if is_rewind else nullcontext():
            if self._verb in looks:
                return await looks[self._verb]()
            return await (self._act() if sent_at is None else self._what_happened(sent_at))

    # Looking

    async def _list(self) -> Lines:
        conversation = await previews.current(self._recovery, self._session_id)
        state = await self._state()
        logged = {}
        if state.tracking != "off":
            logged = await in_thread(previews.restorable_turns, workspaces_of(self._recovery), conversation)
        lines: Lines = [state.reason.message] if state.reason else []
        for turn in conversation.turns[-_MAX_LINES:]:
            asked = printable(shorten(turn.prompt.text, 80)) if turn.prompt else words("slash.noQuestion")
            found = logged.get(turn.number)
            files = words("history.files", n=found.changed) if found else words("slash.noSnapshot")
            lines.append(words("slash.turn", turn=turn.number, files=files, question=asked))
        lines += _attempt_lines(await self._attempts())
        with suppress(RecoveryError):  # `state` has said what is wrong with the store
            if marks := await in_thread(points.marks, self._recovery, About(session_id=self._session_id)):
                lines.append(words("slash.marks", names=[each.name for each in marks]))
        if state.green:
            lines.append(words("slash.offer.green", offer=state.green.text))
        if undo := state.undo:
            lines.append(words(f"slash.offer.{undo.kind}", point=Point(undo.turn, undo.step).words))
        return [*(lines or [words("history.empty")]), "", USAGE]

    async def _show(self) -> Lines:
        await self._recovery.host.flush(self._session_id)
        return [await in_thread(show, self._recovery, self._session_id, point_in(self._options), self._layout.language)]

    async def _attempts(self) -> list[comparing.Attempt]:
        await previews.up_to_date(self._recovery, self._session_id)
        return await in_thread(comparing.attempts, self._recovery, About(session_id=self._session_id))

    async def _preview(self) -> Lines:
        request = await self._request()
        preview = await previews.preview(self._recovery, request)
        kind, question = (
            "revert" if request.revert else "switch" if request.to else "rewind",
            shorten(preview.question.text, 80),
        )
        if kind == "rewind" and not await in_thread(self._has_turn, request.turn):
            kind = "end"
        heading = words(f"slash.preview.{kind}", point=self._point.words, question=printable(question))
        view = await in_thread(self._view, preview)
        return [heading, *self._layout.lines(view), *self._how_to_answer(view)]

    async def _preview_undo(self) -> Lines:
        _, preview = await preview_undo(self._recovery, UndoRequest(rewind_id=await self._offered("undo")))
        return [*self._layout.notes(notes_on_undo(preview))] or [words("slash.preview.undo")]

    # Acting

    async def _mark(self) -> Lines:
        await previews.up_to_date(self._recovery, self._session_id)
        point = self._options.pop("at", None)
        request = points.MarkRequest(session_id=self._session_id, point=point, **self._options)
        return [await in_thread(points.mark, self._recovery, request)]

    async def _act(self) -> Lines:
        is_undo = self._verb in ("undo", "redo")
        outcome = await (self._undo() if is_undo else self._go_back())
        layout = self._layout
        if outcome.new_session_id:
            layout = replace(layout, how_to_include=words("lines.include.moved"))
        return [*await in_thread(self._heading, outcome), *layout.lines(await in_thread(self._view, outcome))]

    async def _go_back(self) -> Outcome:
        request = await self._request()
        try:
            return await actions.go_back(self._recovery, request)
        except RecoveryError as error:
            if error.code != Code.CONFLICT:
                raise
            view = await self._view_of(request)
            if not (asked := questions_in(view)):
                keep, overwrite = (line_for(self._options, [*self._whose, way]) for way in ("keep", "overwrite"))
                choice = words("slash.conflict", cause=error.text, keep=keep, overwrite=overwrite)
                raise RecoveryError(error.code, choice) from None
            lines = [*(line for group in asked for line in self._layout.question(group)), *self._how_to_answer(view)]
            raise RecoveryError(error.code, words("slash.unsure", lines="\n".join(lines))) from None

    async def _undo(self) -> Outcome:
        """Like the button, it asks before it archives later turns or stops work."""
        choices = {name: value for name, value in self._options.items() if name != "yes"}
        request = UndoRequest(rewind_id=await self._offered(self._verb), **choices)
        if not self._options.keys() & {"yes", "force"}:
            _, preview = await preview_undo(self._recovery, UndoRequest(rewind_id=request.rewind_id))
            if preview.needs_review and (preview.later_turns or preview.running or preview.queued):
                again = f"/rewind {self._verb} yes {choices.get('on_conflict', '')}".strip()
                notes = "\n".join(self._layout.notes(notes_on_undo(preview)))
                raise RecoveryError(Code.BAD_REQUEST, words("slash.confirm", notes=notes, command=again))
        return await actions.undo(self._recovery, request)

    async def _what_happened(self, sent_at: int) -> Lines:
        """The journal keeps no lists, only an account of what was left."""
        outcome = await since_a_crash(self._recovery, self._session_id, sent_at)
        if not self._point.turn:  # it was named, and may mean another by now
            workspace = await in_thread(workspaces_of(self._recovery).of_operation, outcome.rewind_id)
            self._point = point_of(await in_thread(workspace.restores.get, outcome.rewind_id))
        left = left_undone(outcome.account, moved=bool(outcome.new_session_id))
        return [words("slash.crash.done"), *await in_thread(self._heading, outcome), *left]

    def _heading(self, outcome: Outcome) -> Lines:
        """In the past tense, since the reply is read again when an undo brings this session back."""
        done = self._verb if self._verb != "to" else "rewind" if outcome.undoable else "unsaved"
        if done == "switch" and outcome.account and not outcome.account.is_whole:
            done = "switch.inexact"
        lines: Lines = [words(f"slash.done.{done}", point=self._point.words)]
        if outcome.session_id != self._session_id:
            title = self._recovery.sessions.title(self._recovery.sessions.get(outcome.session_id))
            lines.append(words("slash.moved", title=printable(title or ""), session=outcome.session_id))
        return lines

    # Shared

    async def _request(self) -> Request:
        request = Request(session_id=self._session_id, language=self._language, **self._options)
        request = await previews.resolved(self._recovery, request)
        self._point = request.point
        if not self._whose:
            return request
        asking = await self._view_of(structs.replace(request, on_conflict="refuse"))
        return structs.replace(request, answers=answers_in(self._whose, asking))

    async def _view_of(self, request: Request) -> View:
        return await in_thread(self._view, await previews.preview(self._recovery, request))

    def _how_to_answer(self, view: View) -> list[str]:
        return self._layout.how_to_answer(view, partial(line_for, self._options))

    def _has_turn(self, turn: int) -> bool:
        last = self._recovery.sessions.get(self._session_id).last_turn
        return last is not None and turn <= last.number

    def _view(self, subject: Outcome | Preview) -> View:
        return view_of(subject, Authors.seen_from(self._recovery.sessions, self._session_id))

    async def _state(self) -> previews.SessionState:
        return await in_thread(previews.state, self._recovery, About(session_id=self._session_id))

    async def _offered(self, way: str) -> str:
        """The id of the operation that `undo` or `redo` takes back."""
        state = await self._state()
        if offer := state.undo if way == "undo" else state.redo:
            return offer.rewind_id
        raise Code.UNKNOWN_REWIND.error(case=way)
