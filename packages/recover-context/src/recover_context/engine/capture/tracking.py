"""Captures around turns and tool calls, which give every change its author."""

import logging
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from dsh_recovery_core import Reading, RecoveryError, read_command
from recover_context.config import Config
from recover_context.engine.access import Access
from recover_context.engine.capture import trouble
from recover_context.engine.capture.authors import author_of
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.capture.rescue import spool
from recover_context.engine.capture.rescue.harm import harm_of
from recover_context.engine.capture.targets import absolute, at_risk, from_anywhere, mentioned, plain_files, targets_of
from recover_context.engine.index import STAMP
from recover_context.engine.model.calls import Window, WindowKind
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import Kind, join, within
from recover_context.engine.model.git_extras import is_setting
from recover_context.engine.store import Store
from recover_context.engine.store.activity import Activity
from recover_context.engine.store.database import DatabaseError
from recover_context.engine.worktree.dependencies import fingerprints
from recover_context.engine.worktree.spelling import portable, real_path
from recover_context.engine.worktree.stamps import stamp, stat_of
from recover_context.folder_roles import is_version_control

_SETTLED_SECONDS = 0.3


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
    error: RecoveryError | None = None


class Tracking:
    """`session` is always the root session, and `turn` its turn: a subagent's work counts as its root's."""

    def __init__(
        self, access: Access[Capturer], activity: Activity, config: Config, collect: Callable[[Store], object]
    ) -> None:
        """`collect` runs gc if it is due."""
        self._collect = collect
        self._root, self._place = access.root, portable(access.root)
        self._access, self._activity, self._config = access, activity, config
        self.shortfall: RecoveryError | None = None  # why snapshots were incomplete, as of the last turn's end
        self._may_have_failed = True  # an earlier process may have left a note of its failure

    def warm_up(self) -> None:
        """Make the first, slow capture before a turn has to wait for it."""

        def capture(store: Store, capturer: Capturer) -> None:
            capturer.capture()
            self._review(store, capturer)

        with self._noting_failure():
            self._access.record(capture)

    def settle(self) -> None:
        """If a crash has left saved files behind, store those that were harmed and delete the rest."""
        if any((self._access.folder / spool.FOLDER).glob("*")):
            self._access.record(lambda _, capturer: capturer.capture())

    def turn_started(self, session: str, turn: int) -> None:
        """A full scan, since the turn may destroy an edit of the user's that the watcher has missed."""

        def mark(store: Store, capturer: Capturer) -> None:
            capturer.capture(thorough=True)
            with store.transaction():
                store.timeline.start_turn(session, turn)
                store.step_marks.start(session, turn, 0, store.timeline.last())

        with self._noting_failure():
            self._access.record(mark)

    def turn_ended(self, session: str, turn: int) -> None:
        """A full scan, then gc if it is due. Nothing needs to wait for this."""

        def mark(store: Store, capturer: Capturer) -> None:
            capturer.capture(thorough=True)
            capturer.held.rest()
            store.timeline.end_turn(session, turn)
            self._collect(store)
            self._review(store, capturer)

        with self._noting_failure():
            self._access.record(mark)

    def before_tool(
        self,
        session: str,
        turn: int,
        path: str | None = None,
        *,
        step: int = 0,
        command: str = "",
        shell: str | None = "bash",
        cwd: str | None = "",
        name: str = "",
        at: float = 0,
    ) -> Call:
        """Capture an edit tool's `path` or, with none, the tree. Never raises; always follow with `after_tool`.

        For a shell, give its `command`, its grammar if it has one, the folder that it starts in (None if unknown), and
        the call's `name`: see `Author.call`. A command that only reads gets no capture, and is the author of nothing.
        `at` is when the call began to wait for us.
        """
        if path is None:
            call = self._call("shell", self._place, session, turn, command, shell)
            reading = call.window.reading if cwd is not None else from_anywhere(call.window.reading)
            call.window = replace(call.window, call=name, reading=reading)
            call.cwd = portable(real_path(self._root / cwd.replace("\0", ""))) if cwd else self._place
        else:
            call = self._call("edit", portable(real_path(self._root / path.replace("\0", ""))), session, turn)
        call.step, call.announced = step, at or call.announced
        if call.window.reading.only_reads:
            return call

        def start(store: Store, capturer: Capturer) -> None:
            with store.flushing_once(wait=True):  # what the tool destroys must be on the disk by then
                self._prepare(store, capturer, call, just_scanned=capturer.last_scan.serves(call.announced))
                _mark_step(store, call, store.timeline.last())
            self._activity.open(call.window)

        try:
            with self._noting_failure():
                self._access.record(start, keep_caches=True)
        except RecoveryError as error:
            call.error = error
            self._open_anyway(replace(call.window, kind="capture-gap"))
        return call

    def job_started(self, session: str, turn: int, command: str = "", shell: str | None = "bash") -> Call:
        """Call this before `after_tool` of the call that started the job, and `after_tool` on the result at its end."""
        call = self._call("job", self._place, session, turn, command, shell)
        call.window = replace(call.window, began=time.time())
        if not call.window.reading.only_reads:
            self._open_anyway(call.window)
        return call

    def look_in(self, call: Call) -> None:
        """Call it now and then while a call runs. It stores what the user saves to the files that are `exposed`."""
        stamps = {path: _stamp(path) for path in call.exposed}
        saved = [path for path, now in stamps.items() if now and now != call.exposed[path] and _has_settled(now)]

        def capture(store: Store, capturer: Capturer) -> None:
            capturer.capture_paths([path.removeprefix(self._place + b"/") for path in saved])
            capturer.held.hold_ignored()

        if saved:
            call.exposed = call.exposed | {path: stamps[path] for path in saved}
            with self._noting_failure():
                self._access.record(capture, keep_caches=True)

    def awaiting_approval(self, call: Call) -> None:
        """From now on changes are uncertain, since the user is free to make them."""
        if call.error is None and not call.window.reading.only_reads:
            with self._access.locked():
                self._activity.open(replace(call.window, kind="approval"))

    def approved(self, call: Call) -> None:
        """Make the call the author again. Only sound if the tool is held back until this returns."""
        if call.error is None and not call.window.reading.only_reads:
            with self._access.locked() as (store, capturer):
                with store.flushing_once(wait=True):
                    self._prepare(store, capturer, call)
                self._activity.open(call.window)

    def after_tool(self, call: Call, *, released_early: bool = False, ended: float = 0) -> None:
        """`released_early` says that the tool was let go before `before_tool` had returned."""
        if call.window.reading.only_reads:
            return
        window, settled = replace(call.window, ended=max(ended or time.time(), call.window.began)), False
        author = author_of(window)
        self._activity.note_end(window)

        def end(store: Store, capturer: Capturer) -> None:
            if released_early or call.error:
                call.only = None  # its files were not looked at before it ran
                self._activity.open(replace(window, kind="capture-gap"))
                with store.transaction():
                    store.timeline.doubt_since(call.announced)
                    _mark_step(store, call, store.timeline.last_before(call.announced))
                    store.timeline.append(author, [Change.marker(b".", Kind.CAPTURE_GAP)])
            with store.flushing_once(wait=False):  # the next tool waits for the disk, if it is still busy then
                self._capture(capturer, call, call.only)
                if markers := self._uncaptured(store, capturer, call):
                    store.timeline.append(author, markers)
                self._note_harm(store, call)
            capturer.held.release(window.id)
            self._activity.close(window, settled=True)  # under the lock, or the next capture would blame it

        try:
            with self._noting_failure():
                self._access.record(end, keep_caches=window.kind != "job")  # a job may end after its turn
            settled = True
        finally:
            if not settled:
                self._activity.close(window, settled=False)

    def tests_ran(self, session: str, turn: int, step: int, passed: bool, job: Call | None = None) -> None:
        """The agent works on beside a `job`, so its tests vouch only for the files as they were when it began."""
        with self._access.locked() as (store, _):
            place = store.timeline.last_before(job.announced) if job else store.timeline.last()
            store.step_marks.tests_ran(session, turn, step, passed, place)

    def probe(self) -> list[RecoveryError]:
        """What would make a capture fail now. For a process other than the one that captures."""
        return trouble.probe(self._root, self._access.folder)

    def _call(
        self, kind: WindowKind, place: bytes, session: str, turn: int, command: str = "", shell: str | None = None
    ) -> Call:
        reading = _read(command, shell) if command and shell else Reading()
        window = Window(secrets.token_hex(8), self._place, place, kind, session, turn, command=command, reading=reading)
        return Call(window, time.time(), cwd=self._place)

    def _prepare(self, store: Store, capturer: Capturer, call: Call, *, just_scanned: bool = False) -> None:
        """Make sure that whatever the call is about to destroy can be had again."""
        window, scratch = call.window, capturer.held.scratch
        targets = targets_of(window.reading, call.cwd, scratch)
        # With a watcher, a capture of the tree is as quick as one of a few files, and also counts their saves.
        files = None if capturer.is_watching else plain_files(window.reading, targets, self._place)
        call.only = files if window.reading.complete else None
        self._capture(capturer, call, files if just_scanned else call.only)
        call.stamp = _stamp(window.path)
        if window.kind == "shell":
            call.dependencies = fingerprints(capturer.root, store.index.load())
            read = mentioned(window.command, call.cwd, self._place, scratch)
            others = at_risk(window.command, window.reading, call.cwd)
            call.window = replace(window, targets=targets, mentioned=read, at_risk=others)
            late = (each.path for each in targets if each.late and within(each.path, self._place))
            call.exposed = {path: _stamp(path) for path in late if os.path.isfile(path)}
            if not window.reading.complete:
                store.step_marks.script_ran(window.session, window.turn, call.step)
        capturer.held.hold(call.window)
        call.since, call.names = store.timeline.last(), store.index.load().names(b"")
        call.tracked = capturer.rules.tracked_now()
        call.window = replace(call.window, began=time.time())

    def _capture(self, capturer: Capturer, call: Call, files: list[bytes] | None) -> None:
        """`files` stand in for the tree."""
        if call.window.path != self._place:
            capturer.capture_paths([call.window.path.removeprefix(self._place + b"/")])
        elif files is None:
            capturer.capture()
        else:
            capturer.capture_paths(files)

    def _note_harm(self, store: Store, call: Call) -> None:
        if call.since is None or call.since == store.timeline.last():
            return
        is_named = any(each.how == "delete" and within(self._place, each.path) for each in call.window.targets)
        is_emptied = bool(call.names) and not store.index.load().names(b"")
        deleted = is_emptied and (is_named or not os.path.isdir(self._root))
        if harm := harm_of(store, call.window, call.step, call.since, call.tracked, workspace=deleted):
            store.harms.add(harm)

    def _uncaptured(self, store: Store, capturer: Capturer, call: Call) -> list[Change]:
        """Markers for what the call did, or may have done, where no capture looks."""
        window, index = call.window, store.index.load()
        if window.kind != "edit":
            ran_in = () if window.reading.complete and not window.reading.git_moves else window.reading.folders
            folders = {absolute(folder, call.cwd) for folder in ran_in}
            markers = [
                Change.marker(each, Kind.RAN_OUTSIDE) for each in sorted(folders) if not within(each, self._place)
            ]
            if (before := call.dependencies) is not None:
                differing = {path for path, _ in before.items() ^ fingerprints(capturer.root, index).items()}
                markers += [Change.marker(path, Kind.OUT_OF_STEP) for path in sorted(differing)]
            if window.reading.commits_elsewhere or window.reading.unshelves:
                others = (name for name in index.names(b"") if is_version_control(name) and name != b".git")
                markers += [Change.marker(name, Kind.NEVER_ENTERED) for name in others]
            return markers
        path = window.path.removeprefix(self._place + b"/")
        if _stamp(window.path) == call.stamp or capturer.held.follows(window.id, path) or path == window.path:
            return []
        entry = index.get(path)
        is_unseen = entry and (entry.kind is Kind.NEVER_ENTERED or join(*index.nearest(path)) != path)
        return [Change.marker(path, entry.kind)] if entry and is_unseen and not is_setting(path) else []

    def _open_anyway(self, window: Window) -> None:
        """Open a window even if the disk is failing: `Activity` then keeps it in memory, and writes it later."""
        with suppress(RecoveryError, OSError, DatabaseError):
            self._activity.open(window)

    def _review(self, store: Store, capturer: Capturer) -> None:
        found = next(iter(trouble.of_snapshots(store, capturer)), None)
        if found and self.shortfall is None:
            logging.getLogger("recover-context").warning(found.message)
        self.shortfall = found

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except RecoveryError as error:
            self._may_have_failed = True
            trouble.note_failure(self._access.folder, error)
            raise
        if self._may_have_failed:
            self._may_have_failed = False
            trouble.note_failure(self._access.folder, None)


def _read(command: str, shell: str) -> Reading:
    try:
        return read_command(command, shell=shell)
    except Exception as error:  # with no capture, the command's work would pass for the user's
        logging.getLogger("recover-context").warning("A command could not be read: %s", type(error).__name__)
        return Reading()


def _mark_step(store: Store, call: Call, started: int) -> None:
    if call.step:
        store.step_marks.start(call.window.session, call.window.turn, call.step, started)


def _stamp(path: bytes) -> bytes:
    try:
        return stamp(stat_of(path))
    except OSError:
        return b""


def _has_settled(stamp: bytes) -> bool:
    """A write of just now may be the command's own, made as it ends."""
    mtime: int = STAMP.unpack(stamp)[0]
    return abs(time.time() - mtime / 1e9) > _SETTLED_SECONDS
