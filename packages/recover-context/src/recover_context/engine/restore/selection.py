"""Turns a target, such as "before turn 3", into the changesets since then and the choice of which to take back."""

from collections.abc import Iterable

from msgspec.structs import replace

from recover_context.engine.model.changes import USER, Author, Change, Changeset, Via
from recover_context.engine.model.files import Kind
from recover_context.engine.model.targets import Revert, Rewind, Selection, Snapshot, Switch, Target, Undo
from recover_context.engine.points import Locator, Point, left_at, turn_mark
from recover_context.engine.restore.hunks import select_piece
from recover_context.engine.store import Store
from recover_context.engine.store.timeline import Timeline, TurnMark
from recover_context.engine.upkeep import imported
from recover_context.errors import Code


def select(store: Store, target: Target) -> tuple[list[Changeset], Selection]:
    timeline = store.timeline
    if isinstance(target, Snapshot):
        if target.store != store.db.meta("id"):
            raise Code.NO_SNAPSHOT.error(case="foreign")
        _check_not_expired(timeline, target.step)
        return list(timeline.changesets(target.step)), Selection(lambda _: False, everything=True)
    if isinstance(target, Undo):
        undone = store.journal.get(target.operation)
        moves, git = store.journal.moves(undone.id), store.git.move(undone.id)
        for recorded in with_git(store, timeline.readable(None, undone.changeset - 1, undone.changeset)):
            moves += [each for each in recorded.changes if each.before == each.after]  # see `Draft.settled`
            git = git or recorded.git
        changeset = Changeset(undone.changeset, Author("rewind", undone.id), moves, git)
        return [changeset], Selection(lambda _: True, undoing=True)
    if isinstance(target, Switch):
        selection = Selection(target.takes_back, may_have_made=target.may_have_made, switching=True)
        return with_git(store, timeline.changesets(left_at(store, target))), selection
    if isinstance(target, Revert) and target.piece:
        _check_not_expired(timeline, target.piece.first - 1)
        return select_piece(store, target.only[0], target.piece)
    changesets, selection = _select_turns(store, target)
    if isinstance(target, Rewind) and target.first_question:
        spared = {target.lineage.session, *(session for session, _ in target.lineage.ancestors), *target.busy}
        selection = replace(
            selection,
            earlier=timeline.since_damage(),
            leaves_leftovers=lambda author: author.kind == "agent" and author.session not in spared,
        )
    return changesets, replace(selection, only=target.only)


def with_git(store: Store, changesets: Iterable[Changeset]) -> list[Changeset]:
    known = store.git.changesets()
    return [replace(each, git=store.git.change(each.id)) if each.id in known else each for each in changesets]


def _select_turns(store: Store, target: Rewind | Revert) -> tuple[list[Changeset], Selection]:
    timeline = store.timeline
    if isinstance(target, Rewind) and target.place is not None:  # the turn itself may be yet to come
        _check_not_expired(timeline, target.place)
        selection = Selection(target.takes_back, target.scope == "everything", may_have_made=target.may_have_made)
        return _with_gaps(store, target, TurnMark("", target.turn - 1, 0, target.place, None)), selection
    known = timeline.turn(target.lineage.owner(target.turn), target.turn)
    if not known and target.step is None and (older := imported.history(store, target.lineage, target.turn)):
        return _select_imported(store, target, older)
    locator, point = Locator(store, target.lineage), Point(target.turn, target.step)
    mark = replace(turn_mark(timeline, target.lineage, target.turn), started=locator.start(point))
    if isinstance(target, Revert):
        last = locator.end(point)

        def takes_back(changeset: Changeset) -> bool:
            return target.takes_back(changeset) and changeset.id <= last

        listed = min(last, timeline.last() if mark.ended is None else mark.ended)
        selection = Selection(takes_back, False, listed, target.may_have_made, later_turn=target.later_turn)
        return with_git(store, timeline.changesets(mark.started)), selection
    selection = Selection(target.takes_back, target.scope == "everything", may_have_made=target.may_have_made)
    return _with_gaps(store, target, mark), selection


def _with_gaps(store: Store, target: Rewind, first: TurnMark) -> list[Changeset]:
    """The changesets since the turn `first`, corrected for later turns that ran while nothing was captured.

    The next capture found such a turn's changes with no tool running, and so credited them to the user.
    """
    timeline, owner = store.timeline, target.lineage.owner
    changesets = with_git(store, timeline.changesets(first.started))
    marks = {turn: timeline.turn(owner(turn), turn) for turn in range(first.turn + 1, target.last_turn + 1)}
    previous = first
    for turn, mark in marks.items():
        if mark:
            previous = mark
            continue
        start = previous.ended or previous.started
        end = next((each.started for each in marks.values() if each and each.turn > turn), timeline.last())
        doubted = Author("uncertain", Via.CAPTURE_GAP, during=((owner(turn), turn),))
        changesets = [
            replace(each, author=doubted) if each.author == USER and start < each.id <= end else each
            for each in changesets
        ]
        gap = Change.marker(b".", Kind.CAPTURE_GAP)
        changesets.append(Changeset(end, Author("agent", Via.CAPTURE_GAP, owner(turn), turn), [gap]))
    return changesets


def _check_not_expired(timeline: Timeline, changeset: int) -> None:
    if changeset < timeline.horizon():
        raise Code.SNAPSHOT_EXPIRED.error(hint="")


def _select_imported(
    store: Store, target: Rewind | Revert, changesets: list[Changeset]
) -> tuple[list[Changeset], Selection]:
    if isinstance(target, Revert):
        return changesets, Selection(target.takes_back, listed_until=-1)
    if target.scope == "everything":
        return changesets, Selection(lambda _: False, everything=True)
    timeline, owner = store.timeline, target.lineage.owner
    later = [mark for mark in timeline.turns() if mark.turn > target.turn and mark.session == owner(mark.turn)]
    if later:  # the session went on under this plugin
        changesets += with_git(store, timeline.changesets(turn_mark(timeline, target.lineage, later[0].turn).started))
    return changesets, Selection(target.takes_back)
