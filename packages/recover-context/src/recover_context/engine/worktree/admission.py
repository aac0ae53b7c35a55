"""Which new files and folders a scan takes in, under `max_files` and the budget for ignored folders.

While there is plenty of room, all are taken as they come. After that they wait, and the most valuable are taken.
"""

import heapq
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from math import prod

from recover_context.engine.index import Index
from recover_context.engine.model.files import join, parents, split
from recover_context.engine.worktree.disks import native
from recover_context.engine.worktree.worth import CROWD, Candidate, Ranking, Worth
from recover_context.folder_roles import Role, is_version_control, role_of

IGNORED_BUDGET = 20_000  # entries in ignored folders
_SMALL_IGNORED = 500  # entries. An ignored folder this small may hold keys or settings, so it may pass the budget.
_MIN_SPARE = 100


class Admission:
    """Make one for each scan. A verdict of None means "wait": ask again when the path's turn comes."""

    def __init__(self, index: Index, max_files: int, root: bytes) -> None:
        self._index, self._max, self._root = index, max_files, root
        self._is_first = not index.folders
        self._named: set[bytes] = set()
        self._files, self._ignored = index.files, index.ignored
        self._seen = index.files + index.past_max_files
        self._in_ignored = 0  # the new entries of the ignored folder that the scan is in
        self._crowd = min(CROWD, max(max_files // 2, 2))
        # For uncommitted work that appears after the first scan has used up the cap.
        self._spare = max(max_files // 10, _MIN_SPARE) if index.folders else 0
        self._candidates: list[Candidate] = []
        self._folders: dict[bytes, list[bytes]] = {}  # the names that wait in each folder
        self._queue: list[tuple[int, bytes]] = []
        self._due: Collection[bytes] = ()
        self._chosen: set[bytes] | None = None

    @property
    def has_room(self) -> bool:
        return self._files < self._max

    def insist_on(self, paths: Iterable[bytes]) -> None:
        """Take these whatever the count."""
        self._named.update(each for path in paths for each in (path, *parents(path)))

    def takes_at_once(self, path: bytes, beside: int) -> bool:
        """Whether a new file needs no ranking. `beside` is the number of names that its folder lists."""
        if taken := (self._chosen is None and self._is_plenty(self._files + beside)) or path in self._named:
            self._files += 1
            self._seen += 1
        return taken

    def _is_plenty(self, count: int) -> bool:
        return count <= self._max // 4 or (self._is_first and count <= self._max and self._all_fits)

    @cached_property
    def _all_fits(self) -> bool:
        """Counts ahead, ignored files too. To let most of a large tree wait would take much memory."""
        count, waiting = 0, [self._root]
        while waiting and count <= self._max:
            with suppress(OSError), os.scandir(native(waiting.pop())) as listing:
                for each in islice(listing, self._max + 1):
                    count += 1
                    if each.is_dir(follow_symlinks=False) and not is_version_control(each.name):
                        waiting.append(each.path)
        return count <= self._max

    def takes_file(self, file: Candidate) -> bool | None:
        if self._chosen is not None:
            return file.path in self._chosen
        self._candidates.append(file)
        self._seen += 1
        return None

    def takes_folder(self, path: bytes, *, favoured: bool) -> bool | None:
        """We look at more files than we can keep, in order to choose. A `favoured` folder may go furthest."""
        if self._is_plenty(self._seen + 1) or path in self._named:
            return True
        if path in self._due or self._chosen is not None:
            return self._seen < (3 if favoured else 2) * max(self._max, CROWD)
        folder, name = split(path)
        self._folders.setdefault(folder, []).append(name)
        return None

    def takes_ignored(self, path: bytes, growth: int, *, outermost: bool, budgeted: bool) -> bool:
        """Whether an ignored folder may add `growth` entries."""
        self._in_ignored = growth + (0 if outermost else self._in_ignored)
        if budgeted and growth > 0 and self._ignored + growth > IGNORED_BUDGET:
            is_small = self._in_ignored <= min(_SMALL_IGNORED, IGNORED_BUDGET // 8)
            is_work = role_of(path, ignored=True) in (None, Role.EDITOR_SETTINGS)
            if not (is_small and is_work and self._ignored + growth <= IGNORED_BUDGET * 5 // 4):
                return False
        self._ignored += growth
        return True

    def folder_turns(self) -> Iterator[tuple[bytes, list[bytes]]]:
        """Each folder with the subfolders that wait in it, those with the fewest neighbours first.

        The index must be up to date whenever the next is asked for.
        """
        queued: dict[bytes, list[bytes]] = {}
        while self._folders or queued:
            for folder in self._folders.keys() - queued.keys():
                listed = (len(self._index.folders[each].kinds()) for each in (folder, *parents(folder)) if each)
                heapq.heappush(self._queue, (prod(count + 1 for count in listed) * len(self._folders[folder]), folder))
            queued |= self._folders
            self._folders = {}
            folder = heapq.heappop(self._queue)[1]
            names = queued.pop(folder)
            self._due = {join(folder, name) for name in names}
            yield folder, names

    def file_turns(self) -> dict[bytes, list[bytes]]:
        """Choose among the files that wait, and return all their names by folder."""
        self._chosen, waiting = set(), dict[bytes, list[bytes]]()
        ranking = Ranking(self._candidates, self._crowd)
        for file in sorted(self._candidates, key=ranking.key):
            if self._files < self._max + self._spare * (ranking.worth(file) is Worth.UNCOMMITTED):
                self._chosen.add(file.path)
                self._files += 1
        for file in self._candidates:
            folder, name = split(file.path)
            waiting.setdefault(folder, []).append(name)
        self._candidates = []
        return waiting
