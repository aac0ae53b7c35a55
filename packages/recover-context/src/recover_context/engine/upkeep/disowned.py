"""Removes what was rescued from a change that turns out to be the user's own: the agent never harmed it."""

from collections.abc import Mapping

from recover_context.engine.model.changes import Change, Whose, digests
from recover_context.engine.model.files import is_outside
from recover_context.engine.store import Store

_Key = tuple[int, bytes]  # a changeset and a path


def drop(store: Store, answers: Mapping[_Key, Whose]) -> bool:
    """Call it in the transaction that stores `answers`. If it returns True, shrink the database afterwards."""
    blobs, timeline = store.blobs, store.timeline
    numbers = {number for (number, _), whose in answers.items() if whose is Whose.SAID_USER}
    said = (each for number in numbers for each in timeline.readable(None, number - 1, number))
    unwanted = set(digests([change for each in said for change in each.changes if _is_disowned(change)]))
    if not unwanted:
        return False
    unwanted -= {entry.digest for _, entry in store.index.load().walk()}
    unwanted -= set(digests(list(store.journal.readable_moves())))
    for each in timeline.readable():
        unwanted -= set(digests([change for change in each.changes if not _is_disowned(change)]))
    for digest, base in blobs.bases().items():
        if base in unwanted and digest not in unwanted:
            blobs.detach(digest)
    for digest in unwanted:
        blobs.delete(digest)
    for digest in timeline.strip_digests(unwanted):
        blobs.leave_out(digest)
    blobs.repack()
    store.db.log_holds_secrets |= bool(unwanted)
    return bool(unwanted)


def _is_disowned(change: Change) -> bool:
    """For a possible only copy, "mine" means "keep it". The call may still be what destroyed the earlier content."""
    was_rescued = is_outside(change.path) or bool(change.before and change.before.is_rescuable)
    may_be_a_copy = change.named or change.older or change.origins or change.sources
    return change.whose is Whose.SAID_USER and was_rescued and not may_be_a_copy
