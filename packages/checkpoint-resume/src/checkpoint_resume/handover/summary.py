"""The text that a fresh session, or a continued one, is given. No IO."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, get_args

from checkpoint_resume.config import words as catalogue
from checkpoint_resume.logs.work import TestRun, Work
from checkpoint_resume.masking import excerpt
from checkpoint_resume.store import EDIT_BURST, TEST_PASS, Checkpoint
from dsh_recovery_core import Damage, Language, shorten

MAX_SUMMARY = 500
CHECKPOINTS_TOLD = 3
_MAX_BRIEFING = 300  # interrupted-resume cuts a longer line at its end, which would lose the test result
_MAX_FILES_NAMED = 40
_MAX_REQUESTS_NAMED = 20
_MIN_TEXT = 2  # characters for each unit of a part's weight
_THEN = " → "

Wording = Callable[..., str]


class Unfinished(NamedTuple):
    """A call that was running when its session was cut off."""

    tool: str
    input: str  # not masked


class _Part(NamedTuple):
    label: str  # never cut
    cut: Callable[[int], str]  # gives the part's text in at most that many characters
    weight: int = 1  # its share of the room when not everything fits


@dataclass(frozen=True)
class Story:
    checkpoints: Sequence[Checkpoint]
    language: Language
    files: Sequence[str]
    tests: Sequence[TestRun]  # the failures that stand, oldest first, and then the last run if it passed
    work: Work
    requests: Sequence[str] = ()  # the task, and then the latest that the user added to it: more than can be named
    todo: str | None = None
    unfinished: Sequence[Unfinished] = ()
    gone: Sequence[str] = ()  # files that it changed, and that have since been removed or reverted
    damage: Damage | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.checkpoints or self.files or self.gone or self.tests or self.work.edits)

    @property
    def summary(self) -> str:
        """At most `MAX_SUMMARY` characters, with the opening and closing whole."""
        words = _wording(self.language)
        parts = self._trail(words) or [_Part(words("nothing_known" if self.damage else "nothing"), lambda _: "")]
        parts += [_Part(words("task"), partial(shorten, _line(task)), 3) for task in self.requests[:1]]
        if later := [_line(each) for each in self.requests[1:][-_MAX_REQUESTS_NAMED:]]:
            parts.append(_Part(words("later"), partial(_name_requests, later, len(self.requests) - 1), 2))
        if self.unfinished:
            calls = (excerpt(tool, 40) + words("open") + _line(text) + words("close") for tool, text in self.unfinished)
            parts.append(_Part(words("unfinished"), partial(shorten, words("between").join(calls)), 2))
        if self.todo:
            parts.append(_Part(words("todo"), partial(shorten, _line(self.todo))))
        gap = words("gap_at_end" if self.damage.is_at_end else "gap") if self.damage else ""
        # The summary may wait for days, and dsh sends the first request without waiting for a plugin to correct it.
        opening, closing = words("opening"), gap + words("dated") + words("details") + words("closing")
        room = MAX_SUMMARY - len(opening + closing)
        while sum(len(part.label) + _MIN_TEXT * part.weight for part in parts) > room:
            parts.pop()  # `details` has it
        return opening + _fit(parts, room) + closing

    @property
    def briefing(self) -> str | None:
        """One line for a session that is continued in place, if there is anything to tell it."""
        words = _wording(self.language)
        trail = self._trail(words)
        return words("briefing") + _fit(trail, _MAX_BRIEFING - len(words("briefing"))) if trail else None

    def _trail(self, words: Wording) -> list[_Part]:
        """The files, the checkpoints that other plugins made, and the test results. Each is told once."""
        latest = [excerpt(path, MAX_SUMMARY) for path in self.files[-_MAX_FILES_NAMED:]]
        parts = [_Part(words("edited"), partial(_name_files, latest, len(self.files), words), 2)] if latest else []
        if self.gone and not self.files:  # not by name, or the model would go looking for them
            parts.append(_Part(words("gone"), lambda _: ""))
        declared = [
            _describe(each, words) for each in self.checkpoints if each.step_type not in (EDIT_BURST, TEST_PASS)
        ]
        if declared := list(dict.fromkeys(declared))[-CHECKPOINTS_TOLD:]:
            parts.append(_Part("", partial(shorten, words("between").join(declared))))
        failures, passes = ([run for run in self.tests if run.passed == passed] for passed in (False, True))
        if failures:
            verdict = "failed_before_" + failures[-1].since if failures[-1].since else "tests_failed"
            parts.append(_result("unresolved" if passes else verdict, failures[::-1], words))
        if passes:
            verdict = "others_passed" if failures else "tests_passed"
            parts.append(_result("passed_before_" + passes[0].since if passes[0].since else verdict, passes, words))
        return [part._replace(label=words("between") * bool(at) + part.label) for at, part in enumerate(parts)]


def resumed_title(title: str, language: Language) -> str:
    suffix = _wording(language)("resumed")
    return title.removesuffix(suffix) + suffix


def requests_in(summary: str) -> list[str]:
    """The task that an earlier hand-over passed on, and the later requests."""
    for words in map(_wording, get_args(Language)):
        if summary.startswith(words("opening")):
            text = summary.removesuffix(words("closing")).partition(words("task"))[2]
            # Up to 0.2.0, the files had a line of their own.
            for label in ("unfinished", "todo", "files", "gap", "gap_at_end", "dated", "details"):
                text = text.partition(words(label))[0]
            task, _, later = text.partition(words("later"))
            return [task, *later.split(_THEN)]
    return []


def _line(text: str) -> str:
    return excerpt(text, MAX_SUMMARY).rstrip("。")


def _wording(language: Language) -> Wording:
    return lambda key, **params: catalogue(f"summary.{key}", **params).say(language)


def _result(verdict: str, runs: Sequence[TestRun], words: Wording) -> _Part:
    """The verdict is the part's label, because a verdict that was cut could say the opposite."""
    commands = words("comma").join(dict.fromkeys(run.command for run in runs))
    return _Part(words(verdict) + words("open"), lambda limit: shorten(commands, limit - 1) + words("close"))


