"""zstd frames, made on the spot or in the background."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from recover_context.engine.model.files import CHUNK
from recover_context.errors import DamagedBlob

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

T = TypeVar("T")

PACK_SIZE = CHUNK // 8  # reading one file means decompressing its whole pack
_PACKS_KEPT = 16
_recent_packs: list[tuple[bytes | None, bytes]] = []  # frames and their contents, the last used first; for all stores


def compress(data: bytes, base: bytes = b"") -> bytes:
    """With a `base`, the frame holds little more than the difference from it."""
    if base:
        return zstd.compress(data, level=3, zstd_dict=zstd.ZstdDict(base, is_raw=True).as_prefix)
    return zstd.compress(data, level=1)


def decompress(frame: bytes | None, base: bytes = b"") -> bytes:
    prefix = zstd.ZstdDict(base, is_raw=True).as_prefix if base else None
    try:
        return zstd.ZstdDecompressor(zstd_dict=prefix).decompress(frame or b"", CHUNK)
    except (zstd.ZstdError, TypeError):  # a damaged row may hold a value of any type
        raise DamagedBlob from None


def decompress_pack(frame: bytes | None) -> bytes:
    """Remembers the last few packs, since the neighbours of a file are often read next."""
    recent = list(_recent_packs)  # other threads use it too
    if recent and recent[0][0] == frame:
        return recent[0][1]
    found = next((each for each in recent if each[0] == frame), None) or (frame, decompress(frame))
    if len(found[1]) <= PACK_SIZE:  # a larger one holds a single file
        _recent_packs[:] = [found, *(each for each in recent if each is not found)][:_PACKS_KEPT]
    return found[1]


def compress_ahead(items: Iterable[T], content: Callable[[T], bytes], threads: int) -> Iterator[tuple[T, bytes]]:
    """Yield each item with its frame, in order. Up to `threads` later items are compressed meanwhile.

    Only compression uses threads. Reading and hashing small files in threads is slower: each call hands over the GIL.
    """
    with ThreadPoolExecutor(threads) as pool:
        running: deque[tuple[T, Future[bytes]]] = deque()
        for item in items:
            running.append((item, pool.submit(compress, content(item))))
            if len(running) > threads:  # bounds the memory in flight
                oldest, frame = running.popleft()
                yield oldest, frame.result()
        yield from ((item, frame.result()) for item, frame in running)
