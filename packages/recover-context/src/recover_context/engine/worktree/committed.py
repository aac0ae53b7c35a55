"""Tells whether git holds a file's content. It compares object ids, since `git diff` would run the user's filters."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress

from recover_context.engine.model.files import Entry
from recover_context.engine.worktree.git import GitFailed, git, run_git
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
    return _id_of(chunks, size, "sha1" if len(object_id) == 40 else "sha256") == object_id


def known_to_git(root: bytes, contents: Collection[bytes]) -> set[bytes]:
    """Those of `contents` that the repository has, with these line ends or with its own."""
    ids = {
        _id_of([form], len(form), algorithm): content
        for content in contents
        for form in {content, content.replace(b"\r\n", b"\n")}
        for algorithm in ("sha1", "sha256")
    }
    with suppress(GitFailed):
        answers = git(root, "cat-file", "--batch-check=%(objectname)", feed=b"\n".join(ids) + b"\n") if ids else b""
        return {ids[line] for line in answers.splitlines() if line in ids}
    return set()


def _id_of(chunks: Iterable[bytes], size: int, algorithm: str) -> bytes:
    hasher = hashlib.new(algorithm, b"blob %d\0" % size, usedforsecurity=False)
    for chunk in chunks:
        hasher.update(chunk)
    return hasher.hexdigest().encode()
