"""File contents, compressed and addressed by their SHA-256."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Set
from functools import lru_cache, partial

from recover_context.engine.model.files import CHUNK
from recover_context.engine.store import space
from recover_context.engine.store.database import Database
from recover_context.engine.store.forgotten import Forgotten
from recover_context.engine.store.frames import compress, compress_ahead, decompress, decompress_pack
from recover_context.errors import DamagedBlob

MAX_CHAIN = 16
_MIN_BASE = 64  # bytes; a smaller dictionary saves nothing

Pack = dict[bytes, bytes]
"""Contents by digest, at most one chunk in all, that share a frame: small files compress far better together."""


class Blobs:
    """Writes need an open transaction. Forgotten content is never stored: putting it only leaves it out."""

    def __init__(self, database: Database) -> None:
        self._db, self.folder = database, database.path.parent
        self._forgotten = Forgotten(database)
        self.written = 0  # compressed bytes, since this object was made
        self._suspects: set[bytes] = set()
        self._version = None  # of the database, when they were last read; only another process changes it

    def has(self, digest: bytes) -> bool:
        return bool(self._db.value("SELECT first IS NOT NULL FROM blobs WHERE digest = ?", digest))

    def left_out(self, digest: bytes) -> bool:
        return bool(self._db.value("SELECT first IS NULL FROM blobs WHERE digest = ?", digest))

    def maybe_left_out(self) -> Set[bytes]:
        """All contents that are left out, and some that were. It is remembered, since the query reads every row."""
        if (version := self._db.value("PRAGMA data_version")) != self._version:
            self._suspects = {digest for (digest,) in self._db.run("SELECT digest FROM blobs WHERE first IS NULL")}
            self._version = version
        return self._suspects

    def all_left_out(self) -> set[bytes]:
        """The contents that a cap in the config keeps out."""
        query = """SELECT digest FROM blobs WHERE first IS NULL
            EXCEPT SELECT digest FROM forgotten_contents EXCEPT SELECT digest FROM postponed"""
        return {digest for (digest,) in self._db.run(query)} if self.maybe_left_out() else set()

    def postponed(self) -> set[bytes]:
        """The contents that are left out only until the disk has room for them."""
        query = "SELECT digest FROM postponed JOIN blobs USING (digest) WHERE first IS NULL"
        return {digest for (digest,) in self._db.run(query)}

    def allowance(self) -> int:
        """The bytes that a capture may add. SQLite needs twice as many while it writes, and dsh needs some too."""
        return space.room(self._db.path.parent) // 3 - self._db.added

    def listing(self) -> dict[bytes, bool]:
        """Every digest, with whether its content is stored. Members of one pack come together."""
        return dict(self._db.run("SELECT digest, first IS NOT NULL FROM blobs ORDER BY start IS NULL, first"))

    def sizes(self) -> dict[bytes, int]:
        """The compressed size of each blob."""
        return dict(self._db.run("SELECT digest, stored FROM blobs"))

    def total_size(self) -> int:
        return int(self._db.value("SELECT total(stored) FROM blobs"))

    def bases(self) -> dict[bytes, bytes]:
        """For each blob that is stored as a difference, the blob that it differs from."""
        return dict(self._db.run("SELECT digest, base FROM blobs WHERE base IS NOT NULL"))

    def leave_out(self, digest: bytes) -> None:
        if self._db.run("INSERT OR IGNORE INTO blobs VALUES (?, NULL, 0, 0, NULL, 0, NULL, NULL)", digest).rowcount:
            self._suspects.add(digest)

    def postpone(self, digest: bytes) -> None:
        self.leave_out(digest)
        self._db.run("INSERT OR IGNORE INTO postponed VALUES (?)", digest)

    def clear_postponed(self) -> None:
        self._db.run("DELETE FROM postponed")

    def bars_anything(self) -> bool:
        return not self._forgotten.is_empty()

    def barred_paths(self, paths: Iterable[bytes]) -> set[bytes]:
        """Those of `paths` that `files forget` keeps out of the store."""
        return set() if self._forgotten.is_empty() else set(filter(self._forgotten.has_path, paths))

    def keep_out_if_barred(self, path: bytes, digest: bytes) -> bool:
        """Call this before storing a file. A new version of a forgotten path becomes forgotten under any name."""
        forgotten = self._forgotten
        if forgotten.is_empty() or self.has(digest) or not (forgotten.has_content(digest) or forgotten.has_path(path)):
            return False
        forgotten.add_contents([digest])
        self.leave_out(digest)
        return True

    def is_intact(self, digest: bytes) -> bool:
        try:
            for _ in self.chunks(digest):
                pass
        except DamagedBlob:
            return False
        return True

    def read(self, digest: bytes) -> bytes:
        return b"".join(self.chunks(digest))

    def chunks(self, digest: bytes, unpack: Callable[[int], bytes] | None = None) -> Iterator[bytes]:
        """The content. Raises `DamagedBlob`, at the latest after the last chunk, unless it has the right hash."""
        hasher = hashlib.sha256()
        for chunk in self._unchecked(digest, 0, unpack or self._unpacked):
            hasher.update(chunk)
            yield chunk
        if hasher.digest() != digest:
            raise DamagedBlob

    def reader(self) -> Callable[[bytes], Iterator[bytes]]:
        """As `chunks`, but neighbours fetch their pack only once. Keep it no longer than the workspace lock."""
        return partial(self.chunks, unpack=lru_cache(1)(self._unpacked))

    def put_version(self, digest: bytes, data: bytes, previous: bytes) -> None:
        """Store at most one chunk of `data`, as a difference from the blob `previous` where that is possible."""
        if self._forgotten.has_content(digest):
            self.leave_out(digest)
            return
        depth = self._db.value("SELECT depth FROM blobs WHERE digest = ? AND count <= 1", previous)
        try:
            base = self.read(previous) if depth is not None and depth < MAX_CHAIN else b""
        except DamagedBlob:
            base = b""
        # A difference keeps its base from being evicted, so it is used only if it is much smaller than the content.
        if len(base) >= _MIN_BASE and len(frame := compress(data, base)) < len(data) // 8:
            self._name(digest, self._add_chunk(frame), 1, len(frame), previous, depth + 1)
        else:
            frame = compress(data)
            self._name(digest, self._add_chunk(frame), 1, len(frame))

    def put_stream(self, pieces: Iterable[bytes], threads: int = 1) -> bytes:
        """Store content of any size in bounded memory, replacing any earlier copy, and return its digest."""
        hasher = hashlib.sha256()
        chunks = (piece[start : start + CHUNK] for piece in pieces for start in range(0, len(piece), CHUNK))
        numbers, stored = [], 0
        try:
            for chunk, frame in compress_ahead(chunks, bytes, threads):
                hasher.update(chunk)
                if self._db.added > CHUNK:  # small backups may use the disk's reserve, so that a rewind still works
                    space.require(self._db.path.parent, 2 * self._db.added, "copy")
                numbers.append(self._add_chunk(frame))
                stored += len(frame)
        except OSError:
            if numbers:
                self._db.run("DELETE FROM chunks WHERE id >= ?", numbers[0])
            raise
        digest = hasher.digest()
        self.delete(digest)
        self._name(digest, numbers[0] if numbers else 0, len(numbers), stored)
        if self._forgotten.has_content(digest):  # this is known only now that all of it has been written
            self._db.run("PRAGMA secure_delete = ON")
            self.delete(digest)
            self._db.run("PRAGMA secure_delete = FAST")
            self._db.log_holds_secrets = True
            self.leave_out(digest)
        return digest

    def put_pack(self, pack: Pack, frame: bytes) -> None:
        """`frame` holds the pack's contents, joined."""
        if not self._forgotten.is_empty() and (barred := set(filter(self._forgotten.has_content, pack))):
            for digest in barred:
                self.leave_out(digest)
            pack = {digest: data for digest, data in pack.items() if digest not in barred}
            frame = compress(b"".join(pack.values()))
        number = self._db.run("INSERT INTO packs (members, data) VALUES (?, ?)", len(pack), frame).lastrowid
        rows, start, ratio = [], 0, len(frame) / (sum(map(len, pack.values())) or 1)
        for digest, data in pack.items():
            rows.append((digest, number, round(len(data) * ratio), start, len(data)))
            start += len(data)
        self._db.run_many("INSERT OR REPLACE INTO blobs VALUES (?, ?, 0, ?, NULL, 0, ?, ?)", rows)
        self.written += len(frame)
        self._db.added += len(frame)

    def delete(self, digest: bytes) -> None:
        """The bytes of a packed blob stay in its pack until `repack`."""
        for first, count in self._db.run("SELECT first, count FROM blobs WHERE digest = ?", digest).fetchall():
            self._db.run("DELETE FROM chunks WHERE id >= ?1 AND id < ?1 + ?2", first, count)
            self._db.run("DELETE FROM blobs WHERE digest = ?", digest)

    def repack(self) -> None:
        """Rewrite each pack that has lost members, without them."""
        members: dict[int, list[bytes]] = {}
        for number, digest in self._db.run("SELECT first, digest FROM blobs WHERE start >= 0 ORDER BY first, start"):
            members.setdefault(number, []).append(digest)
        for number, count in self._db.run("SELECT id, members FROM packs").fetchall():
            if len(left := members.get(number, [])) < count:
                pack = {digest: self.read(digest) for digest in left if self.is_intact(digest)}
                for damaged in set(left) - pack.keys():
                    self.delete(damaged)
                self._db.run("DELETE FROM packs WHERE id = ?", number)
                if pack:
                    self.put_pack(pack, compress(b"".join(pack.values())))

    def detach(self, digest: bytes) -> None:
        """Store a difference whole, so that its base can be deleted."""
        if self.is_intact(digest):
            self.put_stream([self.read(digest)])
        else:
            self.delete(digest)

    def drop_fragments(self) -> None:
        """Delete each blob that has lost a chunk, its pack or its base, and then the chunks that no blob uses."""
        incomplete = """DELETE FROM blobs WHERE first IS NOT NULL AND (
            count != (SELECT count(*) FROM chunks WHERE id >= first AND id < first + count)
            OR (start IS NOT NULL AND first NOT IN (SELECT id FROM packs))
            OR (base IS NOT NULL AND base NOT IN (SELECT digest FROM blobs WHERE first IS NOT NULL)))"""
        while self._db.run(incomplete).rowcount:
            pass
        used = "SELECT id FROM blobs CROSS JOIN chunks ON id >= first AND id < first + count"
        self._db.run(f"DELETE FROM chunks WHERE id NOT IN ({used})")

    def _unpacked(self, pack: int) -> bytes:
        return decompress_pack(self._db.value("SELECT data FROM packs WHERE id = ?", pack))

    def _unchecked(self, digest: bytes, depth: int, unpack: Callable[[int], bytes]) -> Iterator[bytes]:
        row = self._db.run("SELECT first, count, base, start, size FROM blobs WHERE digest = ?", digest).fetchone()
        if row is None or row[0] is None or depth > MAX_CHAIN:
            raise DamagedBlob
        first, count, base, start, size = row
        if start is not None:
            yield unpack(first)[start : start + size]
            return
        prefix = b"".join(self._unchecked(base, depth + 1, unpack)) if base else b""
        if base and len(prefix) < _MIN_BASE:
            raise DamagedBlob
        for number in range(first, first + count):
            yield decompress(self._db.value("SELECT data FROM chunks WHERE id = ?", number), prefix)

    def _add_chunk(self, frame: bytes) -> int:
        self._db.added += len(frame)
        return self._db.run("INSERT INTO chunks (data) VALUES (?)", frame).lastrowid or 0

    def _name(
        self, digest: bytes, first: int, count: int, stored: int, base: bytes | None = None, depth: int = 0
    ) -> None:
        values = (digest, first, count, stored, base, depth)
        self._db.run("INSERT OR REPLACE INTO blobs VALUES (?, ?, ?, ?, ?, ?, NULL, NULL)", *values)
        self.written += stored
