"""What the model is told: how to go on safely, and what was left unfinished."""

from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from dsh_recovery_core import Language, Message, OpenCall, Process, printable, shorten, tool_use
from interrupted_resume.rules.case import Case
from interrupted_resume.rules.endings import AWAITS_BACKGROUND, Ending
from interrupted_resume.wording import words

MAX_ITEMS = 8  # of each list
MAX_ITEM_CHARS = 300
MAX_PROMPT_CHARS = 8_000
_QUESTION_TOOL = "ask_user_question"


def compose(case: Case, processes: Sequence[Process], briefing: Sequence[str], language: Language) -> str:
    calls, dropped, unseen = (case.tail.open_calls, case.tail.dropped, case.tail.unseen) if case.tail else ([], [], [])
    asked = [call for call in calls if call.name == _QUESTION_TOOL]
    named = {call.id for call in calls}  # dsh also logs a foreground command as a job; list it only once
    lists: dict[str, Iterable[str]] = {
        "calls": (_call(call) for call in calls if call not in asked and not call.awaiting_approval),
        "unapproved": (_call(call) for call in calls if call.awaiting_approval),
        "questions": (call.arguments for call in asked),
        "subagents": _subagents(case, language),
        "jobs": (job.label for job in case.jobs if job.call_id not in named),
        "processes": (f"pid {process.pid}: {process.command}" for process in processes),
        "dropped": (message.text for message in dropped if case.ending == Ending.CUT),
        "briefing": briefing,
    }
    opening = Ending.COMPLETED if case.subagents and case.ending in AWAITS_BACKGROUND else case.ending
    parts = [_say(language, opening, turn=case.turn, code=case.failure and case.failure.code) + _say(language, "rules")]
    parts += [_list(language, heading, items) for heading, lines in lists.items() if (items := list(lines))]
    # A prompt that a hook has blocked must not get past it as a part of our message.
    if (
        unseen
        and case.ending != Ending.BLOCKED
        and (request := _unseen(language, unseen, for_program=case.for_program))
    ):
        parts.append(request)
    return "\n\n".join(parts)


def is_continuation(text: str) -> bool:
    return text.startswith(("[Auto-resume] ", "[自动续跑] "))


def _say(language: Language, key: str, **params: object) -> str:
    return words(f"model.{key}", **params).say(language)


def _call(call: OpenCall) -> str:
    """A patch may be half applied, and its start would name only its first file."""
    paths = tool_use(call).paths
    return f"{call.name} {', '.join(paths) if len(paths) > 1 else call.arguments}"


def _subagents(case: Case, language: Language) -> Iterator[str]:
    for child in case.subagents:
        calls = "; ".join(map(_call, child.open_calls))
        yield _say(language, "during", subagent=child.session.id, call=calls) if calls else child.session.id


def _list(language: Language, heading: str, items: list[str]) -> str:
    lines = [shorten(printable(" ".join(item.split())), MAX_ITEM_CHARS) for item in items[:MAX_ITEMS]]
    if len(items) > MAX_ITEMS:
        lines.append(_say(language, "more", count=len(items) - MAX_ITEMS))
    return "\n- ".join([_say(language, heading), *lines])


def _unseen(language: Language, messages: list[Message], *, for_program: bool) -> str | None:
    """Prompts that the model never saw. They keep their line breaks and indentation, because they may hold code."""
    text = "\n\n".join(_request_in(message.text) if for_program else message.text for message in messages)
    if for_program and not text.strip():
        return None
    if len(text) > MAX_PROMPT_CHARS and not for_program:  # a program cannot be asked for the rest
        half = MAX_PROMPT_CHARS // 2
        text = text[:half] + _say(language, "clipped", count=len(text) - 2 * half) + text[-half:]
    lines = [_say(language, "unseen"), text]
    if count := sum(part.get("type") != "text" for message in messages for part in message.content):
        lines.append(_say(language, "attachments", count=count))
    return "\n".join(lines)


def _request_in(text: str) -> str:
    """An SDK program sends our message as a prompt. If that was cut too, pass on only the request that it carried."""
    if not is_continuation(text):
        return text
    return "".join(text.partition(f"\n\n{_say(each, 'unseen')}\n")[2] for each in get_args(Language))
