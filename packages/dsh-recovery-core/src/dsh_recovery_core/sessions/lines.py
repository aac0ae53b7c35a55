"""The lines of a log file, newest first, reading no more of the file than the caller consumes."""

import os
import sys
from collections.abc import Iterator
from typing import BinaryIO

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_FRAME_BYTES = 64 << 20
_MAGIC = b"\x28\xb5\x2f\xfd"
_FIRST_READ = 8 << 10
_UNREADABLE = b"\n"


class DamagedLog(Exception):
    """The file cannot be read as a session log; the message says why."""


def first_line(file: BinaryIO, compressed: bool) -> bytes:
    file.seek(0)
    head = file.read(_FIRST_READ)
    try:
        return (_inflate(head)[0] if compressed else head).partition(b"\n")[0]
    except zstd.ZstdError as error:
        raise DamagedLog(f"its header cannot be decompressed ({error})") from None


def lines_backwards(file: BinaryIO, compressed: bool) -> Iterator[tuple[int, bytes]]:
    """Every whole line, after the offset of its frame (or, in a plain log, its own).

    If a crash left the last line incomplete, it is skipped, as dsh skips it. A corrupt frame is an empty line.
    """
    window = _Window(file)
    for offset, batch in _frames(window) if compressed else _plain(window):
        end = batch.rfind(b"\n")
        while end >= 0:
            start = batch.rfind(b"\n", 0, end)
            yield offset if compressed else offset + start + 1, batch[start + 1 : end]
            end = start


class _Window:
    """The part of a file that has been read, from the end, and not yet consumed."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.start = file.seek(0, os.SEEK_END)
        self.data = b""

    def grow(self) -> int:
        """Read earlier bytes into the window. Returns how many, which is 0 at the start of the file."""
        if len(self.data) > MAX_FRAME_BYTES:
            raise _too_large()
        count = min(self.start, max(_FIRST_READ, min(len(self.data), MAX_FRAME_BYTES // 4)))
        self.start = self._file.seek(self.start - count)
        self.data = self._file.read(count) + self.data
        return count


def _plain(window: _Window) -> Iterator[tuple[int, bytes]]:
    while window.grow():
        # What precedes the first newline may be the end of a line that starts earlier.
        head, newline, rest = window.data.partition(b"\n")
        window.data = head + newline
        yield window.start + len(window.data), rest
    yield 0, window.data


def _frames(window: _Window) -> Iterator[tuple[int, bytes]]:
    """The offset and content of each zstd frame, newest first.

    Frames have no index, so this searches backwards for their magic number. Those bytes can also occur inside a frame,
    so a match counts only if a whole frame decodes from it.
    """
    at_tail = True
    before = 0
    while True:
        start = window.data.rfind(_MAGIC, 0, before + len(_MAGIC) - 1)
        if start < 0:
            if before := window.grow():
                continue
            if window.data:
                yield 0, _UNREADABLE
            return
        before = start
        try:
            content, rest = _inflate(memoryview(window.data)[start:])
        except zstd.ZstdError:
            continue
        if rest is None:
            continue
        if rest:
            yield window.start + len(window.data) - len(rest), _torn(rest, at_tail)
        at_tail = False
        window.data = window.data[:start]
        yield window.start + start, content


def _torn(rest: bytes, at_tail: bool) -> bytes:
    """Decode as much as possible of an incomplete frame. Anywhere but at the end of the file, it is damage."""
    try:
        if at_tail and _MAGIC.startswith(rest[: len(_MAGIC)]):
            return _inflate(rest)[0]
    except zstd.ZstdError:
        pass
    return _UNREADABLE


def _inflate(data: bytes | memoryview) -> tuple[bytes, bytes | None]:
    """The content of the frame that starts `data`, and the bytes after it (None if the frame is incomplete)."""
    decoder = zstd.ZstdDecompressor()
    content = decoder.decompress(data, MAX_FRAME_BYTES + 1)
    if len(content) > MAX_FRAME_BYTES:
        raise _too_large()
    return content, decoder.unused_data if decoder.eof else None


def _too_large() -> DamagedLog:
    return DamagedLog(f"a frame or line is larger than the limit of {MAX_FRAME_BYTES >> 20} MiB")
