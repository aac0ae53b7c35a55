"""Sessions, points and paths, as people type them."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import click

from dsh_recovery_core import Recovery, printable
from recover_context.dsh.context import tracked, workspaces_of
from recover_context.dsh.reading import points
from recover_context.dsh.reading.conversation import lineage_of, root_session
from recover_context.engine import Lineage, Point, Tree, parse_point
from recover_context.errors import Code
from recover_context.surfaces.cli.progress import progress_bar


def a_point(text: str) -> str:
    """Only a session can say where it is."""
    if parse_point(text) is None:
        raise click.BadParameter(Code.UNKNOWN_POINT.error(name=printable(text), hint="").message)
    return text.strip()


def a_point_or_now(text: str) -> str | None:
    return None if Point.is_now(text) else a_point(text)


class Chosen:
    """The session that an argument names, with its workspace. The workspace's folder may be gone."""

    def __init__(self, recovery: Recovery, text: str) -> None:
        self.recovery, self.sessions, self._workspaces = recovery, recovery.sessions, workspaces_of(recovery)
        self.session = root_session(self.sessions, self.sessions.resolve(text).id)
        self.workspace = self._workspaces.journal_of(self.session.cwd)

    @cached_property
    def lineage(self) -> Lineage:
        return lineage_of(self.sessions, self.session)

    def paths(self, texts: Iterable[str]) -> list[bytes]:
        return [workspace_path(self.workspace.root, text) for text in texts]

    def plan_name(self, text: str) -> str:
        """For the arguments whose relative paths always start at the workspace. A final slash is kept."""
        if not os.path.isabs(text):
            return text
        return shown(workspace_path(self.workspace.root, text)) + "/" * text.endswith(("/", os.sep))

    def point(self, text: str) -> Point:
        return points.find(self.recovery, self.session, text)

    def tree(self, point: str | None) -> Tree:
        if point is None:
            self.look_at_the_present()
        return self.workspace.history.tree(self.lineage, self.point(point) if point else None)

    def look_at_the_present(self) -> None:
        """Make a capture. If the folder is gone, `now` is its last capture."""
        if self.session.cwd is None or self.workspace.root.is_dir():
            with progress_bar() as progress:
                tracked(self._workspaces, self.session).capture(progress)


def workspace_path(root: Path, text: str) -> bytes:
    """A relative path starts at the current folder, if that is in the workspace. The workspace itself is empty."""
    here = Path.cwd()
    typed = Path(os.path.abspath((here if here.is_relative_to(root) else root) / text))
    # A link that leads to the workspace is followed, but none inside it: history has the link itself.
    for start in reversed([typed, *typed.parents]):
        if (real := Path(os.path.realpath(start))).is_relative_to(root):
            return b"/".join(map(os.fsencode, (real / typed.relative_to(start)).relative_to(root).parts))
    raise Code.UNKNOWN_PATH.error(case="outside", path=typed, root=root)


def shown(path: bytes) -> str:
    return path.decode(errors="backslashreplace")
