"""When `last` names no session here, gives the command for the workspace that was probably meant."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click
from click.core import ParameterSource

from dsh_recovery_core import Recovery, RecoveryError, as_typed, printable
from recover_context.dsh.context import workspaces_of
from recover_context.errors import words


@contextmanager
def pointing_elsewhere(recovery: Recovery, text: str, here: Path) -> Iterator[None]:
    """Wrap the search for the session `text`. Nobody can go into a deleted workspace to say `last` there."""
    try:
        yield
    except RecoveryError as error:
        if error.code != "not-found" or text.strip().lower() != "last" or not (found := _meant(recovery, here)):
            raise
        root, session = found
        key = "lines.elsewhere" if root.is_dir() else "lines.elsewhere.gone"
        command = printable(as_typed(_typed(click.get_current_context(), text, session)))
        advice = words(key, cause=error.text, root=printable(str(root)), command=command)
        raise RecoveryError(error.code, advice, status=error.status) from error


def _meant(recovery: Recovery, here: Path) -> tuple[Path, str] | None:
    """A workspace and its last session. One below `here` comes first, then one that is gone, then the latest."""
    found = []
    for workspace in workspaces_of(recovery).stored():
        root = workspace.root
        is_below, is_gone = root.is_relative_to(here), not root.is_dir()
        with suppress(RecoveryError):
            turns = workspace.history.turns() if is_below or is_gone else []
            found += [(is_below, is_gone, each.at, root, each.session) for each in turns[-1:]]
    if not found:
        return None
    *_, root, session = max(found)
    with suppress(RecoveryError):  # the logs know of forks that have had no turn yet
        latest = recovery.sessions.resolve("last", root)
        session = latest.id if latest.cwd and Path(latest.cwd).resolve() == root else session
    return root, session


def _typed(context: click.Context, old: str, new: str) -> list[str]:
    """The running command, with the session `new` in place of `old`."""
    options: list[str] = []
    arguments: list[str] = []
    for parameter in context.command.params:
        name = parameter.name or ""
        if context.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
            continue
        given = context.params[name]
        for value in given if isinstance(given, tuple) else [given]:
            text = "now" if value is None else str(value)
            if name in ("session", "old", "new") and text.partition(":")[0] == old:
                text = new + text.removeprefix(old)
            if isinstance(parameter, click.Option):
                options += [parameter.opts[0]] if parameter.is_flag else [parameter.opts[0], text]
            else:
                arguments.append(text)
    rest = [*options, "--", *arguments] if any(each.startswith("-") for each in arguments) else arguments + options
    return ["dsh-recovery", "files", context.info_name or "", *rest]
