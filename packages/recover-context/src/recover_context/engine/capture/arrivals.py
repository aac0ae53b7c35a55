"""Notices a file that a command moved in from a place that we do not capture, as by `mv ~/Downloads/a.csv .`

It looks like a new file, but it is the only copy: a rewind that deleted it could not put it back where it was.
"""

import os
from contextlib import suppress

from msgspec.structs import replace

from recover_context.engine.capture.commands import moves_files, unshelves
from recover_context.engine.index import Index
from recover_context.engine.model.changes import Change, Window
from recover_context.engine.model.files import Kind, is_folder

_CLOCK_TICK = 0.01  # seconds by which a file's time can lag behind the clock


def mark_arrivals(changes: list[Change], calls: list[Window], root: bytes, index: Index) -> list[Change]:
    """Set `moved_in` on each file whose content is older than the commands, and did not come from a captured path.

    An unpacked archive has old files too. So we look only if a command may move files, or part of the tree is unseen.
    """
    if any(map(unshelves, calls)):  # the shelf is gone, and we cannot put it back
        return [replace(change, moved_in=not is_folder(change.after)) for change in changes]
    began = min(call.began for call in calls) - _CLOCK_TICK
    if not (changes and (any(map(moves_files, calls)) or _has_unseen_data(index))):
        return changes
    sources = {(each.before.size, each.before.digest) for each in changes if each.before}
    sizes = {size for size, _ in sources}

    def has_arrived(change: Change) -> bool:
        now = change.after
        if now is None or is_folder(now) or not {(now.size, now.digest), (now.size, b"")}.isdisjoint(sources):
            return False
        if not now.digest and now.size in sizes:  # it is ignored here, so its size is all that we can compare
            return False
        with suppress(OSError):
            return os.lstat(root + b"/" + change.path).st_mtime < began
        return False

    return [replace(change, moved_in=True) if has_arrived(change) else change for change in changes]


def _has_unseen_data(index: Index) -> bool:
    unseen = (path for path in index.of_kind(Kind.UNSEEN) if not index.role_of(path))
    return bool(index.past_max_files) or any(unseen)
