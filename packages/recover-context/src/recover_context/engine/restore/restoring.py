"""Changes the files, wholly or not at all. Each operation has a row in the journal, which passes through these states:

    begun       `begin`    The intent is on the disk. No file has changed.
    writing     `apply`    What will be replaced is backed up, and files are being written, and then git's state.
    committed   `apply`    All files are written, and the timeline says so. From here on, the operation stands.
    done        `finish`   The caller has done its own part too. The operation can be undone.

A failure or a crash while `writing` puts the files back, and returns the row to `begun`: see `rollback.py`.
"""

import secrets
import time
from contextlib import suppress

from msgspec.structs import replace

from dsh_recovery_core import RecoveryError
from recover_context.engine.access import Access
from recover_context.engine.capture import presence
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.model.calls import Window
from recover_context.engine.model.changes import Author, Change, Via, Whose
from recover_context.engine.model.files import Progress, display, same
from recover_context.engine.model.plans import Draft, Plan
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import NO_CHOICES, Choices, Rewind, Snapshot, Switch, Target, Undo
from recover_context.engine.restore import git as git_restoring
from recover_context.engine.restore.planning import Planning
from recover_context.engine.restore.rollback import roll_back_unfinished
from recover_context.engine.store import Store
from recover_context.engine.store.activity import Activity
from recover_context.engine.store.blobs import Blobs
from recover_context.engine.store.journal import Journal, Operation, OperationKind, OperationState
from recover_context.engine.worktree.writer import Writer
from recover_context.errors import Code

_NOTHING = Draft(plan=Plan("", [], [], [], [], []), moves=[], conflicts=[], in_use=[], offers=[])


