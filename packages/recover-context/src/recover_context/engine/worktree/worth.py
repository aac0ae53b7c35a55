"""Which files matter most, for when a cap leaves no room for all. There is no IO here."""

import struct
from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from itertools import takewhile

from msgspec import Struct

from recover_context.config import MIB
from recover_context.engine.model.files import parents, split

CROWD = 1_000  # this many files that git lacks, in one place, were not written by hand
_LARGE = 4 * MIB
_KEY = struct.Struct(">B?QQ")
_END_OF_TIME = 2**63 - 1
_DATA_AND_MEDIA = frozenset(
    b"""png jpg jpeg gif webp avif heic bmp tif tiff ico psd raw dng exr mp3 wav flac ogg m4a aac mp4 mov mkv avi webm
    ttf otf woff woff2 pdf glb fbx stl zip tar gz tgz bz2 xz zst 7z rar jar whl iso dmg csv tsv jsonl ndjson parquet
    arrow feather avro orc npy npz h5 hdf5 nc mat pkl pt pth ckpt safetensors onnx gguf tfrecord bin dat""".split()
)


class Worth(IntEnum):
    """The most valuable first."""

    UNCOMMITTED = 0
    COMMITTED = 1
    BULK = 2
    COMMITTED_BULK = 3


class Candidate(Struct, frozen=True, gc=False):
    path: bytes
    size: int
    mtime: int = 0
    committed: bool = False  # git can reproduce it, as far as is known
    crowded: bool = False  # it joins a crowd that is not among the candidates


def is_bulk(path: bytes, size: int) -> bool:
    return size > _LARGE or path.rpartition(b".")[2].lower() in _DATA_AND_MEDIA


class Ranking:
    """Judges each of `files` among the others. It remembers only their folders, so they need not be in memory."""

    def __init__(self, files: Iterable[Candidate], crowd: int = CROWD) -> None:
        direct = Counter(split(file.path)[0] for file in files if not file.committed)
        below = Counter[bytes]()
        for folder, count in direct.items():
            below.update(dict.fromkeys(_way_to(folder), count))
        self._crowds = _crowds(direct, below, crowd)
        weights = {folder: (*(below[each] for each in _way_to(folder)), count) for folder, count in direct.items()}
        turns = {weight: turn for turn, weight in enumerate(sorted(set(weights.values())))}
        self._turns = {folder: turns[weight] for folder, weight in weights.items()}

    def worth(self, file: Candidate) -> Worth:
        if file.committed:
            return Worth.COMMITTED_BULK if is_bulk(file.path, file.size) else Worth.COMMITTED
        bulk = file.crowded or is_bulk(file.path, file.size) or split(file.path)[0] in self._crowds
        return Worth.BULK if bulk else Worth.UNCOMMITTED

    def key(self, file: Candidate) -> bytes:
        """Sorts the most valuable first. Its first byte is the file's worth.

        Small files come first. But of committed files the newest do, and bulk starts with the smallest folder.
        """
        worth = self.worth(file)
        if worth is Worth.BULK:
            return _KEY.pack(worth, is_bulk(file.path, file.size), self._turns[split(file.path)[0]], file.size)
        age = _END_OF_TIME - min(max(file.mtime, 0), _END_OF_TIME) if worth is Worth.COMMITTED else 0
        return _KEY.pack(worth, False, age, file.size)


def places(paths: Iterable[bytes]) -> list[bytes]:
    """Where `paths` lie, the fullest place first. A folder ends in `/`, in `paths` and in the result."""
    groups: dict[bytes, list[bytes]] = {}
    for path in paths:
        groups.setdefault(path.partition(b"/")[0], []).append(path)
    return [_shared_folder(group) or group[0] for group in sorted(groups.values(), key=len, reverse=True)]


def _shared_folder(paths: list[bytes]) -> bytes:
    ways = zip(min(paths).split(b"/")[:-1], max(paths).split(b"/")[:-1], strict=False)
    return b"".join(name + b"/" for name, _ in takewhile(lambda pair: pair[0] == pair[1], ways))


def _crowds(direct: Counter[bytes], below: Counter[bytes], crowd: int) -> set[bytes]:
    """The folders whose files are part of a crowd. A crowd does not make one of what lies beside it."""
    full = {folder for folder, count in below.items() if count >= crowd}
    scattered = Counter[bytes]()  # for each full folder, the files in its subfolders that are not full
    nearest = {folder: next(filter(full.__contains__, parents(folder)), b"") for folder in direct.keys() - full}
    for folder, above in nearest.items():
        scattered[above] += direct[folder]
    innermost = full - {split(folder)[0] for folder in full}
    found = {folder for folder, count in direct.items() if count >= crowd or folder in innermost}
    return found | {
        folder for folder, above in nearest.items() if above and (above in innermost or scattered[above] >= crowd)
    }


def _way_to(folder: bytes) -> list[bytes]:
    return [*reversed([*parents(folder)]), folder] if folder else []
