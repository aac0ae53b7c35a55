"""One workspace's rescue: what is held now, and which of it a capture stores."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from recover_context.config import MIB, Config
from recover_context.engine.capture.rescue import repositories, spool
from recover_context.engine.capture.rescue.copies import Copy, OnDisk, can_hold_open
from recover_context.engine.capture.rescue.ignored import HeldFiles
from recover_context.engine.capture.rescue.midway import Midway
from recover_context.engine.capture.rescue.named import OUTPUT, Named, Naming, changes_since
from recover_context.engine.capture.rescue.repositories import HeldRepository, Members
from recover_context.engine.capture.rescue.spool import Spool
from recover_context.engine.capture.rescue.storing import Storing
from recover_context.engine.model.calls import Window
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import Entry, Kind, in_full, is_folder, is_outside, same
from recover_context.engine.store import Store, space
from recover_context.engine.worktree.content import digest_of
from recover_context.engine.worktree.rules import Rules
from recover_context.engine.worktree.unindexed import look
from recover_context.folder_roles import Role, role_of

_MAX_OUTPUT = 32 * MIB  # of build output and logs, for one call: `rm -rf target` must not take long

_Files = dict[bytes, Entry]
"""One file, or all those of a repository. They are of use only together."""


class Rescuer:
    """Use it only under the workspace lock."""

    def __init__(self, place: bytes, store: Store, rules: Rules, config: Config) -> None:
        self._place, self._store, self._rules, self._config = place, store, rules, config
        self._folder = store.folder / spool.FOLDER
        self._files = HeldFiles(place, config)
        self._repositories: dict[bytes, HeldRepository] = {}
        self._calls: dict[str, Spool] = {}  # by window
        self._foreign: dict[str, Spool] = {}  # those of another process, or of one that has died
        self.midway = Midway(place, store, rules, config)
        self.scratch: set[bytes] = set()  # the agent's temporary files, which are nobody's only copy

    def hold(self, window: Window) -> None:
        """Call it just after a capture, and before the call runs."""
        keeping = self._config.rescue_ignored
        if keeping and window.kind == "shell":
            self._hold_repositories()
            self.hold_ignored()
        named, file = Naming(window, self._store, self._rules, self.scratch, keeping).find(), self._folder / window.id
        files = list(self._worth_saving(named))
        if files or named.unindexed:
            self._calls[window.id] = Spool.write(file, named, files, self._config.barrier_timeout_ms / 3000)
        else:
            self._calls[window.id] = Spool(file, named, {})

    def hold_ignored(self) -> None:
        """As the last capture saw them."""
        if self._config.rescue_ignored:
            self._files.refresh(self._store.index.load())

    def follows(self, window: str, path: bytes) -> bool:
        """Whether a change to `path` during this call is found here, although no scan covers it."""
        return window in self._calls and path in self._calls[window].named.unindexed

    def adopt(self) -> None:
        """Before a capture, find what other processes have saved."""
        with suppress(FileNotFoundError):
            names = set(map(os.fsdecode, os.listdir(os.fsencode(self._folder)))) - self._calls.keys()
            self._foreign = {name: self._foreign.get(name) or Spool.read(self._folder / name) for name in names}

    def rescue(
        self, changes: list[Change], windows: list[Window], *, whole: bool
    ) -> tuple[list[Change], dict[bytes, list[Change]]]:
        """Store what the `changes` of a scan destroyed, and add those that no scan sees. Needs an open transaction.

        Returns them, and apart from them those of each lost repository. `whole` says that the scan covered the tree.
        """
        running = {each.id for each in windows if not each.over}
        in_a_shell = any(each.kind == "shell" and not each.over for each in windows)
        spools = [*self._calls.values(), *self._foreign.values()]
        if not (spools or in_a_shell):
            return self.midway.record(changes, windows, whole=whole), {}
        ours = [*self._calls.values(), *(each for name, each in self._foreign.items() if whole and name not in running)]
        found = {each.path: each for each in changes}
        for named in (each.named for each in ours):
            found |= {each.path: each for each in changes_since(named, self._place, self._rules, self.scratch)}
        lost = self._lost_repositories(ours, in_a_shell) if whole else {}
        wanted: list[_Files] = [_files_of(top, members) for top, members in lost.items()]
        wanted += ({each.path: each.before} for each in found.values() if each.before and self._needs_storing(each))
        storing, digests = Storing(self._store, self._config), dict[bytes, bytes]()
        copy_of = partial(self._copy_of, spools, lost, in_a_shell)
        for files in sorted(wanted, key=self._rank):
            copies = {path: copy for path, entry in files.items() if (copy := copy_of(path, entry))}
            if len(copies) == len(files):
                digests |= storing.put_all(copies) or {}
        for top in lost.keys() & self._repositories.keys():
            self._repositories.pop(top).close()
        gone = {top: _loss_of(top, members, digests) for top, members in lost.items()}
        changes = [self._as_stored(each, digests.get(each.path), storing) for each in found.values()]
        return self.midway.record(changes, windows, whole=whole), gone

    def release_ended(self, windows: Callable[[], list[Window]]) -> None:
        """After a capture of the whole tree: let go of what was held for calls that ended without a word."""
        held = {*self._calls, *self._foreign}
        for name in held and held - {each.id for each in windows() if not each.over}:
            self.release(name)

    def release(self, window: str) -> None:
        """Call it after the capture at the call's end."""
        if held := self._calls.pop(window, None) or self._foreign.pop(window, None):
            if held.was_needed:  # a power cut must find the content in one of the two places
                self._store.db.flusher.start()
                self._store.db.flusher.wait()
            held.delete()
        self._files.close_changed(self._store.index.load())  # or a deleted file would keep its space
        with suppress(OSError):  # the store keeps its own disk busy anyway, but no other may be kept from unmounting
            if not self._calls and (
                self._store.db.meta("deleted") or _device(self._place) != _device(self._store.folder)
            ):
                self._close_files()

    def rest(self) -> None:
        """A turn has ended."""
        if not self._calls:
            self._close_files()
            self._files.rest()

    def close(self) -> None:
        """What is saved stays on the disk, for the next capture."""
        self._close_files()
        self._files.drop()

    def _close_files(self) -> None:
        self._files.close_files()
        while self._repositories:
            self._repositories.popitem()[1].close()

    def _hold_repositories(self) -> None:
        index = self._store.index.load()
        found = index.named(repositories.NAMES, Kind.NEVER_ENTERED) if can_hold_open(self._place) else ()
        tops = sorted((top for top in found if not index.is_output(top.rpartition(b"/")[0])), key=len)
        for top in self._repositories.keys() - set(tops):
            self._repositories.pop(top).close()
        memory = repositories.MAX_MEMORY
        for top in tops:
            held = self._repositories.setdefault(top, HeldRepository(in_full(self._place, top)))
            held.refresh(memory)
            memory -= held.memory

    def _worth_saving(self, named: Named) -> Iterator[tuple[bytes, OnDisk]]:
        states = {path: entry for path, entry in named.unindexed.items() if path not in named.only_watched}
        index = self._store.index.load()
        indexed = {path: each for path, each in named.indexed.items() if index.role_of(path) is not Role.CACHE}
        wanted = [_files_of(top, members) for top, members in named.repositories.items()]
        wanted += ({path: each} for path, each in (indexed | states).items() if each and _has_content(each))
        if not wanted:
            return
        # Storing it afterwards takes up to three times as much again.
        room, output = min(self._config.max_rescue_bytes, space.room(self._store.folder) // 4), _MAX_OUTPUT
        for (is_output, _, size), files in sorted(
            ((self._rank(each), each) for each in wanted), key=lambda each: each[0]
        ):
            if size <= (min(room, output) if is_output else room):
                room, output = room - size, output - size * is_output
                copies = ((path, OnDisk(entry, in_full(self._place, path))) for path, entry in files.items())
                yield from (each for each in copies if self._may_save(*each))

    def _may_save(self, path: bytes, copy: OnDisk) -> bool:
        forgotten, cap = self._store.forgotten, self._config.blob_size_cap
        if not _has_content(copy.entry) or (cap is not None and copy.entry.size > cap):
            return False
        with suppress(OSError):
            return forgotten.is_empty() or not (
                forgotten.has_path(path) or forgotten.has_content(digest_of(copy.chunks()))
            )
        return False

    def _rank(self, files: _Files) -> tuple[bool, bool, int]:
        """The most valuable come first: work before output, a repository before bulk data, and small before large."""
        size = sum(entry.size for entry in files.values())
        if len(files) != 1:
            return False, False, size
        [(path, entry)], index = files.items(), self._store.index.load()
        # Once a file is deleted, the index no longer knows that it was ignored.
        is_known = is_outside(path) or index.get(path)
        role = index.role_of(path) if is_known else role_of(path, ignored=entry.kind is Kind.IGNORED)
        return role in OUTPUT, size > MIB, size

    def _lost_repositories(self, spools: list[Spool], in_a_shell: bool) -> dict[bytes, Members]:
        lost = {top: held.members() for top, held in self._repositories.items() if in_a_shell and held.is_harmed()}
        for named in (each.named for each in spools):
            for top, members in list(named.repositories.items()):
                if top in lost or any(look(in_full(self._place, top) + below) is None for below in members):
                    lost[top] = named.repositories.pop(top)
        barred = self._store.blobs.barred_paths(top + below for top, members in lost.items() for below in members)
        return {
            top: {
                below: entry
                for below, entry in members.items()
                if not below or not (top + below in barred or self._rules.never_stored(top + below))
            }
            if top not in barred and not self._rules.never_stored(top)
            else {b"": Entry(Kind.NEVER_STORE)}
            for top, members in lost.items()
        }

    def _needs_storing(self, change: Change) -> bool:
        before = change.before
        if before is None or change.is_marker or not (before.is_rescuable or before.digest):
            return False
        return not (before.digest and self._store.blobs.has(before.digest))

    def _copy_of(
        self, spools: list[Spool], lost: dict[bytes, Members], in_a_shell: bool, path: bytes, entry: Entry
    ) -> Copy | None:
        copies = [each.copy_of(path) for each in spools]
        if in_a_shell:
            copies.append(self._files.copy_of(path))
            tops = (top for top in lost.keys() & self._repositories.keys() if path.startswith(top))
            copies += (self._repositories[top].copy_of(path[len(top) :]) for top in tops)
        return next((each for each in copies if each and same(each.entry, entry)), None)

    def _as_stored(self, change: Change, digest: bytes | None, storing: Storing) -> Change:
        before, after, blobs = change.before, change.after, self._store.blobs
        if before and digest:
            change = replace(change, before=replace(before, digest=digest))
        if not (change.unindexed and is_outside(change.path)):
            return change
        if before and not (digest or is_folder(before) or blobs.has(before.digest)):
            return Change.marker(change.path, Kind.OUTSIDE)
        if after and after.digest and not storing.put_all({change.path: OnDisk(after, change.path)}):  # for a merge
            blobs.leave_out(after.digest)
        return change


def _has_content(entry: Entry) -> bool:
    return entry.is_rescuable or bool(entry.digest)


def _files_of(top: bytes, members: Members) -> _Files:
    return {top + below: entry for below, entry in members.items() if not is_folder(entry)}


def _loss_of(top: bytes, members: Members, digests: dict[bytes, bytes]) -> list[Change]:
    """A repository is recorded as deleted, whatever has taken its place: see `plan/repositories.py`."""
    if not _files_of(top, members).keys() <= digests.keys():
        return [replace(Change.marker(top, Kind.NEVER_ENTERED), named=True)]
    return [
        Change(top + below, replace(entry, digest=digests.get(top + below, b"")), None, unindexed=True)
        for below, entry in members.items()
    ]


def _device(path: bytes | os.PathLike[str]) -> int:
    return os.stat(path).st_dev
