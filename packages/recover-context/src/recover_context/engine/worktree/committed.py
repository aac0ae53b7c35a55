"""Tells whether git holds a file's content. It compares object ids, since `git diff` would run the user's filters."""

import hashlib
import re
from array import array
from bisect import bisect_left
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property

from recover_context.engine.worktree.git import GitFailed, git, run_git
from recover_context.errors import DamagedBlob


class Head:
    """The files in HEAD: none if there is no repository, or git fails. git sorts its listing, so it stays as it is."""

    def __init__(self, root: bytes, commit: bytes = b"HEAD") -> None:
        self._root, self._commit = root, commit

    @cached_property
    def _listing(self) -> bytes:
        return (self._commit and run_git(self._root, "ls-tree", "-r", "-z", self._commit.decode())) or b""

    @cached_property
    def _starts(self) -> "array[int]":
        return array("Q", (row.start(1) for row in re.finditer(rb"\t([^\0]*)\0", self._listing)))

    def id_of(self, path: bytes) -> bytes | None:
        n = bisect_left(self._starts, path, key=self._path_at)
        if n == len(self._starts) or self._path_at(start := self._starts[n]) != path:
            return None
        return self._listing[self._listing.rindex(b" ", 0, start) + 1 : start - 1]

    def has(self, path: bytes, size: int, chunks: Iterable[bytes]) -> bool:
        """Whether `path` is committed with this content, which is read only if need be."""
        with suppress(OSError, DamagedBlob):
            return (object_id := self.id_of(path)) is not None and _has_id(chunks, size, object_id)
        return False

    def _path_at(self, start: int) -> bytes:
        return self._listing[start : self._listing.index(b"\0", start)]


def _has_id(chunks: Iterable[bytes], size: int, object_id: bytes) -> bool:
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
