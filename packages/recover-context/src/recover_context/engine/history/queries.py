"""The questions that can be asked about a workspace's past. Only `changed_in_turn` takes the lock."""

import math
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from stat import S_ISDIR

from msgspec import Struct

from recover_context.engine.access import Access
from recover_context.engine.history.changes import FileChange, as_file, file_changes
from recover_context.engine.history.diff import Diff, diff
from recover_context.engine.history.outline import TurnOutline, TurnState, outline
from recover_context.engine.history.patches import Version, patch
from recover_context.engine.history.touched import Touched
from recover_context.engine.history.trees import Tree, split_writable, tree_after, why_withheld
from recover_context.engine.model.changes import Change, Via, by_path
from recover_context.engine.model.files import Entry, Progress, display, is_folder, parents, same
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Lineage
from recover_context.engine.points import EXPIRED, Locator, Point, turn_mark
from recover_context.engine.store.blobs import Blobs
from recover_context.engine.upkeep import imported
from recover_context.engine.worktree.scratch import ScratchTree
from recover_context.errors import Code

_SESSIONS_FOLLOWED = 32


class LoggedTurn(Struct, frozen=True):
    session: str
    turn: int
    at: float
    changed: int  # the number of files that the session changed in this turn
    snapshot: TurnState

    @property
    def restorable(self) -> bool:
        return self.snapshot in ("kept", "imported")


class Patch(Struct, frozen=True):
    """`text` is empty if there is a `reason` why the content is not shown."""

    change: FileChange
    text: bytes = b""
    reason: Reason | None = None


class Exported(Struct, frozen=True):
    files: int
    left_out: dict[str, Reason]
    failed: dict[str, str]  # with the cause


