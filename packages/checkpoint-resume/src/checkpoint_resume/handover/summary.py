"""The text that a fresh session, or a continued one, is given. No IO."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, get_args

from checkpoint_resume.config import words as catalogue
from checkpoint_resume.logs.work import Work
from checkpoint_resume.masking import excerpt
from checkpoint_resume.store import EDIT_BURST, TEST_PASS, Checkpoint
from dsh_recovery_core import Language, shorten

MAX_SUMMARY = 500
_PATH_KEYS = "file_path|filePath|path|target_file|notebook_path"  # we store the first; the original stored any
CHECKPOINTS_TOLD = 3
_MAX_BRIEFING = 300  # interrupted-resume cuts a longer line at its end, which would lose the newest checkpoint
_MAX_FILES_NAMED = 40
_MAX_REQUESTS_NAMED = 20
_THEN = " → "
_NO_WORK = Work()
Wording = Callable[..., str]


def _wording(language: Language) -> Wording:
    return lambda key, **params: catalogue(f"summary.{key}", **params).say(language)


class Unfinished(NamedTuple):
    """A call that was running when its session was cut off."""

    tool: str
    input: str  # not masked


class _Part(NamedTuple):
    label: str  # never cut
    cut: Callable[[int], str]  # gives the part's text in at most that many characters
    weight: int = 1  # its share of the room when not everything fits


def summarise(
    checkpoints: Sequence[Checkpoint],
    requests: Sequence[str],
    todo: str | None,
    language: Language,
    *,
    work: Work = _NO_WORK,
    files: Sequence[str] = (),
    unfinished: Sequence[Unfinished] = (),
) -> str:
    """At most `MAX_SUMMARY` characters, with the opening and closing whole. `requests` start with the task."""
    words = _wording(language)
    told = _still_true(checkpoints, work)
    trail = _trail(told, work, words)
    parts = [_Part(words("task"), partial(shorten, _line(task)), 3) for task in requests[:1]]
    if later := [_line(each) for each in requests[1:][-_MAX_REQUESTS_NAMED:]]:
        parts.append(_Part(words("later"), partial(_name_requests, later, len(requests) - 1), 2))
    if unfinished:
        calls = (
            excerpt(each.tool, 40) + _line(each.input).join((words("open"), words("close"))) for each in unfinished
        )
        parts.append(_Part(words("unfinished"), partial(shorten, words("between").join(calls)), 2))
    if todo:
        parts.append(_Part(words("todo"), partial(shorten, _line(todo))))
    names = partial(_name_files, [excerpt(path, MAX_SUMMARY) for path in files[-_MAX_FILES_NAMED:]], len(files), words)
    room = MAX_SUMMARY - len(words("opening") + words("details") + words("closing"))
    if not trail:
        parts = [_Part(words("edited"), names, 2), *parts] if files else parts
    else:
        parts = [*trail, *parts]
        named = {path for each in told if each.step_type == EDIT_BURST for path in _paths(each)}
        # The files get a line of their own, unless the checkpoints name them all and nothing has to be cut.
        if files and not (named.issuperset(files) and _fit(parts, room) == _fit(parts, 4 * MAX_SUMMARY)):
            parts.append(_Part(words("files"), names, 2))
    return words("opening") + _fit(parts, room) + words("details") + words("closing")


def briefing(checkpoints: Sequence[Checkpoint], work: Work, language: Language) -> str | None:
    """One line for a session that is continued in place, if there is anything to tell it."""
    words = _wording(language)
    trail = _trail(_still_true(checkpoints, work), work, words)
    return words("briefing") + _fit(trail, _MAX_BRIEFING - len(words("briefing"))) if trail else None


def resumed_title(title: str, language: Language) -> str:
    suffix = _wording(language)("resumed")
    return title.removesuffix(suffix) + suffix


def requests_in(summary: str) -> list[str]:
    """The task that an earlier hand-over passed on, and the later requests."""
    for words in map(_wording, get_args(Language)):
        if summary.startswith(words("opening")):
            text = summary.removesuffix(words("closing")).partition(words("task"))[2]
            for label in (words("unfinished"), words("todo"), words("files"), words("details")):
                text = text.partition(label)[0]
            task, _, later = text.partition(words("later"))
            return [task, *later.split(_THEN)]
    return []


def _line(text: str) -> str:
    return excerpt(text, MAX_SUMMARY).rstrip("。")


def _still_true(checkpoints: Sequence[Checkpoint], work: Work) -> list[Checkpoint]:
    """The last few checkpoints, without any passing test that a failing one came after."""
    failed_at = work.last_failure.at if work.last_failure else -1
    kept = [each for each in checkpoints if each.step_type != TEST_PASS or each.timestamp > failed_at]
    return kept[-CHECKPOINTS_TOLD:]


def _trail(told: Sequence[Checkpoint], work: Work, words: Wording) -> list[_Part]:
    """The checkpoints and the test results, in the order in which they happened."""
    passes = [each for each in told if each.step_type == TEST_PASS and each.result_status != "failure"]
    entries = [
        (each.timestamp, _Part("", partial(shorten, _describe(each, words)))) for each in told if each not in passes
    ]
    entries += _test_entries(passes, work, words)
    entries.sort(key=lambda entry: entry[0])
    return [
        part._replace(label=(words("between") if index else "") + part.label) for index, (_, part) in enumerate(entries)
    ]


def _test_entries(checkpoints: Sequence[Checkpoint], work: Work, words: Wording) -> list[tuple[int, _Part]]:
    """Each with its time. The verdict is the part's label, because a verdict that was cut could say the opposite."""
    opening, closing = (words("open"), words("close"))

    def entry(at: int, verdict: str, command: str) -> tuple[int, _Part]:
        return at, _Part(verdict + opening, lambda limit: shorten(command, limit - 1) + closing)

    passes = [(each.timestamp, _line(each.arg_summary).removeprefix("command=")) for each in checkpoints]
    if (test := work.last_test) and test.passed and (not passes or passes[-1][0] < test.started_at):
        passes.append((test.at, test.command))
    entries = []
    if failures := work.unresolved:
        commands = words("comma").join(dict.fromkeys(each.command for each in failures))
        entries.append(entry(failures[0].at, words("unresolved") if passes else words("tests_failed"), commands))
    if passes:
        verdict = _verdict_on_pass(passes[-1][0], work, words)
        told = passes if verdict == words("tests_passed") else passes[-1:]
        entries += [entry(at, verdict, command) for at, command in told]
    return entries


