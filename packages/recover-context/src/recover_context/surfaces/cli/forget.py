"""`files forget`: removes the stored versions of some paths from every store, after showing what will go."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

import click
from msgspec import Struct

from dsh_recovery_core import RecoveryError, json_option, print_json, print_table, printable
from recover_context.compat.importing import sources
from recover_context.dsh.context import workspaces_of
from recover_context.engine import Workspace, Workspaces, real_path
from recover_context.errors import Code
from recover_context.surfaces.cli.shared import caught_up

_ELSEWHERE = [
    "the files themselves, and git's history",
    "dsh's session logs and the model's provider, if the agent read or wrote it",
    "stored files that hold it among other text, such as an edited copy",
    "your backups, and the disk's unused blocks",
]


class VersionsRow(Struct, frozen=True):
    workspace: Path
    path: str
    versions: int


class Report(Struct, rename="camel"):
    """The field names are public, through `--json`."""

    forgotten: list[VersionsRow] = []
    deleted_files: list[Path] = []
    may_remain_in: list[str] = []
    problems: list[str] = []


@click.command()
@click.argument("paths", nargs=-1, required=True)
@click.option("--yes", "-y", is_flag=True, help="Do not preview and ask.")
@json_option
def forget(paths: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Remove every stored version of PATHS, with copies under other names, and never store them again."""
    workspaces, report = workspaces_of(caught_up()), Report()
    stores = _relative_paths(workspaces, paths)
    contents = {digest for each, own in stores.items() if own for digest in each.forgetting.contents_of(own)}
    affected = {}
    for workspace, own in stores.items():
        with _noting_problems(report):
            doomed = workspace.forgetting.preview(own, contents)
            report.forgotten += [VersionsRow(workspace.root, *row) for row in doomed.versions.items()]
            report.deleted_files += doomed.leftovers
            if doomed.is_known:
                affected[workspace] = own
    if not (yes and as_json):
        _show(report)
    if not yes:
        click.confirm("No rewind will restore, overwrite or delete these files again. Go ahead?", abort=True, err=True)
    for workspace, own in affected.items():
        with _noting_problems(report):
            workspace.forgetting.forget(own, contents)
    report.may_remain_in = [*_ELSEWHERE, *_in_original_snapshots(workspaces.store_dir, contents)]
    if as_json:
        print_json(report)
    else:
        outcome = [f"Not finished: {problem}" for problem in report.problems] or ["Forgotten."]
        for line in [*outcome, "The content may remain in:", *(f"  {place}" for place in report.may_remain_in)]:
            click.echo(printable(line))
    sys.exit(bool(report.problems))


def _relative_paths(workspaces: Workspaces, arguments: tuple[str, ...]) -> dict[Workspace, set[bytes]]:
    """Every stored workspace, with the paths that lie in it. Nested workspaces can both hold a path."""
    found: dict[Workspace, set[bytes]] = {each: set() for each in workspaces.stored()}
    roots = {each: real_path(each.root) for each in found}
    for argument in arguments:
        given = Path(os.path.abspath(argument))
        places = {real_path(given.parent) / given.name, real_path(given)}  # link and target
        inside = [(each, place) for each, root in roots.items() for place in places if root in place.parents]
        absolute = {os.fsencode(place.as_posix()) for place in places}  # as a rescue from outside a workspace has it
        rescuers = [each for each in found if _has_rescued(each, absolute)]
        for each in rescuers:
            found[each] |= absolute
        if not (inside or rescuers):
            raise Code.UNKNOWN_PATH.error(case="untracked", path=given)
        for each, place in inside:
            found[each].add(os.fsencode(place.relative_to(roots[each]).as_posix()))
        for each, root in roots.items():  # a whole workspace may lie in a folder that is forgotten
            if any(root.is_relative_to(place) for place in places) and root.is_dir():
                found[each].update(os.listdir(os.fsencode(root)))
    return found


def _has_rescued(workspace: Workspace, paths: set[bytes]) -> bool:
    with suppress(RecoveryError):  # a store that cannot be read is reported when it is next asked
        return any(map(workspace.forgetting.has_versions, paths))
    return False


def _show(report: Report) -> None:
    rows = [(each.path, each.versions, each.workspace) for each in report.forgotten]
    with redirect_stdout(sys.stderr):
        print_table(("To forget", "Versions", "Workspace"), rows, empty="No version of these paths is stored.")
    for file in report.deleted_files:
        click.echo(printable(f"{file} will be deleted whole, since it may hold a copy."), err=True)


def _in_original_snapshots(store_dir: Path, contents: set[bytes]) -> Iterator[str]:
    """dsh-recover-context's own files are never changed, so they are only named."""
    names = {digest.hex() for digest in contents}
    folders = [store_dir / session for session in sources(store_dir)]
    copies = [file for folder in folders for file in folder.glob("blobs/*") if file.name in names]
    yield from (f"{file}, a copy that dsh-recover-context made and that you can delete" for file in copies)
    if folders:
        yield f"the JSON files that older versions of dsh-recover-context left in {store_dir}"


@contextmanager
def _noting_problems(report: Report) -> Iterator[None]:
    try:
        yield
    except RecoveryError as error:
        report.problems.append(error.message)