def _describe(checkpoint: Checkpoint, words: Wording) -> str:
    text = (excerpt(checkpoint.arg_summary, MAX_SUMMARY) or excerpt(checkpoint.tool_name, 40)).removeprefix("command=")
    if checkpoint.result_status == "failure":
        return words("failed", command=text)
    return f"{excerpt(checkpoint.step_type, 40)} ({text})"


def _name_files(latest: Sequence[str], total: int, words: Wording, limit: int) -> str:
    """As many of the `latest` paths as fit whole, with a count of the rest."""
    for count in range(len(latest), 0, -1):
        named = words("comma").join(latest[-count:])
        text = named if count == total else words("more_files", files=named, n=total - count)
        if len(text) <= limit:
            return text
    return shorten(words("file_count", n=total), limit)


def _name_requests(latest: Sequence[str], total: int, limit: int) -> str:
    """As many of the `latest` requests as fit whole, and at least the start of the last."""
    for count in range(len(latest), 0, -1):
        text = _THEN.join(latest if count == total else ["…", *latest[-count:]])
        if len(text) <= limit:
            return text
    return shorten(latest[-1], limit)


def _fit(parts: Sequence[_Part], limit: int) -> str:
    """Each label, then its text. The longest texts are cut first, in proportion to their weights."""
    room = limit - sum(len(part.label) for part in parts)
    sizes = [(len(part.cut(room)), part.weight) for part in parts]
    share = next(each for each in range(room, 0, -1) if sum(min(size, each * weight) for size, weight in sizes) <= room)
    return "".join(part.label + part.cut(min(room, share * part.weight)) for part in parts)
