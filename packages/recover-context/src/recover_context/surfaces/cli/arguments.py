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
from recover_context.engine import Lineage, Point, Tree, Workspace, parse_point, real_path
from recover_context.errors import Code
from recover_context.surfaces.cli.elsewhere import pointing_elsewhere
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
        with pointing_elsewhere(recovery, text, current_folder()):
            self.session = root_session(self.sessions, self.sessions.resolve(text, current_folder()).id)
        self.workspace = self._workspaces.journal_of(self.session.cwd)

    @cached_property
    def lineage(self) -> Lineage:
        return lineage_of(self.sessions, self.session)

    def paths(self, texts: Iterable[str]) -> list[bytes]:
        return [workspace_path(self.workspace, text) for text in texts]

    def plan_name(self, text: str) -> str:
        return plan_name(self.workspace, text)

    def point(self, text: str) -> Point:
        return points.find(self.recovery, self.session, text)

    def tree(self, point: str | None) -> Tree:
        if point is None:
            self.look_at_the_present()
        return self.workspace.history.tree(self.lineage, self.point(point) if point else None)

    def tree_with(self, path: bytes, point: str | None) -> Tree:
        """The tree that would hold `path`, which may lie outside the workspace."""
        if not os.path.isabs(path):
            return self.tree(point)
        return self.workspace.history.outside(self.lineage, self.point(point) if point else None, path)

    def look_at_the_present(self) -> None:
        """Make a capture. If the folder is gone, `now` is its last capture."""
        if self.session.cwd is None or self.workspace.root.is_dir():
            with progress_bar() as progress:
                tracked(self._workspaces, self.session).capture(progress)


def current_folder() -> Path:
    """The terminal may be in the very folder that the agent deleted. Then only the shell remembers its name."""
    try:
        return Path.cwd()
    except FileNotFoundError:
        return real_path(os.environ.get("PWD") or os.sep)


def plan_name(workspace: Workspace, text: str) -> str:
    """For the arguments whose relative paths always start at the workspace. A final slash is kept."""
    if not os.path.isabs(text) and Path(os.path.normpath(text)).parts[:1] != ("..",):
        return text
    return shown(workspace_path(workspace, str(workspace.root / text))) + "/" * text.endswith(("/", os.sep))


def workspace_path(workspace: Workspace, text: str) -> bytes:
    """A relative path starts at the current folder, if that is in the workspace. The workspace itself is empty."""
    here, root = current_folder(), workspace.root
    typed = Path(os.path.abspath((here if here.is_relative_to(root) else root) / text))
    # A link that leads to the workspace is followed, but none inside it: history has the link itself.
    for start in reversed([typed, *typed.parents]):
        if (real := Path(os.path.realpath(start))).is_relative_to(root):
            return b"/".join(map(os.fsencode, (real / typed.relative_to(start)).relative_to(root).parts))
    if workspace.forgetting.has_versions(rescued := os.fsencode((real_path(typed.parent) / typed.name).as_posix())):
        return rescued
    raise Code.UNKNOWN_PATH.error(case="outside", path=typed, root=root)


def shown(path: bytes) -> str:
    return path.decode(errors="backslashreplace")
