"""The only code that writes in the user's repository. It touches no working file, and raises `GitFailed`."""

import os
import tempfile

from recover_context.engine.model.git import BRANCHES, HEAD, INTENT_TO_ADD, GitChange, Pair, Stashed
from recover_context.engine.worktree.git import git


def write(top: bytes, move: GitChange, why: str) -> None:
    """Take git from the `before` side of `move` to its `after` side. `why` goes into the reflog."""
    message = f"recover-context: {why}"
    _write_index(top, move.index)
    _write_branches(top, {name: pair for name, pair in move.refs.items() if name != HEAD}, message)
    if HEAD in move.refs:
        goal = move.refs[HEAD][1]
        command = ["symbolic-ref"] if goal.startswith(BRANCHES) else ["update-ref", "--no-deref"]
        git(top, *command, "-m", message, "HEAD", goal)
    _write_stash(top, move.stash_before, move.stash_after)


def _write_index(top: bytes, index: dict[bytes, Pair]) -> None:
    if not index:
        return
    no_object = b"0" * len(git(top, "hash-object", "--stdin").strip())
    feed = bytearray()
    # Removals come first: they clear the stages of a conflict, and make way where a file and a folder swap places.
    for path, (before, after) in index.items():
        if before and not (before.endswith(b" 0") and after.endswith(b" 0")):
            feed += b"0 %s\t%s\0" % (no_object, path)
    for path, (_, after) in index.items():
        for stage in after.splitlines() if after != INTENT_TO_ADD else ():
            feed += b"%s\t%s\0" % (stage, path)
    with tempfile.TemporaryFile() as file:  # from a pipe, git would apply half of the list if we were killed
        file.write(feed)
        file.seek(0)
        git(top, "update-index", "-z", "--index-info", feed=file)
    intents = [path for path, (_, after) in index.items() if after == INTENT_TO_ADD]
    if present := b"\0".join(path for path in intents if os.path.lexists(top + b"/" + path)):
        add = ("--literal-pathspecs", "add", "--intent-to-add", "--force")
        git(top, *add, "--pathspec-from-file=-", "--pathspec-file-nul", feed=present)


def _write_branches(top: bytes, branches: dict[bytes, Pair], message: str) -> None:
    """git checks each old value, so a branch that someone moves at this very moment is not overwritten."""
    deletions = [b"delete %s %s\n" % (name, old) for name, (old, new) in branches.items() if not new]
    updates = [b"update %s %s %s\n" % (name, new, old or b'""') for name, (old, new) in branches.items() if new]
    for commands in filter(None, (deletions, updates)):  # one transaction cannot delete `a` and make `a/b`
        # Without its last line, as when we are killed while sending it, git drops the transaction.
        feed = b"start\n%scommit\n" % b"".join(commands)
        git(top, "update-ref", "--no-deref", "--create-reflog", "-m", message, "--stdin", feed=feed)


def _write_stash(top: bytes, now: list[Stashed], goal: list[Stashed]) -> None:
    """git can add to the stash only at the top. To insert lower down, the entries above are stored again."""
    for position in reversed(range(len(now))):
        if now[position] not in goal:
            _drop(top, position)
    stale, missing = [each for each in now if each in goal], list(goal)
    while stale and missing and stale[-1] == missing[-1]:
        del stale[-1], missing[-1]
    for each in reversed(missing):
        date = {"GIT_COMMITTER_DATE": f"@{each.at} +0000"}
        git(top, "stash", "store", "--message", each.message, each.commit, variables=date)
    # The earlier copies go last, so that an entry which is to stay is never out of the stash.
    for _ in git(top, "stash", "list", "--format=%H").split()[len(goal) :] if stale else ():
        _drop(top, len(missing))


def _drop(top: bytes, position: int) -> None:
    git(top, "stash", "drop", f"stash@{{{position}}}")
