"""One tool call: what is looked at before it, while it runs and after it. `tracking.py` says when, and locks."""

import os
import time
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from dsh_recovery_core import RecoveryError
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.capture.rescue.harm import harm_of
from recover_context.engine.capture.targets import absolute, at_risk, mentioned, plain_files, targets_of
from recover_context.engine.index import STAMP
from recover_context.engine.model.calls import Window
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import Kind, join, within
from recover_context.engine.model.git_extras import is_setting
from recover_context.engine.store import Store
from recover_context.engine.worktree.dependencies import fingerprints
from recover_context.engine.worktree.stamps import stamp, stat_of
from recover_context.folder_roles import is_version_control

_SETTLED_SECONDS = 0.3
_REST = 5  # the pause after a look, in times what it took


class Call(Struct):
    """A running tool call or job. `error` says why no capture could be made before it."""

    window: Window
    announced: float  # when it was ready to run
    step: int = 0  # of the root session
    cwd: bytes = b""  # the absolute folder that a command starts in
    stamp: bytes = b""  # of an edit tool's file, for when no capture covers it
    dependencies: dict[bytes, int] | None = None  # fingerprints of the dependency folders before a shell
    since: int | None = None  # the last changeset before it
    tracked: Callable[[bytes], bool] = bool  # whether git tracked a path then
    names: list[bytes] = []  # what the workspace held then
    only: list[bytes] | None = None  # the files that a command can change, if it can change nothing else
    exposed: dict[bytes, bytes] = {}  # the files that it will write only after a long wait, with their stamps
    next_look: float = 0  # by the monotonic clock
    error: RecoveryError | None = None

    @property
    def may_destroy_saves(self) -> bool:
        return self.window.kind == "shell" and not (self.window.reading.only_reads or self.error)

    @property
    def _place(self) -> bytes:
        return self.window.workspace

    def prepare(self, store: Store, capturer: Capturer, *, just_scanned: bool = False) -> None:
        """Make sure that whatever the call is about to destroy can be had again."""
        window, scratch = self.window, capturer.held.scratch
        targets = targets_of(window.reading, self.cwd, scratch)
        # With a watcher, a capture of the tree is as quick as one of a few files, and also counts their saves.
        files = None if capturer.is_watching else plain_files(window.reading, targets, self._place)
        self.only = files if window.reading.complete else None
        self.capture(capturer, files if just_scanned else self.only)
        self.stamp = _stamp(window.path)
        if window.kind == "shell":
            self.dependencies = fingerprints(capturer.root, store.index.load())
            read = mentioned(window.command, self.cwd, self._place, scratch)
            others = at_risk(window.command, window.reading, self.cwd)
            self.window = replace(window, targets=targets, mentioned=read, at_risk=others)
            late = (each.path for each in targets if each.late and within(each.path, self._place))
            self.exposed = {path: _stamp(path) for path in late if os.path.isfile(path)}
            if not window.reading.complete:
                store.step_marks.script_ran(window.session, window.turn, self.step)
        capturer.held.hold(self.window)
        self.since, self.names = store.timeline.last(), store.index.load().names(b"")
        self.tracked = capturer.rules.tracked_now()
        self.window = replace(self.window, began=time.time())
        self.next_look = time.monotonic() + _REST * (0 if capturer.is_watching else capturer.last_scan.seconds)

    def saves_to_exposed(self) -> dict[bytes, bytes]:
        stamps = {path: _stamp(path) for path in self.exposed}
        return {path: now for path, now in stamps.items() if now and now != self.exposed[path] and _has_settled(now)}

    def look_in(self, capturer: Capturer) -> None:
        """A save to a file that the command has yet to write is captured. Any other is held: see `rescue/midway.py`."""
        if saved := self.saves_to_exposed():
            capturer.capture_paths([path.removeprefix(self._place + b"/") for path in saved])
            capturer.held.hold_ignored()
            self.exposed = self.exposed | saved
        if (began := time.monotonic()) >= self.next_look:
            capturer.look_midway()
            self.next_look = time.monotonic() + _REST * (time.monotonic() - began)

    def capture(self, capturer: Capturer, files: list[bytes] | None) -> None:
        """`files` stand in for the tree."""
        if self.window.path != self._place:
            capturer.capture_paths([self.window.path.removeprefix(self._place + b"/")])
        elif files is None:
            capturer.capture()
        else:
            capturer.capture_paths(files)

    def note_harm(self, store: Store) -> None:
        if self.since is None or self.since == store.timeline.last():
            return
        is_named = any(each.how == "delete" and within(self._place, each.path) for each in self.window.targets)
        is_emptied = bool(self.names) and not store.index.load().names(b"")
        deleted = is_emptied and (is_named or not os.path.isdir(self._place))
        if harm := harm_of(store, self.window, self.step, self.since, self.tracked, workspace=deleted):
            store.harms.add(harm)

    def uncaptured(self, store: Store, capturer: Capturer) -> list[Change]:
        """Markers for what the call did, or may have done, where no capture looks."""
        window, index = self.window, store.index.load()
        if window.kind != "edit":
            ran_in = () if window.reading.complete and not window.reading.git_moves else window.reading.folders
            folders = {absolute(folder, self.cwd) for folder in ran_in}
            markers = [
                Change.marker(each, Kind.RAN_OUTSIDE) for each in sorted(folders) if not within(each, self._place)
            ]
            if (before := self.dependencies) is not None:
                differing = {path for path, _ in before.items() ^ fingerprints(capturer.root, index).items()}
                markers += [Change.marker(path, Kind.OUT_OF_STEP) for path in sorted(differing)]
            if window.reading.commits_elsewhere or window.reading.unshelves:
                others = (name for name in index.names(b"") if is_version_control(name) and name != b".git")
                markers += [Change.marker(name, Kind.NEVER_ENTERED) for name in others]
            return markers
        path = window.path.removeprefix(self._place + b"/")
        if _stamp(window.path) == self.stamp or capturer.held.follows(window.id, path) or path == window.path:
            return []
        entry = index.get(path)
        is_unseen = entry and (entry.kind is Kind.NEVER_ENTERED or join(*index.nearest(path)) != path)
        return [Change.marker(path, entry.kind)] if entry and is_unseen and not is_setting(path) else []


def _stamp(path: bytes) -> bytes:
    try:
        return stamp(stat_of(path))
    except OSError:
        return b""


def _has_settled(stamp: bytes) -> bool:
    """A write of just now may be the command's own, made as it ends."""
    mtime: int = STAMP.unpack(stamp)[0]
    return abs(time.time() - mtime / 1e9) > _SETTLED_SECONDS