class Restores:
    """The operations of one workspace. Call `begin`, then `apply` or `commit`, and always `finish`."""

    def __init__(self, access: Access[Capturer], activity: Activity) -> None:
        self._access, self._activity = access, activity

    def begin(
        self,
        kind: OperationKind,
        *,
        session: str = "",
        turn: int = 0,
        payload: object = None,
        undoes: str | None = None,
    ) -> Operation:
        """`payload` is the caller's own record. The journal keeps it as JSON, and the engine never reads it."""
        name = f"{self._access.folder.name}-{secrets.token_hex(4)}"
        operation = Operation(id=name, kind=kind, at=time.time(), session=session, turn=turn, undoes=undoes)
        operation = operation.with_payload(payload)

        def save(store: Store, _: Capturer) -> None:
            _check_undoable(store.journal, operation)
            self._save(store, operation)

        self._access.record(save)
        return operation

    def apply(
        self,
        name: str,
        target: Target,
        choices: Choices = NO_CHOICES,
        plan_id: str | None = None,
        progress: Progress | None = None,
        *,
        checked: bool = False,
        by: Author | None = None,
    ) -> Plan:
        """Scan, plan, back up, write and commit. If this raises, the files are as they were.

        `checked` says that `Previews.check` has just passed, which spares a scan. For `by`, see `run_as`.
        """
        with self._access.locked() as (store, capturer):
            operation = _begun(store.journal, name)
            draft = Planning(store, capturer, target, choices, plan_id).accepted(progress, checked=checked)
            planned = presence.make_again(store, capturer.root, draft.moves)
            with store.transaction():
                moves = [_backed_up(store.blobs, capturer, move) for move in planned]
                store.journal.save(replace(operation, state="writing"), self._activity.owner)
                store.journal.set_moves(name, moves)
            # The window tells enclosing and nested workspaces that these writes are not their user's.
            window = Window(name, capturer.place, capturer.place, "restore", operation.session, operation.turn)
            writer = Writer(capturer.root, store.blobs.reader(), name)
            try:
                self._activity.open(window)
                skipped = writer.write(moves, progress)
                if draft.git:
                    git_restoring.write(store, capturer.rules.repositories(), draft.git, name)
                written = [move for move in moves if move.path not in skipped]
                changed = self._commit(store, capturer, operation, replace(draft, moves=written), by, writer)
                skipped |= dict.fromkeys(changed, Reason.CHANGED_MEANWHILE)
            except BaseException as error:
                roll_back_unfinished(store, capturer.root, writer)
                if isinstance(error, RecoveryError) and error.code == Code.PLAN_CHANGED:
                    capturer.distrust(move.path for move in moves if move.before)  # or the next try may fail alike
                raise
            finally:
                self._activity.close(window, settled=True)
            return _without(draft.plan, {display(path): why for path, why in skipped.items()})

    def commit(self, name: str) -> None:
        """Commit an operation that changes no file."""
        with self._access.locked() as (store, capturer):
            self._commit(store, capturer, _begun(store.journal, name), _NOTHING)

    def update(self, name: str, payload: object) -> None:
        with self._access.locked() as (store, _):
            self._save(store, store.journal.get(name).with_payload(payload))

    def finish(self, name: str) -> None:
        """Mark a committed operation as done. One that never committed is removed from the journal."""
        with self._access.locked() as (store, _):
            operation = store.journal.get(name)
            if operation.state == "begun":
                store.journal.delete(name)
            else:
                self._save(store, replace(operation, state="done"))

    def run(
        self,
        target: Target,
        choices: Choices = NO_CHOICES,
        plan_id: str | None = None,
        progress: Progress | None = None,
    ) -> tuple[str, Plan]:
        """A whole operation, for a caller with no part of its own. Returns its id and the plan that was carried out."""
        if isinstance(target, Snapshot):
            operation = self.begin("restore")
        elif isinstance(target, Undo):
            operation = self.begin("undo", session=self.get(target.operation).session, undoes=target.operation)
        elif isinstance(target, Switch):
            operation = self.begin("switch", session=target.to)
        else:
            kind: OperationKind = "rewind" if isinstance(target, Rewind) else "revert"
            operation = self.begin(kind, session=target.lineage.session, turn=target.turn)
        try:
            return operation.id, self.apply(operation.id, target, choices, plan_id, progress)
        finally:
            with suppress(RecoveryError):  # the files are right either way, and the next start finishes the row
                self.finish(operation.id)

    def run_as(self, agent: Author, target: Target, plan_id: str) -> Plan:
        """A restore that the agent makes itself. It is as safe as any, and is then only a change of the agent's."""
        operation = self.begin("restore")
        try:
            return self.apply(operation.id, target, plan_id=plan_id, by=agent)
        except BaseException:
            with suppress(RecoveryError):
                self.finish(operation.id)
            raise

    # Reading the journal

    def get(self, name: str) -> Operation:
        """Takes the lock, so the writes of an operation that was cut short are rolled back first."""
        with self._access.locked() as (store, _):
            return store.journal.get(name)

    def changed_paths(self, name: str) -> list[str]:
        with self._access.locked() as (store, _):
            return [display(move.path) for move in store.journal.moves(name) if not move.cache]

    def all(self) -> list[Operation]:
        """Oldest first. Takes no lock and loads no index, so it is cheap and answers during a long capture."""
        return [operation for operation, _ in self._peek("begun", "writing", "committed", "done")]

    def unfinished(self) -> list[Operation]:
        """The operations that are not done, except those that another living process is working on."""
        found = self._peek("begun", "writing", "committed")
        return [each for each, owner in found if owner == self._activity.owner or not self._activity.is_alive(owner)]

    def _peek(self, *states: OperationState) -> list[tuple[Operation, str]]:
        # A store that cannot be read says why when it is next used.
        with suppress(RecoveryError), self._access.reading() as store:
            return store.journal.in_state(*states)
        return []

    def _save(self, store: Store, operation: Operation) -> None:
        self._activity.announce()
        with store.transaction():
            store.journal.save(operation, self._activity.owner)

    def _commit(
        self,
        store: Store,
        capturer: Capturer,
        operation: Operation,
        done: Draft,
        by: Author | None = None,
        writer: Writer | None = None,
    ) -> list[bytes]:
        """Returns the paths that someone has changed since `writer` wrote them."""
        journal, owner, git = store.journal, self._activity.owner, done.git or done.git_settled
        author = by or Author("rewind", operation.id, operation.session, operation.turn)
        moves = [replace(each, reverses=(), named=True, whose=Whose.AGENT) for each in done.moves] if by else done.moves
        with store.transaction():
            has_effect = moves or done.settled or git is not None
            changeset = store.timeline.append(author, moves + done.settled) if has_effect else 0
            changed = _take_in(store, capturer, writer, done.moves) if has_effect and writer else []
            if git is not None:
                store.git.add(changeset, git)
                capturer.git.absorb()
            store.timeline.store_answers(done.answers)
            if by:
                journal.delete(operation.id)
            else:
                journal.set_moves(operation.id, moves)
                journal.save(replace(operation, state="committed", changeset=changeset), owner)
            if operation.undoes:
                journal.save(replace(journal.get(operation.undoes), undone_by=operation.id), owner)
        return changed


