"""Keeps what was captured. All of the engine's SQL is in this folder; `schema.py` describes the stored format."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from recover_context.engine.store.blobs import Blobs
from recover_context.engine.store.database import Database
from recover_context.engine.store.forgotten import Forgotten
from recover_context.engine.store.git_history import GitHistory
from recover_context.engine.store.harms import Harms
from recover_context.engine.store.journal import Journal
from recover_context.engine.store.marks import Marks
from recover_context.engine.store.saved_index import SavedIndex
from recover_context.engine.store.schema import STORE
from recover_context.engine.store.step_marks import StepMarks
from recover_context.engine.store.timeline import Timeline

STORE_FILE = "store.db"
ROOT_FILE = "root"


class Store:
    """One workspace's open database, with one attribute for each thing that it keeps."""

    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        self.folder = folder
        self.db = Database(folder / STORE_FILE, STORE, read_only=read_only)
        self.blobs = Blobs(self.db)
        self.forgotten = Forgotten(self.db)
        self.index = SavedIndex(self.db)
        self.timeline = Timeline(self.db)
        self.step_marks = StepMarks(self.db)
        self.marks = Marks(self.db)
        self.journal = Journal(self.db)
        self.git = GitHistory(self.db)
        self.harms = Harms(self.db)
        self._flushed: tuple[int, int, int] | None = None

    def workspace(self) -> bytes:
        """The real path of the folder whose files this store keeps."""
        return (self.folder / ROOT_FILE).read_bytes()

    def transaction(self) -> AbstractContextManager[None]:
        return self.db.transaction()

    @contextmanager
    def flushing_once(self, *, wait: bool) -> Iterator[None]:
        """The commits in here share one flush, which starts at the end. With `wait`, the store is then durable.

        It is skipped if there is no new content or changeset, here or from another process: a stamp can be taken again.
        """
        with self.db.unflushed():
            yield
        state = self.db.value("PRAGMA data_version"), self.timeline.last(), self.blobs.written
        if state != self._flushed:
            self.db.flusher.start()
            self._flushed = state
        if wait:
            self.db.flusher.wait()

    def drop_caches(self) -> None:
        self.db.run("PRAGMA shrink_memory")

    def close(self) -> None:
        self.db.close()
