"""Which paths are ignored: git's and Mercurial's rules, and the configured ones on top."""

import copy
import hashlib
import os
from collections.abc import Callable, Container, Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from recover_context.config import Config
from recover_context.engine.index import Folder, Index
from recover_context.engine.model.files import Kind, join, parents, split, within
from recover_context.engine.worktree.content import read_or_empty
from recover_context.engine.worktree.disks import native
from recover_context.engine.worktree.git import Repository
from recover_context.engine.worktree.mercurial import MercurialRules
from recover_context.engine.worktree.patterns import Patterns
from recover_context.engine.worktree.spelling import as_git_spells, portable
from recover_context.engine.worktree.stamps import file_version
from recover_context.folder_roles import SKIPPED_FOLDERS, is_version_control

RULE_NAMES = (b".gitignore", b".git", b".hg")  # the names in a folder that can change its rules


class _RuleFile:
    """An ignore file, read only when a path first has to be matched against it."""

    def __init__(self, path: bytes, version: bytes, ignore_case: bool) -> None:
        self._path, self._ignore_case = path, ignore_case
        self.version = version

    def verdict(self, path: bytes, name: bytes, folder: bool) -> bool | None:
        return self._patterns.verdict(path, name, folder)

    @cached_property
    def _patterns(self) -> Patterns:
        return Patterns(read_or_empty(self._path), ignore_case=self._ignore_case)


class _Layer(Struct, frozen=True):
    file: _RuleFile | MercurialRules
    skip: int = 0  # bytes to cut from a workspace path, for a file in a subfolder
    prefix: bytes = b""  # or to put before it, for one above the workspace


class FolderRules(Struct, frozen=True):
    """The rules in force in one folder."""

    key: bytes  # equal keys mean equal rules; it does not cover which files git tracks
    layers: tuple[_Layer, ...] = ()  # strongest first
    repository: Repository | None = None
    repository_skip: int = 0
    tracked_key: bytes = b"none"  # covers which files git tracks; never empty, so that it changes `key_for`
    ignored: bool = False  # whether the folder itself is ignored

    def tracks(self, path: bytes) -> bool:
        return self.repository is not None and self.repository.tracks(as_git_spells(path[self.repository_skip :]))

    def key_for(self, folder: Folder) -> bytes:
        """The key to save with `folder`. It covers git's index only if `git add` could change what is ignored there."""
        depends_on_git = max(folder.kinds(), default=0) > Kind.FOLDER or not SKIPPED_FOLDERS.isdisjoint(folder.names())
        return self.key + self.tracked_key if depends_on_git else self.key

    def still_hold_for(self, folder: Folder) -> bool:
        return folder.rules == self.key or folder.rules == self.key + self.tracked_key


