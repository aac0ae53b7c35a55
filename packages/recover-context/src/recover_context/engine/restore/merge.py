"""Takes the agent's change out of a file that someone else has also changed, by a three-way merge."""

from pathlib import Path

from msgspec.structs import replace

from recover_context.engine.model.files import Entry
from recover_context.engine.model.reasons import Reason
from recover_context.engine.store.blobs import Blobs
from recover_context.engine.worktree.git import GitFailed, GitMissing, merge_texts

_MAX_SIZE = 8 << 20


def merge(blobs: Blobs, scratch: Path, base: Entry, ours: Entry, theirs: Entry, *, force: bool) -> Entry | Reason:
    """Store the merged file and return its entry, or return the reason for the conflict."""
    if any(entry.size > _MAX_SIZE or blobs.left_out(entry.digest) for entry in (base, ours, theirs)):
        return Reason.NO_MERGE
    contents = [blobs.read(entry.digest) for entry in (base, ours, theirs)]
    if any(b"\0" in content for content in contents):
        return Reason.BINARY
    try:
        merged = merge_texts(scratch, *contents, force=force)
    except GitMissing:
        return Reason.NO_MERGE
    except GitFailed:
        return Reason.GIT_FAILED
    if merged is None:
        return Reason.SAME_LINES
    return replace(ours, size=len(merged), digest=blobs.put_stream([merged]))
