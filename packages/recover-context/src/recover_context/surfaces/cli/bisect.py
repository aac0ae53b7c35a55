"""`files bisect`: runs the user's command at points of a session, and reports the step that broke it."""

import math
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

import click

from dsh_recovery_core import RecoveryError, command_line, json_option, print_json, printable
from recover_context.dsh.reading.history import last_steps
from recover_context.dsh.reading.steps import turn_at, turns_backwards
from recover_context.engine import Bisection, Point, Suspect, running, search
from recover_context.errors import Code
from recover_context.surfaces.cli import bisect_advice as advice
from recover_context.surfaces.cli.arguments import Chosen, a_point, shown
from recover_context.surfaces.cli.printing import fitted, print_patches, say
from recover_context.surfaces.cli.progress import progress_bar
from recover_context.surfaces.cli.shared import opened

_SKIP = 125  # as for `git bisect run`; from 128 on, an exit code stops the search
_CANNOT_RUN = (126, 127)  # a shell's codes for a program that is not executable, or not found
_PATH_VARIABLES = {"PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV"}
_TAIL_LINES, _TAIL_BYTES = 12, 4096
_BLAME = {
    "user": "an edit of yours",
    "uncertain": "a change whose author is uncertain",
    "other-session": "a change by another session",
    "rewind": "a restore of files",
}


@click.command()
@click.argument("session")
@click.option("--copy", "copies", multiple=True, metavar="PATH", help="Copy in this file or folder as it is now.")
@click.option("--setup", metavar="COMMAND", help="Run this shell command once, before the first test.")
@click.option("--good", type=a_point, metavar="POINT", help="Where the command passes. Default: the start.")
@json_option
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
def bisect(
    session: str, copies: tuple[str, ...], setup: str | None, good: str | None, as_json: bool, command: Sequence[str]
) -> None:
    """Find the first step after which COMMAND fails.

    It runs in a scratch copy of the workspace and its installed packages. Exit code 0 is a pass, 125 skips that point,
    and any other up to 127 is a failure.
    """
    chosen = Chosen(opened(), session)
    copied = _copies(chosen, copies)
    start = chosen.point(good) if good else None
    chosen.look_at_the_present()
    # Ending us in any of these ways, as by closing the terminal, must also end the command and remove the copies.
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK") if hasattr(signal, name)]
    heeded = [each for each in endings if signal.getsignal(each) != signal.SIG_IGN]  # `nohup` still works
    usual = {each: signal.signal(each, _interrupt) for each in heeded}
    try:
        with tempfile.TemporaryDirectory(prefix="dsh-bisect-", ignore_cleanup_errors=True) as scratch:
            trials = _Trials(chosen, Path(scratch).resolve(), copied, command)
            found = trials.search(start, setup)
    finally:
        for each, handler in usual.items():
            signal.signal(each, handler)
    if as_json:
        candidates = [_as_json(each) for each in found]
        more = {"candidates": candidates} if found[1:] else {}
        print_json({"firstBad": None if found[1:] else candidates[0], "runs": trials.runs, **more})
    elif found[1:]:
        click.echo("Points were skipped, so it could be any of these:")
        click.echo("\n".join(fitted(f"  {_describe(each)}") for each in found))
    else:
        _report(chosen, found[0])
    if advice.may_import_the_workspace(chosen.workspace.root, command):
        click.secho(advice.EDITABLE_WARNING, fg="yellow", err=True)
    sys.exit(bool(found[1:]))


