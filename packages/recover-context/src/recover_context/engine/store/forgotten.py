"""The paths and contents that `files forget` has barred from a store."""

import hashlib
from collections.abc import Iterable

from recover_context.engine.model.files import parents
from recover_context.engine.store.database import Database

EMPTY = hashlib.sha256().digest()
"""Never barred: an empty file tells nothing, and all empty files share this digest."""


class Forgotten:
    def __init__(self, database: Database) -> None:
        self._db = database

    def is_empty(self) -> bool:
        return not self._db.value("SELECT 1 FROM forgotten_paths UNION ALL SELECT 1 FROM forgotten_contents LIMIT 1")

    def has_path(self, path: bytes) -> bool:
        """Whether `path`, or a folder above it, is barred."""
        return any(self._db.value("SELECT 1 FROM forgotten_paths WHERE path = ?", p) for p in (path, *parents(path)))

    def has_content(self, digest: bytes) -> bool:
        return bool(self._db.value("SELECT 1 FROM forgotten_contents WHERE digest = ?", digest))

    def add_paths(self, paths: Iterable[bytes]) -> None:
        self._db.run_many("INSERT OR IGNORE INTO forgotten_paths VALUES (?)", ((path,) for path in paths))

    def add_contents(self, digests: Iterable[bytes]) -> None:
        rows = ((digest,) for digest in digests if digest != EMPTY)
        self._db.run_many("INSERT OR IGNORE INTO forgotten_contents VALUES (?)", rows)
