"""One rewind, from top to bottom. A revert and an undo take the same path.

The order of the stages makes a refusal cost nothing, and a crash lose nothing. Stage 4 is the turning point: after a
failure or crash before its commit, `roll_back` runs; after the commit, `roll_forward`. Both can be repeated safely.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from dsh_recovery_core import Recovery, RecoveryError, Session
from recover_context.dsh.context import in_thread, moves_conversations
from recover_context.dsh.operations import sessions
from recover_context.dsh.previewing.review import account_of
from recover_context.dsh.recording.memory_journal import MemoryJournal
from recover_context.dsh.recording.record import Journalled, Record, record_of
from recover_context.dsh.requests import NO_CHANGES, Outcome
from recover_context.engine import Choices, OperationKind, Plan, Progress, Restores, Rewind, Target, Undo, Workspace
from recover_context.errors import STORE_TROUBLE, Code, words


@dataclass(frozen=True, kw_only=True)
class Order:
    """What is to be done, to the files and to the conversation."""

    workspace: Workspace
    kind: OperationKind
    session: str
    turn: int
    undoes: str | None = None
    record: Record  # the conversation's part
    target: Target | None  # the files' part; None if no file is to change
    choices: Choices = field(default_factory=Choices)
    plan_id: str | None = None
    note: Callable[[Plan], str]  # what to tell the model afterwards; runs in a worker thread
    progress: Progress | None = None


async def carry_out(recovery: Recovery, order: Order, session: Session, *, working: bool) -> Outcome:
    """The caller holds the leases. `working` says that the session is still changing files."""
    restores, target = order.workspace.restores, order.target

    # 1. Refuse now whatever would be refused later, while nothing has been stopped.
    plan = NO_CHANGES
    if target:
        plan = await in_thread(
            order.workspace.previews.check, target, order.choices, order.plan_id, order.progress, working=working
        )

    # 2. Write the intent to the journal (state `begun`), with everything that archiving the session will discard.
    record = replace(order.record, note=await in_thread(order.note, plan), account=account_of(plan))
    stopping = record.leaves if recovery.in_dsh else None
    if stopping:
        record = replace(record, left_behind=await sessions.belongings(recovery, stopping))
    entry = await _begin(recovery, order, record)
    operation = entry.operation

    try:
        # 3. Archive the session, which stops it, and wait for the captures of its last tool calls.
        if stopping:
            await recovery.host.archive(stopping)
            await recovery.caught_up(stopping)
        if isinstance(target, Rewind):  # a process that has not stopped still holds its files
            target = replace(target, stops=frozenset())

        # 4. Plan again, back up and write (state `writing`), then commit (state `committed`).
        if target:
            plan_id = order.plan_id and plan.plan_id  # stage 1's id tolerates the session's last writes
            plan = await in_thread(
                restores.apply, operation.id, target, order.choices, plan_id, order.progress, checked=True
            )
        else:
            await in_thread(entry.restores.commit, operation.id)
    except Exception:
        with suppress(RecoveryError):  # the operation stays unfinished, and `catch_up` tries again
            await roll_back(recovery, entry)
        raise

    account = account_of(plan)
    if (working or target) and (note := await in_thread(order.note, plan), account) != (record.note, record.account):
        with suppress(RecoveryError):  # the earlier note would be sent only after a crash
            await entry.update(note=note, account=account)

    # 5. Move the conversation, and mark the operation as finished (state `done`).
    await roll_forward(recovery, entry, after_crash=False)
    return Outcome(
        rewind_id=operation.id,
        session_id=entry.record.opens or session.id,
        changes=plan.changes,
        kept=plan.kept,
        not_restorable=plan.not_restorable,
        git=plan.git,
        account=account,
        undoable=entry.restores is restores,
    )


async def _begin(recovery: Recovery, order: Order, record: Record) -> Journalled:
    """A rewind of the conversation alone needs no store. So if the store is broken, its intent is kept in memory."""

    def begin(journal: Restores | MemoryJournal) -> Journalled:
        about = journal.begin(order.kind, session=order.session, turn=order.turn, payload=record, undoes=order.undoes)
        return Journalled(journal, about)

    try:
        return await in_thread(begin, order.workspace.restores)
    except RecoveryError as error:
        if error.code not in STORE_TROUBLE or order.target or not record.fork:
            raise
        return begin(recovery.instance(MemoryJournal))


async def roll_back(recovery: Recovery, entry: Journalled) -> None:
    """End an operation that did not commit. The engine has put the files back already; this brings back the session."""
    record = entry.record
    if record.leaves and record.left_behind is not None:
        await recovery.host.unarchive(record.leaves, record.left_behind)
    await entry.finish()


async def roll_forward(recovery: Recovery, entry: Journalled, *, after_crash: bool) -> None:
    """End an operation that has committed. If dsh refuses to make the fork, take the whole rewind back and raise."""
    if entry.record.needs_dsh and not await moves_conversations(recovery):
        return  # the next dsh with a web UI does the rest
    await sessions.claim(recovery, entry.record)
    try:
        if fork := entry.record.fork:
            await sessions.branch(recovery, entry, fork, after_crash=after_crash)
        else:
            if entry.record.needs_dsh:
                await sessions.swap(recovery, entry)
            with suppress(RecoveryError):  # the note stays in the record, and `catch_up` delivers it later
                await sessions.tell(recovery, entry)
    except RecoveryError as error:
        if entry.record.fork and error.code not in STORE_TROUBLE:
            await _take_back(recovery, entry.restores, entry.operation.id)
            raise RecoveryError(error.code, words("failure.nothingRewound", cause=error.text)) from error
        raise Code.UNFINISHED.error(case="conversation", cause=error.text) from error
    with suppress(RecoveryError):  # the work is complete, and `catch_up` marks it as done later
        await entry.finish()


async def _take_back(recovery: Recovery, restores: Restores | MemoryJournal, name: str) -> None:
    """Undo a rewind whose files are committed, but whose fork could not be made."""
    operation = await in_thread(restores.get, name)
    reverse = record_of(operation).reversed()
    undo = await in_thread(restores.begin, "undo", session=operation.session, payload=reverse, undoes=name)
    if operation.changeset and isinstance(restores, Restores):
        await in_thread(restores.apply, undo.id, Undo(name), Choices(on_conflict="keep"))
    else:
        await in_thread(restores.commit, undo.id)
    await in_thread(restores.finish, name)
    await roll_forward(recovery, Journalled(restores, undo), after_crash=False)
