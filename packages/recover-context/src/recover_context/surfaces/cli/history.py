"""The commands that read old files: `show`, `compare`, `cat` and `export`. None changes the workspace."""

import os
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

import click

from dsh_recovery_core import Text, printable
from recover_context.dsh.reading.points import following
from recover_context.dsh.reading.steps import turn_at
from recover_context.engine import Kind, Point, Reason, differences, is_among, similar_path
from recover_context.errors import Code, words
from recover_context.surfaces.cli.arguments import Chosen, a_point, a_point_or_now, shown
from recover_context.surfaces.cli.printing import fitted, print_patches, say
from recover_context.surfaces.cli.progress import progress_bar
from recover_context.surfaces.cli.shared import opened

_MAX_IGNORED_NAMED = 20


@click.command()
@click.argument("session")
@click.argument("text", type=a_point, metavar="POINT")
@click.argument("paths", nargs=-1)
def show(session: str, text: str, paths: tuple[str, ...]) -> None:
    """Print what the agent changed in a turn or a step, as a patch."""
    chosen = Chosen(opened(), session)
    point = following(chosen.recovery, chosen.session, text)
    turn, wanted = turn_at(chosen.sessions, chosen.session, point), chosen.paths(paths)
    changes = chosen.workspace.history.made_in(chosen.lineage, turn.last_steps, point)
    click.secho(fitted(f"{str(point.words).capitalize()}: {turn.question or '(no question)'}"), bold=True, err=True)
    for call in turn.step(point.step).calls if point.step else []:
        click.echo(fitted(f"  {call.tool} {call.summary}"), err=True)
    if not print_patches(chosen.workspace, changes, wanted):
        hint = similar_path(shown(wanted[0]), (each.name for each in changes)) if wanted else ""
        say(f"The agent changed {'none of those files' if paths else 'no file'} there.{hint}")
    outline = chosen.workspace.history.outline(chosen.lineage, turn.last_steps, [point.turn])[point.turn]
    doubtful = [edit for edit in outline.edits if edit.author == "uncertain" and point.step in (None, edit.after_step)]
    if names := [each.name for edit in doubtful for each in edit.files if is_among(each.path, wanted)]:
        more = f" and {len(names) - 10} more" if names[10:] else ""
        say(f"Not shown, since their author is uncertain: {', '.join(names[:10])}{more}. `files compare` shows them.")


@click.command()
@click.argument("old", metavar="SESSION:POINT")
@click.argument("new", metavar="SESSION:POINT")
@click.argument("paths", nargs=-1)
@click.option("--stat", is_flag=True, help="List the files, with the lines that each gains and loses.")
def compare(old: str, new: str, paths: tuple[str, ...], stat: bool) -> None:
    """Print the patch from one point to another, whoever made the changes."""
    (first, start), (second, end) = _session_and_point(old), _session_and_point(new)
    before, after, wanted = first.tree(start), second.tree(end), second.paths(paths)
    _require_known(wanted, [*before, *after], "at either point")
    if print_patches(second.workspace, differences(before, after), wanted, old=first.workspace, stat=stat):
        return
    if start is end is None and first.session.id != second.session.id and first.workspace.root == second.workspace.root:
        ends = " ".join(f"{each.rpartition(':')[0]}:end" for each in (old, new))
        say("`now` is the workspace as it is, which these sessions share. To compare what each of them left:")
        click.echo(printable(f"  dsh-recovery files compare {ends}"), err=True)
    else:
        say("There is no difference.")


@click.command()
@click.argument("session")
@click.argument("point", type=a_point_or_now)
@click.argument("path")
def cat(session: str, point: str | None, path: str) -> None:
    """Print a file as it was at POINT: 3 is before turn 3, 3.12 before its step 12."""
    chosen = Chosen(opened(), session)
    [wanted] = chosen.paths([path])
    tree = chosen.tree_with(wanted, point)
    entry, when = tree.get(wanted), _when(point)
    if not wanted or (entry and entry.kind is Kind.FOLDER):
        raise Code.UNKNOWN_PATH.error(case="folder", path=path)
    if entry is None:
        hint = similar_path(shown(wanted), map(shown, tree))
        raise Code.UNKNOWN_PATH.error(case="file", path=shown(wanted), when=when, hint=hint)
    content = chosen.workspace.history.content(entry)
    if isinstance(content, Reason):
        raise Code.NO_SNAPSHOT.error(case="content", path=shown(wanted), when=when, why=words(f"reason.{content}"))
    if sys.stdout.isatty():  # a file's control characters must not act on the terminal
        lines = b"".join(content).decode(errors="backslashreplace").removesuffix("\n").split("\n")
        click.echo("\n".join("\t".join(map(printable, line.removesuffix("\r").split("\t"))) for line in lines))
        return
    for chunk in content:
        click.echo(chunk, nl=False)


@click.command()
@click.argument("session")
@click.argument("point", type=a_point_or_now)
@click.argument("folder", type=click.Path(path_type=Path), metavar="DIR")
@click.argument("paths", nargs=-1)
def export(session: str, point: str | None, folder: Path, paths: tuple[str, ...]) -> None:
    """Write the files as they were at POINT, or just PATHS, into a new or empty DIR."""
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise Code.BAD_REQUEST.error(case="export", folder=folder)
    chosen = Chosen(opened(), session)
    wanted, tree = chosen.paths(paths), chosen.tree(point)
    _require_known(wanted, tree, _when(point))
    folder.mkdir(parents=True, exist_ok=True)
    with progress_bar() as progress:
        result = chosen.workspace.history.export(tree, folder, wanted, progress)
    say(f"Wrote {result.files} file(s) to {folder}, as they were {_when(point)}.", err=False)
    ignored = [name for name, why in result.left_out.items() if why is Reason.IGNORED]
    missing = {name: str(words(f"reason.{why}")) for name, why in result.left_out.items() if why is not Reason.IGNORED}
    missing |= result.failed | dict.fromkeys(ignored[:_MAX_IGNORED_NAMED], "It is ignored")
    if missing:
        click.echo("\n".join(["Not written:", *(printable(f"  {name}: {why}") for name, why in missing.items())]))
    if ignored[_MAX_IGNORED_NAMED:]:
        click.echo(f"  and {len(ignored) - _MAX_IGNORED_NAMED} more that are ignored")
    sys.exit(bool(result.failed))


def _session_and_point(text: str) -> tuple[Chosen, str | None]:
    session, _, point = text.rpartition(":")
    if not session:
        raise click.BadParameter(f"{text!r} is not SESSION:POINT, such as last:3, last:green or last:now.")
    parsed = a_point_or_now(point)
    return Chosen(opened(), session), parsed


def _require_known(wanted: Iterable[bytes], known: Collection[bytes], when: Text | str) -> None:
    if unknown := [path for path in wanted if path and path not in known]:
        hint = similar_path(shown(unknown[0]), map(shown, known))
        raise Code.UNKNOWN_PATH.error(case="file-or-folder", path=shown(unknown[0]), when=when, hint=hint)


def _when(text: str | None) -> Text:
    if text is None:
        return words("when.now")
    return words("when.before", point=point.words) if (point := Point.parse(text)) else words("when.at", point=text)