class Rules:
    def __init__(self, root: bytes, config: Config, private: list[bytes]) -> None:
        """`private` holds the absolute paths of our own folders, which are never entered."""
        self._root = root
        self._use_git_rules = config.enable_gitignore
        self._names = {os.fsencode(name) for name in config.ignore_names}
        self._patterns = Patterns(os.fsencode("\n".join(config.ignore_patterns)))
        self._always = Patterns(os.fsencode("\n".join(config.always_store)))
        self._never = Patterns(os.fsencode("\n".join(config.never_store)), ignore_case=True)
        self.still_ignored: set[bytes] = set()  # files whose ignore rule the agent or a rewind took away
        self._own_folders = [portable(os.fsdecode(path)) for path in private]
        inside = root + os.fsencode(os.sep)
        self._private = {path[len(inside) :].replace(inside[-1:], b"/") for path in private if path.startswith(inside)}
        limits = (config.enable_gitignore, config.track_size_cap, sorted(self._private))
        self._config_key = repr(
            (config.ignore_names, config.ignore_patterns, config.always_store, config.never_store, limits)
        ).encode()
        self._files: dict[bytes, _RuleFile] = {}
        self._nested: dict[bytes, Repository] = {}
        self._mercurial: dict[bytes, MercurialRules] = {}
        self._upwards = [os.fsencode(folder) for folder in (Path(os.fsdecode(root)), *Path(os.fsdecode(root)).parents)]
        self._top: bytes | None = None
        self._user_excludes = b""
        self.repository: Repository | None = None

    def outer(self) -> FolderRules:
        """The rules that come from outside the workspace: git's excludes, and ignore files in the folders above."""
        top = next((folder for folder in self._upwards if os.path.lexists(folder + b"/.git")), None)
        if top != self._top:
            self._top = top
            self.repository = Repository(top, self._root) if top else None
            self._user_excludes = self.repository.user_exclude_file() if self.repository else b""
        rules = FolderRules(_mix(self._config_key))
        if hg := next((folder for folder in self._upwards if os.path.isdir(folder + b"/.hg")), None):
            rules = self._with_mercurial(rules, hg, prefix=self._path_from(hg))
        if top is None or self.repository is None:
            return rules
        rules = replace(rules, repository=self.repository, tracked_key=self.repository.tracked_key())
        above = self._upwards[1 : self._upwards.index(top) + 1]
        files = [(self._user_excludes, top), (self.repository.exclude_file, top)]
        for file, folder in files + [(folder + b"/.gitignore", folder) for folder in reversed(above)]:
            rules = self._with_file(rules, file, prefix=self._path_from(folder))
        return rules

    def unwatched_key(self, outer: FolderRules) -> bytes:
        """Changes when rules change in a place that the watcher does not cover."""
        self._nested = {path: each for path, each in self._nested.items() if each.exists()}
        excludes = (file_version(each.exclude_file) for each in self._nested.values())
        return _mix(outer.key, *excludes, *(each.refresh() for each in self._mercurial.values()))

    def tracked_key(self, outer: FolderRules) -> bytes:
        """Changes when any repository in the workspace tracks other files."""
        return _mix(outer.tracked_key, *(each.tracked_key() for each in self._nested.values()))

    def enter(self, outside: FolderRules, folder: bytes, names: Container[bytes], ignored: bool) -> FolderRules:
        """The rules inside `folder`, which holds `names`, given the rules of its parent."""
        if ignored:
            rules = replace(outside, key=_mix(outside.key, b"ignored"), layers=(), ignored=True)
            # Worktrees are usually kept in an ignored folder, but the files that they track are the project's own.
            if b".git" in names and self.repository and self._nested_at(folder).is_worktree_of(self.repository):
                return self._inside(rules, folder)
            return rules
        if not any(name in names for name in RULE_NAMES):
            return outside
        rules, absolute, skip = outside, os.path.join(self._root, folder), len(folder) + bool(folder)
        if folder and b".git" in names:
            # The outer rules stay in force: what the user ignores there must not reach the store from here.
            rules = self._with_file(self._inside(rules, folder), self._nested_at(folder).exclude_file, skip=skip)
        if folder and b".hg" in names:
            rules = self._with_mercurial(rules, absolute, skip=skip)
        file = os.path.join(absolute, b".gitignore")
        if b".gitignore" in names and not os.path.islink(native(file)):  # git does not follow a linked .gitignore
            rules = self._with_file(rules, file, skip=skip)
        return rules

    def in_folder(
        self, folder: bytes, known: dict[bytes, FolderRules], outer: FolderRules | None = None
    ) -> FolderRules:
        """The rules inside `folder`, worked out from the top. `known` caches the results between calls."""
        for each in reversed([folder, *parents(folder), b""]):
            if each not in known:
                outside = known[split(each)[0]] if each else outer or self.outer()
                names = [name for name in RULE_NAMES if os.path.lexists(native(self._root + b"/" + join(each, name)))]
                known[each] = self.enter(outside, each, names, bool(each) and self.matches(outside, each, True))
        return known[folder]

    def matches(self, rules: FolderRules, path: bytes, folder: bool) -> bool:
        """Whether the rules ignore `path`, leaving aside that git may track it."""
        name = split(path)[1]
        if (
            rules.ignored
            or name in self._names
            or path in self.still_ignored
            or self._patterns.verdict(path, name, folder)
        ):
            return True
        git_name = as_git_spells(name)
        for layer in rules.layers:
            verdict = layer.file.verdict(as_git_spells(layer.prefix + path[layer.skip :]), git_name, folder)
            if verdict is not None:
                return verdict
        return False

    def ignores(self, rules: FolderRules, path: bytes, folder: bool) -> bool:
        """Whether the content of `path` stays out of the store: it matches, and nothing makes an exception of it."""
        return self.matches(rules, path, folder) and not self.is_wanted(rules, path, folder)

    def is_wanted(self, rules: FolderRules, path: bytes, folder: bool) -> bool:
        """Whether `path` is stored whatever the ignore rules say."""
        return rules.tracks(path) or self._always.covers(path, folder)

    def is_private(self, absolute: bytes) -> bool:
        """Whether it lies in dsh's home or in ours. A disk may ignore letter case."""
        return any(within(absolute.lower(), folder.lower()) for folder in self._own_folders)

    def never_stored(self, path: bytes) -> bool:
        return self._never.covers(path.lstrip(b"/"), False)

    def repositories(self) -> dict[bytes, Repository]:
        """Those that scans have met, by folder. The workspace's own is at the empty path."""
        return ({b"": self.repository} if self.repository else {}) | self._nested

    def tracked_now(self) -> Callable[[bytes], bool]:
        """Tells whether the workspace's repository tracks a path at this moment, whatever becomes of it later."""
        return copy.copy(self.repository).tracks if self.repository else lambda _: False

    def git_failures(self) -> list[str]:
        return [each.failure for each in (self.repository, *self._nested.values()) if each and each.failure]

    def never_entered(self, rules: FolderRules, path: bytes, folder: bool) -> bool:
        name = split(path)[1]
        if is_version_control(name) or path in self._private:
            return True
        return folder and name in SKIPPED_FOLDERS and not rules.tracks(path)

    def _nested_at(self, folder: bytes) -> Repository:
        if folder not in self._nested:
            absolute = os.path.join(self._root, folder)
            self._nested[folder] = Repository(absolute, absolute)
        return self._nested[folder]

    def _inside(self, rules: FolderRules, folder: bytes) -> FolderRules:
        """`rules`, with the repository nested at `folder` saying which files are tracked."""
        nested, key = self._nested_at(folder), _mix(rules.key, b"nested")
        return FolderRules(key, rules.layers, nested, len(folder) + 1, nested.tracked_key(), rules.ignored)

    def _path_from(self, above: bytes) -> bytes:
        """What goes before a workspace path to make it start at the folder `above`."""
        return (self._root + b"/")[len(above) :].replace(os.fsencode(os.sep), b"/").lstrip(b"/")

    def _with_mercurial(self, rules: FolderRules, top: bytes, *, skip: int = 0, prefix: bytes = b"") -> FolderRules:
        if not self._use_git_rules:
            return rules
        found = self._mercurial.setdefault(top, MercurialRules(top))
        layers = (_Layer(found, skip, prefix), *rules.layers)
        return replace(rules, key=_mix(rules.key, top, found.refresh()), layers=layers)

    def _with_file(self, rules: FolderRules, path: bytes, *, skip: int = 0, prefix: bytes = b"") -> FolderRules:
        version = file_version(path) if self._use_git_rules and os.path.isfile(native(path)) else b""
        if not version:
            return rules
        ignore_case = rules.repository is not None and rules.repository.ignores_case()
        version += b"i" * ignore_case
        if path not in self._files or self._files[path].version != version:
            self._files[path] = _RuleFile(path, version, ignore_case)
        layers = (_Layer(self._files[path], skip, prefix), *rules.layers)
        return replace(rules, key=_mix(rules.key, path, version), layers=layers)


def affected_by_git_add(index: Index) -> Iterator[bytes]:
    """The paths that may start or stop being ignored when git's list of tracked files changes."""
    for path, folder in index.folders.items():
        if split(path)[1] in SKIPPED_FOLDERS:
            yield path
        if max(kinds := folder.kinds(), default=0) > Kind.FOLDER:
            yield from (
                join(path, name) for name, kind in zip(folder.names(), kinds, strict=True) if kind > Kind.FOLDER
            )


def _mix(*parts: bytes) -> bytes:
    return hashlib.blake2b(b"\0".join(parts), digest_size=12).digest()
