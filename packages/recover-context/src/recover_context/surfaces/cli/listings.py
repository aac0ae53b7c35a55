"""The rows that `files gc`, `verify` and `usage` print. Their field names are public, through `--json`."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from dsh_recovery_core import RecoveryError
from recover_context.engine import Progress, Workspaces


class _Row(Struct, frozen=True, rename="camel"):
    workspace: Path


class CollectedRow(_Row, frozen=True):
    freed_bytes: int = 0
    store_bytes: int = 0
    problem: str | None = None


class VerifiedRow(_Row, frozen=True):
    blobs: int
    problems: list[str]


class UsageRow(_Row, frozen=True):
    store_bytes: int
    content_bytes: int = 0
    timeline_bytes: int = 0
    versions: int = 0
    turns: int = 0
    marks: int = 0
    marked_bytes: int = 0  # the part of the content that marks keep
    problem: str | None = None


def usage(workspaces: Workspaces) -> list[UsageRow]:
    """The largest store comes first."""
    rows = []
    for workspace in workspaces.stored():
        on_disk = workspace.upkeep.bytes_on_disk()
        try:
            rows.append(UsageRow(workspace.root, on_disk, **asdict(workspace.upkeep.usage())))
        except RecoveryError as error:
            rows.append(UsageRow(workspace.root, on_disk, problem=error.message))
    return sorted(rows, key=lambda row: -row.store_bytes)


def collected(workspaces: Workspaces) -> list[CollectedRow]:
    rows = []
    for workspace in workspaces.stored():
        try:
            workspace.upkeep.repair()
            result = workspace.upkeep.tidy()
            rows.append(CollectedRow(workspace.root, result.freed_bytes, result.store_bytes))
        except RecoveryError as error:
            rows.append(CollectedRow(workspace.root, problem=error.message))
    return rows


def verified(workspaces: Workspaces, progress: Progress) -> list[VerifiedRow]:
    rows = []
    for workspace in workspaces.stored():
        try:
            result = workspace.upkeep.verify(progress)
            rows.append(VerifiedRow(workspace.root, result.blobs, result.problems))
        except RecoveryError as error:
            rows.append(VerifiedRow(workspace.root, 0, [error.message]))
    return rows
