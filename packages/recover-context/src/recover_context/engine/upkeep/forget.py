"""Removes every stored version of some paths from one store, and bars them from being stored again."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISLNK, S_ISREG

from msgspec import Struct

from recover_context.engine.access import Access
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.capture.rescue import spool
from recover_context.engine.model.changes import digests
from recover_context.engine.model.files import display, within
from recover_context.engine.model.git_extras import SETTINGS
from recover_context.engine.store import Store, space
from recover_context.engine.store.forgotten import EMPTY
from recover_context.engine.worktree.committed import Head
from recover_context.engine.worktree.content import digest_of, read_chunks
from recover_context.errors import Code

_WAIT_SECONDS = 10  # for the workspace lock


class Doomed(Struct, frozen=True):
    """What forgetting would remove from one store."""

    versions: dict[str, int]  # the number of stored versions, by path; copies under other names are included
    is_known: bool  # the store has heard of the paths or the contents, so its free pages may hold some
    leftovers: list[Path]  # files beside the store that may hold anything, such as a damaged store that was set aside


class Forgetting:
    """`paths` are files or folders, spelt as in the timeline. `contents` are digests, from any workspace."""

    def __init__(self, access: Access[Capturer]) -> None:
        self._access = access

    def contents_of(self, paths: Collection[bytes]) -> set[bytes]:
        """The digests of every recorded version of `paths`, and of what they hold now, even if they are ignored."""
        with self._access.reading() as store:
            present = {digest for path in paths for digest in self._present(path)}
            return _secret(store, paths, _contents_of(store, paths) | present)

    def has_versions(self, path: bytes) -> bool:
        with self._access.reading() as store:
            return bool(_contents_of(store, [path]))

    def preview(self, paths: Collection[bytes], contents: set[bytes]) -> Doomed:
        with self._access.reading() as store:
            held = store.blobs.listing()
            named = {(path, digest) for path, digest in _versions(store) if digest in contents}
            is_known = bool(paths) or any(d in held or store.forgotten.has_content(d) for d in contents)
        versions: dict[str, int] = {}
        for path, digest in sorted(named):
            if held.get(digest):
                versions[display(path)] = versions.get(display(path), 0) + 1
        return Doomed(versions, is_known, self._leftovers() if is_known else [])

    def forget(self, paths: Collection[bytes], contents: set[bytes]) -> None:
        """If this fails or is cut short, running it again finishes the work."""
        self._access.record(lambda store, _: self._forget(store, paths, contents), timeout=_WAIT_SECONDS)

    def _forget(self, store: Store, paths: Collection[bytes], contents: set[bytes]) -> None:
        with store.transaction():
            _remove(store, paths, (contents - {EMPTY}) | _secret(store, paths, _contents_of(store, paths)))
        for leftover in self._leftovers():
            (shutil.rmtree if leftover.is_dir() else os.unlink)(leftover)
        store.db.shrink()
        space.require(store.folder, 2 * store.db.size(), "overwrite")
        if not store.db.rewrite():
            raise Code.BUSY.error(case="reading")

    def _leftovers(self) -> list[Path]:
        """Damaged stores, unfinished repairs, what is saved for a call, and scratch folders that a crash left."""
        patterns = ("store.damaged*", "store.salvaged*", "tmp*", "git-draft-*", f"{spool.FOLDER}/*")
        return sorted(file for pattern in patterns for file in self._access.folder.glob(pattern))

    def _present(self, path: bytes) -> Iterator[bytes]:
        top = os.path.join(os.fsencode(self._access.root), path)
        below = () if os.path.islink(top) else os.walk(top)
        for file in [top, *(os.path.join(folder, name) for folder, _, names in below for name in names)]:
            with suppress(OSError):
                stat = os.lstat(file)
                if S_ISREG(stat.st_mode) or S_ISLNK(stat.st_mode):
                    yield digest_of(read_chunks(file, stat))


def _remove(store: Store, paths: Collection[bytes], contents: set[bytes]) -> None:
    blobs = store.blobs
    store.forgotten.add_paths(paths)
    if any(map(store.forgotten.has_path, SETTINGS)):
        store.git.forget_secrets()
    store.forgotten.add_contents(contents)
    # A blob that nothing names may be a preview's merge of the file, or a version whose changeset was evicted.
    named = {digest for _, digest in _versions(store)}
    keep = named - contents
    for digest, base in blobs.bases().items():
        if digest in keep and base not in keep:
            blobs.detach(digest)
    for digest in blobs.listing().keys() - keep:
        blobs.delete(digest)
    for digest in named & contents:
        blobs.leave_out(digest)
    blobs.repack()
    blobs.drop_fragments()


def _secret(store: Store, paths: Collection[bytes], contents: set[bytes]) -> set[bytes]:
    """`contents`, less those that git has committed under another name, as when `.env` began as `.env.example`."""
    files = ((path, entry) for path, entry in store.index.load().walk() if entry.digest in contents)
    others = {path: entry for path, entry in files if not any(within(path, each) for each in paths)}
    public = {EMPTY}
    if others:
        head, read = Head(store.workspace()), store.blobs.chunks
        public.update(entry.digest for path, entry in others.items() if head.has(path, entry.size, read(entry.digest)))
    return contents - public


def _contents_of(store: Store, paths: Collection[bytes]) -> set[bytes]:
    return {digest for path, digest in _versions(store) if any(within(path, each) for each in paths)}


def _versions(store: Store) -> Iterator[tuple[bytes, bytes]]:
    """Every path with each digest that the index, the timeline or the journal has for it."""
    yield from ((path, entry.digest) for path, entry in store.index.load().walk() if entry.digest)
    for changeset in store.timeline.readable():
        yield from ((change.path, digest) for change in changeset.changes for digest in digests([change]))
    yield from ((move.path, digest) for move in store.journal.readable_moves() for digest in digests([move]))
