"""Tells a workspace that a call has deleted from one that is only out of reach, and makes a deleted one again."""

import os
from collections.abc import Callable
from pathlib import Path
from stat import S_IMODE, S_IRWXU

from recover_context.engine.model.calls import Window
from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import is_outside, within
from recover_context.engine.store import Store
from recover_context.engine.worktree.spelling import portable, real_path
from recover_context.engine.worktree.writer import sync_path
from recover_context.errors import Code


def is_deleted(store: Store, root: bytes, running: Callable[[], list[Window]]) -> bool:
    """A deleted workspace is an empty tree. Raises if its drive is unmounted, or it went while no call was running."""
    db, exists = store.db, os.path.isdir(root)
    if os.path.islink(root) and running():  # what lies behind a new link must not pass for the call's work
        raise Code.WORKSPACE_MISSING.error(root=os.fsdecode(root))
    mount = db.meta("mount")
    is_unmounted = bool(mount) and not os.path.ismount(os.fsdecode(mount))
    if exists and not (is_unmounted and not os.listdir(root)):  # a mount point stays behind as an empty folder
        if not mount or is_unmounted:
            db.set_meta("mount", _mount_of(root))
        for key, value in (("mode", S_IMODE(os.stat(root).st_mode)), ("deleted", None)):
            if db.meta(key) != value:
                db.set_meta(key, value)
        return False
    if not mount or is_unmounted or os.path.lexists(root) or not (db.meta("deleted") or running()):
        raise Code.WORKSPACE_MISSING.error(root=os.fsdecode(root))
    db.set_meta("deleted", 1)
    return True


def make_again(store: Store, root: bytes, moves: list[Change]) -> list[Change]:
    """Make the folder, if it is gone and `moves` need it. Returns the moves that are still to be made."""
    if os.path.isdir(root) or all(is_outside(move.path) for move in moves):
        return moves
    if real_path(os.fsdecode(root)) != Path(os.fsdecode(root)):  # a link has taken the place of a folder above it
        raise Code.WORKSPACE_MISSING.error(root=os.fsdecode(root))
    try:
        os.makedirs(root, store.db.meta("mode") | S_IRWXU)
    except OSError as error:
        raise Code.WRITE_FAILED.error(path=os.fsdecode(root), cause=error.strerror) from error
    for folder in Path(os.fsdecode(root)).parents:
        sync_path(os.fsencode(folder))
    return [move for move in moves if not within(portable(os.fsdecode(root)), move.path)]


def _mount_of(path: bytes) -> bytes:
    # On Windows, `ismount` fails on bytes.
    while not os.path.ismount(os.fsdecode(path)) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path