def _verdict_on_pass(at: int, work: Work, words: Wording) -> str:
    if work.last_edit_at > at:
        return words("passed_before_edits")
    if work.last_command_at > at:
        return words("passed_before_commands")
    return words("others_passed") if work.unresolved else words("tests_passed")


def _describe(checkpoint: Checkpoint, words: Wording) -> str:
    text = excerpt(checkpoint.arg_summary, MAX_SUMMARY) or excerpt(checkpoint.tool_name, 40)
    command = text.removeprefix("command=")
    if checkpoint.result_status == "failure":
        return words("failed", command=command)
    if checkpoint.step_type == EDIT_BURST:
        paths = _paths(checkpoint)
        return words("edited") + words("comma").join(paths) if paths else text
    return f"{excerpt(checkpoint.step_type, 40)} ({command})"


def _paths(checkpoint: Checkpoint) -> list[str]:
    """The paths in its `argSummary`, oldest edit first."""
    text = excerpt(checkpoint.arg_summary, MAX_SUMMARY)
    return re.findall(rf"(?:^| \| )(?:{_PATH_KEYS})=(.+?)(?= \| |$)", text)[::-1]


def _name_files(latest: Sequence[str], total: int, words: Wording, limit: int) -> str:
    """As many of the `latest` paths as fit whole, with a count of the rest."""
    for count in range(len(latest), 0, -1):
        named = words("comma").join(latest[-count:])
        text = named if count == total else words("more_files", files=named, n=total - count)
        if len(text) <= limit:
            return text
    return words("file_count", n=total)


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
