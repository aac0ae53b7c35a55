"""The file engine: synchronous, thread-safe, and unaware of dsh. Other code imports only the names listed here.

`restore/`, `history/`, `upkeep/` and `capture/` are the use cases. They join three parts that never import each other:
`plan/` decides, with no IO; `store/` has all the SQL; `worktree/` touches the user's files. `model/` has shared types.
"""

from recover_context.engine.capture.call import Call
from recover_context.engine.capture.tracking import Tracking
from recover_context.engine.history.bisect import Bisection, Suspect, search
from recover_context.engine.history.changes import FileChange, is_among
from recover_context.engine.history.diff import Diff, Patch
from recover_context.engine.history.outline import TurnOutline
from recover_context.engine.history.places import Work
from recover_context.engine.history.queries import LoggedTurn
from recover_context.engine.history.trees import Tree, differences
from recover_context.engine.history.versions import OwnChange
from recover_context.engine.model.changes import Author, Via
from recover_context.engine.model.files import Entry, Kind, Progress
from recover_context.engine.model.harm import Harm
from recover_context.engine.model.plans import GitItem, Install, Item, Notice, Plan, Question
from recover_context.engine.model.reasons import GitReason, Reason
from recover_context.engine.model.targets import (
    UNEXPLAINED_GIT,
    Answer,
    Choices,
    GitChoice,
    Hunk,
    Lineage,
    OnConflict,
    Piece,
    Revert,
    Rewind,
    Scope,
    Snapshot,
    Switch,
    Target,
    Undo,
)
from recover_context.engine.points import Named, Point, parse_point, spans
from recover_context.engine.requirements import git_shortcoming, sqlite_shortcoming
from recover_context.engine.restore.restoring import Restores
from recover_context.engine.restore.suggestions import similar_path
from recover_context.engine.store.journal import Operation, OperationKind
from recover_context.engine.upkeep.imported import ImportedPoint
from recover_context.engine.workspace import Workspace
from recover_context.engine.workspaces import Workspaces
from recover_context.engine.worktree.children import running
from recover_context.engine.worktree.spelling import real_path

__all__ = [
    "UNEXPLAINED_GIT",
    "Answer",
    "Author",
    "Bisection",
    "Call",
    "Choices",
    "Diff",
    "Entry",
    "FileChange",
    "GitChoice",
    "GitItem",
    "GitReason",
    "Harm",
    "Hunk",
    "ImportedPoint",
    "Install",
    "Item",
    "Kind",
    "Lineage",
    "LoggedTurn",
    "Named",
    "Notice",
    "OnConflict",
    "Operation",
    "OperationKind",
    "OwnChange",
    "Patch",
    "Piece",
    "Plan",
    "Point",
    "Progress",
    "Question",
    "Reason",
    "Restores",
    "Revert",
    "Rewind",
    "Scope",
    "Snapshot",
    "Suspect",
    "Switch",
    "Target",
    "Tracking",
    "Tree",
    "TurnOutline",
    "Undo",
    "Via",
    "Work",
    "Workspace",
    "Workspaces",
    "differences",
    "git_shortcoming",
    "is_among",
    "parse_point",
    "real_path",
    "running",
    "search",
    "similar_path",
    "spans",
    "sqlite_shortcoming",
]
