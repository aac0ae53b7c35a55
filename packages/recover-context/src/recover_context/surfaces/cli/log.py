"""`files log`: each session's turns, with their questions and files."""

import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from dsh_recovery_core import json_option, local_time, print_json, printable
from recover_context.dsh.reading.history import Edit, File, Step
from recover_context.engine import Point
from recover_context.surfaces.cli.arguments import Chosen
from recover_context.surfaces.cli.log_rows import RewindRow, TurnRow, read_log
from recover_context.surfaces.cli.printing import fitted
from recover_context.surfaces.cli.shared import caught_up

_FILES_SHOWN = 8
_INDENT = " " * 9
_MARKS = {"created": "+", "changed": "~", "deleted": "-"}
_AUTHORS = {"user": "You edited", "uncertain": "Author uncertain", "rewind": "Restored"}


@click.command()
@click.argument("session", required=False)
@click.option("--steps", is_flag=True, help="List each turn's steps too.")
@click.option("--path", "paths", multiple=True, metavar="PATH", help="Only what changed this file or folder.")
@json_option
def log(session: str | None, steps: bool, paths: tuple[str, ...], as_json: bool) -> None:
    """List the turns with their questions and files, and the rewinds: of SESSION, or of all."""
    recovery = caught_up()
    chosen = None if session is None else Chosen(recovery, session)
    found = read_log(recovery, chosen, paths, steps=steps)
    if as_json:
        print_json(found)
    else:
        names = recovery.sessions.short_ids()
        turns = _turn_lines(found.turns, names, steps, chosen.session.id if chosen else None)
        for line in [*turns, *_rewind_lines(found.rewinds, names)]:
            click.echo(fitted(line))
        if not found.turns:
            click.echo("No turn changed that." if paths else "There are no snapshots.")
        for problem in found.problems:
            click.echo(printable(problem), err=True)
    sys.exit(bool(found.problems))


def _turn_lines(turns: list[TurnRow], names: dict[str, str], steps: bool, session_id: str | None) -> Iterator[str]:
    """With `session_id`, all the turns are listed as that session's, inherited or not."""
    groups: dict[tuple[Path, str], list[TurnRow]] = {}
    for row in turns:
        groups.setdefault((row.workspace, session_id or row.session_id), []).append(row)
    for number, ((workspace, session), rows) in enumerate(groups.items()):
        yield from [""] * bool(number)
        yield f"Session {names.get(session, session)}  {rows[0].title or ''}".rstrip()
        yield f"in {_short(workspace)}"
        for row in rows:
            state = "" if row.snapshot == "kept" else f"[{row.snapshot}] "
            yield f"  {row.turn:<6} {local_time(row.at)[5:16]}  {state}{row.question or '(no question)'}"
            yield from _file_lines([] if row.steps else row.files)
            entries: list[Step | Edit] = [*(row.steps or []), *row.edits]
            for entry in sorted(entries, key=_place) if steps else row.edits:
                yield from _step_lines(row.turn, entry) if isinstance(entry, Step) else _edit_lines(entry)


def _place(entry: Step | Edit) -> float:
    if isinstance(entry, Step):
        return entry.step
    return math.inf if entry.after_step is None else entry.after_step + 0.5


def _step_lines(turn: int, step: Step) -> Iterator[str]:
    tests = f"[tests {step.tests}] " if step.tests else ""
    calls = [f"{call.tool} {call.summary}" for call in step.calls] or ["(answer)"]
    yield f"  {Point(turn, step.step)!s:<6} {tests}{calls[0]}"
    yield from (_INDENT + call for call in calls[1:])
    yield from _file_lines(step.files)


def _edit_lines(edit: Edit) -> Iterator[str]:
    yield f"{_INDENT}{_AUTHORS[edit.author]}:"
    yield from _file_lines(edit.files)


def _file_lines(files: Sequence[File]) -> Iterator[str]:
    for each in files[:_FILES_SHOWN]:
        yield f"{_INDENT}  {_MARKS[each.action]} {each.path}" + " (may be yours)" * each.unsure
    yield from [f"{_INDENT}  and {len(files) - _FILES_SHOWN} more"] * (len(files) > _FILES_SHOWN)


def _rewind_lines(rewinds: list[RewindRow], names: dict[str, str]) -> Iterator[str]:
    yield from ["", "Rewinds"] * bool(rewinds)
    for each in rewinds:
        where = f"{names.get(each.session_id, each.session_id)}:{Point(each.turn, each.step)}" if each.turn else ""
        state = "" if each.state == "done" else each.state
        yield f"  {each.rewind_id}  {local_time(each.at)[5:16]}  {each.kind:<6} {each.what} {where} {state}".rstrip()


def _short(folder: Path) -> str:
    """A long path loses its start, since its end says the most."""
    text = str("~" / folder.relative_to(Path.home()) if folder.is_relative_to(Path.home()) else folder)
    return text if len(text) <= 76 else "…" + text[-75:]
