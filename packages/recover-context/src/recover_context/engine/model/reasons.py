"""Why a path is in conflict, is kept, or cannot be restored. The values are public: previews show them.

A new reason also needs its words: `reason.<value>` or `git.reason.<value>` in `messages/`.
"""

from enum import StrEnum

from recover_context.engine.model.files import Kind


class Reason(StrEnum):
    # In conflict: nobody knows whose a change is, or someone else changed the path too
    UNSURE = "unsure"
    SAME_LINES = "same-lines"
    BINARY = "binary"
    NO_MERGE = "no-merge"  # a version is too large or was not stored
    CREATED_THEN_EDITED = "created-then-edited"
    DELETED_SINCE = "deleted-since"
    RECREATED_SINCE = "recreated-since"
    KIND_CHANGED = "kind-changed"
    UNIT_CHANGED = "unit-changed"
    # Kept
    OTHER_AUTHOR = "other-author"
    EXCLUDED = "excluded"
    CONFLICT = "conflict"
    NOT_EMPTY = "not-empty"
    IGNORED_CHANGED = "ignored-changed"
    ONLY_COPY = "only-copy"
    UNCERTAIN = "uncertain"  # it changed while this session was working, but someone else may have done it
    IN_USE = "in-use"
    OTHER_OWNER = "other-owner"
    LIVE_COPY = "live-copy"  # a program had the database open when we copied it
    CHANGED_MEANWHILE = "changed-meanwhile"  # a program rewrote it while the restore was running
    SAVED_MIDWAY = "saved-midway"  # a version that a command replaced: see `plan/midway.py`
    # Not restorable
    UNIT_INCOMPLETE = "unit-incomplete"
    CHECKOUT = "checkout"
    RESCUE_LOST = "rescue-lost"
    NOT_STORED = "not-stored"
    BLOCKED = "blocked"  # something that stays is in the way
    REPOSITORY_STAYS = "repository-stays"  # the attempt that is switched to had destroyed it
    # Not restorable, because of the `Kind` of the same name
    IGNORED = "ignored"
    TOO_LARGE = "too-large"
    UNREADABLE = "unreadable"
    SPECIAL = "special"
    MAX_FILES = "max-files"
    UNSEEN = "unseen"
    NEVER_ENTERED = "never-entered"
    BEING_WRITTEN = "being-written"
    NEVER_STORE = "never-store"
    RAN_OUTSIDE = "ran-outside"
    OUT_OF_STEP = "out-of-step"
    OUTSIDE = "outside"
    GIT_HEAD = "git-head"
    CAPTURE_GAP = "capture-gap"

    @classmethod
    def of(cls, kind: Kind) -> "Reason":
        return cls[kind.name]


class GitReason(StrEnum):
    """Why a change to git's state is not put back, or is not ticked at first."""

    # The whole git part is refused
    PUSHED = "pushed"
    MOVED_SINCE = "moved-since"
    OTHER_WORKTREE = "other-worktree"
    PRUNED = "pruned"
    SHARED = "shared-repository"
    IN_PROGRESS = "in-progress"
    SPARSE = "sparse-checkout"
    LOCKED = "locked"
    GIT_FAILED = "git-failed"
    # One change is only reported, and the rest can go back
    TAG = "tag"
    NESTED = "nested-repository"
    STASH_NEEDED = "stash-needed"
    NOT_SAVED = "not-saved"
    UNEXPLAINED = "unexplained"  # see `UNEXPLAINED_GIT`
    # It goes back on request
    MAYBE_YOURS = "maybe-yours"
    OUTSIDE = "outside"

    @property
    def is_only_a_doubt(self) -> bool:
        return self in (GitReason.MAYBE_YOURS, GitReason.OUTSIDE)