def _interrupt(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a closing terminal sends it twice, which would cut the cleaning short
    raise KeyboardInterrupt


class _Trials:
    def __init__(self, chosen: Chosen, scratch: Path, copies: list[bytes], command: Sequence[str]) -> None:
        root, here = chosen.workspace.root, Path.cwd()
        (tree := scratch / "tree" / (root.name or "workspace")).mkdir(parents=True)  # some tools go by the name
        self._chosen, self._command, self._output = chosen, command, scratch / "output"
        self._bisection = Bisection(chosen.workspace.access, tree, copies)
        self._cwd = tree / here.relative_to(root) if here.is_relative_to(root) else tree
        self._tree, self._env = tree, {**os.environ, "PWD": str(self._cwd)}
        self._start = Point(1)
        self._last_code = self.runs = 0

    def search(self, good: Point | None, setup: str | None) -> list[Suspect]:
        chosen, bisection = self._chosen, self._bisection
        cuts = last_steps(turns_backwards(chosen.sessions, chosen.session))
        self._start = bisection.begin(chosen.lineage, cuts, good)
        if not (count := len(bisection.suspects)):
            raise _failure(f"No stored file has changed since before {self._start.words}.")
        say(f"Searching {count} change(s), in about {2 + math.ceil(math.log2(count))} runs.")
        self._move_to(count)
        bisection.copy_in()
        self._command = [self._in_the_copy(word) for word in self._command]
        for name in _PATH_VARIABLES & os.environ.keys():
            self._env[name] = os.pathsep.join(map(self._in_the_copy, os.environ[name].split(os.pathsep)))
        if setup and (code := self._run(setup)):
            raise _failure(f"The setup command failed with exit code {code}.", self._tail())
        if self._passes(count) is not False:
            raise _failure("The command does not fail on the files as they are now.", advice.ONLY_IN_THE_WORKSPACE)
        if not self._passes(0):
            if self._last_code in _CANNOT_RUN:  # at the other end alone, the agent may have deleted the program
                problem = f"The command cannot be run before {self._start.words}."
                cures = advice.when_it_cannot_run(self._command[0], bisection.missing)
            else:
                problem = f"The two ends do not differ: it does not pass before {self._start.words} either."
                cures = advice.when_both_ends_fail(chosen.workspace.root, bisection.missing)
            raise _failure(problem, self._tail(), *cures)
        return [bisection.suspects[index] for index in search(count, self._passes, bisection.detours)]

    def _in_the_copy(self, word: str) -> str:
        """A full path into the workspace would test the same files at every point."""
        root = self._chosen.workspace.root
        if Path(word).is_relative_to(root) and os.path.lexists(copy := self._tree / Path(word).relative_to(root)):
            return str(copy)
        return word

    def _passes(self, count: int) -> bool | None:
        suspects = self._bisection.suspects
        where = f"after {_in_brief(suspects[count - 1])}" if count else f"before {self._start.words}"
        self.runs += 1
        self._move_to(count)
        click.echo(f"Run {self.runs}, {'now' if count == len(suspects) else where}: ", nl=False, err=True)
        began, code = time.monotonic(), self._run(self._command)
        verdict = "passes" if code == 0 else "skipped" if code == _SKIP else "fails" if 0 < code < 128 else "stopped"
        verdict, self._last_code = "cannot run" if code in _CANNOT_RUN else verdict, code
        colour = {"passes": "green", "fails": "red", "cannot run": "red"}.get(verdict)
        click.echo(f"{click.style(verdict, fg=colour)} ({time.monotonic() - began:.1f} s)", err=True)
        if verdict == "stopped":
            cause = f"exit code {code}" if code > 0 else f"signal {-code}"
            raise _failure(f"The command ended with {cause}, which stops the search.", self._tail())
        return None if code == _SKIP else code == 0

    def _move_to(self, count: int) -> None:
        with progress_bar() as progress:
            self._bisection.move_to(count, progress)

    def _run(self, command: str | Sequence[str]) -> int:
        """A string is for the shell. Whatever the command leaves running is ended, or it would affect the next run."""
        self._cwd.mkdir(parents=True, exist_ok=True)
        with chdir(self._cwd):  # where a relative path starts, and where Windows looks first
            as_it_is = isinstance(command, str) or sys.platform != "win32"
            line = command if as_it_is else command_line(command, self._env.get("PATH"))
        with self._output.open("wb") as output:
            try:
                with running(
                    line,
                    shell=isinstance(command, str),
                    cwd=self._cwd,
                    env=self._env,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                ) as process:
                    return process.wait()
            except OSError as error:  # as a shell would have it: the agent may have deleted a script
                output.write(os.fsencode(f"{command[0]}: {error.strerror}"))
                return 127

    def _tail(self) -> str:
        with self._output.open("rb") as output:
            output.seek(max(0, output.seek(0, os.SEEK_END) - _TAIL_BYTES))
            lines = click.unstyle(output.read().decode(errors="replace")).splitlines()[-_TAIL_LINES:]
        return "\n".join(f"  | {line.expandtabs()}" for line in lines)


def _copies(chosen: Chosen, texts: Sequence[str]) -> list[bytes]:
    paths = set(chosen.paths(texts))
    for path in paths:
        if not path or not (chosen.workspace.root / os.fsdecode(path)).exists():
            raise Code.UNKNOWN_PATH.error(case="copy", path=shown(path))
    return sorted(path for path in paths if not any(path.startswith(other + b"/") for other in paths))


def _failure(*parts: str) -> RecoveryError:
    return Code.BISECT_FAILED.error(report="\n".join(filter(None, parts)))


def _describe(suspect: Suspect) -> str:
    if suspect.point and suspect.author == "agent":
        return str(suspect.point.words)
    return _BLAME[suspect.author] + (f" following {suspect.point.words}" if suspect.point else "")


def _in_brief(suspect: Suspect) -> str:
    return _describe(suspect) if suspect.author == "agent" else _BLAME[suspect.author]


def _as_json(suspect: Suspect) -> dict[str, object]:
    own = suspect.point if suspect.author == "agent" else None
    after = {} if own else {"after": str(suspect.point) if suspect.point else None}
    files = [each.name for each in suspect.files if not each.is_noise]
    return {"turn": own and own.turn, "step": own and own.step, "author": suspect.author, "files": files, **after}


def _report(chosen: Chosen, culprit: Suspect) -> None:
    point = culprit.point if culprit.author == "agent" else None
    say(f"The command first fails after {_describe(culprit)}.", err=False)
    if point:
        turn = turn_at(chosen.sessions, chosen.session, point)
        click.echo(fitted(f"  Question: {turn.question or '(none)'}"))
        for call in turn.step(point.step).calls if point.step else []:
            click.echo(fitted(f"  {call.tool} {call.summary}"))
    click.echo()
    print_patches(chosen.workspace, culprit.files)
    click.echo()
    if point:
        name = printable(shlex.quote(chosen.sessions.short_ids()[chosen.session.id]))
        click.echo(f"To go back to before it, type this in the chat:\n  /rewind {point}")
        click.echo(f"Or, for the files alone:\n  dsh-recovery files restore {name} {point}")
    else:
        click.echo("That is not a step of this session, so a rewind keeps it.")
