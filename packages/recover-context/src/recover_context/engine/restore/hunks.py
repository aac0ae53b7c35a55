"""Restores part of a file. A hunk's id holds only between the two versions that its diff was made from."""

from collections.abc import Collection

from msgspec.structs import replace

from recover_context.engine.history.changes import FileChange
from recover_context.engine.history.diff import diff, with_hunks
from recover_context.engine.model.changes import Changeset
from recover_context.engine.model.files import Entry, display
from recover_context.engine.model.plans import Draft
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Hunk, Piece, Selection
from recover_context.engine.store import Store
from recover_context.engine.store.blobs import Blobs
from recover_context.errors import Code


def keeping(blobs: Blobs, draft: Draft, hunks: Collection[Hunk]) -> Draft:
    """`draft`, less these hunks of its diffs. Call it in a transaction."""
    moves, plan = list(draft.moves), draft.plan
    places = {display(move.path): place for place, move in enumerate(moves)} if hunks else {}
    plain = {item.path: item for item in plan.changes if not item.unit} if hunks else {}
    for name in sorted({each.path for each in hunks}):
        if name not in plain or name not in places:
            raise Code.PLAN_CHANGED.error(case="hunk", path=name)
        move, kept = moves[places[name]], {each.id for each in hunks if each.path == name}
        after = _without(blobs, FileChange(move.path, move.before, move.after), kept)
        # It reverses no changeset in full, so a later rewind still finds the rest.
        moves[places[name]] = replace(move, after=after, reverses=())
        item = replace(plain[name], action="merge", partial=True)
        plan = replace(
            plan,
            changes=[item if each.path == name else each for each in plan.changes],
            kept=[*plan.kept, replace(item, reason=Reason.EXCLUDED)],
        )
    return replace(draft, moves=moves, plan=plan)


def select_piece(store: Store, name: str, piece: Piece) -> tuple[list[Changeset], Selection]:
    """To take back one file's change, whoever made it. For a hunk, the change is told as if it had no others."""
    changesets = list(store.timeline.changesets(piece.first - 1))
    found = {each.id: change for each in changesets for change in each.changes if display(change.path) == name}
    if not found.keys() >= {piece.first, piece.last} or piece.first > piece.last:
        raise Code.UNKNOWN_PATH.error(case="change", path=name)
    first, last = found[piece.first], found[piece.last]
    if piece.hunk is not None:
        with store.transaction():
            before = _without(store.blobs, FileChange(last.path, first.before, last.after), {piece.hunk})
        narrowed = [replace(last, before=before, reverses=())]
        later = [each for each in changesets if each.id >= piece.last]
        changesets = [replace(later[0], changes=narrowed), *later[1:]]
    return changesets, Selection(lambda each: each.id <= piece.last, listed_until=-1, only=(name,))


def _without(blobs: Blobs, change: FileChange, left_out: set[str]) -> Entry:
    """What `change` leads to if these hunks are not applied."""
    ids = diff(change, blobs, blobs, asked=False).hunks
    if not (change.before and change.after and left_out <= set(ids)):
        raise Code.PLAN_CHANGED.error(case="hunk", path=change.name)
    before, after = blobs.read(change.before.digest), blobs.read(change.after.digest)
    content = with_hunks(before, after, [each not in left_out for each in ids])
    return replace(change.after, size=len(content), digest=blobs.put_stream([content]))
