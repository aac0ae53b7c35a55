"""Marks the changes to caches. They are taken back in silence, and no list or count has them."""

from msgspec.structs import replace

from recover_context.engine.index import Index
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import parents, split
from recover_context.engine.worktree.rules import FolderRules, Rules
from recover_context.roles import CACHE_TAG, Role


def mark_caches(changes: list[Change], index: Index, rules: Rules) -> list[Change]:
    """`index` already has the changes. What git tracks is never a cache."""
    tagged = {folder for folder, name in (split(each.path) for each in changes) if folder and name == CACHE_TAG}
    known: dict[bytes, FolderRules] = {}

    def is_cache(path: bytes) -> bool:
        # A deleted folder is no longer in the index, but its tag is among the changes.
        if index.role_of(path) is not Role.CACHE and tagged.isdisjoint([path, *parents(path)]):
            return False
        return not rules.in_folder(split(path)[0], known).tracks(path)

    return [replace(each, cache=True) if is_cache(each.path) else each for each in changes]
