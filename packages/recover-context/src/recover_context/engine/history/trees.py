"""The whole workspace as it was at one place on the timeline."""

from collections.abc import Collection

from recover_context.engine.history.changes import FileChange, as_file, is_among
from recover_context.engine.history.diff import why_withheld
from recover_context.engine.model.changes import by_path
from recover_context.engine.model.files import Entry, is_folder, is_outside, parents, same
from recover_context.engine.model.reasons import Reason
from recover_context.engine.store import Store
from recover_context.engine.store.blobs import Blobs
from recover_context.folder_roles import Role, role_of

Tree = dict[bytes, Entry]


def tree_after(store: Store, changeset: int) -> Tree:
    """The index, with every later changeset taken back."""
    tree = dict(store.index.load().walk())
    for path, history in by_path(store.timeline.changesets(changeset)).items():
        if is_outside(path):
            continue
        if first := next((change for _, change in history if not change.is_marker), None):
            if first.before:
                tree[path] = first.before
            else:
                tree.pop(path, None)
    return {path: entry for path, entry in tree.items() if all(is_folder(tree.get(each)) for each in parents(path))}


def outside_after(store: Store, changeset: int, path: bytes) -> Entry | None:
    """A path outside the workspace is known only from the changes that calls made to it."""
    history = [(each.id, c) for each in store.timeline.readable() for c in each.changes if c.path == path]
    later = [change for number, change in history if number > changeset]
    return later[0].before if later else history[-1][1].after if history else None


def differences(old: Tree, new: Tree) -> list[FileChange]:
    sides = ((path, as_file(old.get(path)), as_file(new.get(path))) for path in sorted(old.keys() | new.keys()))
    found = (FileChange(*each) for each in sides if not same(*each[1:]))
    return [each for each in found if not (each.ignored and role_of(each.path, ignored=True) is Role.CACHE)]


def split_writable(blobs: Blobs, tree: Tree, paths: Collection[bytes] = ()) -> tuple[Tree, dict[bytes, Reason]]:
    """What can be written of `paths`, or of all, and why not the rest. A wholly ignored folder is named once."""
    above = {folder for path in paths for folder in parents(path)}
    tree = {path: entry for path, entry in tree.items() if path in above or is_among(path, paths)}
    left = {path: why for path, entry in tree.items() if (why := why_withheld(blobs, entry, asked=path in paths))}
    ignored = (path for path, why in left.items() if why in (Reason.IGNORED, Reason.UNSEEN))
    hollow = {folder for path in ignored for folder in parents(path)}
    for path, entry in tree.items():
        if not is_folder(entry) and left.get(path) not in (Reason.IGNORED, Reason.UNSEEN):
            hollow.difference_update(parents(path))
    left |= dict.fromkeys(hollow, Reason.IGNORED)
    outside = [path for path in sorted(tree) if hollow.isdisjoint(parents(path))]
    return {path: tree[path] for path in outside if path not in left}, {p: left[p] for p in outside if p in left}
