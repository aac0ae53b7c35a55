"""`/rewind show`: what a turn or a step changed, as text for the chat."""

from collections.abc import Iterator

from dsh_recovery_core import Language, Recovery, printable, shorten
from recover_context.dsh.context import workspaces_of
from recover_context.dsh.reading import history, points
from recover_context.dsh.reading.conversation import root_session
from recover_context.dsh.reading.steps import turn_at
from recover_context.engine import Point
from recover_context.errors import words
from recover_context.surfaces.lines import not_shown

_MAX_FILES = 10
_MAX_DIFF_LINES = 200


def show(recovery: Recovery, session_id: str, text: str, language: Language) -> str:
    """A turn lists its steps, and a step its calls. Both end with their diff."""
    session = root_session(recovery.sessions, session_id)
    point = points.following(recovery, session, text)
    log = turn_at(recovery.sessions, session, point)
    past, lineage = workspaces_of(recovery).journal_of(session.cwd).history, history.lineage(recovery, session)
    changes = [each for each in past.made_in(lineage, log.last_steps, point) if not each.is_noise]
    question = log.question or words("slash.noQuestion").say(language)
    lines = [f"{point.words.say(language).capitalize()}: {shorten(question, 80)}"]
    for step in history.described(recovery, session, [log])[0].steps:
        if point.step in (None, step.step):
            lines += _step_lines(point.turn, step, language)
    diff: list[str] = []
    for patch in past.patches(changes, (), binary=False):
        absent = not_shown(patch).say(language) if patch.reason else ""
        diff += [absent] if patch.reason else patch.text.decode(errors="backslashreplace").split("\n")[:-1]
        if diff[_MAX_DIFF_LINES:]:
            command = f"dsh-recovery files show {session.id} {point}"
            diff[_MAX_DIFF_LINES:] = ["…", words("slash.show.all", command=command).say(language)]
            break
    lines += ["", *(diff or [words("slash.show.nothing").say(language)])]
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)


def _step_lines(turn: int, step: history.Step, language: Language) -> Iterator[str]:
    calls = "; ".join(shorten(f"{call.tool} {call.summary}", 80) for call in step.calls)
    tests = words(f"history.tests.{step.tests}").say(language).lower() if step.tests else ""
    yield f"{Point(turn, step.step)}  {calls or words('slash.show.answer').say(language)}" + (tests and f" [{tests}]")
    for each in step.files[:_MAX_FILES]:
        yield f"    {words(f'history.{each.action}').say(language).lower()} {each.path}"
    if (hidden := step.file_count - _MAX_FILES) > 0:
        yield "  " + words("lines.more", n=hidden).say(language)
