"""Captures around turns and tool calls, which give every change its author."""

import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from dsh_recovery_core import Reading, RecoveryError, read_command
from recover_context.config import Config
from recover_context.engine.access import Access
from recover_context.engine.capture import trouble
from recover_context.engine.capture.authors import author_of
from recover_context.engine.capture.call import Call
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.capture.rescue import spool
from recover_context.engine.capture.targets import from_anywhere
from recover_context.engine.model.calls import Window, WindowKind
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import Kind
from recover_context.engine.store import Store
from recover_context.engine.store.activity import Activity
from recover_context.engine.store.database import DatabaseError
from recover_context.engine.worktree.spelling import portable, real_path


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
        self._noting_failure = trouble.FailureNote(access.folder).kept

    def warm_up(self) -> None:
        """Make the first, slow capture before a turn has to wait for it."""

        def capture(store: Store, capturer: Capturer) -> None:
            capturer.capture()
            self._review(store, capturer)

        with self._noting_failure():
            self._access.record(capture)

    def settle(self) -> None:
        """If a crash has left saved files behind, store those that were harmed and delete the rest."""
        is_running = self._activity.has_call_in(self._place)  # then they may be its own, and its end captures anyway
        if not is_running and any((self._access.folder / spool.FOLDER).glob("*")):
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
                call.prepare(store, capturer, just_scanned=capturer.last_scan.serves(call.announced))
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
        """Call it often while a shell's call runs. It keeps what the user saves, which the command may yet destroy."""
        if time.monotonic() >= call.next_look or call.saves_to_exposed():
            self._access.record(lambda _, capturer: call.look_in(capturer), keep_caches=True)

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
                    call.prepare(store, capturer)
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
                call.capture(capturer, call.only)
                if markers := call.uncaptured(store, capturer):
                    store.timeline.append(author, markers)
                call.note_harm(store)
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

    def _open_anyway(self, window: Window) -> None:
        """Open a window even if the disk is failing: `Activity` then keeps it in memory, and writes it later."""
        with suppress(RecoveryError, OSError, DatabaseError):
            self._activity.open(window)

    def _review(self, store: Store, capturer: Capturer) -> None:
        found = next(iter(trouble.of_snapshots(store, capturer)), None)
        if found and self.shortfall is None:
            logging.getLogger("recover-context").warning(found.message)
        self.shortfall = found


def _read(command: str, shell: str) -> Reading:
    try:
        return read_command(command, shell=shell)
    except Exception as error:  # with no capture, the command's work would pass for the user's
        logging.getLogger("recover-context").warning("A command could not be read: %s", type(error).__name__)
        return Reading()


def _mark_step(store: Store, call: Call, started: int) -> None:
    if call.step:
        store.step_marks.start(call.window.session, call.window.turn, call.step, started)