def _begun(journal: Journal, name: str) -> Operation:
    operation = journal.get(name)
    if operation.state != "begun":
        raise Code.ALREADY_APPLIED.error(id=name)
    _check_undoable(journal, operation)
    return operation


def _check_undoable(journal: Journal, operation: Operation) -> None:
    if operation.undoes is None:
        return
    undone = journal.get(operation.undoes)
    if undone.undone_by:
        raise Code.ALREADY_UNDONE.error(id=undone.id, by=undone.undone_by)
    if undone.state not in ("committed", "done"):
        raise Code.BUSY.error(case="unfinished", id=undone.id)


def _backed_up(blobs: Blobs, capturer: Capturer, move: Change) -> Change:
    """Store the content that `move` destroys, unless the store has it. Returns the move with that content's digest."""
    now = move.before
    if now is None or not (now.opaque or now.digest) or blobs.is_intact(now.digest):
        return move
    digest = capturer.back_up(move.path)
    if now.digest not in (b"", digest) or not blobs.has(digest):
        raise Code.PLAN_CHANGED.error(case="backup", path=display(move.path))
    return replace(move, before=replace(now, digest=digest))


def _without(plan: Plan, skipped: dict[str, Reason]) -> Plan:
    """`plan` as it was carried out: the changes that were skipped are listed as kept."""
    left = [replace(item, reason=skipped[item.path]) for item in plan.changes if item.path in skipped]
    return replace(plan, changes=[item for item in plan.changes if item.path not in skipped], kept=left + plan.kept)


def _take_in(store: Store, capturer: Capturer, writer: Writer, moves: list[Change]) -> list[bytes]:
    """Record what someone has changed since `moves` were written, and return those of their paths.

    Raises if a write was undone, as `git stash` does, unless a build watcher may have done that.
    """
    written = {move.path: move.after for move in moves}
    found = {each.path: replace(each, before=written.get(each.path, each.before)) for each in capturer.absorb(written)}
    index, undone = store.index.load(), []
    # Only a file that the scan does not vouch for is read, as is any that lies where no scan looks.
    doubted = (move for move in moves if not same(index.get(move.path), move.after))
    changed = [move for move in doubted if writer.finds(move.path, move.after) is False]
    for move in (each for each in changed if writer.finds(each.path, each.before)):
        if move.named:  # not `PLAN_CHANGED`, after which the index in memory would be kept
            raise Code.WRITE_FAILED.error(case="undone", path=display(move.path))
        if move.path not in found:  # the scan reports only what differs from the old index
            undone.append(Change(move.path, move.after, move.before))
    if differing := [change for change in found.values() if not same(change.before, change.after)] + undone:
        store.timeline.append(Author("uncertain", Via.CONCURRENT), differing)
    return [move.path for move in changed]
