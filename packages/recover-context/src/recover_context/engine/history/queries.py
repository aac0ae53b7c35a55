"""The questions that can be asked about a workspace's past. Only `changed_in_turn` and `look` take the lock."""

import math
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from stat import S_ISDIR

from msgspec import Struct

from recover_context.engine.access import Access
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.history.changes import FileChange, as_file, changed_paths, file_changes, outdate_tests
from recover_context.engine.history.diff import Diff, Patch, diff, why_withheld
from recover_context.engine.history.outline import TurnOutline, TurnState, outline
from recover_context.engine.history.trees import Tree, outside_after, split_writable, tree_after
from recover_context.engine.model.changes import Author, Changeset, Via
from recover_context.engine.model.files import Entry, Progress, display, is_folder, parents
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Lineage
from recover_context.engine.points import Locator, Point, reachable_turns, turn_mark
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


class _Followed(Struct):
    """The changesets that bear on a conversation's changed files. Those are asked for often, so each is read once."""

    store_id: object
    seen: int
    changesets: list[Changeset] = []
    paths: list[str] = []


class Exported(Struct, frozen=True):
    files: int
    left_out: dict[str, Reason]
    failed: dict[str, str]  # with the cause


class History:
    """`last_steps` is explained at `Locator`. `asked` are the paths that the user named: see `why_withheld`."""

    def __init__(self, access: Access[Capturer]) -> None:
        self._access = access
        self._mutex = threading.Lock()
        self._followed: dict[Lineage, _Followed] = {}
        self._outdate_tests = lru_cache(maxsize=256)(self._read_outdate_tests)  # an open tab asks every few seconds

    def turns(self) -> list[LoggedTurn]:
        """The turns of all sessions in this workspace, oldest first."""
        with self._access.reading() as store:
            made = defaultdict[tuple[str, int], list[Changeset]](list)
            damaged: list[int] = []
            for changeset in store.timeline.readable(damaged):
                if changeset.author.kind == "agent":
                    made[changeset.author.session, changeset.author.turn].append(changeset)
            horizon, last_damaged = store.timeline.horizon(), max(damaged, default=0)
            found = {turn[:2]: LoggedTurn(*turn, "imported") for turn in imported.turns(store.journal)}
            for mark in store.timeline.turns():
                key = mark.session, mark.turn
                state: TurnState = "damaged" if mark.started < last_damaged else "kept"
                found[key] = LoggedTurn(
                    *key, mark.at, len(changed_paths(made[key])), "expired" if mark.started < horizon else state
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
        return sorted(changed_paths(changesets))

    def changed_files(self, lineage: Lineage) -> list[str]:
        """The files that the conversation has changed, oldest change first."""
        with self._mutex, self._access.reading() as store:
            known, last = self._followed.pop(lineage, None), store.timeline.last()
            if known is None or known.store_id != store.db.meta("id"):
                turns = reachable_turns(store.timeline, lineage)
                known = _Followed(store.db.meta("id"), turns[0].started if turns else last)
            if known.seen != last:
                is_own, new = partial(_is_own, lineage), store.timeline.readable(None, known.seen, last)
                known.changesets += [each for each in new if is_own(each) or each.author.kind == "rewind"]
                known.seen, known.paths = last, changed_paths(known.changesets, is_own)
            self._followed = dict([*self._followed.items(), (lineage, known)][-_SESSIONS_FOLLOWED:])
            return known.paths

    def look(self) -> None:
        """Bring the store up to date with the files."""
        with self._access.locked() as (_, capturer):
            capturer.capture()

    def changed_since(self, lineage: Lineage, moment: float) -> bool | None:
        """Whether a test result of that moment is outdated by the last capture. None if the store cannot tell."""
        with self._access.reading() as store:
            timeline = store.timeline
            if not any(each.at <= moment for each in reachable_turns(timeline, lineage)):
                return None
            span = store.db.meta("id"), timeline.last_before(moment), timeline.last()
        return self._outdate_tests(*span)

    def _read_outdate_tests(self, _store_id: object, after: int, last: int) -> bool:
        with self._access.reading() as store:
            damaged: list[int] = []
            return outdate_tests(store.timeline.readable(damaged, after, last)) or bool(damaged)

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

    def diff(self, name: str, first: int, last: int, *, reveal: bool = False) -> Diff:
        """The diff of a `FileChange`, given its name and its changesets. `reveal` asks for rescued content."""
        with self._access.reading() as store:
            if first <= store.timeline.horizon():
                raise Code.SNAPSHOT_EXPIRED.error(hint="")
            ends = [each for number in {first, last} for each in store.timeline.readable(None, number - 1, number)]
            found = {each.id: change for each in ends for change in each.changes if display(change.path) == name}
            if found.keys() != {first, last}:
                raise Code.UNKNOWN_PATH.error(case="change", path=name)
            change = FileChange(found[first].path, as_file(found[first].before), as_file(found[last].after))
        return self.diff_of(change, reveal=reveal)

    def diff_of(self, change: FileChange, *, reveal: bool = False) -> Diff:
        with self._access.reading() as store:
            return diff(change, store.blobs, store.blobs, asked=reveal, limited=True).as_diff()

    def written_by(self, operation: str) -> list[str]:
        """The files that an operation changed."""
        with self._access.reading() as store:
            moves = store.journal.moves(store.journal.get(operation).id)
        return sorted(changed_paths([Changeset(0, Author("rewind"), moves)]))

    def tree(self, lineage: Lineage, point: Point | None) -> Tree:
        """The workspace at `point` or, with none, at the last capture."""
        with self._access.reading() as store:
            return tree_after(store, Locator(store, lineage).start(point))

    def outside(self, lineage: Lineage, point: Point | None, path: bytes) -> Tree:
        """Like `tree`, for one path outside the workspace."""
        with self._access.reading() as store:
            entry = outside_after(store, Locator(store, lineage).start(point), path)
        return {path: entry} if entry else {}

    def patches(
        self, changes: Iterable[FileChange], asked: Collection[bytes], *, binary: bool, old: "History | None" = None
    ) -> Iterator[Patch]:
        """The earlier versions come from `old`, if they are another workspace's."""
        with self._access.reading() as store, (old or self)._access.reading() as earlier:
            for each in changes:
                yield diff(each, earlier.blobs, store.blobs, asked=each.path in asked, binary=binary)

    def content(self, entry: Entry) -> Iterator[bytes] | Reason:
        """A file of a `tree`, or why its content is not stored."""

        def chunks() -> Iterator[bytes]:
            with self._access.reading() as store:
                yield from store.blobs.chunks(entry.digest)

        with self._access.reading() as store:
            return why_withheld(store.blobs, entry, asked=True) or chunks()

    def export(self, tree: Tree, folder: Path, asked: Collection[bytes], progress: Progress | None = None) -> Exported:
        """Write `tree`, or the paths `asked` for, into the empty `folder`, which only its owner can then enter."""
        # Files are often readable by all, and private only through some folder above them.
        with suppress(PermissionError):  # it is someone else's, or the disk has no modes
            folder.chmod(0o700)
        with self._access.reading() as store:
            writable, left = split_writable(store.blobs, tree, asked)
            failed = ScratchTree(folder).move_to(writable, store.blobs.chunks, progress)
        written = [path for path in writable if failed.keys().isdisjoint([path, *parents(path)])]
        return Exported(
            sum(not is_folder(tree[path]) for path in written),
            {display(path) + "/" * S_ISDIR(tree[path].mode): why for path, why in left.items()},
            {display(path): cause for path, cause in failed.items()},
        )


def _is_own(lineage: Lineage, changeset: Changeset) -> bool:
    """What changed during a call that a crash cut counts too."""
    author = changeset.author
    return lineage.made(author) or (author.via == Via.INTERRUPTED and bool(lineage.ran_during(author)))
