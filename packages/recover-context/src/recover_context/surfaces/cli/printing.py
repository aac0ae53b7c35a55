"""Patches and lines of text, as the history commands print them."""

import re
import shutil
import sys
import textwrap
from collections.abc import Collection, Iterable, Iterator

import click

from dsh_recovery_core import printable
from recover_context.engine import FileChange, Patch, Workspace, is_among
from recover_context.surfaces.lines import not_shown

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_PIPE_WIDTH = 80
_BEFORE_A_COMMAND = re.compile(r"(?<=By hand:) |(?<=:) (?=dsh-recovery |git (?:branch|update-ref) )")


def print_patches(
    workspace: Workspace,
    changes: Iterable[FileChange],
    paths: Collection[bytes] = (),
    *,
    old: Workspace | None = None,
    stat: bool = False,
) -> int:
    """A pipe gets the exact bytes. What is left out is named on standard error. Returns the number of files."""
    chosen = [each for each in changes if is_among(each.path, paths)]
    listed = [each for each in chosen if not each.is_noise or each.path in paths]
    is_pipe = not sys.stdout.isatty()
    for patch in workspace.history.patches(
        listed, paths, binary=is_pipe and not stat, old=old.history if old else None
    ):
        if stat:
            click.echo(printable(f"{patch.change.action:<8}{_size_of(patch):>14}  {patch.change.name}"))
        else:
            print_patch(patch, exact=is_pipe)
    if noise := len(chosen) - len(listed):
        say(f"Not shown: {noise} ignored file(s), such as build output.")
    return len(chosen)


def _size_of(patch: Patch) -> str:
    diff = patch.as_diff()
    hunks = diff.text.partition("\n@@")[2]
    added, removed = (hunks.count(f"\n{sign}") for sign in "+-")
    return diff.reason or f"+{added} -{removed}"


def print_patch(patch: Patch, *, exact: bool) -> None:
    if patch.reason:
        say(str(not_shown(patch)))
    elif exact:
        click.echo(patch.text, nl=False)
    else:
        _print_coloured(patch.text.decode(errors="backslashreplace"))


def _print_coloured(diff: str) -> None:
    in_header = True
    for line in diff.split("\n")[:-1]:
        in_header = line.startswith("diff ") or (in_header and not line.startswith("@@"))
        text = "\t".join(map(printable, line.split("\t")))
        click.secho(text, bold=in_header, fg=None if in_header else _COLOURS.get(line[:1]))


def width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPE_WIDTH


def fitted(text: str) -> str:
    """`text` on one line of the terminal. A Chinese character takes two columns."""
    from rich.cells import cell_len, set_cell_size

    text = printable(text)
    return text if cell_len(text) <= width() else set_cell_size(text, width() - 1).rstrip() + "…"


def print_lines(lines: Iterable[str], *, err: bool = False) -> None:
    """A preview or an outcome. A terminal gets long lines wrapped, and a pipe gets one line an item."""
    if (sys.stderr if err else sys.stdout).isatty():
        lines = [part for line in lines for part in (_wrapped(line) if len(line) > width() else [line])]
    click.echo("\n".join(lines), err=err)


def _wrapped(line: str) -> Iterator[str]:
    """A command at the end gets a line of its own, so that it can be copied."""
    words, *command = _BEFORE_A_COMMAND.split(line, maxsplit=1)
    indent = "    " * line.startswith(" ")
    yield from textwrap.wrap(words, width(), subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
    yield from (indent + each for each in command)


def say(text: str, *, err: bool = True) -> None:
    """A sentence, wrapped between words. By default it goes to standard error, so that a pipe gets only the patch."""
    click.echo(textwrap.fill(printable(text), width(), break_long_words=False, break_on_hyphens=False), err=err)
