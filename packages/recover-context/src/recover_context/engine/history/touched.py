"""The files that a conversation has changed. This is asked often, so only new changesets are read each time."""

from recover_context.engine.history.changes import FileChange, as_file
from recover_context.engine.model.changes import Changeset, PathHistory, Via, not_reversed
from recover_context.engine.model.files import display, same
from recover_context.engine.model.targets import Lineage
from recover_context.engine.points import reachable_turns
from recover_context.engine.store import Store


class Touched:
    def __init__(self, store: Store, lineage: Lineage) -> None:
        self.store_id, self._lineage = store.db.meta("id"), lineage
        turns = reachable_turns(store.timeline, lineage)
        self._seen = turns[0].started if turns else store.timeline.last()
        self._histories: dict[bytes, PathHistory] = {}
        self._paths: list[str] = []

    def paths(self, store: Store) -> list[str]:
        """Oldest change first. A file is left out if its changes were taken back, or cancel out."""
        if (last := store.timeline.last()) != self._seen:
            for changeset in store.timeline.readable(None, self._seen):
                self._add(changeset)
            self._seen = last
            self._paths = [display(path) for path, history in self._histories.items() if self._is_changed(history)]
        return self._paths

    def _add(self, changeset: Changeset) -> None:
        is_own, bare = self._is_own(changeset), Changeset(changeset.id, changeset.author, [])
        for change in changeset.changes:
            is_noise = FileChange(change.path, change.before, change.after, named=change.named).is_noise
            if (is_own and not (change.is_marker or is_noise)) or (change.reverses and change.path in self._histories):
                self._histories.setdefault(change.path, []).append((bare, change))

    def _is_own(self, changeset: Changeset) -> bool:
        author = changeset.author
        return self._lineage.made(author) or (author.via == Via.INTERRUPTED and bool(self._lineage.ran_during(author)))

    def _is_changed(self, history: PathHistory) -> bool:
        own = [change for changeset, change in not_reversed(history) if self._is_own(changeset)]
        return bool(own) and not same(as_file(own[0].before), as_file(own[-1].after))
