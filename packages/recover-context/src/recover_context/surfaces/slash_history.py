"""`/rewind show`: what a turn or a step changed, as text for the chat."""

from collections.abc import Iterator

from dsh_recovery_core import Recovery, printable, shorten
from recover_context.dsh.context import workspaces_of
from recover_context.dsh.reading import history
from recover_context.dsh.reading.conversation import root_session
from recover_context.dsh.reading.steps import turn_at
from recover_context.engine import Point
from recover_context.surfaces.language import Say

_MAX_FILES = 10
_MAX_DIFF_LINES = 200


def show(recovery: Recovery, session_id: str, point: Point, say: Say) -> str:
    """A turn lists its steps, and a step its calls. Both end with their diff."""
    session = root_session(recovery.sessions, session_id)
    log = turn_at(recovery.sessions, session, point)
    past, lineage = workspaces_of(recovery).journal_of(session.cwd).history, history.lineage(recovery, session)
    changes = [each for each in past.made_in(lineage, log.last_steps, point) if not each.is_noise]
    question = log.question or say("(no question)", "(没有提问)")
    lines = [f"{say.point(point).capitalize()}: {shorten(question, 80)}"]
    for step in history.described(recovery, session, [log])[0].steps:
        if point.step in (None, step.step):
            lines += _step_lines(point.turn, step, say)
    diff: list[str] = []
    for patch in past.patches(changes, (), binary=False):
        name, action = patch.change.name, patch.change.action
        english = f"{name} was {action}, and is not shown ({patch.reason})."
        absent = say(english, f"{name} 的改动无法显示：它是二进制文件、过大，或未保存内容。")
        diff += [absent] if patch.reason else patch.text.decode(errors="backslashreplace").split("\n")[:-1]
        if diff[_MAX_DIFF_LINES:]:
            diff[_MAX_DIFF_LINES:] = [
                "…",
                say("For all of it: ", "查看全部：") + f"dsh-recovery files show {session.id} {point}",
            ]
            break
    lines += ["", *(diff or [say("The agent changed no file there.", "智能体在此没有改动文件。")])]
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)


def _step_lines(turn: int, step: history.Step, say: Say) -> Iterator[str]:
    calls = "; ".join(shorten(f"{call.tool} {call.summary}", 80) for call in step.calls)
    tests = say.as_ui(f"tests {step.tests}", f"history.tests.{step.tests}") if step.tests else ""
    yield f"{Point(turn, step.step)}  {calls or say('(answer)', '(作出回答)')}" + (tests and f" [{tests}]")
    for each in step.files[:_MAX_FILES]:
        yield f"    {say.as_ui(each.action, f'history.{each.action}')} {each.path}"
    if (hidden := step.file_count - _MAX_FILES) > 0:
        yield say(f"    and {hidden} more", f"    另有 {hidden} 个")
