"""Recognises a database, and notices that a copy is torn: the database was written while we were reading it."""

import os
from collections.abc import Mapping
from contextlib import suppress

from recover_context.engine.landmarks import DATABASE_SUFFIXES, SQLITE_HEADER, database_of
from recover_context.engine.worktree.content import read_start
from recover_context.engine.worktree.stamps import is_racy, stamp, stat_of

_SMALLEST_PAGE = 512


def could_be_sqlite(size: int) -> bool:
    """A database is a whole number of pages. This spares us a look inside nearly every other file."""
    return size > 0 and size % _SMALLEST_PAGE == 0


def is_sqlite(path: bytes) -> bool:
    return read_start(path, len(SQLITE_HEADER)) == SQLITE_HEADER


def is_database(path: bytes, size: int) -> bool:
    """Whether an absolute path is a database in one file, or a side file of one."""
    file = database_of(path)
    return file.lower().endswith(DATABASE_SUFFIXES) or ((file != path or could_be_sqlite(size)) and is_sqlite(file))


def torn(root: bytes, read: Mapping[bytes, os.stat_result], began_ns: int) -> set[bytes]:
    """Which of the files just `read`, each given with its stat from before, belong to a database that has changed."""
    suspects = {path for path, stat in read.items() if could_be_sqlite(stat.st_size) or database_of(path) != path}
    written = {
        file
        for file in set(map(database_of, suspects))
        if any(_has_changed(root, file + suffix, read, began_ns) for suffix in (b"", b"-wal", b"-journal"))
        and is_sqlite(root + file)
    }
    return {path for path in suspects if database_of(path) in written}


def _has_changed(root: bytes, path: bytes, read: Mapping[bytes, os.stat_result], began_ns: int) -> bool:
    with suppress(OSError):
        stat = stat_of(root + path)
        return stamp(stat) != stamp(read[path]) if path in read else is_racy(stat, began_ns)
    return path in read
