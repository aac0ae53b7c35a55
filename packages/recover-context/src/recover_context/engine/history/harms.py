"""What a session's calls destroyed, and how much of that is still missing."""

import os
from collections.abc import Callable

from recover_context.engine.access import Access
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.model.changes import PathHistory, not_reversed
from recover_context.engine.model.files import display, parents
from recover_context.engine.model.harm import Harm
from recover_context.engine.store import Store


class Missing:
    def __init__(self, access: Access[Capturer]) -> None:
        self._access = access
        self._restored: tuple[object, dict[str, int]] = None, {}  # an open tab asks every few seconds

    def of(self, session: str, wanted: Callable[[Harm], bool] = bool) -> list[tuple[Harm, bool]]:
        """Oldest first, each with whether some of what was saved has not come back. Takes no lock."""
        with self._access.reading() as store:
            harms = list(filter(wanted, store.harms.of(session)))
            restored = self._restored_since(store, harms[0].changeset) if harms else {}
        return [(harm, self._is_missing(harm, restored)) for harm in harms]

    def _is_missing(self, harm: Harm, restored: dict[str, int]) -> bool:
        """A file may also have been put back by hand. A repository of the same name is not the same repository."""
        files = [path for path in harm.saved.paths if not os.path.lexists(self._access.root / path)]
        paths = [*harm.repositories, *files, *["."] * harm.workspace]
        return any(restored.get(path, 0) <= harm.changeset for path in paths)

    def _restored_since(self, store: Store, changeset: int) -> dict[str, int]:
        """For each path and the folders above it, the newest restore that took a change back and was not undone."""
        rewinds = store.harms.restores_after(changeset)
        if (key := (store.db.meta("id"), rewinds)) != self._restored[0]:
            histories: dict[bytes, PathHistory] = {}
            for each in (each for n in rewinds for each in store.timeline.readable(after=n - 1, until=n)):
                for change in each.changes:
                    histories.setdefault(change.path, []).append((each, change))
            found: dict[str, int] = {}
            for path, history in histories.items():
                brought = ((each, change) for each, change in not_reversed(history) if change.after)
                if standing := [each.id for each, change in brought if set(change.reverses).difference(rewinds)]:
                    for name in (".", *map(display, (path, *parents(path)))):
                        found[name] = max(found.get(name, 0), *standing)
            self._restored = key, found
        return self._restored[1]
