"""Reads, hashes and stores the files that a scan asks for.

While there is plenty of room, files are stored as they come. After that they are only hashed, and at the end of the
scan the most valuable are stored.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from stat import S_ISLNK

from recover_context.config import Config
from recover_context.engine.capture.backlog import Backlog, Hashed
from recover_context.engine.model.files import CHUNK, Entry, Kind, Progress
from recover_context.engine.store import space
from recover_context.engine.store.blobs import Blobs, Pack
from recover_context.engine.store.frames import PACK_SIZE, compress_ahead
from recover_context.engine.worktree.committed import Head
from recover_context.engine.worktree.content import digest_of, read_chunks, read_present
from recover_context.engine.worktree.disks import means_absent, native
from recover_context.engine.worktree.scan import READ_BATCH, Wanted, stat_entry
from recover_context.engine.worktree.worth import Worth, is_bulk

_MIN_PACKED = 16  # with fewer new files than this, each is stored alone
_MAX_THREADS = 4  # the one thread that reads and hashes cannot feed more
_SHARE_OF_CAP = 0.8  # one capture may fill this much of the cap, which leaves room for the next turns
_UNRANKED_SHARE = 0.25  # of the room


class Ingest:
    """Make one for each capture."""

    def __init__(self, root: bytes, config: Config, blobs: Blobs, progress: Progress | None) -> None:
        self._root = root + b"/"
        self._config, self._blobs, self._progress = config, blobs, progress
        self._full_at = blobs.written + config.max_total_blob_bytes * _SHARE_OF_CAP
        self._allowance: int | None = None  # the bytes that the disk can still take; measured when first needed
        self._may_bar = blobs.bars_anything()
        self._spare = 0  # of the allowance, what must be left for files that are worth more
        self._unranked_until: float | None = None
        self._hashing_only = False
        self._backlog = Backlog()
        self._done = 0

    def read(self, files: list[Wanted]) -> list[Entry | None]:
        if not files:
            return []
        if self._unranked_until is None:
            self._unranked_until = self._blobs.written + self._room() * _UNRANKED_SHARE
        size = sum(file.stat.st_size for file in files if not file.ignored)
        may_copy_a_later_secret = self._may_bar and len(files) >= READ_BATCH  # a full batch may not be the last
        self._hashing_only = may_copy_a_later_secret or self._blobs.written + size > self._unranked_until
        return self._read(files)

    def store(self, files: Iterable[tuple[bytes, Entry]]) -> None:
        """Store files that an earlier capture hashed."""
        for path, entry in files:
            self._backlog.add(Hashed(path, entry))
        self.finish()

    def finish(self) -> None:
        """Store the files that wait, the most valuable first, as far as there is room."""
        if not self._backlog:
            return
        backlog, self._backlog, self._hashing_only = self._backlog, Backlog(), False
        for worth, files in backlog.by_worth(self._committed(backlog)):
            self._spare = self._disk_spare() * min(worth, Worth.BULK) // Worth.BULK
            while batch := list(islice(files, READ_BATCH)):
                self._read([wanted for file in batch if (wanted := self._again(file))])
        for file in backlog:
            self._blobs.leave_out(file.entry.digest)  # unless it is stored: it may have changed since it was hashed

    def _committed(self, backlog: Backlog) -> bytes:
        """For each file, whether git has it. That is asked only of those that compete for the room."""
        if backlog.size <= self._room():
            return bytes(len(backlog))
        head, room, spare = Head(self._root), self._disk_room(), self._disk_spare()
        return bytes(
            file.entry.size <= room - spare * is_bulk(file.path, file.entry.size)
            and head.has(file.path, file.entry.size, read_present(self._root + file.path))
            for file in backlog
        )

    def _again(self, file: Hashed) -> Wanted | None:
        """The file to read a second time, unless there is plainly no room for it."""
        with suppress(OSError):
            if self._may_store(file.path, file.entry) and self._fits(file.entry):
                stat = os.lstat(native(self._root + file.path))
                if (stat.st_mode, stat.st_size) == (file.entry.mode, file.entry.size):
                    return Wanted(file.path, stat, file.previous, False)
        return None

    def _room(self) -> float:
        """The bytes that any file may take."""
        return min(self._full_at - self._blobs.written, self._disk_room() - self._disk_spare())

    def _disk_room(self) -> int:
        if self._allowance is None:
            self._allowance = self._blobs.allowance()
        return self._allowance

    def _disk_spare(self) -> int:
        """Bulk leaves this much of a short disk, for uncommitted work that is yet to be written."""
        return space.reserve(self._blobs.folder) // 3

    def _read(self, files: list[Wanted]) -> list[Entry | None]:
        entries: dict[bytes, Entry | None] = {}
        # Forgotten paths come first, so that their copies are recognised. Large files come last, in case room runs out.
        barred = self._blobs.barred_paths(file.path for file in files)
        entries.update((file.path, self._read_one(file)) for file in files if file.path in barred)
        fresh = [
            file for file in files if file.path not in entries and file.previous is None and file.stat.st_size <= CHUNK
        ]
        if len(fresh) >= _MIN_PACKED:
            packs = self._packs(fresh, entries)
            for pack, frame in compress_ahead(packs, lambda pack: b"".join(pack.values()), self._threads()):
                self._put_pack(pack, frame)
                self._report(len(entries))
        for file in sorted(files, key=lambda file: file.stat.st_size):
            if file.path not in entries:
                entries[file.path] = self._read_one(file)
                self._report(len(entries))
        self._done += len(files)
        return [entries[file.path] for file in files]

    def _threads(self) -> int:
        """For compression. One core is busy reading, and a thread without a core would only take memory."""
        return min(self._config.io_concurrency, max((os.cpu_count() or 1) - 1, 1), _MAX_THREADS)

    def _report(self, count: int) -> None:
        if self._progress:
            self._progress("read", self._done + count, 0)

    def _should_store(self, file: Wanted, entry: Entry) -> bool:
        """Whether to store the content now. If the store lacks it and cannot take it, it is noted as left out."""
        if not self._may_store(file.path, entry):
            return False
        if self._hashing_only:
            self._backlog.add(Hashed(file.path, entry, file.previous))
            return False
        if fits := self._fits(entry):
            self._allowance = self._disk_room() - entry.size
        return fits

    def _may_store(self, path: bytes, entry: Entry) -> bool:
        return not (
            self._blobs.has(entry.digest) or (self._may_bar and self._blobs.keep_out_if_barred(path, entry.digest))
        )

    def _fits(self, entry: Entry) -> bool:
        cap = self._config.blob_size_cap
        if (cap is not None and entry.size > cap) or self._blobs.written >= self._full_at:
            self._blobs.leave_out(entry.digest)
            return False
        if entry.size > max(self._disk_room() - self._spare, 0):
            self._blobs.postpone(entry.digest)
            return False
        return True

    def _read_one(self, file: Wanted) -> Entry | None:
        path, previous = self._root + file.path, file.previous.digest if file.previous else b""
        try:
            data = b"".join(read_chunks(path, file.stat)) if file.stat.st_size <= CHUNK else None
            entry = _entry(file, digest_of(read_chunks(path, file.stat) if data is None else [data]))
            if file.ignored:
                return entry if entry.digest == previous else stat_entry(Kind.IGNORED, file.stat)
            if self._should_store(file, entry):
                if data is None:
                    return _entry(file, self._blobs.put_stream(read_chunks(path, file.stat), self._threads()))
                self._blobs.put_version(entry.digest, data, previous)
        except OSError as error:
            return _failed(file, error)
        return entry

    def _packs(self, files: list[Wanted], entries: dict[bytes, Entry | None]) -> Iterator[Pack]:
        """Read `files` into `entries`, and group the contents that the store lacks."""
        pack: Pack = {}
        size = 0
        packed = set()  # the store does not have these yet: their packs may still be being compressed
        for file in files:
            try:
                data = b"".join(read_chunks(self._root + file.path, file.stat))
            except OSError as error:
                entries[file.path] = _failed(file, error)
                continue
            entry = entries[file.path] = _entry(file, hashlib.sha256(data).digest())
            if entry.digest in packed or not self._should_store(file, entry):
                continue
            if pack and size + len(data) > PACK_SIZE:
                yield pack
                pack, size = {}, 0
            packed.add(entry.digest)
            pack[entry.digest] = data
            size += len(data)
        if pack:
            yield pack

    def _put_pack(self, pack: Pack, frame: bytes) -> None:
        if self._blobs.written < self._full_at:
            self._blobs.put_pack(pack, frame)
        else:  # the room ran out while it was being compressed
            for digest in pack:
                self._blobs.leave_out(digest)


def _entry(file: Wanted, digest: bytes) -> Entry:
    mode = file.stat.st_mode
    return Entry(Kind.LINK if S_ISLNK(mode) else Kind.FILE, mode, file.stat.st_size, 0, digest)


def _failed(file: Wanted, error: OSError) -> Entry | None:
    return None if means_absent(error) else stat_entry(Kind.UNREADABLE, file.stat)
