"""Reads, hashes and stores the files that a scan asks for. New files go through threads; only one thread writes."""

import hashlib
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from stat import S_ISLNK

from recover_context.config import Config
from recover_context.model import Entry, Kind, Progress
from recover_context.store.blobs import Blobs, Compressor
from recover_context.tree.content import CHUNK, digest_of, read_chunks
from recover_context.tree.scan import Wanted, stat_entry

_BATCH_FILES = 64
_SHARE_OF_CAP = 0.8  # one capture leaves room for the turns that follow it

_Packed = list[tuple[Wanted, Entry | None, bytes]]


class Ingest:
    """Serves one capture."""

    def __init__(self, root: bytes, config: Config, blobs: Blobs, progress: Progress | None) -> None:
        self._root = root + b"/"
        self._config, self._blobs, self._progress = config, blobs, progress
        self._full_at = blobs.written + config.max_total_blob_bytes * _SHARE_OF_CAP
        self._done = 0

    def read(self, files: list[Wanted]) -> list[Entry | None]:
        entries: dict[bytes, Entry | None] = {}
        fresh = [file for file in files if file.previous is None and file.stat.st_size <= CHUNK]
        for batch in self._pack_in_threads(fresh) if len(fresh) > _BATCH_FILES else ():
            for file, entry, frame in batch:
                entries[file.path] = entry
                if entry and entry.digest and self._should_store(entry):
                    self._blobs.put_frame(entry.digest, frame)
            self._advance(len(batch))
        for file in files:
            if file.path not in entries:
                entries[file.path] = self._read_one(file)
                self._advance(1)
        return [entries[file.path] for file in files]

    def _advance(self, count: int) -> None:
        self._done += count
        if self._progress:
            self._progress("read", self._done, 0)

    def _should_store(self, entry: Entry) -> bool:
        if self._blobs.has(entry.digest):
            return False
        cap = self._config.blob_size_cap
        if (cap is not None and entry.size > cap) or self._blobs.written >= self._full_at:
            self._blobs.leave_out(entry.digest)
            return False
        return True

    def _read_one(self, file: Wanted) -> Entry | None:
        path, previous = self._root + file.path, file.previous.digest if file.previous else b""
        try:
            data = b"".join(read_chunks(path, file.stat)) if file.stat.st_size <= CHUNK else None
            entry = _entry(file, digest_of(read_chunks(path, file.stat) if data is None else [data]))
            if file.ignored:
                return entry if entry.digest == previous else stat_entry(Kind.IGNORED, file.stat)
            if self._should_store(entry):
                if data is None:
                    return _entry(file, self._blobs.put_stream(read_chunks(path, file.stat)))
                self._blobs.put_version(entry.digest, data, previous)
        except OSError as error:
            return _failed(file, error)
        return entry

    def _pack_in_threads(self, files: list[Wanted]) -> Iterator[_Packed]:
        workers = min(self._config.io_concurrency, os.cpu_count() or 1)
        with ThreadPoolExecutor(workers) as pool:
            running: deque[Future[_Packed]] = deque()
            for batch in _batches(files):
                running.append(pool.submit(self._pack, batch))
                if len(running) > workers:  # bounds the memory in flight
                    yield running.popleft().result()
            yield from (future.result() for future in running)

    def _pack(self, files: list[Wanted]) -> _Packed:
        compressor = Compressor()
        packed: _Packed = []
        for file in files:
            try:
                data = b"".join(read_chunks(self._root + file.path, file.stat))
            except OSError as error:
                packed.append((file, _failed(file, error), b""))
            else:
                packed.append((file, _entry(file, hashlib.sha256(data).digest()), compressor.frame(data)))
        return packed


def _batches(files: list[Wanted]) -> Iterator[list[Wanted]]:
    start = size = 0
    for end, file in enumerate(files, 1):
        size += file.stat.st_size
        if size >= CHUNK or end - start == _BATCH_FILES or end == len(files):
            yield files[start:end]
            start, size = end, 0


def _entry(file: Wanted, digest: bytes) -> Entry:
    mode = file.stat.st_mode
    return Entry(Kind.LINK if S_ISLNK(mode) else Kind.FILE, mode, file.stat.st_size, 0, digest)


def _failed(file: Wanted, error: OSError) -> Entry | None:
    return None if isinstance(error, FileNotFoundError) else stat_entry(Kind.UNREADABLE, file.stat)