class History:
    """`last_steps` is explained at `Locator`. `asked` are the paths that the user named: see `why_withheld`."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._mutex = threading.Lock()
        self._touched: dict[Lineage, Touched] = {}

    def turns(self) -> list[LoggedTurn]:
        """The turns of all sessions in this workspace, oldest first."""
        with self._access.reading() as store:
            changed = defaultdict[tuple[str, int], set[bytes]](set)
            damaged: list[int] = []
            for changeset in store.timeline.readable(damaged):
                if changeset.author.kind == "agent":
                    files = (each.path for each in changeset.changes if not is_folder(each.after or each.before))
                    changed[changeset.author.session, changeset.author.turn].update(files)
            horizon, last_damaged = store.timeline.horizon(), max(damaged, default=0)
            found = {turn[:2]: LoggedTurn(*turn, "imported") for turn in imported.turns(store.journal)}
            for mark in store.timeline.turns():
                key = mark.session, mark.turn
                state: TurnState = "damaged" if mark.started < last_damaged else "kept"
                found[key] = LoggedTurn(
                    *key, mark.at, len(changed[key]), "expired" if mark.started < horizon else state
                )
        return sorted(found.values(), key=lambda turn: turn.at if turn.snapshot == "imported" else math.inf)

    def changed_in_turn(self, lineage: Lineage, turn: int) -> list[str]:
        """The files that the session changed in `turn`, with those that changed during a call that a crash cut."""
        with self._access.locked() as (store, capturer):
            timeline = store.timeline
            mark = turn_mark(timeline, lineage, turn)
            if mark.ended is None:
                capturer.capture()
            following = timeline.turn(lineage.owner(turn + 1), turn + 1)
            end = following.started if following else timeline.last()
            changesets = [
                each
                for each in timeline.changesets(mark.started)
                if (lineage.made(each.author) and each.author.turn == turn)
                or (each.author.via == Via.INTERRUPTED and each.id <= end)
            ]
        net = [(path, history[0][1].before, history[-1][1].after) for path, history in by_path(changesets).items()]
        return sorted(
            display(path) for path, before, after in net if not (same(before, after) or is_folder(after or before))
        )

    def changed_files(self, lineage: Lineage) -> list[str]:
        """The files that the conversation has changed, oldest change first."""
        with self._mutex, self._access.reading() as store:
            touched = self._touched.pop(lineage, None)
            if touched is None or touched.store_id != store.db.meta("id"):
                touched = Touched(store, lineage)
            self._touched = dict([*self._touched.items(), (lineage, touched)][-_SESSIONS_FOLLOWED:])
            return touched.paths(store)

    def outline(
        self, lineage: Lineage, last_steps: Mapping[int, int], turns: Sequence[int], restores: Collection[str] = ()
    ) -> dict[int, TurnOutline]:
        """`turns` follow one another, oldest first."""
        with self._access.reading() as store:
            return outline(store, Locator(store, lineage, last_steps), turns, restores)

    def made_in(self, lineage: Lineage, last_steps: Mapping[int, int], point: Point) -> list[FileChange]:
        """What the agent changed in a turn or a step."""
        with self._access.reading() as store:
            locator = Locator(store, lineage, last_steps)
            later = ((locator.made_at(each), each) for each in store.timeline.changesets(locator.start(point)))
            return file_changes(each for at, each in later if at and point in (at, Point(at.turn)))

    def diff(self, name: str, first: int, last: int) -> Diff:
        """The diff of a `FileChange`, given its name and its changesets."""
        with self._access.reading() as store:
            if first <= store.timeline.horizon():
                raise Code.SNAPSHOT_EXPIRED.error(EXPIRED)
            ends = [each for number in {first, last} for each in store.timeline.readable(None, number - 1, number)]
            found = {each.id: change for each in ends for change in each.changes if display(change.path) == name}
            if found.keys() != {first, last}:
                raise Code.UNKNOWN_PATH.error(f"There is no such change to {name}.")
            return diff(
                store.blobs, Change(found[first].path, as_file(found[first].before), as_file(found[last].after))
            )

    def tree(self, lineage: Lineage, point: Point | None) -> Tree:
        """The workspace at `point` or, with none, at the last capture."""
        with self._access.reading() as store:
            return tree_after(store, Locator(store, lineage).start(point) if point else store.timeline.last())

    def patches(
        self, changes: Iterable[FileChange], asked: Collection[bytes], *, binary: bool, old: "History | None" = None
    ) -> Iterator[Patch]:
        """The earlier versions come from `old`, if they are another workspace's."""
        with self._access.reading() as store, (old or self)._access.reading() as earlier:
            for each in changes:
                sides = ((earlier.blobs, each.before), (store.blobs, each.after))
                reasons = (why_withheld(blobs, entry, asked=each.path in asked) for blobs, entry in sides if entry)
                if reason := next(filter(None, reasons), None):
                    yield Patch(each, reason=reason)
                else:
                    yield Patch(each, patch(each.path, *(_version(*side) for side in sides), binary=binary))

    def content(self, entry: Entry) -> Iterator[bytes] | Reason:
        """A file of a `tree`, or why its content is not stored."""

        def chunks() -> Iterator[bytes]:
            with self._access.reading() as store:
                yield from store.blobs.chunks(entry.digest)

        with self._access.reading() as store:
            return why_withheld(store.blobs, entry, asked=True) or chunks()

    def export(self, tree: Tree, folder: Path, asked: Collection[bytes], progress: Progress | None = None) -> Exported:
        """Write `tree`, or the paths `asked` for, into the empty `folder`."""
        with self._access.reading() as store:
            writable, left = split_writable(store.blobs, tree, asked)
            failed = ScratchTree(folder).move_to(writable, store.blobs.chunks, progress)
        written = [path for path in writable if failed.keys().isdisjoint([path, *parents(path)])]
        return Exported(
            sum(not is_folder(tree[path]) for path in written),
            {display(path) + "/" * S_ISDIR(tree[path].mode): why for path, why in left.items()},
            {display(path): cause for path, cause in failed.items()},
        )


def _version(blobs: Blobs, entry: Entry | None) -> Version | None:
    return Version(entry.mode, blobs.read(entry.digest)) if entry else None
