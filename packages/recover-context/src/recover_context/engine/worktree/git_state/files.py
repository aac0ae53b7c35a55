"""Reads and replaces files in a repository's own folder, as carefully as those of a workspace."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from stat import S_ISDIR, S_ISLNK, S_ISREG
from typing import NamedTuple

from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import Entry, Kind, is_folder, parents
from recover_context.engine.worktree.content import digest_of, read_chunks
from recover_context.engine.worktree.disks import means_absent, native
from recover_context.engine.worktree.writer import Writer, sync_path

_UNFLUSHED_SECONDS = 120  # systems write their caches out well within this time


class File(NamedTuple):
    mode: int
    content: bytes = b""  # of a link, its target


Files = dict[bytes, File]


def walk(root: bytes, names: Iterable[bytes]) -> Iterator[tuple[bytes, os.stat_result]]:
    """Those of `names` that exist, and everything below them. It follows no link."""
    for name in names:
        try:
            stat = os.lstat(path := native(root + b"/" + name))
            inside = os.listdir(path) if S_ISDIR(stat.st_mode) else []
        except OSError as error:
            if means_absent(error):
                continue
            raise
        if S_ISDIR(stat.st_mode) or S_ISREG(stat.st_mode) or S_ISLNK(stat.st_mode):
            yield name, stat
            yield from walk(root, (name + b"/" + each for each in inside))


def read(root: bytes, name: bytes, stat: os.stat_result) -> File:
    return File(stat.st_mode, b"" if S_ISDIR(stat.st_mode) else b"".join(read_chunks(root + b"/" + name, stat)))


def replace_files(root: bytes, changes: Mapping[bytes, tuple[File | None, File | None]], operation: str) -> None:
    """Take each path from its first state to its second, and make missing folders. All is on the disk afterwards."""
    wanted = {name: after for name, (_, after) in changes.items() if after}
    missing = {folder for name in wanted for folder in parents(name) if not os.path.isdir(native(root + b"/" + folder))}
    pairs = dict.fromkeys(missing, (None, File(os.stat(root).st_mode))) | dict(changes)
    contents = {digest_of([file.content]): file.content for file in wanted.values()}
    moves = [Change(name, _entry(before), _entry(after)) for name, (before, after) in pairs.items()]
    skipped = Writer(root, lambda digest: [contents[digest]], operation).write(moves, None)
    # A folder stays if it holds something of someone else's.
    if failed := [move.path for move in moves if move.path in skipped and (move.after or not is_folder(move.before))]:
        raise OSError(f"{os.fsdecode(failed[0])} changed while it was being put back")


def flush_new_objects(root: bytes) -> None:
    """By default git does not flush its objects. A ref must not reach the disk before the commit that it names."""
    since = time.time() - _UNFLUSHED_SECONDS
    for folder in (b"%s/objects/%02x" % (root, number) for number in range(256)):
        with suppress(OSError):
            if os.stat(folder).st_mtime > since:
                for path in (folder + b"/" + name for name in os.listdir(folder)):
                    if os.lstat(path).st_mtime > since:
                        sync_path(path)
                sync_path(folder)


def _entry(file: File | None) -> Entry | None:
    if file is None or S_ISDIR(file.mode):
        return file and Entry(Kind.FOLDER, file.mode)
    kind = Kind.LINK if S_ISLNK(file.mode) else Kind.FILE
    return Entry(kind, file.mode, len(file.content), digest=digest_of([file.content]))
