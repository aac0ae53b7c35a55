"""One workspace, with one attribute for each use case. Any thread may call; every failure is a `RecoveryError`."""

from collections.abc import Iterable
from pathlib import Path

from recover_context.engine.access import Access
from recover_context.engine.capture.capturer import Capturer, Shared
from recover_context.engine.capture.tracking import Tracking
from recover_context.engine.history.harms import Missing
from recover_context.engine.history.places import Places
from recover_context.engine.history.queries import History
from recover_context.engine.history.versions import Versions
from recover_context.engine.model.files import Progress
from recover_context.engine.model.harm import Harm
from recover_context.engine.model.targets import Snapshot
from recover_context.engine.restore.preview import Previews
from recover_context.engine.restore.restoring import Restores
from recover_context.engine.restore.rollback import roll_back_unfinished
from recover_context.engine.store import Store
from recover_context.engine.upkeep import imported
from recover_context.engine.upkeep.care import Upkeep
from recover_context.engine.upkeep.forget import Forgetting
from recover_context.engine.upkeep.gc import collect


class Workspace:
    def __init__(self, root: Path, folder: Path, shared: Shared) -> None:
        """`root` holds the user's files, and `folder` their store."""
        self.root = root
        self.access = Access(
            root, folder, shared.activity, lambda store: Capturer(root, store, shared), roll_back_unfinished
        )
        self.tracking = Tracking(
            self.access, shared.activity, shared.config, lambda store: collect(store, shared.config, force=False)
        )
        self.previews = Previews(self.access)
        self.restores = Restores(self.access, shared.activity)
        self.history = History(self.access)
        self.missing = Missing(self.access)
        self.places = Places(self.access)
        self.versions = Versions(self.access)
        self.upkeep = Upkeep(self.access, shared.config)
        self.forgetting = Forgetting(self.access)

    def capture(self, progress: Progress | None = None) -> Snapshot:
        def capture(store: Store, capturer: Capturer) -> Snapshot:
            capturer.capture(progress=progress)
            return Snapshot(store.db.meta("id"), store.timeline.last(), not store.index.load().past_max_files)

        return self.access.record(capture)

    def harms(self, session: str) -> list[Harm]:
        """What the session's calls destroyed, oldest first. Takes no lock."""
        with self.access.reading() as store:
            return store.harms.of(session)

    def import_points(self, session: str, points: Iterable[imported.ImportedPoint]) -> tuple[int, int]:
        with self.access.locked() as (store, _):
            return imported.save(store, session, points)
