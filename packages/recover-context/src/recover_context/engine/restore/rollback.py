"""Puts the files and git's state back after a restore that failed, or that a crash cut short."""

import logging
import os

from msgspec.structs import replace

from dsh_recovery_core import RecoveryError, printable
from recover_context.engine.restore import git as git_restoring
from recover_context.engine.store import Store
from recover_context.engine.worktree.git import GitFailed
from recover_context.engine.worktree.writer import Writer
from recover_context.errors import Code, words


def roll_back_unfinished(store: Store, root: bytes, writer: Writer | None = None) -> None:
    """Files are written only under the lock. So if its holder finds an operation `writing`, that one was cut short.

    Pass the `writer` that has just failed, which knows how far it got. It need not read the files that it never wrote.
    """
    for operation, owner in store.journal.in_state("writing"):
        try:
            (writer or Writer(root, store.blobs.chunks, operation.id)).roll_back(store.journal.moves(operation.id))
            git_restoring.roll_back(store, root, operation.id)
        except (OSError, GitFailed, RecoveryError) as error:
            raise Code.ROLLBACK_FAILED.error(cause=error) from error
        with store.transaction():
            store.journal.save(replace(operation, state="begun"), owner)
            store.journal.set_moves(operation.id, [])
            store.git.set_move(operation.id, None)
        if writer is None:  # its failure may have been told to nobody. The command line prints warnings.
            logging.getLogger("recover-context").warning(words("rolled-back", root=printable(os.fsdecode(root))))
