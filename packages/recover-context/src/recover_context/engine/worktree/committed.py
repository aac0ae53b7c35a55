"""Tells whether git holds a file's content. It compares object ids, since `git diff` would run the user's filters."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress

from recover_context.engine.model.files import Entry
from recover_context.engine.worktree.git import run_git
from recover_context.errors import DamagedBlob


def as_committed(root: bytes, files: Mapping[bytes, Entry], read: Callable[[bytes], Iterable[bytes]]) -> set[bytes]:
    """Those of `files` that are as in HEAD. `read` gives a path's content."""
    found = set()
    for path, object_id in committed_ids(root, files.keys()).items():
        with suppress(OSError, DamagedBlob):
            if has_id(read(path), files[path].size, object_id):
                found.add(path)
    return found


def committed_ids(root: bytes, paths: Collection[bytes]) -> dict[bytes, bytes]:
    """The object id that HEAD has for each of `paths`. Empty if there is no repository, or git fails."""
    listing = run_git(root, "ls-tree", "-r", "-z", "HEAD") if paths else None
    rows = (row.partition(b"\t") for row in (listing or b"").split(b"\0"))
    return {path: about.split()[2] for about, _, path in rows if path in paths}


def has_id(chunks: Iterable[bytes], size: int, object_id: bytes) -> bool:
    """Whether git would give this content the hexadecimal `object_id`."""
    hasher = hashlib.new("sha1" if len(object_id) == 40 else "sha256", b"blob %d\0" % size, usedforsecurity=False)
    for chunk in chunks:
        hasher.update(chunk)
    return hasher.hexdigest().encode() == object_id
