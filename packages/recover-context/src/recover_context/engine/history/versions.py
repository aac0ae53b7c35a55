"""What one conversation did to one path: all that the model may see of the past."""

import os
from collections.abc import Mapping

from msgspec import Struct

from recover_context.engine.access import Access
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.history.changes import FileChange, is_among, listed
from recover_context.engine.history.diff import why_withheld
from recover_context.engine.model.files import Entry, Kind
from recover_context.engine.model.targets import Lineage
from recover_context.engine.points import Locator, Point
from recover_context.folder_roles import is_version_control


class OwnChange(Struct, frozen=True):
    point: Point  # with the place just before the change
    change: FileChange


class Versions:
    def __init__(self, access: Access[Capturer]) -> None:
        self._access = access

    def changes(
        self, lineage: Lineage, last_steps: Mapping[int, int], path: bytes, since: Point | None = None
    ) -> list[OwnChange]:
        """The conversation's changes to the files at or below `path`, oldest first. All lie inside the workspace."""
        with self._access.reading() as store:
            locator = Locator(store, lineage, last_steps)
            made = (
                (locator.made_at(each), each)
                for each in store.timeline.readable(None, locator.start(since) if since else 0)
            )
            return [
                OwnChange(Point(at.turn, at.step, changeset.id - 1), change)
                for at, changeset in made
                if at
                for change in listed([changeset])
                if is_among(change.path, [path]) and _is_a_work_file(change.path)
            ]

    def text(self, entry: Entry, limit: int) -> str | None:
        """None for rescued content, and for whatever is not a stored text file of at most `limit` bytes."""
        with self._access.reading() as store:
            if entry.kind is not Kind.FILE or entry.size > limit or why_withheld(store.blobs, entry, asked=False):
                return None
            content = b"".join(store.blobs.chunks(entry.digest))
        return None if b"\0" in content else content.decode(errors="replace")


def _is_a_work_file(path: bytes) -> bool:
    return not os.path.isabs(path) and not any(map(is_version_control, path.split(b"/")))
