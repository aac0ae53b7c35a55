"""Records where each file came from. A file that the agent made may be the user's own, renamed or in an archive.

The facts are the inode, the content, and the sources that a command names. Nothing is guessed from a name or a size.
"""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from recover_context.engine.capture.evidence import Evidence
from recover_context.engine.model.calls import Target, Window
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import hides_children, in_full, is_folder, is_outside, parents, split, within


def with_origins(changes: list[Change], workspace: bytes, calls: list[Window], evidence: Evidence) -> list[Change]:
    """`calls` are the shell calls that were running. With none, only renames within the workspace are found."""
    origins = _Origins(changes, workspace, calls, evidence)
    return [
        origins.added_to(each) if each.after and not (each.is_marker or is_folder(each.after)) else each
        for each in changes
    ]


class _Origins:
    def __init__(self, changes: list[Change], workspace: bytes, calls: list[Window], evidence: Evidence) -> None:
        self._changes = {each.path: each for each in changes}
        self._workspace, self._calls, self._evidence = workspace, calls, evidence
        self._targets = [target for call in calls for target in call.targets]
        self._lost = [each for each in changes if each.before and not is_folder(each.before) and _lost_content(each)]

    def added_to(self, change: Change) -> Change:
        if origin := self._same_inode(change) or self._same_content(change):
            return replace(change, origins=(origin,))
        if not self._calls or self._evidence.is_output(change.path):
            return change
        if any(call.reading.unshelves for call in self._calls):  # the shelf is gone, and we cannot put it back
            return replace(change, origins=self._evidence.other_version_control(), named=True)
        older = self._evidence.written_before(change.path, min(call.began for call in self._calls))
        path = in_full(self._workspace, change.path)
        reaching = [each for each in self._targets if within(path, each.path) and each.how not in ("write", "delete")]
        origins = [
            origin for each in reaching if each.how in ("copy", "move") for origin in self._copied(path, each, older)
        ]
        sources = [source for each in reaching if each.how == "pack" and each.path == path for source in each.sources]
        # An archive keeps its files' times, wherever the command moves them afterwards.
        unpacking = [each for each in self._targets if each.how == "unpack"]
        if unpacked := bool(older and unpacking and reaching and not origins):
            sources += [source for each in unpacking for source in each.sources]
        if not (change.before or origins or sources or is_outside(change.path)):
            sources = [each for call in self._calls for each in call.mentioned]
        is_own = any(each.from_scratch and each.path == path for each in reaching)
        is_unexplained = older and not (origins or unpacked or is_own) and _lost_content(change)
        return replace(
            change,
            origins=tuple(map(self._relative, origins)),
            sources=tuple(map(self._relative, sources)),
            named=unpacked,
            older=is_unexplained,
        )

    def _same_inode(self, change: Change) -> bytes | None:
        if not self._by_inode or (now := self._evidence.identity(change.path)) is None:
            return None
        origin, mtime = self._by_inode.get(now[0], (None, 0))
        if origin is None or origin.path == change.path:
            return None
        # A freed inode is soon used again. So with another mtime, it counts only for what a script may have renamed.
        by_script = not all(call.reading.complete for call in self._calls)
        return origin.path if mtime == now[1] or (by_script and not (origin.after or change.before)) else None

    def _same_content(self, change: Change) -> bytes | None:
        digest = change.after.digest if change.after and change.after.size else b""
        found = self._by_content.get((digest, split(change.path)[1])) or self._by_content.get((digest, b""))
        return found if digest and found != change.path else None

    def _copied(self, path: bytes, target: Target, older: bool) -> Iterator[bytes]:
        below = path[len(target.path) :]
        name, _, rest = below[1:].partition(b"/")
        inside = [source + (rest and b"/" + rest) for source in self._sources_named.get((target.path, name), ())]
        for origin in [*inside, *([target.becomes + below] if target.becomes else [])]:
            if self._was_there(origin, target, older):
                yield origin
                return

    def _was_there(self, origin: bytes, target: Target, older: bool) -> bool:
        """Where no capture looks, a file that is missing now may have been there until the command removed it."""
        relative = self._relative(origin)
        if change := self._changes.get(relative):
            return change.before is not None
        if self._evidence.exists(origin):
            return True
        above = [self._changes[folder].before for folder in parents(relative) if folder in self._changes]
        if any(entry and not is_folder(entry) and not hides_children(entry) for entry in above):
            return False
        if relative != origin:
            return any(map(hides_children, above))
        removed = (each.path for each in self._targets if each.how == "delete")
        return older or target.how == "move" or any(within(origin, each) for each in removed)

    def _relative(self, path: bytes) -> bytes:
        return path.removeprefix(self._workspace + b"/")

    @cached_property
    def _by_inode(self) -> dict[int, tuple[Change, int]]:
        identities = ((each, self._evidence.earlier_identity(each.path)) for each in self._lost)
        return {identity[0]: (each, identity[1]) for each, identity in identities if identity}

    @cached_property
    def _by_content(self) -> dict[tuple[bytes, bytes], bytes]:
        """By digest and name, and by digest alone: among equal files, the one of the same name is preferred."""
        known = [(each.before.digest, each.path) for each in self._lost if each.before and each.before.digest]
        return {(digest, name): path for digest, path in known for name in (b"", split(path)[1])}

    @cached_property
    def _sources_named(self) -> dict[tuple[bytes, bytes], list[bytes]]:
        found: dict[tuple[bytes, bytes], list[bytes]] = {}
        for target in self._targets:
            for source in target.sources:
                found.setdefault((target.path, split(source)[1]), []).append(source)
        return found


def _lost_content(change: Change) -> bool:
    """False if only the mode has changed."""
    before, after = change.before, change.after
    if before is None or after is None:
        return True
    if before.digest and after.digest:
        return before.digest != after.digest
    return (before.size, before.mtime) != (after.size, after.mtime)
