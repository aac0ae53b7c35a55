"""File contents, compressed and addressed by their SHA-256."""

import hashlib
import sys
from collections.abc import Iterable, Iterator

from dsh_recovery_core import RecoveryError
from recover_context.store.database import Database
from recover_context.tree.content import CHUNK

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_CHAIN = 16
_MIN_BASE = 64  # bytes; a smaller dictionary saves nothing


class DamagedBlob(RecoveryError):
    def __init__(self) -> None:
        super().__init__("snapshot-damaged", "Part of the snapshot is missing or damaged, so no file was changed.")


class Compressor:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._zstd = zstd.ZstdCompressor(level=1)

    def frame(self, data: bytes) -> bytes:
        return self._zstd.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)


class Blobs:
    """Writes need an open transaction."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._compressor = Compressor()
        self.written = 0  # compressed bytes, since this object was made

    def has(self, digest: bytes) -> bool:
        return self._db.value("SELECT first FROM blobs WHERE digest = ?", digest) is not None

    def left_out(self, digest: bytes) -> bool:
        return bool(self._db.value("SELECT first IS NULL FROM blobs WHERE digest = ?", digest))

    def leave_out(self, digest: bytes) -> None:
        self._db.run("INSERT OR IGNORE INTO blobs VALUES (?, NULL, 0, 0, NULL, 0)", digest)

    def is_intact(self, digest: bytes) -> bool:
        try:
            for _ in self.chunks(digest):
                pass
        except DamagedBlob:
            return False
        return True

    def read(self, digest: bytes) -> bytes:
        return b"".join(self.chunks(digest))

    def chunks(self, digest: bytes, depth: int = 0) -> Iterator[bytes]:
        """The content. Raises `DamagedBlob`, at the latest after the last chunk, unless it has the right hash."""
        row = self._db.run("SELECT first, count, base FROM blobs WHERE digest = ?", digest).fetchone()
        if row is None or row[0] is None or depth > MAX_CHAIN:
            raise DamagedBlob
        first, count, base = row
        prefix = zstd.ZstdDict(b"".join(self.chunks(base, depth + 1)), is_raw=True).as_prefix if base else None
        hasher = hashlib.sha256()
        for number in range(first, first + count):
            frame = self._db.value("SELECT data FROM chunks WHERE id = ?", number)
            try:
                chunk = zstd.ZstdDecompressor(zstd_dict=prefix).decompress(frame or b"", CHUNK)
            except zstd.ZstdError:
                raise DamagedBlob from None
            hasher.update(chunk)
            yield chunk
        if hasher.digest() != digest:
            raise DamagedBlob

    def put_frame(self, digest: bytes, frame: bytes, base: bytes | None = None, depth: int = 0) -> None:
        self._name(digest, self._add_chunk(frame), 1, len(frame), base, depth)

    def put_version(self, digest: bytes, data: bytes, previous: bytes) -> None:
        """Store at most one chunk of `data`, as a difference from the blob `previous` where that is possible."""
        depth = self._db.value("SELECT depth FROM blobs WHERE digest = ? AND count = 1", previous)
        try:
            base = self.read(previous) if depth is not None and depth < MAX_CHAIN else b""
        except DamagedBlob:
            base = b""
        if len(base) >= _MIN_BASE:
            frame = zstd.compress(data, level=3, zstd_dict=zstd.ZstdDict(base, is_raw=True).as_prefix)
            if len(frame) < len(data) // 8:  # a rewrite gains too little to be worth keeping its base alive
                self.put_frame(digest, frame, previous, depth + 1)
                return
        self.put_frame(digest, self._compressor.frame(data))

    def put_stream(self, chunks: Iterable[bytes]) -> bytes:
        """Store content of any size in bounded memory, replacing any earlier copy, and return its digest."""
        hasher = hashlib.sha256()
        numbers, stored = [], 0
        try:
            for piece in chunks:
                hasher.update(piece)
                for start in range(0, len(piece), CHUNK):
                    frame = self._compressor.frame(piece[start : start + CHUNK])
                    numbers.append(self._add_chunk(frame))
                    stored += len(frame)
        except OSError:
            if numbers:
                self._db.run("DELETE FROM chunks WHERE id >= ?", numbers[0])
            raise
        digest = hasher.digest()
        self.delete(digest)
        self._name(digest, numbers[0] if numbers else 0, len(numbers), stored, None, 0)
        return digest

    def delete(self, digest: bytes) -> None:
        for first, count in self._db.run("SELECT first, count FROM blobs WHERE digest = ?", digest).fetchall():
            self._db.run("DELETE FROM chunks WHERE id >= ?1 AND id < ?1 + ?2", first, count)
            self._db.run("DELETE FROM blobs WHERE digest = ?", digest)

    def _add_chunk(self, frame: bytes) -> int:
        return self._db.run("INSERT INTO chunks (data) VALUES (?)", frame).lastrowid or 0

    def _name(self, digest: bytes, first: int, count: int, stored: int, base: bytes | None, depth: int) -> None:
        self._db.run(
            "INSERT OR REPLACE INTO blobs VALUES (?, ?, ?, ?, ?, ?)", digest, first, count, stored, base, depth
        )
        self.written += stored
