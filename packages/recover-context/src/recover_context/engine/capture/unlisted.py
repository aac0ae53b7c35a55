"""Marks the changes to caches. They are taken back in silence, and no list or count has them."""

from msgspec.structs import replace

from recover_context.engine.index import Index
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import is_outside, parents, split
from recover_context.engine.worktree.rules import FolderRules, Rules
from recover_context.folder_roles import CACHE_TAG, Role, role_of


def mark_caches(changes: list[Change], index: Index, rules: Rules) -> list[Change]:
    """`index` already has the changes. What git tracks is never a cache."""
    folders = {each.path for each in changes}
    folders.update([above for folder in {split(path)[0] for path in folders} for above in parents(folder + b"/")])
    # A deleted folder is no longer in the index, but its tag is among the changes.
    tagged = {folder for folder, name in (split(each.path) for each in changes) if name == CACHE_TAG}
    tagged.update(filter(index.is_tagged, folders))
    known: dict[bytes, FolderRules] = {}

    def is_cache(path: bytes) -> bool:
        is_tagged = bool(tagged) and not tagged.isdisjoint([path, *parents(path)])
        if is_outside(path) or role_of(path, tagged=is_tagged) is not Role.CACHE:
            return False
        return not rules.in_folder(split(path)[0], known).tracks(path)

    return [replace(each, cache=True) if is_cache(each.path) else each for each in changes]
