"""Moves held content into the store, within `max_rescue_bytes` and never into the disk's reserve."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from recover_context.config import Config
from recover_context.engine.capture.rescue.copies import Copy
from recover_context.engine.model.files import CHUNK
from recover_context.engine.store import Store
from recover_context.engine.worktree.content import digest_of

_THREADS = 2


class Storing:
    """Make one for each capture, and offer the most valuable first. gc then makes room by dropping older content."""

    def __init__(self, store: Store, config: Config) -> None:
        self._db, self._blobs, self._cap = store.db, store.blobs, config.blob_size_cap
        self._room = config.max_rescue_bytes

    def put_all(self, copies: Mapping[bytes, Copy]) -> dict[bytes, bytes] | None:
        """The digest of each path, or None unless all of them could be stored."""
        if not self._fits(copies.values()):
            return None
        written, digests = self._blobs.written, None
        with suppress(OSError):
            digests = {path: self._put(path, copy) for path, copy in copies.items()}
        if added := self._blobs.written - written:
            self._room -= added
            self._db.set_meta("rescued", (self._db.meta("rescued") or 0) + added)
        return digests

    def _fits(self, copies: Iterable[Copy]) -> bool:
        sizes = [each.entry.size for each in copies]
        is_capped = self._cap is not None and max(sizes, default=0) > self._cap
        return not is_capped and sum(sizes) <= max(0, min(self._room, self._blobs.allowance()))

    def _put(self, path: bytes, copy: Copy) -> bytes:
        blobs = self._blobs
        data = b"".join(copy.chunks()) if copy.entry.size <= CHUNK else None
        if data is not None or blobs.bars_anything():
            digest = digest_of(copy.chunks() if data is None else [data])
            if copy.entry.digest not in (b"", digest):
                raise OSError("it changed before it was held")
            if blobs.is_intact(digest) or blobs.keep_out_if_barred(path, digest):
                return digest
            if data is not None:
                blobs.put_version(digest, data, b"")
                return digest
        return blobs.put_stream(copy.chunks(), _THREADS)
